//! `y = a·x + y`, through a launcher that the compiler has checked against the kernel.

use hip_rt::{Device, LaunchConfig};

// The one promise: under `requires`, the kernel stays inside its arguments and leaves `x` alone.
#[hip_rt::kernels(Blas, built = "saxpy")]
unsafe extern "C" {
    #[requires(n <= x.len(), n <= y.len())]
    safe fn saxpy(a: f32, x: &[f32], y: &mut [f32], n: u32);
}

fn main() -> hip_rt::Result<()> {
    let [n] = hip_rt_examples::flags([("--size", 1000)]);
    let device = Device::new(0)?;
    let stream = device.stream()?;
    let blas = Blas::load(&device)?;

    let x = stream.upload(&vec![1.0f32; n as usize])?;
    let mut y = stream.zeros::<f32>(x.len())?;
    blas.saxpy(&stream, LaunchConfig::cover(n, 256), 2.0, &x, &mut y, n)?;

    assert!(stream.download(&y)?.iter().all(|&y| y == 2.0));
    println!("Validation passed on {device}.");
    Ok(())
}
