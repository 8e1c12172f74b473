//! Outputs in a folder, with the record of what they were built from.
//!
//! `NAME.inputs` lists the targets, the files that were read, and one fingerprint over those
//! files, the options and the outputs. It holds no times, so it survives a checkout.

use std::path::{Path, PathBuf};

use crate::{Result, bundle, files};

const HEADER: &str = "hip-rt-build 1";

/// What compiling gives.
#[derive(Default)]
pub(crate) struct Compiled {
    pub code_object: Option<Vec<u8>>,
    pub ptx: Option<Vec<u8>>,
    pub targets: Vec<String>,
    /// Sources and headers, in the spelling of [`files::portable`].
    pub inputs: Vec<String>,
}

/// What a folder holds for one output.
pub(crate) enum Stored {
    Nothing,
    Damaged,
    /// Files that someone put there by hand, without a record.
    Unrecorded(Compiled),
    /// Files built from other sources or options.
    Stale(Compiled),
    Current(Compiled),
}

/// The files of one output in one folder.
pub(crate) struct Store<'a> {
    pub folder: PathBuf,
    pub name: &'a str,
    /// Where relative inputs start.
    pub base: &'a Path,
    /// Everything but the inputs' contents that must be equal for the files to be current.
    pub options: String,
    pub compress: bool,
}

impl Store<'_> {
    pub fn path(&self, extension: &str) -> PathBuf {
        self.folder.join(format!("{}.{extension}", self.name))
    }

    pub fn load(&self) -> Stored {
        let code_object = match files::read(&self.path("co")).map(bundle::decompress) {
            Ok(None) => return Stored::Damaged,
            Ok(bytes) => bytes,
            Err(_) => None,
        };
        let mut compiled = Compiled {
            code_object,
            ptx: files::read_text(&self.path("ptx")).ok(),
            ..Compiled::default()
        };
        if compiled.code_object.is_none() && compiled.ptx.is_none() {
            return Stored::Nothing;
        }
        let Ok(record) = files::read_text(&self.path("inputs")) else {
            return Stored::Unrecorded(compiled);
        };
        let record = String::from_utf8_lossy(&record);
        let values = |key| {
            let lines = record.lines().filter_map(|line| line.strip_prefix(key));
            lines.map(str::to_owned).collect()
        };
        compiled.targets = values("target ");
        compiled.inputs = values("input ");
        if self.record(&compiled).is_ok_and(|now| now == record) {
            Stored::Current(compiled)
        } else {
            Stored::Stale(compiled)
        }
    }

    /// Writes the outputs and their record, and removes an output that is no longer built.
    pub fn save(&self, compiled: &Compiled) -> Result<()> {
        let code_object = compiled.code_object.as_deref();
        let compressed = code_object.filter(|_| self.compress).map(bundle::compress);
        files::write_or_remove(&self.path("co"), compressed.as_deref().or(code_object))?;
        files::write_or_remove(&self.path("ptx"), compiled.ptx.as_deref())?;
        // An input that cannot be read back only means that the outputs are never current.
        let record = self.record(compiled).unwrap_or_default();
        files::write(&self.path("inputs"), record.as_bytes())
    }

    /// Keeps warnings for the builds that find the outputs current, of which they are still true.
    pub fn save_warnings(&self, warnings: &[String]) -> Result<()> {
        let text = (!warnings.is_empty()).then(|| warnings.join("\0"));
        files::write_or_remove(&self.path("warnings"), text.as_deref().map(str::as_bytes))
    }

    pub fn load_warnings(&self) -> Vec<String> {
        let bytes = files::read(&self.path("warnings")).unwrap_or_default();
        let text = String::from_utf8_lossy(&bytes);
        text.split_terminator('\0').map(str::to_owned).collect()
    }

    fn record(&self, compiled: &Compiled) -> Result<String> {
        let mut lines = vec![HEADER.to_owned()];
        lines.extend(compiled.targets.iter().map(|name| format!("target {name}")));
        let mut digests = vec![md5::compute(&self.options), md5::compute(lines.concat())];
        for input in &compiled.inputs {
            lines.push(format!("input {input}"));
            digests.push(md5::compute(files::read_text(&self.base.join(input))?));
        }
        for output in [&compiled.code_object, &compiled.ptx] {
            digests.push(md5::compute(output.as_deref().unwrap_or_default()));
        }
        let all: Vec<u8> = digests.iter().flat_map(|digest| digest.0).collect();
        lines.push(format!("fingerprint {:x}\n", md5::compute(all)));
        Ok(lines.join("\n"))
    }
}
