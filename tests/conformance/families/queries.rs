//! Attributes, identity and settings.

use hip_rt::settings::{CachePreference, Limit, WaitMode};
use hip_rt::{Attribute, Backend, Error, Feature, Result};
use hip_rt_testkit::Stack;

use super::offered;
use crate::support::{Rig, assert_refused};

#[test]
fn attributes_agree_with_the_device() -> Result<()> {
    let Rig { device, .. } = &Rig::new()?;
    let shared = device.attribute(Attribute::SharedBytesPerComputeUnit);
    let Some(shared) = offered(device, Feature::Attributes, shared)? else {
        return Ok(());
    };
    assert!(shared >= device.properties().max_shared_bytes.into());
    assert!(device.attribute(Attribute::Integrated)? <= 1);
    let memory = [
        Attribute::L2CacheBytes,
        Attribute::MemoryBusBits,
        Attribute::MemoryClockKhz,
    ]
    .map(|attribute| device.attribute(attribute));
    if device.backend() == Backend::Emulator {
        assert_refused(memory[0].clone(), &["does not support", "L2CacheBytes"]);
    } else if Stack::current().is_some() {
        assert_eq!(memory.map(Result::unwrap), [8 << 20, 4096, 1_000_000]);
    } else {
        assert!(memory.into_iter().all(|value| value.unwrap() > 0));
    }
    Ok(())
}

#[test]
fn each_device_has_its_own_identity() -> Result<()> {
    let rig = Rig::new()?;
    let device = &rig.device;
    let Some(uuid) = offered(device, Feature::Identity, device.uuid())? else {
        return Ok(());
    };
    let lengths = |text: &str| {
        text.split(['-', ':', '.'])
            .map(str::len)
            .collect::<Vec<_>>()
    };
    assert_eq!(lengths(&uuid.to_string()), [8, 4, 4, 4, 12]);
    assert_ne!(uuid.as_bytes(), &[0; 16]);
    assert_eq!(lengths(&device.pci_address()?), [4, 2, 2, 1]);
    assert_eq!(device.peer_link(device)?, None);
    if Stack::current().is_some() {
        assert_eq!(device.pci_address()?, "0000:01:00.0");
    }
    if let Some(other) = rig.second_device()? {
        assert_ne!(other.uuid()?, uuid);
        assert_ne!(other.pci_address()?, device.pci_address()?);
        assert_eq!(
            device.peer_link(&other)?.is_some(),
            device.can_access_peer(&other)?
        );
    }
    Ok(())
}

#[test]
fn a_limit_keeps_what_it_was_set_to() -> Result<()> {
    let rig = Rig::new()?;
    let device = &rig.device;
    let Some(heap) = offered(device, Feature::Settings, device.limit(Limit::HeapBytes))? else {
        return Ok(());
    };
    assert!(heap > 0);
    if Stack::current() == Some(Stack::Hip5_2) {
        let refusal = device.set_limit(Limit::StackBytes, 2048);
        assert!(
            matches!(refusal, Err(Error::Unsupported { .. })),
            "{refusal:?}"
        );
        return Ok(());
    }
    let stack = device.limit(Limit::StackBytes)?;
    device.set_limit(Limit::StackBytes, stack + 1024)?;
    assert_eq!(device.limit(Limit::StackBytes)?, stack + 1024);
    assert!(device.set_limit(Limit::StackBytes, 1 << 40).is_err());
    assert_refused(device.set_limit(Limit::StackBytes, stack), &["only grow"]);
    assert_eq!(device.limit(Limit::StackBytes)?, stack + 1024);
    rig.assert_usable()
}

#[test]
fn cache_preferences_are_kept_where_they_mean_something() -> Result<()> {
    let rig = Rig::new()?;
    let (device, wanted) = (&rig.device, CachePreference::Cache);
    if offered(
        device,
        Feature::Settings,
        device.set_cache_preference(wanted),
    )?
    .is_none()
    {
        return Ok(());
    }
    let expected = if rig.is_amd() {
        CachePreference::None
    } else {
        wanted
    };
    assert_eq!(device.cache_preference()?, expected);
    device.set_cache_preference(CachePreference::None)?;
    rig.module()?
        .function("increment")?
        .set_cache_preference(CachePreference::Shared)?;
    rig.assert_usable()
}

#[test]
fn a_device_keeps_its_wait_mode_and_works_in_each() -> Result<()> {
    let rig = Rig::new()?;
    let Some(first) = offered(&rig.device, Feature::Settings, rig.device.wait_mode())? else {
        return Ok(());
    };
    for mode in [WaitMode::Block, WaitMode::Yield, WaitMode::Spin, first] {
        rig.device.set_wait_mode(mode)?;
        assert_eq!(rig.device.wait_mode()?, mode);
        rig.assert_usable()?;
    }
    Ok(())
}
