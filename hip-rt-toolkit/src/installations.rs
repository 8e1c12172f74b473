//! Where ROCm is installed.

use std::collections::BTreeSet;
use std::fmt;
use std::path::{Path, PathBuf};

use crate::machine::{Machine, newest_first, numbers};

/// The variables that choose among installations, which a build script should watch.
pub const VARIABLES: &[&str] = &["ROCM_PATH", "HIP_PATH", "VIRTUAL_ENV", "CONDA_PREFIX"];

/// A folder that holds a release of ROCm, or some of its packages.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Installation {
    /// The parent of its `lib`, `bin` and `include`.
    pub root: PathBuf,
    /// What led to it: a variable's name, `pip`, or a pattern such as `/opt/rocm*`.
    pub origin: String,
}

impl Installation {
    /// The folders that may hold its clang and other programs, the likeliest first.
    pub fn program_folders(&self) -> Vec<PathBuf> {
        let folders = ["lib/llvm/bin", "llvm/bin", "bin"];
        folders.map(|folder| self.root.join(folder)).into()
    }
}

impl fmt::Display for Installation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} ({})", self.root.display(), self.origin)
    }
}

/// This machine's installations of ROCm, in the order in which they are used:
///
/// 1. `ROCM_PATH`, then `HIP_PATH`;
/// 2. pip's packages in the active Python environment, or beside a `rocm-sdk` on `PATH`;
/// 3. `/opt/rocm` and `/opt/rocm-*`, or on Windows `%ProgramFiles%\AMD\ROCm\*`, newest first.
///
/// Each is followed by the `core-*` folders inside it. A distribution's own packages, which the
/// system's paths lead to, come after all of these and are not listed.
pub fn installations() -> Vec<Installation> {
    Machine::HOST.installations()
}

/// Possible roots that have one origin.
pub(crate) struct Roots {
    pub origin: String,
    pub folders: Vec<PathBuf>,
}

impl Roots {
    /// From 7.14, each release has a `core-VERSION` folder inside the root.
    fn new(origin: impl Into<String>, roots: impl IntoIterator<Item = PathBuf>) -> Self {
        let with_releases = |root: PathBuf| {
            let releases = newest_first(&root, |name| numbers(name.strip_prefix("core-")?));
            [root].into_iter().chain(releases)
        };
        Self {
            origin: origin.into(),
            folders: roots.into_iter().flat_map(with_releases).collect(),
        }
    }
}

impl Machine<'_> {
    fn installations(self) -> Vec<Installation> {
        let mut seen = BTreeSet::new();
        let mut found = Vec::new();
        for Roots { origin, folders } in self.named_roots().into_iter().chain(self.usual_roots()) {
            for root in folders {
                let has_parts = ["lib", "lib64", "bin", "llvm", "include"]
                    .iter()
                    .any(|part| root.join(part).is_dir());
                if has_parts && root.canonicalize().is_ok_and(|real| seen.insert(real)) {
                    let origin = origin.clone();
                    found.push(Installation { root, origin });
                }
            }
        }
        found
    }

    pub(crate) fn named_roots(self) -> Vec<Roots> {
        let named = |variable| Some(Roots::new(variable, [self.path(variable)?]));
        let variables = ["ROCM_PATH", "HIP_PATH"];
        variables.into_iter().filter_map(named).collect()
    }

    pub(crate) fn usual_roots(self) -> [Roots; 2] {
        let (parent, prefix) = if self.is_windows {
            let programs = (self.path("ProgramFiles")).unwrap_or(r"C:\Program Files".into());
            (programs.join("AMD").join("ROCm"), "")
        } else {
            (PathBuf::from("/opt"), "rocm")
        };
        // Plain `/opt/rocm` is the release that the administrator chose.
        let chosen = parent.join(prefix);
        let origin = format!("{}*", chosen.display());
        let others = newest_first(&parent, |name| {
            numbers(name.strip_prefix(prefix)?.trim_start_matches('-'))
        });
        [
            Roots::new("pip", self.pip_roots()),
            Roots::new(origin, [chosen].into_iter().chain(others)),
        ]
    }

    fn pip_roots(self) -> Vec<PathBuf> {
        let active = ["VIRTUAL_ENV", "CONDA_PREFIX"].map(|variable| self.path(variable));
        let launcher = if self.is_windows {
            "rocm-sdk.exe"
        } else {
            "rocm-sdk"
        };
        let launching = (self.folders("PATH").into_iter())
            .filter(|folder| folder.join(launcher).is_file())
            .filter_map(|folder| Some(folder.parent()?.to_owned()));
        // `devel`, once it is unpacked, has all that the others have.
        let completeness = |name: &str| {
            let package = name.strip_prefix("_rocm_sdk_")?;
            let packages = ["libraries", "core", "devel"];
            packages.iter().position(|known| package.starts_with(known))
        };
        (active.into_iter().flatten().chain(launching))
            .flat_map(|prefix| package_folders(&prefix))
            .flat_map(|folder| newest_first(&folder, completeness))
            .collect()
    }
}

