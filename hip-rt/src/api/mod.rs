//! The handles that users hold. Each method checks its arguments and describes work.
//!
//! The crate's root exports all that is `pub` here.

pub(crate) mod args;
mod backend;
mod compile;
mod declared;
mod device;
#[cfg(feature = "emulator")]
mod emulator;
mod event;
mod graph;
mod interop;
pub mod ipc;
pub(crate) mod launch;
pub mod library;
mod macros;
pub(crate) mod memory;
mod module;
pub(crate) mod recording;
mod stream;
pub mod texture;

#[cfg(feature = "fp8")]
pub use args::fp8::{F8E4M3Fnuz, F8E5M2Fnuz};
pub use args::{Args, DevicePtr, DynamicArg, InPlace, Input, KernelArg, vector};
pub use declared::Declared;
#[doc(hidden)]
pub use declared::exports as __private;
pub use device::{Device, Uuid};
pub use event::{Event, EventFuture};
pub use graph::{Graph, GraphBuilder, Node, NodeUpdate};
pub use interop::Lend;
#[cfg(unix)]
pub use interop::external;
pub use launch::{
    BlockSuggestion, FunctionAttributes, LaunchTarget, LaunchTime, MultiLaunch, MultiLaunchEntry,
    Occupancy, TimedStream,
};
pub use macros::{KernelArg, kernels};
pub use memory::{
    ChunksMut, DeviceBuffer, DeviceSlice, DeviceView, DeviceViewMut, Extent, GrowableBuffer,
    IndexBuffer, IndexType, IndexView, ManagedBuffer, MemoryPool, PinnedBuffer, Pitched, ReadGuard,
    SharedView, WriteGuard,
};
pub use module::{Function, Global, Module};
pub use recording::Recording;
pub use stream::{Download, Signal, SignalValue, Stream};
