//! Finding compilers, HIP's headers and AMD's device libraries.
//!
//! hipcc is only asked which clang it wraps. It passes its arguments through a shell, which would
//! break on paths with spaces or quotes.

use std::cmp::Reverse;
use std::env::{self, consts::EXE_SUFFIX};
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::SystemTime;

use crate::cargo::Variable;
use crate::{Error, Result, Toolchain};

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
        let path = fs::canonicalize(&self.path).ok()?;
        Some(path.parent()?.parent()?.to_owned())
    }

    /// What the program prints when given `arguments`.
    pub fn ask(&self, arguments: &[&str]) -> Option<String> {
        let output = Command::new(&self.path).args(arguments).output().ok()?;
        Some(String::from_utf8_lossy(&output.stdout).trim().to_owned())
    }
}

/// HIP's headers and AMD's device libraries.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Rocm {
    pub headers: PathBuf,
    /// HIP's major and minor version.
    pub version: (u32, u32),
    pub libraries: PathBuf,
}

/// One way to build AMD code.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct AmdCompiler {
    pub clang: Program,
    /// With `None`, our own headers stand in.
    pub rocm: Option<Rocm>,
}

/// The compilers to try, best first.
#[derive(Debug, Default)]
pub(crate) struct Compilers {
    pub amd: Vec<AmdCompiler>,
    pub ptx: Vec<Program>,
    /// Why compilers that were named cannot be used.
    pub missing: Vec<String>,
}

impl Compilers {
    /// Uses `given`, or `HIP_RT_COMPILER`, or what the machine has.
    pub fn find(given: &[Toolchain], base: &Path) -> Result<Self> {
        let named = Variable::COMPILER.path().map(Toolchain::new);
        let toolchains = match (given, named) {
            ([], None) => installed(),
            ([], Some(named)) => vec![named],
            _ => given.to_vec(),
        };
        let mut found = Self::default();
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
            let rocm = find_rocm(toolchain, &program, base)?;
            let is_hipcc = clang != program;
            let compiler = |rocm| AmdCompiler {
                clang: clang.clone(),
                rocm,
            };
            found.amd.extend(rocm.map(|rocm| compiler(Some(rocm))));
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

fn entries(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    entries.map(|entry| entry.path())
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

/// ROCm installations. From 7.14 each release has a `core-VERSION` folder inside the root.
fn rocm_roots() -> Vec<PathBuf> {
    let named = [Variable::ROCM, Variable::HIP].map(Variable::path);
    let roots = named.into_iter().flatten().chain(["/opt/rocm".into()]);
    let with_releases = |root: PathBuf| {
        let releases = versioned(&root, "core-").into_iter().map(|(_, path)| path);
        [root].into_iter().chain(releases)
    };
    roots.flat_map(with_releases).collect()
}

/// ROCm's own clang, hipcc, clangs from the newest down, and nvcc.
fn installed() -> Vec<Toolchain> {
    let search_path = search_path();
    let first = |folders: &[PathBuf], name| folders.iter().find_map(|f| executable(f.join(name)));
    let mut compilers = Vec::new();
    for root in rocm_roots() {
        let folders = ["lib/llvm/bin", "llvm/bin", "bin"].map(|folder| root.join(folder));
        compilers.extend(first(&folders, "clang++"));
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

fn find_rocm(toolchain: &Toolchain, compiler: &Program, base: &Path) -> Result<Option<Rocm>> {
    if toolchain.standalone {
        return Ok(None);
    }
    // ROCm keeps clang in `bin`, `llvm/bin` or `lib/llvm/bin`.
    let own_root = compiler.root().unwrap_or_default();
    let mut roots: Vec<_> = own_root.ancestors().take(3).map(Path::to_owned).collect();
    roots.retain(|root| root.parent().is_some());
    roots.extend(rocm_roots().into_iter().chain(["/usr".into()]));

    let named = |given: &Option<PathBuf>, variable: Variable| {
        given
            .clone()
            .or_else(|| variable.path())
            .map(|folder| base.join(folder))
    };
    let headers = folder_with(
        "hip/hip_runtime.h",
        named(&toolchain.headers, Variable::HEADERS),
        roots.iter().map(|root| root.join("include")),
    )?;
    let libraries = folder_with(
        "ocml.bc",
        named(&toolchain.device_libraries, Variable::LIBRARIES),
        roots.iter().flat_map(|root| library_folders(root)),
    )?;
    Ok(headers.zip(libraries).map(|(headers, libraries)| Rocm {
        version: hip_version(&headers).unwrap_or((5, 0)),
        headers,
        libraries,
    }))
}

fn library_folders(root: &Path) -> Vec<PathBuf> {
    let multiarch = format!("lib/{}-linux-gnu", env::consts::ARCH);
    let mut parents = Vec::from(["", "lib", "lib64", &multiarch].map(|name| root.join(name)));
    for resources in entries(&root.join("lib/clang")) {
        parents.extend([resources.join("lib"), resources]);
    }
    parents
        .iter()
        .map(|parent| parent.join("amdgcn/bitcode"))
        .collect()
}

/// The folder that holds `file`: the one that was named, or else the first of `usual`.
fn folder_with(
    file: &str,
    named: Option<PathBuf>,
    mut usual: impl Iterator<Item = PathBuf>,
) -> Result<Option<PathBuf>> {
    match named {
        Some(folder) if folder.join(file).is_file() => Ok(Some(folder)),
        Some(folder) => Err(Error::Options(format!(
            "`{}` has no `{file}`; name the folder that does",
            folder.display()
        ))),
        None => Ok(usual.find(|folder| folder.join(file).is_file())),
    }
}

fn hip_version(headers: &Path) -> Option<(u32, u32)> {
    let text = fs::read_to_string(headers.join("hip/hip_version.h")).ok()?;
    let number = |name| {
        text.split_once(name)?
            .1
            .split_whitespace()
            .next()?
            .parse()
            .ok()
    };
    Some((number("HIP_VERSION_MAJOR")?, number("HIP_VERSION_MINOR")?))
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
