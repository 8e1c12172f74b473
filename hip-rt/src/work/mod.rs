//! The one description of an operation, and the one way by which it reaches a driver.
//!
//! A public method checks its arguments and makes an [`Op`]. [`submit`] orders it by the memory
//! that it names, queues it and traces it. A graph keeps it instead, as an [`OwnedOp`].

mod op;
mod owned;
mod submit;
pub mod trace;

pub(crate) use op::{Call, Code, Op};
pub(crate) use owned::{OwnedOp, Reach, Template};
pub(crate) use submit::{submission, submit, submit_within};
