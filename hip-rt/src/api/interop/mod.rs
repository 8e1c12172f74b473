//! Working beside other libraries: their streams and memory come in, and ours go out.

mod addresses;
#[cfg(feature = "dlpack")]
mod dlpack;
#[cfg(unix)]
pub mod external;
mod handles;
mod lend;
mod memory;

pub use lend::Lend;
