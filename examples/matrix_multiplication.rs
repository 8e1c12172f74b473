//! Multiplies matrices tile by tile. The kernel takes its sizes from the grid, so the contract ties
//! the grid to the lengths.

use hip_rt::{Device, LaunchConfig};
use hip_rt_examples::{check, flags};

#[hip_rt::kernels(Kernels, built = "matrix_multiplication")]
unsafe extern "C" {
    #[instantiate(TILE = [16])]
    #[requires(block.x == TILE, block.y == TILE, inner % TILE == 0)]
    #[requires(threads.y * inner <= a.len(), inner * threads.x <= b.len())]
    #[requires(threads.y * threads.x <= c.len())]
    safe fn multiply<const TILE: u32>(a: &[f32], b: &[f32], c: &mut [f32], inner: u32);
}

fn main() -> anyhow::Result<()> {
    let sizes = flags([("--rows", 96), ("--inner", 48), ("--columns", 64)]);
    let [rows, inner, columns] = sizes.map(|size| size as usize);
    let device = Device::new(0)?;
    let (kernels, stream) = (Kernels::load(&device)?, device.stream()?);

    // With small whole numbers nothing is rounded, so the check can be exact.
    let mut random = fastrand::Rng::with_seed(1);
    let mut matrix = |len| Vec::from_iter((0..len).map(|_| f32::from(random.i8(-9..=9))));
    let (host_a, host_b) = (matrix(rows * inner), matrix(inner * columns));

    let (a, b) = (stream.upload(&host_a)?, stream.upload(&host_b)?);
    let mut c = stream.alloc(rows * columns)?;
    let config = LaunchConfig::exact((columns, rows), (16, 16))?;
    kernels.multiply::<16, _>(&stream, config, &a, &b, &mut c, inner as u32)?;

    let element = |i: usize| {
        let term = |k| host_a[i / columns * inner + k] * host_b[k * columns + i % columns];
        (0..inner).map(term).sum()
    };
    let product: Vec<f32> = (0..c.len()).map(element).collect();
    check(&stream.download(&c)?, &product)
}