/// Where a Python environment may keep its packages.
fn package_folders(prefix: &Path) -> Vec<PathBuf> {
    // The first two are Windows's: an environment, and a user's own packages.
    let mut parents = vec![prefix.join("Lib"), prefix.to_owned()];
    for lib in ["lib", "lib64"] {
        parents.extend(newest_first(&prefix.join(lib), |name| {
            numbers(name.strip_prefix("python")?.trim_end_matches('t'))
        }));
    }
    let folders = |parent: PathBuf| ["site-packages", "dist-packages"].map(|f| parent.join(f));
    parents.into_iter().flat_map(folders).collect()
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    /// The installations among `files`, each as its origin and its path, with `variables` set.
    fn found(is_windows: bool, files: &[&str], variables: &[(&str, &str)]) -> Vec<String> {
        let top = tempfile::tempdir().unwrap();
        for file in files.iter().map(|file| top.path().join(file)) {
            fs::create_dir_all(file.parent().unwrap()).unwrap();
            fs::write(file, "").unwrap();
        }
        let environment = |name: &str| {
            let (_, folder) = variables.iter().find(|(known, _)| *known == name)?;
            Some(top.path().join(folder).into())
        };
        let machine = Machine {
            is_windows,
            environment: &environment,
        };
        let describe = |found: Installation| {
            let path = found.root.strip_prefix(&top).ok()?.to_string_lossy();
            Some(path.replace('\\', "/"))
        };
        let all = machine.installations().into_iter();
        all.filter_map(describe).collect()
    }

    #[test]
    fn named_installations_come_before_pips_and_none_comes_twice() {
        let files = [
            "rocm/core-7.9/lib/x",
            "rocm/core-7.14/lib/x",
            "env/lib/python3.13t/site-packages/_rocm_sdk_core/lib/x",
            "env/lib/python3.13t/site-packages/_rocm_sdk_devel/include/x",
            "env/lib/python3.13t/site-packages/_rocm_sdk_libraries_gfx110X_all/lib/x",
            "env/lib/python3.13t/site-packages/torch/lib/x",
            "env/bin/rocm-sdk",
            "idle/lib/python3.12/site-packages/_rocm_sdk_core/lib/x",
        ];
        let variables = [
            ("ROCM_PATH", "rocm"),
            ("HIP_PATH", "rocm/core-7.9"),
            ("VIRTUAL_ENV", "env"),
            ("PATH", "env/bin"),
        ];
        assert_eq!(
            found(false, &files, &variables),
            [
                "rocm/core-7.14",
                "rocm/core-7.9",
                "env/lib/python3.13t/site-packages/_rocm_sdk_devel",
                "env/lib/python3.13t/site-packages/_rocm_sdk_core",
                "env/lib/python3.13t/site-packages/_rocm_sdk_libraries_gfx110X_all",
            ]
        );
    }

    #[test]
    fn pips_packages_are_found_in_each_kind_of_environment() {
        #[rustfmt::skip]
        let cases = [
            (false, "lib/python3.12/site-packages", ("CONDA_PREFIX", ""), "bin/python"),
            (false, "lib/python3.11/dist-packages", ("PATH", "bin"), "bin/rocm-sdk"),
            (true, "Lib/site-packages", ("VIRTUAL_ENV", ""), "Scripts/python.exe"),
            (true, "site-packages", ("PATH", "Scripts"), "Scripts/rocm-sdk.exe"),
        ];
        for (is_windows, packages, variable, program) in cases {
            let root = format!("{packages}/_rocm_sdk_core");
            let files = [&format!("{root}/bin/x"), program];
            assert_eq!(found(is_windows, &files, &[variable]), [&*root]);
            assert!(found(is_windows, &files, &[]).is_empty());
        }
    }
}
