//! Memory that devices can reach: its owners, its views, and the allocator behind them.

mod advice;
mod buffer;
mod coherent;
mod growable;
mod guard;
mod host_buffer;
mod indices;
mod pitched;
mod pool;
mod region;
mod shared;
mod slice;
mod uncached;
mod view;

pub use buffer::DeviceBuffer;
pub use growable::GrowableBuffer;
pub use guard::{ReadGuard, WriteGuard};
pub use host_buffer::{ManagedBuffer, PinnedBuffer};
pub use indices::{IndexBuffer, IndexType, IndexView};
pub use pitched::{Extent, Pitched};
pub(crate) use pitched::{Layout, fits};
pub use pool::MemoryPool;
pub(crate) use region::Region;
pub use shared::SharedView;
pub use slice::DeviceSlice;
pub(crate) use uncached::{bytes_of, len_of};
pub use view::{ChunksMut, DeviceView, DeviceViewMut};
