//! Keeps work in order, and what it uses alive: the ledgers, the allocator, the resources that wait
//! for their release, and the gate to the driver that closes after a fault.

mod allocator;
mod block;
mod context;
mod device;
mod handle;
mod module;
mod poller;
mod retired;
mod streams;
mod tenancy;
mod tracker;
mod usage;

pub(crate) use allocator::{Allocator, LARGEST_BLOCK, SMALLEST_BLOCK};
pub use allocator::{CacheStats, MemoryStats};
pub(crate) use block::{Block, Lease, Origin};
pub(crate) use context::{Context, PooledEvent};
pub(crate) use device::DeviceCore;
pub(crate) use handle::Handle;
pub(crate) use module::{Instance, LoadedKernel, LoadedModule, Ownership, SharedModules};
pub(crate) use poller::Ticket;
pub(crate) use retired::Retired;
pub(crate) use streams::Streams;
pub(crate) use tenancy::{Landlord, Tenancy};
pub(crate) use tracker::{
    Access, Borrows, Joint, Ledger, Mark, Point, Queue, Submission, Timeline, Wait,
};
pub(crate) use usage::OwnedUse;
pub use usage::Use;
