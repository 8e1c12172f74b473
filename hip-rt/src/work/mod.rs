//! Hands work to a driver, and tells those who watch.

pub mod trace;
