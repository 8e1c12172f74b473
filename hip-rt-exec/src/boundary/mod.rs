//! Where C meets Rust.
//!
//! A pointer's type here carries what HIP's documentation asks of the caller, and values of these
//! types come only from the program. So the code above is safe to the degree that the program is.

#![allow(unsafe_code)]

pub mod amd;
mod entry;
mod pointers;
pub mod process;
mod release;
pub mod thread;
pub mod trusted;

pub use entry::{answer, refuse, without_unwinding};
pub(crate) use entry::{exports, exports_without_status, refusals};
pub use pointers::{Address, HostBytes, In, Out, Text};
pub use release::Release;
