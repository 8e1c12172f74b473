//! Times an upload, a kernel and a download on the device's own clock.

use hip_rt::{Device, LaunchConfig};
use hip_rt_examples::{check, counting_matrix, flags, transposed};

#[hip_rt::kernels(Kernels, built = "transpose")]
unsafe extern "C" {
    #[requires(width * width <= input.len(), width * width <= output.len(), threads.y >= width)]
    safe fn transpose(input: &[f32], output: &mut [f32], width: u32);
}

fn main() -> anyhow::Result<()> {
    let [width] = flags([("--width", 256)]);
    let device = Device::new(0)?;
    let (kernels, stream) = (Kernels::load(&device)?, device.stream()?);
    let matrix = counting_matrix(width);
    let mut result = vec![0.0; matrix.len()];
    let (mut input, mut output) = (stream.alloc(matrix.len())?, stream.alloc(matrix.len())?);
    let config = LaunchConfig::cover((width, width), (16, 16));

    let start = stream.record()?;
    stream.upload_into(&matrix, &mut input)?;
    let uploaded = stream.record()?;
    kernels.transpose(&stream, config, &input, &mut output, width)?;
    let computed = stream.record()?;
    stream.download_into(&output, &mut result)?;
    let downloaded = stream.record()?;

    downloaded.synchronize()?;
    println!("upload    {:.2?}", uploaded.elapsed_since(&start)?);
    println!("kernel    {:.2?}", computed.elapsed_since(&uploaded)?);
    println!("download  {:.2?}", downloaded.elapsed_since(&computed)?);
    check(&result, &transposed(&matrix))
}
