//! Lists the devices, with their limits, their memory and the peers that each can reach.

use hip_rt::{Backend, Device};

fn main() -> anyhow::Result<()> {
    let backend = Backend::selected()?;
    let devices = backend.devices()?;
    println!("{backend}: {}", backend.describe()?);

    for device in &devices {
        let properties = device.properties();
        let (free, total) = (device.free_memory()?, properties.total_memory);
        println!("\n{device}\n{properties:#?}");
        println!("{} of {} MiB are free.", free >> 20, total >> 20);
        for peer in devices.iter().filter(|&peer| peer != device) {
            if device.can_access_peer(peer)? {
                println!("It can reach the memory of device {}.", peer.ordinal());
            }
        }
        anyhow::ensure!(free <= total, "more memory is free than exists");
    }

    anyhow::ensure!(devices.len() == Device::count()?, "a device is missing");
    println!("\nValidation passed.");
    Ok(())
}
