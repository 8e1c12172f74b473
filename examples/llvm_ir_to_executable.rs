//! Runs a kernel that is written in LLVM IR, as a compiler for another language would emit it.
//!
//! hip-rt-build compiles `kernels/llvm_ir_to_executable.ll` for each target and bundles the results.

use hip_rt::{Declared, Device, LaunchConfig};
use hip_rt_examples::{check, flags, or_skip};

#[hip_rt::kernels(Kernels, built = "llvm_ir_to_executable")]
unsafe extern "C" {
    #[requires(block.x == 256, n <= input.len(), n <= output.len())]
    safe fn square(input: &[f32], output: &mut [f32], n: u32);
}

fn main() -> anyhow::Result<()> {
    let [n] = flags([("--size", 100_000)]);
    let device = Device::new(0)?;
    let (kernels, stream) = (or_skip(Kernels::load(&device))?, device.stream()?);
    println!(
        "{}",
        kernels.module().function("square")?.kernel().signature()
    );

    let values: Vec<f32> = (0..n).map(|i| 0.5 - i as f32).collect();
    let (input, mut output) = (stream.upload(&values)?, stream.alloc(values.len())?);
    kernels.square(&stream, LaunchConfig::cover(n, 256), &input, &mut output, n)?;

    let squares: Vec<f32> = values.iter().map(|x| x * x).collect();
    check(&stream.download(&output)?, &squares)
}
