//! A safe runtime for AMD's HIP: typed kernel launches and self-ordering streams.
//!
//! ```
//! use hip_rt::{Device, LaunchConfig};
//!
//! // The one promise: under `requires`, the kernel stays inside its arguments and leaves `x` alone.
//! # #[hip_rt::kernels(Blas, image = "../fixtures/code-objects/axpy_v4_xnack.co")]
//! # /*
//! #[hip_rt::kernels(Blas, image = "kernels/blas.co")]
//! # */
//! unsafe extern "C" {
//!     #[requires(n <= x.len(), n <= y.len())]
//!     safe fn axpy(a: f32, x: &[f32], y: &mut [f32], n: u32);
//! }
//!
//! fn main() -> hip_rt::Result<()> {
//!     let device = Device::new(0)?;
//!     let stream = device.stream()?;
//!     let blas = Blas::load(&device)?;
//!     let x = stream.upload(&[1.0f32; 1000])?;
//!     let mut y = stream.zeros::<f32>(1000)?;
//!     blas.axpy(&stream, LaunchConfig::cover(1000, 256), 2.0, &x, &mut y, 1000)?;
//!     assert_eq!(stream.download(&y)?, [2.0; 1000]);
//!     Ok(())
//! }
//! ```
//!
//! | To | Start at |
//! |---|---|
//! | find a GPU | [`Device`], [`Backend`] |
//! | move data and queue work | [`Stream`], [`DeviceSlice`], [`PinnedBuffer`] |
//! | declare kernels, checked while compiling | [`kernels`], [`KernelArg`](trait@KernelArg) |
//! | load or compile code at run time | [`Module`], [`Function::launch`] |
//! | wait, time or `await` | [`Event`] |
//! | replay a sequence of work | [`Graph`] |
//! | see what happened | [`trace`], [`Recording`] |
//!
//! Searching these pages for a HIP function's name finds what stands for it.
//!
//! # Features
//!
//! All are off by default. HIP and CUDA need none, and are loaded at run time.
//!
//! | Feature | Adds |
//! |---|---|
//! | `emulator` | devices that run AMD machine code on the CPU, and check what it does |
//! | `remote` | devices in another machine |
//! | `half` | `f16` and `bf16` |
//! | `dlpack` | DLPack export and import |
//! | `tracing` | a bridge to the `tracing` crate |

#![cfg_attr(docsrs, feature(doc_cfg))]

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
pub mod ipc;
mod launch;
mod library;
mod macros;
mod memory;
mod module;
mod ordering;
pub mod placement;
mod poller;
mod process;
mod recording;
mod rejected;
#[cfg(feature = "remote")]
pub mod remote;
#[cfg(test)]
mod rule_tests;
mod spin_lock;
mod stream;
mod sync;
pub mod texture;
pub mod trace;
mod user_value;

pub use args::{Args, DevicePtr, DynamicArg, KernelArg, vector};
pub use backend::Backend;
pub use bytemuck::{Pod, Zeroable};
pub use compile::{Compiled, Source};
pub use declared::Declared;
#[doc(hidden)]
pub use declared::exports as __private;
pub use device::{Attribute, Device, Feature, PeerLink, Properties, Uuid, settings};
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
#[cfg(unix)]
pub use interop::external;
pub use launch::{
    Axis, BlockSuggestion, Dimensions, FunctionAttributes, GeometryError, LaunchConfig,
    LaunchTarget, LaunchTime, MultiLaunch, MultiLaunchEntry, Occupancy, TimedStream,
};
pub use macros::{KernelArg, kernels};
pub use memory::{
    CacheStats, ChunksMut, DeviceBuffer, DeviceSlice, DeviceView, DeviceViewMut, Extent,
    GrowableBuffer, HostFlags, ManagedBuffer, MemoryPool, MemoryStats, PinnedBuffer, Pitched,
    PoolStats, ReadGuard, WriteGuard,
};
pub use module::{Function, Global, Module};
pub use recording::{Difference, Recording, Replayed};
pub use rejected::Rejected;
pub use stream::{Condition, Download, Priority, Signal, SignalValue, Stream};
