//! What the emulator's driver does beyond the conformance suite, and what only it can show of the
//! runtime: failing calls, faults, and the waits that were made.

mod adversary;
mod checker;
mod crowds;
mod devices;
mod failing_calls;
mod faults;
mod graphs;
mod heap;
mod pipelines;
mod races;
mod support;
mod unfinished;
