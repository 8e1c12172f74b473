//! Memory that devices can reach: its owners, its views, and the allocator behind them.

mod advice;
mod allocator;
mod block;
mod buffer;
mod cache;
mod growable;
mod guard;
mod handle;
mod host_buffer;
mod pitched;
mod pool;
mod region;
mod slice;
mod uncached;
mod usage;
mod view;

pub use advice::{Advice, Location, Placement};
pub(crate) use allocator::Allocator;
pub use allocator::MemoryStats;
pub(crate) use block::{Block, Lease};
pub use buffer::DeviceBuffer;
pub use cache::CacheStats;
pub use growable::GrowableBuffer;
pub use guard::{ReadGuard, WriteGuard};
pub(crate) use handle::Handle;
pub use host_buffer::{HostFlags, ManagedBuffer, PinnedBuffer, RegisterError};
pub use pitched::{Extent, Pitched};
pub(crate) use pitched::{Layout, fits};
pub use pool::{MemoryPool, PoolStats};
pub(crate) use region::Region;
pub use slice::DeviceSlice;
pub(crate) use uncached::{bytes_of, len_of};
pub(crate) use usage::OwnedUse;
pub use usage::Use;
pub use view::{ChunksMut, DeviceView, DeviceViewMut};
