//! A library that carries its compiled kernels, and shows its users only Rust.

use hip_rt::{Device, LaunchConfig, Result};

#[hip_rt::kernels(Kernels, image = [
    "../../kernels/prebuilt/static_host_library.co",
    "../../kernels/prebuilt/static_host_library.ptx",
])]
unsafe extern "C" {
    #[requires(n <= input.len(), n <= output.len())]
    safe fn reverse(input: &[u32], output: &mut [u32], n: u32);
}

/// `values` from last to first, by way of the first GPU.
pub fn reversed(values: &[u32]) -> Result<Vec<u32>> {
    let device = Device::new(0)?;
    let (kernels, stream) = (Kernels::load(&device)?, device.stream()?);
    let (input, mut output) = (stream.upload(values)?, stream.alloc(values.len())?);
    // The launcher refuses slices too long for this count.
    let n = values.len() as u32;
    kernels.reverse(
        &stream,
        LaunchConfig::cover(values.len(), 256),
        &input,
        &mut output,
        n,
    )?;
    stream.download(&output)
}
