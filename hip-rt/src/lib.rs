//! A safe runtime for AMD's HIP: typed kernel launches and self-ordering streams.

mod backend;
mod backoff;
mod context;
mod device;
mod driver;
mod error;
mod event;
mod launch;
mod memory;
mod module;
mod ordering;
mod poller;
mod process;
mod stream;
mod sync;

pub use backend::Backend;
pub use bytemuck::Pod;
pub use device::{Device, Properties};
pub use error::{Error, Result};
pub use event::{Event, EventFuture};
pub use hip_rt_codeobj as codeobj;
pub use launch::{Axis, Dimensions, GeometryError, LaunchConfig, LaunchTarget};
pub use memory::{
    CacheStats, ChunksMut, DeviceBuffer, DeviceSlice, DeviceView, DeviceViewMut, HostFlags,
    ManagedBuffer, MemoryStats, PinnedBuffer, ReadGuard, RegisterError, WriteGuard,
};
pub use module::{Function, Global, Module};
pub use stream::{Download, Priority, Stream};
