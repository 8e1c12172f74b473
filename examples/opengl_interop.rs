//! Runs a kernel on memory that something else owns, such as a mapped OpenGL vertex buffer.
//!
//! To need no display, a plain allocation plays that buffer, and the picture goes to a file.

use std::{env, fs};

use hip_rt::{Device, DeviceBuffer, LaunchConfig};
use hip_rt_examples::{check_close, flags, height_map, or_skip};

#[hip_rt::kernels(Kernels, built = "height_map")]
unsafe extern "C" {
    #[requires(width * width <= heights.len(), threads.y >= width)]
    safe fn wave(heights: &mut [f32], width: u32, time: f32);
}

fn main() -> anyhow::Result<()> {
    let [width] = flags([("--width", 256)]);
    let (len, time) = ((width as usize).pow(2), 0.5);
    let device = Device::new(0)?;
    let (kernels, stream) = (Kernels::load(&device)?, device.stream()?);

    // With OpenGL, `hipGraphicsResourceGetMappedPointer` gives the address, and the owner is a
    // value whose `Drop` unmaps the buffer.
    let owner = stream.zeros::<f32>(len)?;
    let address = owner.address();
    // SAFETY: `owner` keeps the memory allocated, and nothing else uses it from here on.
    let adopted = unsafe { DeviceBuffer::from_raw_parts(&stream, address, len, owner) };
    let mut vertices = or_skip(adopted)?;

    let config = LaunchConfig::cover((width, width), (8, 8));
    kernels.wave(&stream, config, &mut vertices, width, time)?;
    let heights = stream.download(&vertices)?;

    let mut picture = format!("P5 {width} {width} 255\n").into_bytes();
    picture.extend(heights.iter().map(|height| (127.5 * (height + 1.0)) as u8));
    let path = env::current_exe()?.with_extension("pgm");
    fs::write(&path, picture)?;
    println!("Wrote {}.", path.display());
    check_close(&heights, &height_map(width, time), 1e-5)
}
