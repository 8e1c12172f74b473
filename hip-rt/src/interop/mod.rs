//! Working beside other libraries: their streams and memory come in, and ours go out.

#[cfg(feature = "dlpack")]
mod dlpack;
#[cfg(unix)]
mod external;
mod handles;
mod lend;
mod memory;

#[cfg(unix)]
pub use external::{ExternalMemory, ExternalSemaphore, SemaphoreKind};
pub use lend::Lend;
