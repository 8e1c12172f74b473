//! Runs a kernel that is written in AMDGPU assembly.
//!
//! hip-rt-build assembles `kernels/assembly_to_executable.s` as it compiles any other source, and
//! the declaration is checked against the metadata in that file.

use hip_rt::{Device, LaunchConfig};
use hip_rt_examples::{check, flags, or_skip};

#[hip_rt::kernels(Kernels, built = "assembly_to_executable")]
unsafe extern "C" {
    // The code has its block size built in, and computes 32-bit offsets in bytes.
    #[requires(block.x == 256, n <= 1 << 30, n <= input.len(), n <= output.len())]
    safe fn square(input: &[f32], output: &mut [f32], n: u32);
}

fn main() -> anyhow::Result<()> {
    let [n] = flags([("--size", 100_000)]);
    let device = Device::new(0)?;
    let (kernels, stream) = (or_skip(Kernels::load(&device))?, device.stream()?);

    let values: Vec<f32> = (0..n).map(|i| 1.618 + i as f32).collect();
    let (input, mut output) = (stream.upload(&values)?, stream.alloc(values.len())?);
    kernels.square(&stream, LaunchConfig::cover(n, 256), &input, &mut output, n)?;

    let squares: Vec<f32> = values.iter().map(|x| x * x).collect();
    check(&stream.download(&output)?, &squares)
}
