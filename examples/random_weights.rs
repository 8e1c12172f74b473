//! Draws a layer's first weights on the device, and draws some of them again from their offset.

use hip_rt::Device;
use hip_rt_examples::{check, check_close, flags, or_skip};
use hip_rt_libs::rand::Generator;

fn main() -> anyhow::Result<()> {
    let [len, seed] = flags([("--size", 4096), ("--seed", 1)]);
    let (len, spread) = (len as usize, 0.02);
    let device = Device::new(0)?;
    let stream = device.stream()?;
    let generator = or_skip(Generator::new(&device, seed.into()))?;

    let (mut first, mut second) = (stream.alloc::<f32>(len)?, stream.alloc::<f32>(len)?);
    generator.normal(&stream, 0.0, spread, &mut first)?;
    let checkpoint = generator.offset();
    generator.normal(&stream, 0.0, spread, &mut second)?;
    let weights = stream.download(&second)?;

    // A restarted job needs only the seed and the offset.
    let resumed = Generator::new(&device, seed.into())?;
    resumed.set_offset(checkpoint);
    resumed.normal(&stream, 0.0, spread, &mut first)?;
    check(&stream.download(&first)?, &weights)?;

    let squares: f64 = weights
        .iter()
        .map(|&weight| f64::from(weight).powi(2))
        .sum();
    let measured = (squares / len as f64).sqrt() as f32;
    println!("Their standard deviation is {measured:.4}.");
    check_close(&[measured], &[spread], 5.0 * spread / (len as f32).sqrt())
}
