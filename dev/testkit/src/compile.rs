//! Compiles HIP source to code objects, through a cache on disk.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{fmt, fs, io};

use crate::skip::installed_or_skip;
use crate::toolchains;

/// A compiler of HIP device code.
///
/// ```no_run
/// use hip_rt_testkit::Compiler;
///
/// for compiler in Compiler::installed() {
///     let source = r#"#include <hip/hip_runtime.h>
///                     extern "C" __global__ void set(int *x) { *x = N; }"#;
///     let file = compiler.source(source).targets(["gfx1030"]).options(["-O0", "-DN=7"]).build();
///     assert!(file.is_file());
/// }
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Compiler {
    /// Debian's hipcc 5.2. It writes code object v4, for gfx90a and gfx1030 but nothing newer.
    Hipcc5,
    /// Clang 19 with the headers of HIP 7.1. It writes v5 by default.
    Clang19,
    /// Clang 22 with the headers of HIP 7.1. It writes v6 by default.
    Clang22,
}

impl Compiler {
    /// Every compiler, oldest first.
    pub const ALL: [Self; 3] = [Self::Hipcc5, Self::Clang19, Self::Clang22];

    /// The installed compilers. Each of the others is reported as a [`skip`](crate::skip).
    pub fn installed() -> impl Iterator<Item = Self> {
        Self::ALL.into_iter().filter_map(Self::or_skip)
    }

    /// This compiler if it is installed; otherwise [`skip`](crate::skip)s.
    #[track_caller]
    pub fn or_skip(self) -> Option<Self> {
        installed_or_skip(self.is_installed(), self).then_some(self)
    }

    /// Whether the program, its headers and its device libraries are all here.
    pub fn is_installed(self) -> bool {
        let has_libraries = self == Self::Hipcc5
            || (toolchains::hip_include().is_dir() && toolchains::device_bitcode().is_dir());
        has_libraries && toolchains::program(self.program()).is_some()
    }

    /// The program's name.
    pub fn program(self) -> &'static str {
        match self {
            Self::Hipcc5 => "hipcc",
            Self::Clang19 => "clang++-19",
            Self::Clang22 => "clang++-22",
        }
    }

    /// A command that compiles device code only, and still needs targets, an input and an output.
    pub fn command(self) -> Command {
        let mut command = Command::new(self.program());
        if self == Self::Hipcc5 {
            command.arg("--genco").env("HIP_PLATFORM", "amd");
        } else {
            let mut libraries = OsString::from("--rocm-device-lib-path=");
            libraries.push(toolchains::device_bitcode());
            command
                .args(["-x", "hip", "--cuda-device-only", "--hip-version=7.1.0"])
                .arg("-isystem")
                .arg(toolchains::hip_include())
                .arg(libraries);
        }
        command
    }

    /// Starts a compilation of source text, which diagnostics and DWARF call `kernel.hip`.
    pub fn source(self, text: impl Into<String>) -> Compilation {
        self.compilation(Input::Text(text.into()))
    }

    /// Starts a compilation of a file. The compiler runs in that file's folder.
    pub fn file(self, path: impl Into<PathBuf>) -> Compilation {
        self.compilation(Input::File(path.into()))
    }

    fn compilation(self, input: Input) -> Compilation {
        Compilation {
            compiler: self,
            input,
            targets: vec!["gfx90a".to_owned()],
            options: Vec::new(),
        }
    }
}

impl fmt::Display for Compiler {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Hipcc5 => "hipcc 5.2",
            Self::Clang19 => "clang 19",
            Self::Clang22 => "clang 22",
        })
    }
}

#[derive(Clone, Debug)]
enum Input {
    Text(String),
    File(PathBuf),
}

/// A source with its targets and options. By default it gives a bundle for gfx90a at `-O3`.
#[derive(Clone, Debug)]
#[must_use]
pub struct Compilation {
    compiler: Compiler,
    input: Input,
    targets: Vec<String>,
    options: Vec<String>,
}

impl Compilation {
    /// Replaces the targets.
    pub fn targets(mut self, targets: impl IntoIterator<Item: Into<String>>) -> Self {
        self.targets = targets.into_iter().map(Into::into).collect();
        self
    }

    /// Adds options, which come after the defaults and so override them.
    pub fn options(mut self, options: impl IntoIterator<Item: Into<String>>) -> Self {
        self.options.extend(options.into_iter().map(Into::into));
        self
    }

