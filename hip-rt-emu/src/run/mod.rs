//! Runs one dispatch: its waves, its workgroups and the threads that share them.

mod grid;
mod start;
mod workgroup;

pub(crate) use grid::grid;
