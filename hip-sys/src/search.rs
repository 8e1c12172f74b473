//! Finds and loads a library, noting each place that fails.
#![allow(unsafe_code)]

use std::path::{self, Path, PathBuf};

use hip_rt_toolkit::{Place, libraries_in, library_places, system_names};

use crate::error::{Attempt, LoadError};
use crate::library::Library;

pub(crate) struct Search {
    /// The file's name without `lib`, version or extension.
    stem: &'static str,
    /// A function that every release of the library exports.
    witness: &'static str,
    attempts: Vec<Attempt>,
}

impl Search {
    pub fn new(stem: &'static str, witness: &'static str) -> Self {
        Self {
            stem,
            witness,
            attempts: Vec::new(),
        }
    }

    /// Loads this very file, even if it is given as a bare name.
    ///
    /// # Safety
    /// The library's initialisers must be sound.
    pub unsafe fn file(&mut self, file: &Path, origin: Option<&str>) -> Option<Library> {
        let opened = match path::absolute(file) {
            Ok(file) if file.is_dir() => Err("it is a folder, not the library's file".to_owned()),
            // SAFETY: passed on to the caller.
            Ok(file) => unsafe { Library::open(&file, self.witness) },
            Err(error) => Err(error.to_string()),
        };
        let place = match origin {
            Some(origin) => format!("{} ({origin})", file.display()),
            None => file.display().to_string(),
        };
        opened.map_err(|reason| self.note(place, reason)).ok()
    }

    /// Takes the copy that the process has loaded, since two runtimes cannot share handles.
    pub fn in_process(&mut self) -> Option<Library> {
        let names = system_names(self.stem);
        let found = (names.iter()).find_map(|name| Library::already_loaded(name, self.witness));
        if found.is_none() {
            self.note("this process", "not loaded yet");
        }
        found
    }

    /// Loads from `folder`, trying the release `major` before the others.
    pub fn beside(&mut self, folder: &Path, major: Option<u32>) -> Option<Library> {
        let files = libraries_in(folder, self.stem, major);
        self.first_of(&files, folder.display().to_string())
    }

    /// Looks in the folders that the environment names, then in the usual ones.
    pub fn installed(&mut self, major: Option<u32>) -> Option<Library> {
        for Place { label, folders } in library_places() {
            let files: Vec<PathBuf> = (folders.iter())
                .flat_map(|folder| libraries_in(folder, self.stem, major))
                .collect();
            if let Some(library) = self.first_of(&files, label) {
                return Some(library);
            }
        }
        self.through_system_loader()
    }

    fn first_of(&mut self, files: &[PathBuf], place: String) -> Option<Library> {
        if files.is_empty() {
            self.note(place, "not there");
        }
        // SAFETY: a file that is installed under the name of one of AMD's libraries is trusted to
        // be that library, as it would be by a program linked against it.
        (files.iter()).find_map(|file| unsafe { self.file(file, None) })
    }

    fn through_system_loader(&mut self) -> Option<Library> {
        let mut absent = Vec::new();
        for name in system_names(self.stem) {
            // SAFETY: as in `first_of`.
            let reason = match unsafe { Library::open(&name, self.witness) } {
                Ok(library) => return Some(library),
                Err(reason) => reason,
            };
            let name = name.display().to_string();
            // A library that is present but broken deserves a line of its own.
            if reason.starts_with(&format!("{name}: cannot open"))
                || reason.ends_with("(os error 126)")
            {
                absent.push(name);
            } else {
                self.note(name, reason);
            }
        }
        self.note(
            "the system's library path",
            format!("none of {}", absent.join(", ")),
        );
        None
    }

    pub fn note(&mut self, place: impl Into<String>, reason: impl Into<String>) {
        self.attempts.push(Attempt {
            place: place.into(),
            reason: reason.into(),
        });
    }

    pub fn into_error(self) -> LoadError {
        LoadError {
            library: self.stem,
            attempts: self.attempts,
        }
    }
}

#[cfg(all(test, target_os = "linux"))]
mod tests {
    use super::*;

    #[test]
    fn the_error_lists_every_place_in_order() {
        let mut search = Search::new("hip-rt-absent", "witness");
        assert!(search.in_process().is_none() && search.installed(None).is_none());
        let message = search.into_error().to_string();
        let lines: Vec<&str> = message.lines().collect();
        let [advice, process, .., usual, system] = lines[..] else {
            panic!("{message}");
        };
        assert!(advice.contains("ROCM_PATH") && advice.contains("HIP_RT_LIBRARY"));
        assert_eq!(process, "  this process: not loaded yet");
        assert_eq!(usual, "  /opt/rocm*: not there");
        assert!(system.ends_with("libhip-rt-absent.so.5, libhip-rt-absent.so"));
    }
}
