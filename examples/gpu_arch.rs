//! One bundle holds code for several GPUs, each compiled with its own macros. Loading picks one.
//!
//! Try another branch with `HIP_RT_BACKEND=emulator HIP_RT_EMULATOR=gfx1100`.

use hip_rt::{Device, LaunchConfig};
use hip_rt_examples::{check, counting_matrix, flags, or_skip, transposed};

#[hip_rt::kernels(Kernels, built = "gpu_arch")]
unsafe extern "C" {
    #[requires(width * width <= input.len(), width * width <= output.len(), threads.y >= width)]
    #[requires(ran_as_rdna.len() >= 1)]
    safe fn transpose(input: &[f32], output: &mut [f32], width: u32, ran_as_rdna: &mut [u32]);
}

fn main() -> anyhow::Result<()> {
    let [width] = flags([("--width", 256)]);
    let device = Device::new(0)?;
    let (kernels, stream) = (or_skip(Kernels::load(&device))?, device.stream()?);

    let matrix = counting_matrix(width);
    let (input, mut output) = (stream.upload(&matrix)?, stream.alloc(matrix.len())?);
    let mut branch = stream.alloc(1)?;
    let config = LaunchConfig::cover((width, width), (8, 8));
    kernels.transpose(&stream, config, &input, &mut output, width, &mut branch)?;

    let target = &device.properties().target;
    let ran_as_rdna = stream.download(&branch)? == [1];
    let contiguous = if ran_as_rdna { "writes" } else { "reads" };
    println!("The code for {target} makes contiguous {contiguous}.");
    anyhow::ensure!(ran_as_rdna == target.starts_with("gfx1"), "wrong branch");
    check(&stream.download(&output)?, &transposed(&matrix))
}
