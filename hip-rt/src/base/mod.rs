//! Locks, the life of the process, its variables and the loading of libraries. Nothing here knows
//! of a GPU.

pub(crate) mod backoff;
pub(crate) mod library;
pub(crate) mod process;
mod spin_lock;
pub(crate) mod sync;
pub(crate) mod user_value;
pub(crate) mod variables;
