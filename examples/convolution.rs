//! Filters an image with a mask in `__constant__` memory. Its size is one `uint2` argument.

use hip_rt::vector::uint2;
use hip_rt::{Device, LaunchConfig};
use hip_rt_examples::{check, flags};

#[hip_rt::kernels(Kernels, built = "convolution")]
unsafe extern "C" {
    static mask: [[f32; 5]; 5];

    #[requires((size.x + 4) * (size.y + 4) <= padded.len(), size.x * size.y <= output.len())]
    #[requires(threads.y >= size.y)]
    safe fn convolve(padded: &[f32], output: &mut [f32], size: uint2);
}

const MASK: [[f32; 5]; 5] = [
    [1.0, 3.0, 0.0, -2.0, 0.0],
    [1.0, 4.0, 0.0, -8.0, -4.0],
    [2.0, 7.0, 0.0, -12.0, 0.0],
    [2.0, 3.0, 1.5, -8.0, -4.0],
    [0.0, 1.0, 0.0, -2.0, 0.0],
];

fn main() -> anyhow::Result<()> {
    let size = uint2::from(flags([("--width", 150), ("--height", 100)]));
    let (width, height) = (size.x as usize, size.y as usize);
    let device = Device::new(0)?;
    let (kernels, stream) = (Kernels::load(&device)?, device.stream()?);

    // With whole numbers as pixels nothing is rounded, so the check can be exact.
    let mut random = fastrand::Rng::with_seed(1);
    let mut image = vec![0.0; (width + 4) * (height + 4)];
    for row in image.chunks_mut(width + 4).skip(2).take(height) {
        row[2..][..width].fill_with(|| random.u8(..).into());
    }

    let (padded, mut output) = (stream.upload(&image)?, stream.alloc(width * height)?);
    kernels.mask().upload(&stream, &MASK)?;
    let config = LaunchConfig::cover((width, height), (32, 8));
    kernels.convolve(&stream, config, &padded, &mut output, size)?;

    let filtered = |i: usize| {
        let pixel = |row, column| image[(i / width + row) * (width + 4) + i % width + column];
        (0..25)
            .map(|j| MASK[j / 5][j % 5] * pixel(j / 5, j % 5))
            .sum()
    };
    let expected: Vec<f32> = (0..output.len()).map(filtered).collect();
    check(&stream.download(&output)?, &expected)
}
