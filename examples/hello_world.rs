//! Every thread of a small grid prints a line with `printf`.

use hip_rt::{Device, LaunchConfig};
use hip_rt_examples::check;

#[hip_rt::kernels(Kernels, built = "hello_world")]
unsafe extern "C" {
    #[requires(greetings.len() >= 1)]
    safe fn hello(greetings: &mut [u32]);
}

fn main() -> anyhow::Result<()> {
    let device = Device::new(0)?;
    let (kernels, stream) = (Kernels::load(&device)?, device.stream()?);
    println!("Hello from the host of {device}.");

    let mut greetings = stream.zeros(1)?;
    kernels.hello(&stream, LaunchConfig::new(2, 2), &mut greetings)?;
    // The lines are only sure to have appeared after a wait.
    stream.synchronize()?;

    check(&stream.download(&greetings)?, &[4])
}
