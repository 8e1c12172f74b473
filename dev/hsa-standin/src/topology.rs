//! The few functions of `librocm_smi64` through which RCCL learns how the GPUs are connected. The
//! real ones read the kernel's files, which know nothing of ours.

use std::ffi::c_char;

use crate::abi::{Out, Status, give};
use crate::agent::DEVICES;

#[repr(C)]
struct Version {
    numbers: [u32; 3],
    build: *const c_char,
}

#[unsafe(no_mangle)]
extern "C" fn rsmi_init(_flags: u64) -> Status {
    Status::SUCCESS
}

#[unsafe(no_mangle)]
extern "C" fn rsmi_version_get(out: Out<Version>) -> Status {
    let (numbers, build) = ([7, 0, 0], c"hsa-standin".as_ptr());
    give(out, Version { numbers, build })
}

#[unsafe(no_mangle)]
extern "C" fn rsmi_num_monitor_devices(out: Out<u32>) -> Status {
    give(out, DEVICES.as_ref().map_or(0, Vec::len) as u32)
}

/// As the device's agent gives it: each is on the bus of its node, and the CPU is node 0.
#[unsafe(no_mangle)]
extern "C" fn rsmi_dev_pci_id_get(device: u32, out: Out<u64>) -> Status {
    give(out, (u64::from(device) + 1) << 8)
}

/// RCCL refuses firmware that is too old.
#[unsafe(no_mangle)]
extern "C" fn rsmi_dev_firmware_version_get(_device: u32, _block: u32, out: Out<u64>) -> Status {
    give(out, 1000)
}

#[unsafe(no_mangle)]
extern "C" fn rsmi_topo_get_link_type(_: u32, _: u32, hops: Out<u64>, kind: Out<u32>) -> Status {
    const PCI_EXPRESS: u32 = 1;
    _ = give(hops, 2);
    give(kind, PCI_EXPRESS)
}

#[unsafe(no_mangle)]
extern "C" fn rsmi_topo_get_link_weight(_from: u32, _to: u32, out: Out<u64>) -> Status {
    give(out, 40)
}
