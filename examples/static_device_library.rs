//! A kernel calls a `__device__` function from another file.
//!
//! Given several files, hip-rt-build links them into one code object, as `-fgpu-rdc` does:
//! `Build::new("app").file("app.hip").file("library/square.hip").compile()`.

use hip_rt::{Device, LaunchConfig};
use hip_rt_examples::{check, flags};

#[hip_rt::kernels(Kernels, built = "static_device_library")]
unsafe extern "C" {
    #[requires(n <= values.len())]
    safe fn square_all(values: &mut [i32], n: u32);
}

fn main() -> anyhow::Result<()> {
    let [n] = flags([("--size", 512)]);
    let device = Device::new(0)?;
    let (kernels, stream) = (Kernels::load(&device)?, device.stream()?);

    let host: Vec<i32> = (-256..256).cycle().take(n as usize).collect();
    let mut values = stream.upload(&host)?;
    kernels.square_all(&stream, LaunchConfig::cover(n, 256), &mut values, n)?;

    let squares: Vec<i32> = host.iter().map(|x| x * x).collect();
    check(&stream.download(&values)?, &squares)
}
