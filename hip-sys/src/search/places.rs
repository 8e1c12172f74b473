//! Where ROCm puts its libraries, and what it calls them.

use std::cmp::Reverse;
use std::ffi::OsString;
use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};
use std::{env, fs};

/// The releases to ask the system's loader for, which cannot list what it has.
const MAJOR_VERSIONS: RangeInclusive<u32> = 5..=10;

/// A value rather than `cfg`, so that either platform's rules can be tested on the other.
#[derive(Clone, Copy)]
pub(super) enum Platform {
    Linux,
    Windows,
}

/// Folders that an error reports as one line.
pub(super) struct Place {
    pub label: String,
    pub folders: Vec<PathBuf>,
}

impl Platform {
    pub const HOST: Self = if cfg!(windows) {
        Self::Windows
    } else {
        Self::Linux
    };

    /// The folders to search, in order.
    pub fn places(self, variable: impl Fn(&str) -> Option<OsString>) -> Vec<Place> {
        let variable = |name| variable(name).filter(|value| !value.is_empty());
        let mut places = Vec::new();
        for name in ["ROCM_PATH", "HIP_PATH"] {
            if let Some(root) = variable(name) {
                places.push(Place {
                    label: format!("{} ({name})", root.display()),
                    folders: self.library_folders(Path::new(&root)),
                });
            }
        }

        let (list, parent, prefix) = match self {
            Self::Linux => ("LD_LIBRARY_PATH", PathBuf::from("/opt"), "rocm"),
            Self::Windows => {
                let programs = variable("ProgramFiles").unwrap_or(r"C:\Program Files".into());
                ("PATH", Path::new(&programs).join("AMD").join("ROCm"), "")
            }
        };
        if let Some(folders) = variable(list) {
            places.push(Place {
                label: list.to_owned(),
                folders: (env::split_paths(&folders).filter(|path| path.is_absolute())).collect(),
            });
        }
        // Plain `/opt/rocm` is the release that the administrator chose.
        let mut roots = vec![parent.join(prefix)];
        roots.extend(newest_first(&parent, |name| {
            numbers(name.strip_prefix(prefix)?.trim_start_matches('-'))
        }));
        places.push(Place {
            label: format!("{}*", parent.join(prefix).display()),
            folders: (roots.iter().flat_map(|root| self.library_folders(root))).collect(),
        });
        places
    }

    /// The folders of one installation. From 7.14, each release has a `core-VERSION` of its own.
    fn library_folders(self, root: &Path) -> Vec<PathBuf> {
        let names: &[&str] = match self {
            Self::Linux => &["lib", "lib64", "lib/x86_64-linux-gnu"],
            Self::Windows => &["bin"],
        };
        let mut roots = vec![root.to_owned()];
        roots.extend(newest_first(root, |name| {
            numbers(name.strip_prefix("core-")?)
        }));
        (roots.iter())
            .flat_map(|root| names.iter().map(|name| root.join(name)))
            .collect()
    }

    /// The copies of a library in `folder`: those of the release `major`, then the newest first.
    pub fn libraries_in(self, folder: &Path, stem: &str, major: Option<u32>) -> Vec<PathBuf> {
        let mut files = newest_first(folder, |name| {
            let version = self.version_of(name, stem)?;
            Some((
                major.is_some() && version.first() == major.as_ref(),
                version,
            ))
        });
        // One file usually has three names, and need fail only once.
        files.dedup_by_key(|file| file.canonicalize().unwrap_or_else(|_| file.clone()));
        files
    }

    /// The version in a library's file name, which is empty if the name has none.
    fn version_of(self, file: &str, stem: &str) -> Option<Vec<u32>> {
        let file = file.to_ascii_lowercase();
        let suffix = match self {
            Self::Linux => (file.strip_prefix("lib")?.strip_prefix(stem)?).strip_prefix(".so")?,
            Self::Windows => file.strip_prefix(stem)?.strip_suffix(".dll")?,
        };
        match (self, suffix.as_bytes().first()) {
            (_, None) => Some(Vec::new()),
            (Self::Linux, Some(b'.')) | (Self::Windows, Some(b'_')) => numbers(&suffix[1..]),
            (Self::Linux, _) => None,
            // As in `hiprtc0604.dll`.
            (Self::Windows, _) => (suffix.parse().ok()).map(|n: u32| vec![n / 100, n % 100]),
        }
    }

    /// The names to give the system's loader, newest first.
    pub fn system_names(self, stem: &str) -> Vec<PathBuf> {
        let name = |major: Option<u32>| match (self, major) {
            (Self::Linux, Some(major)) => format!("lib{stem}.so.{major}"),
            (Self::Linux, None) => format!("lib{stem}.so"),
            (Self::Windows, Some(major)) => format!("{stem}_{major}.dll"),
            (Self::Windows, None) => format!("{stem}.dll"),
        };
        let majors = MAJOR_VERSIONS.rev().map(Some).chain([None]);
        majors.map(|major| name(major).into()).collect()
    }
}

/// The numbers that `text` starts with, as in `6.3.42134-9a63ab0`.
fn numbers(text: &str) -> Option<Vec<u32>> {
    let release = text.split('-').next()?;
    release.split('.').map(|part| part.parse().ok()).collect()
}

/// The entries of `folder` that have a version, highest first.
fn newest_first<V: Ord>(folder: &Path, version: impl Fn(&str) -> Option<V>) -> Vec<PathBuf> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    let mut entries: Vec<_> = entries
        .filter_map(|entry| Some((Reverse(version(entry.file_name().to_str()?)?), entry.path())))
        .collect();
    entries.sort();
    entries.into_iter().map(|(_, path)| path).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn windows_releases_are_found_newest_first() {
        let programs = tempfile::tempdir().unwrap();
        let hip = [
            "7.10/bin/amdhip64_7.dll",
            "7.2/bin/AMDHIP64_7.DLL",
            "5.7/bin/amdhip64.dll",
        ];
        let rtc = [
            "7.10/bin/hiprtc0710.dll",
            "7.2/bin/hiprtc0702.dll",
            "5.7/bin/hiprtc0507.dll",
        ];
        let others = ["7.2/bin/hiprtc-builtins0702.dll", "7.2/bin/amdhip64_7.lib"];
        let path = |file: &str| programs.path().join("AMD/ROCm").join(file);
        for file in hip.into_iter().chain(rtc).chain(others).map(path) {
            fs::create_dir_all(file.parent().unwrap()).unwrap();
            fs::write(file, "").unwrap();
        }

        let windows = Platform::Windows;
        let places =
            windows.places(|name| (name == "ProgramFiles").then(|| programs.path().into()));
        for (stem, expected) in [("amdhip64", hip), ("hiprtc", rtc)] {
            let found: Vec<_> = (places.iter().flat_map(|place| &place.folders))
                .flat_map(|folder| windows.libraries_in(folder, stem, None))
                .collect();
            assert_eq!(found, expected.map(path));
        }
    }
}
