//! Takes turns with a renderer on one buffer, frame by frame, with no wait on the host.
//!
//! hip-rt cannot see a renderer's use of the memory, so two events do what Vulkan's semaphores
//! would. To need no display, the renderer here is a second stream, which "draws" by copying.

use std::sync::Arc;

use hip_rt::{Device, DeviceBuffer, Feature, LaunchConfig};
use hip_rt_examples::{check_close, flags, height_map, or_skip};

#[hip_rt::kernels(Kernels, built = "height_map")]
unsafe extern "C" {
    #[requires(width * width <= heights.len(), threads.y >= width)]
    safe fn wave(heights: &mut [f32], width: u32, time: f32);
}

fn main() -> anyhow::Result<()> {
    let [width, frames] = flags([("--width", 64), ("--frames", 3)]);
    let len = (width as usize).pow(2);
    let device = Device::new(0)?;
    let (kernels, stream) = (Kernels::load(&device)?, device.stream()?);
    if device.supports(Feature::RawHandles) {
        // What `hipWaitExternalSemaphoresAsync` and `hipSignalExternalSemaphoresAsync` would take.
        println!("The raw stream is {:p}.", stream.as_raw()?);
    }

    let renderer = device.stream()?;
    let theirs = Arc::new(renderer.zeros::<f32>(len)?);
    let (address, owner) = (theirs.address(), Arc::clone(&theirs));
    // SAFETY: `owner` keeps the memory allocated, and the events below order the renderer's reads.
    let adopted = unsafe { DeviceBuffer::from_raw_parts(&renderer, address, len, owner) };
    let mut ours = or_skip(adopted)?;

    let config = LaunchConfig::cover((width, width), (8, 8));
    let mut drawn = Vec::new();
    for frame in 0..frames {
        stream.wait(&renderer.record()?)?;
        kernels.wave(&stream, config, &mut ours, width, frame as f32)?;
        renderer.wait(&stream.record()?)?;

        let mut picture = renderer.alloc(len)?;
        renderer.copy(&theirs, &mut picture)?;
        drawn.push(picture);
    }

    for (frame, picture) in drawn.iter().enumerate() {
        let expected = height_map(width, frame as f32);
        check_close(&renderer.download(picture)?, &expected, 1e-4)?;
    }
    Ok(())
}
