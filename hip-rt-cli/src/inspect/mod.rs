//! `hip-rt inspect`: what a file holds.

mod report;
mod table;

use std::io::{self, Seek, Write};
use std::path::PathBuf;

use hip_rt::codeobj::Image;
use report::CodeObject;
use serde::Serializer;

use crate::{Result, blame_temporary_file, with_image};

/// Raised when a field of the JSON is removed or changes its meaning.
const FORMAT_VERSION: u32 = 1;

/// A longer report waits in a temporary file.
const HELD_IN_MEMORY: usize = 16 << 20;

#[derive(clap::Args)]
pub struct Options {
    /// A code object, an offload bundle, a host library or program, PTX, a cubin or a fat binary
    file: PathBuf,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

pub fn run(options: &Options, out: &mut dyn Write) -> Result<()> {
    // Nothing is printed until the whole file has proved valid, and a library's report is large.
    let mut held =
        io::BufWriter::with_capacity(1 << 16, tempfile::spooled_tempfile(HELD_IN_MEMORY));
    let written = with_image(&options.file, |image| {
        let mut objects = report::code_objects(&image);
        let mut failure = Ok(());
        let valid =
            std::iter::from_fn(|| objects.next()?.map_err(|error| failure = Err(error)).ok());
        let written = match options.json {
            true => json(&image, valid, &mut held),
            false => table::write(valid, image.unit_count() > 1, &mut held),
        };
        failure.map(|()| written)
    })?;
    let mut held = written
        .and_then(|()| Ok(held.into_inner()?))
        .map_err(blame_temporary_file)?;
    held.rewind()?;
    Ok(io::copy(&mut held, out).map(drop)?)
}

fn json(
    image: &Image,
    objects: impl Iterator<Item = CodeObject>,
    out: &mut impl Write,
) -> io::Result<()> {
    let container = report::container(image);
    write!(
        out,
        r#"{{"format_version":{FORMAT_VERSION},"container":"{container}","code_objects":"#
    )?;
    serde_json::Serializer::new(&mut *out).collect_seq(objects)?;
    writeln!(out, "}}")
}
