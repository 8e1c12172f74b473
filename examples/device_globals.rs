//! Sets a module's `__device__` variables from the host, in order with its launches.

use std::array;

use hip_rt::{Device, LaunchConfig};
use hip_rt_examples::{check, flags};

#[hip_rt::kernels(Kernels, built = "device_globals")]
unsafe extern "C" {
    static offset: f32;
    static table: [f32; 16];

    #[requires(n <= input.len(), n <= output.len())]
    safe fn add_globals(input: &[f32], output: &mut [f32], n: u32);
}

fn main() -> anyhow::Result<()> {
    let [n] = flags([("--size", 64)]);
    let device = Device::new(0)?;
    let (kernels, stream) = (Kernels::load(&device)?, device.stream()?);

    let thousands = array::from_fn(|j| 1000.0 * j as f32);
    let table = kernels.table();
    println!(
        "`table` has {} bytes at {:#x}.",
        table.size(),
        table.address()
    );
    table.upload(&stream, &thousands)?;
    kernels.offset().upload(&stream, &42.0)?;

    let values: Vec<f32> = (1..=n).map(|i| i as f32).collect();
    let (input, mut output) = (stream.upload(&values)?, stream.alloc(values.len())?);
    kernels.add_globals(&stream, LaunchConfig::cover(n, 64), &input, &mut output, n)?;

    let pairs = values.iter().zip(thousands.iter().cycle());
    let expected: Vec<f32> = pairs.map(|(x, entry)| x + 42.0 + entry).collect();
    check(&stream.download(&output)?, &expected)
}
