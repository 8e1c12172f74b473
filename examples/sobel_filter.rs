//! Finds the edges in an 8-bit image. The kernel's sizes are signed, and a `safe fn` refuses
//! negative ones without being asked.

use hip_rt::{Device, LaunchConfig};
use hip_rt_examples::{check, flags};

#[hip_rt::kernels(Kernels, built = "sobel_filter")]
unsafe extern "C" {
    #[requires(width * height <= image.len(), width * height <= edges.len(), threads.y >= height)]
    safe fn sobel(image: &[u8], edges: &mut [u8], width: i32, height: i32);
}

fn main() -> anyhow::Result<()> {
    let [width, height] = flags([("--width", 200), ("--height", 120)]).map(|size| size as usize);
    let device = Device::new(0)?;
    let (kernels, stream) = (Kernels::load(&device)?, device.stream()?);

    let rings = |i: usize| (((i % width).pow(2) + (i / width).pow(2)) / 32) as u8;
    let pixels: Vec<u8> = (0..width * height).map(rings).collect();
    let (image, mut edges) = (stream.upload(&pixels)?, stream.alloc(pixels.len())?);
    let config = LaunchConfig::cover((width, height), (16, 16));
    let (w, h) = (width.try_into()?, height.try_into()?);
    kernels.sobel(&stream, config, &image, &mut edges, w, h)?;

    let mut expected = vec![0; pixels.len()];
    for y in 1..height - 1 {
        for x in 1..width - 1 {
            let i = y * width + x;
            let at = |i: usize| u32::from(pixels[i]);
            let smoothed = |i, step| at(i - step) + 2 * at(i) + at(i + step);
            let gx = smoothed(i + 1, width).abs_diff(smoothed(i - 1, width));
            let gy = smoothed(i + width, 1).abs_diff(smoothed(i - width, 1));
            expected[i] = (gx + gy).min(255) as u8;
        }
    }
    check(&stream.download(&edges)?, &expected)
}