    /// Asks for a bare ELF rather than a bundle. It takes a single target.
    pub fn bare(self) -> Self {
        self.options(["--no-gpu-bundle-output"])
    }

    /// The compiled bytes. Panics with the compiler's messages if it fails.
    #[track_caller]
    pub fn bytes(&self) -> Vec<u8> {
        fs::read(self.build()).expect("the cached code object is readable")
    }

    /// The compiled file, which belongs to the cache and must not be changed. Panics with the
    /// compiler's messages if it fails.
    #[track_caller]
    pub fn build(&self) -> PathBuf {
        match self.try_build() {
            Ok(file) => file,
            Err(error) => panic!("cannot compile with {}: {error}", self.compiler),
        }
    }

    /// Like [`build`](Self::build), but returns the compiler's messages as an error.
    pub fn try_build(&self) -> io::Result<PathBuf> {
        let cache = toolchains::cache().join("kernels");
        let cached = cache.join(format!("{:016x}.co", self.key()?));
        if cached.is_file() {
            return Ok(cached);
        }

        fs::create_dir_all(&cache)?;
        let scratch = tempfile::tempdir_in(&cache)?;
        let source = match &self.input {
            Input::File(path) => std::path::absolute(path)?,
            Input::Text(text) => {
                let path = scratch.path().join("kernel.hip");
                fs::write(&path, text)?;
                path
            }
        };
        let output = scratch.path().join("kernel.co");
        let finished = (self.command())
            .current_dir(source.parent().unwrap_or(&source))
            .args(source.file_name())
            .arg("-o")
            .arg(&output)
            .output()?;
        if !finished.status.success() {
            return Err(io::Error::other(String::from_utf8_lossy(&finished.stderr)));
        }
        // A rename is atomic, so processes that race for one entry each see a whole file.
        fs::rename(output, &cached)?;
        Ok(cached)
    }

    fn command(&self) -> Command {
        let mut command = self.compiler.command();
        command
            .args(["-O3", "-ffile-compilation-dir=."])
            .args((self.targets.iter()).map(|target| format!("--offload-arch={target}")))
            .args(&self.options);
        command
    }

    fn key(&self) -> io::Result<u64> {
        let mut hasher = DefaultHasher::new();
        let command = self.command();
        command.get_args().for_each(|word| word.hash(&mut hasher));
        let program = toolchains::program(self.compiler.program())
            .ok_or_else(|| io::Error::other("it is not on PATH"))?;
        (program.canonicalize()?, program.metadata()?.modified()?).hash(&mut hasher);

        let (text, folder) = match &self.input {
            Input::Text(text) => (text.clone().into_bytes(), None),
            Input::File(path) => {
                path.file_name().hash(&mut hasher);
                let text = fs::read(path)
                    .map_err(|error| io::Error::other(format!("{}: {error}", path.display())))?;
                (text, path.parent())
            }
        };
        // `-I DIR` and `-IDIR` both leave the folder; other options name no folder that exists.
        let include_folders: Vec<PathBuf> = (self.options.iter())
            .map(|option| option.strip_prefix("-I").unwrap_or(option))
            .map(|name| folder.unwrap_or(Path::new("")).join(name))
            .collect();
        let mut seen = BTreeSet::new();
        hash_source(&text, folder, &include_folders, &mut seen, &mut hasher);
        Ok(hasher.finish())
    }
}

/// Hashes `text`, and every header that it may include from its own or the given folders.
fn hash_source(
    text: &[u8],
    folder: Option<&Path>,
    include_folders: &[PathBuf],
    seen: &mut BTreeSet<PathBuf>,
    hasher: &mut DefaultHasher,
) {
    text.hash(hasher);
    let text = String::from_utf8_lossy(text);
    let names = (text.lines())
        .filter_map(|line| line.split_once("include")?.1.split(['"', '<', '>']).nth(1));
    for name in names {
        let folders = (folder.into_iter()).chain(include_folders.iter().map(PathBuf::as_path));
        for header in folders.filter_map(|folder| folder.join(name).canonicalize().ok()) {
            if seen.insert(header.clone())
                && let Ok(text) = fs::read(&header)
            {
                hash_source(&text, header.parent(), include_folders, seen, hasher);
            }
        }
    }
}
