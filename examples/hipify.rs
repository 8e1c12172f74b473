//! Ports a CUDA program. The kernel needs only an `#include`; the comments give the calls that each
//! line replaces. `docs/porting.md` has the whole table.

use hip_rt::{Device, LaunchConfig};
use hip_rt_examples::{check, flags};

#[hip_rt::kernels(Kernels, built = "hipify")]
unsafe extern "C" {
    #[link_name = "square<float>"]
    #[requires(n <= input.len(), n <= output.len())]
    safe fn square(input: &[f32], output: &mut [f32], n: usize);
}

fn main() -> anyhow::Result<()> {
    let [size] = flags([("--size", 100_000)]);
    let values: Vec<f32> = (0..size).map(|i| 1.618 + i as f32).collect();

    let device = Device::new(0)?; // cudaSetDevice
    println!("{}", device.properties().name); // cudaGetDeviceProperties
    let stream = device.stream()?; // cudaStreamCreate
    let kernels = Kernels::load(&device)?; // done before `main` in CUDA

    let input = stream.upload(&values)?; // cudaMalloc, cudaMemcpy
    let mut output = stream.alloc(input.len())?; // cudaMalloc
    let config = LaunchConfig::new(64, 256); // <<<64, 256>>>
    kernels.square(&stream, config, &input, &mut output, input.len())?; // and cudaGetLastError
    let squares = stream.download(&output)?; // cudaMemcpy
    drop((input, output)); // cudaFree

    check(&squares, &Vec::from_iter(values.iter().map(|x| x * x)))
}
