//! Two streams each upload, transpose and download, without waiting for the host or each other.

use hip_rt::{Device, LaunchConfig, PinnedBuffer};
use hip_rt_examples::{check, counting_matrix, flags, transposed};

#[hip_rt::kernels(Kernels, built = "transpose")]
unsafe extern "C" {
    #[requires(width * width <= input.len(), width * width <= output.len(), threads.y >= width)]
    safe fn transpose(input: &[f32], output: &mut [f32], width: u32);
}

fn main() -> anyhow::Result<()> {
    let [width] = flags([("--width", 128)]);
    let device = Device::new(0)?;
    let kernels = Kernels::load(&device)?;
    let matrix = counting_matrix(width);
    let config = LaunchConfig::cover((width, width), (16, 16));

    // Copies to and from pinned memory return at once. Both streams only read this.
    let source = PinnedBuffer::from_slice(&device, &matrix)?;
    let streams = [device.stream()?, device.stream()?];
    let mut results = Vec::new();
    for stream in &streams {
        let (mut input, mut output) = (stream.alloc(source.len())?, stream.alloc(source.len())?);
        let mut result = PinnedBuffer::zeros(&device, source.len())?;
        stream.copy(&source, &mut input)?;
        kernels.transpose(stream, config, &input, &mut output, width)?;
        stream.copy(&output, &mut result)?;
        results.push(result);
        // The device buffers are dropped here, and live on until the work has finished.
    }

    for result in &results {
        // Reading waits for the copy that fills this buffer, and for nothing else.
        check(&result.read()?, &transposed(&matrix))?;
    }
    Ok(())
}
