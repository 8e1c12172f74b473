//! Transposes on one device, copies straight to another, and transposes back there.

use hip_rt::{Backend, Device, DeviceBuffer, DeviceSlice, LaunchConfig, Result, Stream};
use hip_rt_examples::{check, counting_matrix, flags, skip, transposed};

#[hip_rt::kernels(Kernels, built = "transpose")]
unsafe extern "C" {
    #[requires(width * width <= input.len(), width * width <= output.len(), threads.y >= width)]
    safe fn transpose(input: &[f32], output: &mut [f32], width: u32);
}

fn main() -> anyhow::Result<()> {
    let [width] = flags([("--width", 32)]);
    let Some((first, second)) = find_peers()? else {
        skip("no two devices can reach each other's memory");
    };
    println!("From {first} to {second}.");
    first.enable_peer_access(&second)?;
    let (here, there) = (first.stream()?, second.stream()?);

    // No step waits on the host: each buffer orders its uses, across devices too.
    let matrix = counting_matrix(width);
    let sent = transpose(&here, &here.upload(&matrix)?, width)?;
    let mut received = there.alloc(sent.len())?;
    here.copy(&sent, &mut received)?;
    let restored = transpose(&there, &received, width)?;

    check(&there.download(&received)?, &transposed(&matrix))?;
    check(&there.download(&restored)?, &matrix)
}

fn find_peers() -> Result<Option<(Device, Device)>> {
    let devices = Backend::selected()?.devices()?;
    for (index, first) in devices.iter().enumerate() {
        for second in &devices[index + 1..] {
            if first.can_access_peer(second)? {
                return Ok(Some((first.clone(), second.clone())));
            }
        }
    }
    Ok(None)
}

fn transpose(stream: &Stream, input: &DeviceSlice<f32>, width: u32) -> Result<DeviceBuffer<f32>> {
    let kernels = Kernels::load(stream.device())?;
    let mut output = stream.alloc(input.len())?;
    let config = LaunchConfig::cover((width, width), (16, 16));
    kernels.transpose(stream, config, input, &mut output, width)?;
    Ok(output)
}
