//! Finding compilers.
//!
//! hipcc is only asked which clang it wraps. It passes its arguments through a shell, which would
//! break on paths with spaces or quotes.

use std::cmp::Reverse;
use std::env::{self, consts::EXE_SUFFIX};
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::SystemTime;

use hip_rt_toolkit::{Installation, installations};

use crate::files::entries;
use crate::rocm::{self, Parts, Rocm};
use crate::variable::Variable;
use crate::{Result, Toolchain};

/// The oldest clang with every option that we pass.
const OLDEST_CLANG: u32 = 15;

/// A compiler that exists. Its `Debug` text changes when it is upgraded.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Program {
    pub path: PathBuf,
    modified: Option<SystemTime>,
}

impl Program {
    fn at(path: PathBuf) -> Self {
        let modified = fs::metadata(&path).and_then(|data| data.modified()).ok();
        Self { path, modified }
    }

    fn is_named(&self, name: &str) -> bool {
        self.path.file_stem().is_some_and(|stem| stem == name)
    }

    pub fn is_nvcc(&self) -> bool {
        self.is_named("nvcc")
    }

    /// The installation that it belongs to: the parent of its `bin`, links followed.
    fn root(&self) -> Option<PathBuf> {
        // Some clangs fail on the `\\?\` that starts a canonical path on Windows.
        let path = dunce::canonicalize(&self.path).ok()?;
        Some(path.parent()?.parent()?.to_owned())
    }

    /// What the program prints when given `arguments`.
    pub fn ask(&self, arguments: &[&str]) -> Option<String> {
        let output = Command::new(&self.path).args(arguments).output().ok()?;
        Some(String::from_utf8_lossy(&output.stdout).trim().to_owned())
    }
}

/// One way to build AMD code.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct AmdCompiler {
    pub clang: Program,
    /// With `None`, our own headers stand in.
    pub rocm: Option<Rocm>,
    /// Whether the user asked for our own headers.
    is_standalone: bool,
}

/// The compilers to try, best first.
#[derive(Debug, Default)]
pub(crate) struct Compilers {
    pub amd: Vec<AmdCompiler>,
    pub ptx: Vec<Program>,
    /// Why compilers that were named cannot be used.
    pub missing: Vec<String>,
    /// The ROCm that the runtime will take, if the machine was searched and has one.
    preferred: Option<Installation>,
    /// Half of a ROCm that was found without its other half.
    incomplete: Option<String>,
}

impl Compilers {
    /// Uses `given`, or `HIP_RT_COMPILER`, or what the machine has.
    pub fn find(given: &[Toolchain], base: &Path) -> Result<Self> {
        let named = Variable::COMPILER.path().map(Toolchain::new);
        let mut found = Self::default();
        let toolchains = match (given, named) {
            ([], None) => {
                let is_named = Variable::HEADERS.get().is_some();
                found.preferred = installations().into_iter().next().filter(|_| !is_named);
                installed()
            }
            ([], Some(named)) => vec![named],
            _ => given.to_vec(),
        };
        let mut standalone = Vec::new();
        for toolchain in &toolchains {
            let Some(program) = found.locate(&toolchain.compiler, base) else {
                continue;
            };
            if program.is_nvcc() {
                found.ptx.insert(0, program);
                continue;
            }
            let Some(clang) = wrapped_clang(&program) else {
                let hipcc = program.path.display();
                found
                    .missing
                    .push(format!("{hipcc}: cannot find the clang that it runs"));
                continue;
            };
            let is_hipcc = clang != program;
            let compiler = |rocm| AmdCompiler {
                clang: clang.clone(),
                rocm,
                is_standalone: toolchain.standalone,
            };
            let hipcc_root = program.root().filter(|_| is_hipcc);
            match rocm::find(toolchain, hipcc_root, clang.root(), base)? {
                Parts::Both(rocm) => found.amd.push(compiler(Some(rocm))),
                Parts::One(lack) => _ = found.incomplete.get_or_insert(lack),
                Parts::Neither => {}
            }
            standalone.push((is_hipcc, compiler(None)));
        }
        // hipcc's clang is best with its own headers, but a plain one tends to be newer.
        standalone.sort_by_key(|(is_hipcc, _)| *is_hipcc);
        for (_, compiler) in standalone {
            if !found.amd.contains(&compiler) {
                found.ptx.push(compiler.clang.clone());
                found.amd.push(compiler);
            }
        }
        if let (Some(named), []) = (Variable::PTX_COMPILER.path(), given) {
            found.ptx = Vec::from_iter(found.locate(&named, base));
        }
        Ok(found)
    }

