//! `y = a·x + y`, through a launcher that the compiler has checked against the kernel.

use hip_rt::{Device, LaunchConfig};

// The one promise: under `requires`, the kernel stays inside its arguments and leaves `x` alone.
#[hip_rt::kernels(Blas, built = "saxpy")]
unsafe extern "C" {
    #[requires(n <= x.len(), n <= y.len())]
    safe fn saxpy(a: f32, x: &[f32], y: &mut [f32], n: u32);
}

fn main() -> hip_rt::Result<()> {
    let device = Device::new(0)?;
    let stream = device.stream()?;
    let blas = Blas::load(&device)?;

    let x = stream.upload(&[1.0f32; 1000])?;
    let mut y = stream.zeros::<f32>(1000)?;
    blas.saxpy(
        &stream,
        LaunchConfig::cover(1000, 256),
        2.0,
        &x,
        &mut y,
        1000,
    )?;

    assert_eq!(stream.download(&y)?, [2.0; 1000]);
    println!("Validation passed on {device}.");
    Ok(())
}
