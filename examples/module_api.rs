//! Loads a code object from a file at run time, and launches a kernel that it finds by name.
//!
//! `cargo run --example module_api -- [FILE] [--size N]`

use std::path::PathBuf;
use std::process::ExitCode;

use hip_rt::{Backend, Device, LaunchConfig, Module};

fn main() -> hip_rt::Result<ExitCode> {
    let (path, [n]) = hip_rt_examples::path_and_flags([("--size", 1000)]);
    let device = Device::new(0)?;
    let stream = device.stream()?;

    let module = Module::load(&device, path.unwrap_or_else(|| built_file(&device)))?;
    let square = module.function("square")?;

    let input: Vec<f32> = (1..=n).map(|i| i as f32).collect();
    let mut output = vec![0.0f32; input.len()];
    let device_input = stream.upload(&input)?;
    let mut device_output = stream.upload(&output)?;

    // Nothing declares this kernel, so its arguments are checked against the file at the launch.
    let args = (&mut device_output, &device_input, n);
    // SAFETY: `square` reads the first `n` elements of its input, and writes as many of its output.
    unsafe { square.launch(&stream, LaunchConfig::cover(n, 256), args) }?;
    stream.download_into(&device_output, &mut output)?;

    let wrong = input
        .iter()
        .zip(&output)
        .filter(|&(x, y)| x * x != *y)
        .count();
    if wrong != 0 {
        println!("Validation failed on {device}: {wrong} of {n} values are wrong.");
        return Ok(ExitCode::FAILURE);
    }
    println!("Validation passed on {device}: squared {n} values.");
    Ok(ExitCode::SUCCESS)
}

/// What the build script made of `kernels/module_api.hip` for this kind of device.
fn built_file(device: &Device) -> PathBuf {
    let extension = if device.backend() == Backend::Cuda {
        "ptx"
    } else {
        "co"
    };
    PathBuf::from(concat!(env!("OUT_DIR"), "/hip-rt/module_api")).with_extension(extension)
}
