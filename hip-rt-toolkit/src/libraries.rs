//! Where ROCm puts its libraries, and what it calls them.

use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};

use crate::installations::Roots;
use crate::machine::{Machine, newest_first, numbers};

/// The releases of HIP to ask the system's loader for, which cannot list what it has.
const MAJOR_VERSIONS: RangeInclusive<u32> = 5..=10;

/// The installed copies of one of ROCm's libraries, such as `roctx64`, the one to prefer first.
///
/// The folders are those of [`installations`](crate::installations), with `LD_LIBRARY_PATH` (on
/// Windows, `PATH`) after `HIP_PATH`. Within a folder, files of the version `major` come first,
/// and then the newest. The system's own folders are left to its loader.
pub fn libraries(stem: &str, major: Option<u32>) -> impl Iterator<Item = PathBuf> {
    let folders = library_places().into_iter().flat_map(|place| place.folders);
    folders.flat_map(move |folder| libraries_in(&folder, stem, major))
}

/// Folders that an error reports as one line.
#[derive(Debug)]
pub struct Place {
    /// What the error calls them.
    pub label: String,
    /// Not all of them exist.
    pub folders: Vec<PathBuf>,
}

/// The folders to search, in order.
pub fn library_places() -> Vec<Place> {
    Machine::HOST.library_places()
}

/// The copies of a library in `folder`: those of the release `major`, then the newest first.
pub fn libraries_in(folder: &Path, stem: &str, major: Option<u32>) -> Vec<PathBuf> {
    Machine::HOST.libraries_in(folder, stem, major)
}

/// The names to give the system's loader for a library that has HIP's version, newest first.
pub fn system_names(stem: &str) -> Vec<PathBuf> {
    let name = |major: Option<u32>| match (cfg!(windows), major) {
        (false, Some(major)) => format!("lib{stem}.so.{major}"),
        (false, None) => format!("lib{stem}.so"),
        (true, Some(major)) => format!("{stem}_{major}.dll"),
        (true, None) => format!("{stem}.dll"),
    };
    let majors = MAJOR_VERSIONS.rev().map(Some).chain([None]);
    majors.map(|major| name(major).into()).collect()
}

impl Machine<'_> {
    fn library_places(self) -> Vec<Place> {
        let (list, names): (_, &[_]) = if self.is_windows {
            ("PATH", &["bin"])
        } else {
            ("LD_LIBRARY_PATH", &["lib", "lib64", "lib/x86_64-linux-gnu"])
        };
        let place = |Roots { origin, folders }| {
            let first = folders.first()?;
            let label = match origin.ends_with('*') {
                true => origin,
                false => format!("{} ({origin})", first.display()),
            };
            let folders = (folders.iter())
                .flat_map(|root| names.iter().map(|name| root.join(name)))
                .collect();
            Some(Place { label, folders })
        };
        let listed = self.path(list).map(|_| Place {
            label: list.to_owned(),
            folders: self.folders(list),
        });
        let named = self.named_roots().into_iter().filter_map(place);
        let usual = self.usual_roots().into_iter().filter_map(place);
        named.chain(listed).chain(usual).collect()
    }

    fn libraries_in(self, folder: &Path, stem: &str, major: Option<u32>) -> Vec<PathBuf> {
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
        let suffix = match self.is_windows {
            false => (file.strip_prefix("lib")?.strip_prefix(stem)?).strip_prefix(".so")?,
            true => file.strip_prefix(stem)?.strip_suffix(".dll")?,
        };
        match (self.is_windows, suffix.as_bytes().first()) {
            (_, None) => Some(Vec::new()),
            (false, Some(b'.')) | (true, Some(b'_')) => numbers(&suffix[1..]),
            (false, _) => None,
            // As in `hiprtc0604.dll`.
            (true, _) => (suffix.parse().ok()).map(|n: u32| vec![n / 100, n % 100]),
        }
    }
}

#[cfg(test)]
mod tests {
    use std::fs;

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

        let windows = Machine {
            is_windows: true,
            environment: &|name| (name == "ProgramFiles").then(|| programs.path().into()),
        };
        let places = windows.library_places();
        for (stem, expected) in [("amdhip64", hip), ("hiprtc", rtc)] {
            let found: Vec<_> = (places.iter().flat_map(|place| &place.folders))
                .flat_map(|folder| windows.libraries_in(folder, stem, None))
                .collect();
            assert_eq!(found, expected.map(path));
        }
    }
}
