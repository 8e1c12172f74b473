//! What a search depends on, as a value, so that Windows's rules can be tested on Linux.

use std::cmp::Reverse;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::{env, fs};

#[derive(Clone, Copy)]
pub(crate) struct Machine<'a> {
    pub is_windows: bool,
    pub environment: &'a dyn Fn(&str) -> Option<OsString>,
}

impl Machine<'_> {
    pub const HOST: Machine<'static> = Machine {
        is_windows: cfg!(windows),
        environment: &|name| env::var_os(name),
    };

    /// A variable's path, unless it is empty.
    pub fn path(self, variable: &str) -> Option<PathBuf> {
        let value = (self.environment)(variable)?;
        (!value.is_empty()).then(|| value.into())
    }

    /// The folders that a variable lists. Relative ones would depend on the working folder.
    pub fn folders(self, variable: &str) -> Vec<PathBuf> {
        let list = self.path(variable).unwrap_or_default();
        let folders = env::split_paths(&list);
        folders.filter(|folder| folder.is_absolute()).collect()
    }
}

/// The numbers that `text` starts with, as in `6.3.42134-9a63ab0`.
pub(crate) fn numbers(text: &str) -> Option<Vec<u32>> {
    let release = text.split('-').next()?;
    release.split('.').map(|part| part.parse().ok()).collect()
}

/// The entries of `folder` that have a version, highest first.
pub(crate) fn newest_first<V: Ord>(
    folder: &Path,
    version: impl Fn(&str) -> Option<V>,
) -> Vec<PathBuf> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    let mut entries: Vec<_> = entries
        .filter_map(|entry| Some((Reverse(version(entry.file_name().to_str()?)?), entry.path())))
        .collect();
    entries.sort();
    entries.into_iter().map(|(_, path)| path).collect()
}
