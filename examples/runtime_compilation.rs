//! Compiles a kernel from a string, with a header in memory, for whatever device is there.

use hip_rt::{Device, LaunchConfig, Source};
use hip_rt_examples::{check, flags, or_skip};

const SOURCE: &str = r#"
#include "real.h"

extern "C" __global__ void saxpy(real a, const real* x, real* y, unsigned n) {
    const unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) y[i] += a * x[i];
}
"#;

// With no image, the type has `bind` and no `load`.
#[hip_rt::kernels(Blas)]
unsafe extern "C" {
    #[requires(n <= x.len(), n <= y.len())]
    safe fn saxpy(a: f32, x: &[f32], y: &mut [f32], n: u32);
}

fn main() -> anyhow::Result<()> {
    let [n] = flags([("--size", 4096)]);
    let device = Device::new(0)?;
    let stream = device.stream()?;

    let source = Source::new(SOURCE).header("real.h", "using real = float;");
    let compiled = or_skip(source.compile(&device))?;
    print!("{}", compiled.log());
    let module = compiled.load(&device)?;
    // SAFETY: the module is `SOURCE`, which keeps to the contract above.
    let blas = unsafe { Blas::bind(&module) }?;

    let values: Vec<f32> = (1..=n).map(|i| i as f32).collect();
    let (x, mut y) = (stream.upload(&values)?, stream.upload(&values)?);
    blas.saxpy(&stream, LaunchConfig::cover(n, 128), 4.0, &x, &mut y, n)?;

    let expected: Vec<f32> = values.iter().map(|x| 5.0 * x).collect();
    check(&stream.download(&y)?, &expected)
}
