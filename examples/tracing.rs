//! Traces part of a program. Open the file in Perfetto, or sum it up with `hip-rt trace`.
//!
//! `cargo run --example tracing [FILE]`

use std::env;
use std::path::PathBuf;

use hip_rt::trace::{self, Trace};
use hip_rt::{Device, LaunchConfig, PinnedBuffer};

#[hip_rt::kernels(Blas, built = "saxpy")]
unsafe extern "C" {
    #[requires(n <= x.len(), n <= y.len())]
    safe fn saxpy(a: f32, x: &[f32], y: &mut [f32], n: u32);
}

fn main() -> hip_rt::Result<()> {
    let path = env::args_os()
        .nth(1)
        .map_or_else(|| env::temp_dir().join("hip-rt-trace.json"), PathBuf::from);
    let device = Device::new(0)?;
    let (compute, transfer) = (device.stream()?, device.stream()?);
    let blas = Blas::load(&device)?;

    let trace = Trace::start(&path)?;
    let x = compute.upload(&[1.0f32; 1000])?;
    let mut y = compute.zeros::<f32>(1000)?;
    let mut result = PinnedBuffer::zeros(&device, 1000)?;
    {
        let _step = trace::range("step");
        for a in [2.0, 0.5] {
            blas.saxpy(
                &compute,
                LaunchConfig::cover(1000, 256),
                a,
                &x,
                &mut y,
                1000,
            )?;
        }
        // The trace shows the wait that this needs, and that `y` is the cause.
        transfer.copy(&y, &mut result)?;
    }
    assert_eq!(*result.read()?, [2.5; 1000]);
    drop((x, y, result));
    trace.finish()?;

    println!(
        "Validation passed on {device}. The trace is in {}.",
        path.display()
    );
    Ok(())
}
