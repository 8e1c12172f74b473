//! The calls at which hip-rt asks for a promise. A HIP program makes each by calling HIP.

use hip_rt::{
    Device, DeviceBuffer, DevicePtr, DeviceSlice, Function, LaunchConfig, Module, Stream,
};

use super::HostBytes;

pub fn load(device: &Device, image: &[u8]) -> hip_rt::Result<Module> {
    // SAFETY: its constructors are the program's own code.
    unsafe { Module::from_bytes_with_constructors(device, image) }
}

/// The result must be forgotten along with `module`.
pub fn variable(module: &Module, name: &str) -> hip_rt::Result<DeviceBuffer<u8>> {
    // SAFETY: what it holds is the program's affair, and a program uses no unloaded module.
    unsafe { Ok(module.global_bytes(name)?.alias()) }
}

pub fn alias(memory: &DeviceSlice<u8>) -> DeviceBuffer<u8> {
    // SAFETY: the program's memory has no host guard, and no safe kernel uses it.
    unsafe { memory.alias() }
}

/// The result must be dropped, and the device synchronised, when the program unregisters it.
pub fn register(device: &Device, memory: &HostBytes) -> hip_rt::Result<DeviceBuffer<u8>> {
    // SAFETY: a program keeps memory until it has unregistered it.
    unsafe { DeviceBuffer::register_raw(device, memory.as_raw()) }
}

/// Makes the checks of a launch, and no more.
pub fn check(
    function: &Function,
    device: &Device,
    config: LaunchConfig,
    arguments: &[u8],
) -> hip_rt::Result<()> {
    // SAFETY: the graph is never built.
    unsafe { function.launch_raw(&device.graph(), config, arguments, |_| None) }.map(drop)
}

#[inline]
pub fn launch(
    function: &Function,
    stream: &Stream,
    config: LaunchConfig,
    arguments: &[u8],
    memory_at: impl Fn(u64) -> Option<DevicePtr<u8>>,
) -> hip_rt::Result<()> {
    // SAFETY: the program orders its kernels' accesses, and each free waits for the device.
    unsafe { function.launch_raw(stream, config, arguments, memory_at) }
}
