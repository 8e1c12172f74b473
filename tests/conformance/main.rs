//! What must hold on every backend.
//!
//! The tests use whichever backend is selected, and `stack` runs them all again on each installed
//! release of libamdhip64.

mod allocator;
mod bad_images;
mod batches;
mod callbacks;
mod compile;
mod declarations;
mod devices;
mod events;
mod families;
mod foreign;
mod geometry;
mod graphs;
mod host_memory;
mod in_place;
mod indices;
mod interop;
mod launches;
mod memory;
mod no_runtime;
mod nvidia;
mod other_releases;
mod own_headers;
mod packets;
mod programs;
mod random_programs;
mod releases;
mod stack;
mod storage;
mod streams;
mod support;
#[cfg(unix)]
mod through_server;
mod tracing;
