//! A safe runtime for AMD's HIP: typed kernel launches and self-ordering streams.

// The tests name this crate as its users do.
#[cfg(test)]
extern crate self as hip_rt;

mod args;
mod backend;
mod backoff;
mod compile;
mod context;
mod declared;
mod device;
mod driver;
#[cfg(feature = "emulator")]
mod emulator;
mod error;
mod event;
mod graph;
mod interop;
mod launch;
mod library;
mod macros;
mod memory;
mod module;
mod ordering;
mod poller;
mod process;
mod recording;
#[cfg(test)]
mod rule_tests;
#[cfg(feature = "remote")]
pub mod remote;
mod stream;
mod sync;
pub mod trace;
mod user_value;

pub use args::{Args, DevicePtr, DynamicArg, KernelArg, vector};
pub use backend::Backend;
pub use bytemuck::{Pod, Zeroable};
pub use compile::{Compiled, Source};
pub use declared::Declared;
#[doc(hidden)]
pub use declared::exports as __private;
pub use device::{Device, Feature, Properties};
#[cfg(feature = "dlpack")]
pub use dlpk;
#[cfg(feature = "emulator")]
pub use emulator::{Emulator, EmulatorCall, Verdict};
pub use error::{Error, Result};
pub use event::{Event, EventFuture};
pub use graph::{Graph, GraphBuilder, Node, NodeUpdate};
#[cfg(feature = "half")]
pub use half::{bf16, f16};
pub use hip_rt_codeobj as codeobj;
pub use interop::Lend;
pub use launch::{
    Axis, Dimensions, GeometryError, LaunchConfig, LaunchTarget, MultiLaunch, MultiLaunchEntry,
};
pub use macros::{KernelArg, kernels};
pub use memory::{
    CacheStats, ChunksMut, DeviceBuffer, DeviceSlice, DeviceView, DeviceViewMut, HostFlags,
    ManagedBuffer, MemoryStats, PinnedBuffer, ReadGuard, RegisterError, WriteGuard,
};
pub use module::{Function, Global, Module};
pub use recording::{Difference, Recording, Replayed};
pub use stream::{Download, Priority, Stream};
