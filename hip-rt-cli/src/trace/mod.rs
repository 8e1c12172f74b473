//! `hip-rt trace`: what a trace adds up to.

mod call;
mod csv;
mod join;
mod ranges;
mod read;
mod sort;
mod summary;

use std::io::{self, Write};
use std::path::PathBuf;

use crate::Result;

/// The bytes of calls that are sorted in memory. A longer trace goes through a temporary file.
const MEMORY: usize = 8 << 20;

#[derive(clap::Args)]
pub struct Options {
    /// A trace, from a program run with HIP_RT_TRACE=FILE
    file: PathBuf,
    /// Print one row for each call instead of totals
    #[arg(long)]
    csv: bool,
}

pub fn run(options: &Options, out: &mut dyn Write) -> Result<()> {
    let path = options.file.display();
    let trace = read::open(&options.file, MEMORY)
        .map_err(|reason| format!("cannot read {path}: {reason}"))?;
    if trace.is_cut_off {
        _ = writeln!(
            io::stderr(),
            "note: {path} stops short, as when its program was killed or is still running"
        );
    }
    if options.csv {
        csv::write(trace.calls, out)
    } else {
        Ok(summary::write(trace.calls, out)?)
    }
}