    /// Words it if an installed ROCm went unused. `refusals` has the reason of each AMD compiler
    /// before the one that built a target.
    pub fn passed_over(&self, refusals: &[String]) -> Option<String> {
        let used = self.amd.get(refusals.len())?;
        let is_preferred = |compiler: &AmdCompiler| match (&compiler.rocm, &self.preferred) {
            (Some(rocm), Some(preferred)) => rocm.belongs_to(&preferred.root),
            (rocm, _) => rocm.is_some(),
        };
        if used.is_standalone || is_preferred(used) {
            return None;
        }
        let refused = (self.amd.iter().zip(refusals)).find(|(compiler, _)| is_preferred(compiler));
        let lacking = || {
            let preferred = self.preferred.as_ref()?;
            Some(format!("{preferred} lacks clang or HIP's headers"))
        };
        let why = (refused.map(|(_, reason)| reason.clone()))
            .or_else(|| self.incomplete.clone())
            .or_else(lacking)?;
        let instead = match &used.rocm {
            Some(rocm) => format!("the headers in {}", rocm.headers.display()),
            None => {
                "hip-rt-build's own headers, which have less of HIP and slower maths".to_owned()
            }
        };
        Some(format!(
            "is built with {instead}; the installed ROCm was passed over: {why}"
        ))
    }

    fn locate(&mut self, compiler: &Path, base: &Path) -> Option<Program> {
        let folders = if compiler.components().count() > 1 {
            vec![base.to_owned()]
        } else {
            search_path()
        };
        let path = folders
            .iter()
            .find_map(|folder| executable(folder.join(compiler)));
        if path.is_none() {
            self.missing
                .push(format!("{}: not found", compiler.display()));
        }
        path.map(Program::at)
    }
}

fn search_path() -> Vec<PathBuf> {
    env::split_paths(&env::var_os("PATH").unwrap_or_default()).collect()
}

fn executable(path: PathBuf) -> Option<PathBuf> {
    let mut with_suffix = path.clone().into_os_string();
    with_suffix.push(EXE_SUFFIX);
    [with_suffix.into(), path]
        .into_iter()
        .find(|path| path.is_file())
}

/// The entries of `folder` that are named `prefix` and a version, newest first.
fn versioned(folder: &Path, prefix: &str) -> Vec<(Vec<u32>, PathBuf)> {
    let with_version = |path: PathBuf| {
        let version = path.file_name()?.to_str()?.strip_prefix(prefix)?;
        let numbers: Option<Vec<u32>> = version.split('.').map(|n| n.parse().ok()).collect();
        Some((numbers?, path))
    };
    let mut found: Vec<_> = entries(folder).filter_map(with_version).collect();
    found.sort_by(|a, b| b.cmp(a));
    found
}

/// The programs of these names in ROCm's installations, and then on `PATH`.
pub(crate) fn rocm_programs(names: &[&str]) -> impl Iterator<Item = Program> {
    let installations = installations().into_iter();
    let folders = installations.flat_map(|installation| installation.program_folders());
    (folders.chain(search_path()))
        .flat_map(move |folder| names.iter().map(move |name| folder.join(name)))
        .filter_map(executable)
        .map(Program::at)
}

/// ROCm's own clang, hipcc, clangs from the newest down, and nvcc.
fn installed() -> Vec<Toolchain> {
    let search_path = search_path();
    let first = |folders: &[PathBuf], name| folders.iter().find_map(|f| executable(f.join(name)));
    let mut compilers = Vec::new();
    for installation in installations() {
        compilers.extend(first(&installation.program_folders(), "clang++"));
    }
    compilers.extend(first(&search_path, "hipcc"));
    let mut clangs: Vec<_> = search_path
        .iter()
        .flat_map(|f| versioned(f, "clang++-"))
        .collect();
    clangs.retain(|(version, _)| version[0] >= OLDEST_CLANG);
    clangs.sort_by_key(|(version, _)| Reverse(version.clone()));
    clangs.dedup_by_key(|(version, _)| version.clone());
    compilers.extend(clangs.into_iter().map(|(_, path)| path));
    compilers.extend(first(&search_path, "clang++"));

    let mut cuda = Vec::from_iter(Variable::CUDA.path().map(|root| root.join("bin")));
    cuda.extend(
        search_path
            .into_iter()
            .chain(["/usr/local/cuda/bin".into()]),
    );
    compilers.extend(first(&cuda, "nvcc"));
    compilers.into_iter().map(Toolchain::new).collect()
}

/// The clang behind hipcc. Any other program is taken to be clang itself.
fn wrapped_clang(program: &Program) -> Option<Program> {
    if !program.is_named("hipcc") {
        return Some(program.clone());
    }
    // Without an architecture, hipcc would go looking for a GPU.
    let text = program.ask(&["--offload-arch=gfx900", "--version"])?;
    let after = |label| Some(text.split_once(label)?.1.lines().next()?.trim());
    let folder = Path::new(after("InstalledDir:")?);
    let major = after("clang version")?.split('.').next()?;
    let names = [format!("clang++-{major}"), "clang++".to_owned()];
    names
        .iter()
        .find_map(|name| executable(folder.join(name)))
        .map(Program::at)
}

impl AsRef<Program> for Program {
    fn as_ref(&self) -> &Program {
        self
    }
}

impl AsRef<Program> for AmdCompiler {
    fn as_ref(&self) -> &Program {
        &self.clang
    }
}
