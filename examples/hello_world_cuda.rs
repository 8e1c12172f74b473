//! One program for both vendors: it embeds an AMD code object and PTX, and loads whichever fits.
//!
//! On a machine with both, `HIP_RT_BACKEND=cuda` chooses the NVIDIA GPU.

use hip_rt::{Device, LaunchConfig};
use hip_rt_examples::check;

#[hip_rt::kernels(Kernels, built = "hello_world_cuda")]
unsafe extern "C" {
    #[requires(threads.x == 1, is_nvidia.len() >= 1)]
    safe fn hello(is_nvidia: &mut [u32]);
}

fn main() -> anyhow::Result<()> {
    let device = Device::new(0)?;
    let (kernels, stream) = (Kernels::load(&device)?, device.stream()?);
    let target = &device.properties().target;
    println!(
        "The backend is {}, and the target {target}.",
        device.backend()
    );

    let mut is_nvidia = stream.alloc(1)?;
    kernels.hello(&stream, LaunchConfig::new(1, 1), &mut is_nvidia)?;
    stream.synchronize()?;

    check(
        &stream.download(&is_nvidia)?,
        &[target.starts_with("sm_").into()],
    )
}
