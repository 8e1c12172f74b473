//! `hip-rt inspect`: what a file holds.

mod report;
mod table;

use std::io::{self, Write};
use std::path::PathBuf;

use report::Report;

use crate::{Result, with_image};

#[derive(clap::Args)]
pub struct Options {
    /// A code object, an offload bundle, a host library or program, PTX, a cubin or a fat binary
    file: PathBuf,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

pub fn run(options: &Options, out: &mut dyn Write) -> Result<()> {
    // Nothing is printed until the whole file has proved valid.
    let report = with_image(&options.file, |image| Report::of(&image))?;
    if options.json {
        let mut out = io::BufWriter::with_capacity(1 << 16, out);
        serde_json::to_writer(&mut out, &report).map_err(io::Error::from)?;
        writeln!(out)?;
        Ok(out.flush()?)
    } else {
        Ok(table::write(&report, out)?)
    }
}
