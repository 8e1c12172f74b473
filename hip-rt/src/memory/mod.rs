//! Memory that devices can reach: its owners, its views, and the allocator behind them.

mod allocator;
mod block;
mod buffer;
mod cache;
mod guard;
mod host_buffer;
mod region;
mod slice;
mod usage;
mod view;

pub(crate) use allocator::Allocator;
pub use allocator::MemoryStats;
pub(crate) use block::{Block, Lease};
pub use buffer::DeviceBuffer;
pub use cache::CacheStats;
pub use guard::{ReadGuard, WriteGuard};
pub use host_buffer::{HostFlags, ManagedBuffer, PinnedBuffer, RegisterError};
pub(crate) use region::Region;
pub use slice::DeviceSlice;
pub(crate) use usage::OwnedUse;
pub use usage::Use;
pub use view::{ChunksMut, DeviceView, DeviceViewMut};
