//! Running compilers: what AMD code and PTX have in common.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{fs, mem};

use hip_rt_toolkit::headers::CUDA_PRELUDE;

use crate::discover::Program;
use crate::headers::{self, CUDA_FOLDER, HIP_FOLDER, SUPPLEMENT_FOLDER};
use crate::language::{is_hip_header, is_named_as_cuda};
use crate::{Build, Error, Result, files};

pub(crate) const STANDARD: &str = "-std=c++17";
/// In the scratch folder: the list of files that the last step read.
pub(crate) const DEPFILE: &str = "dependencies";

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Dialect {
    Hip,
    Cuda,
}

/// One run of the compilers over a build's sources, in a scratch folder of its own.
pub(crate) struct Job<'a> {
    pub build: &'a Build,
    /// Whether the latest source was taken for CUDA.
    pub was_cuda: bool,
    base: &'a Path,
    scratch: PathBuf,
    inputs: BTreeSet<String>,
    warnings: Vec<String>,
}

impl<'a> Job<'a> {
    pub const NO_VENDOR_HEADERS: &'static str = "-nogpuinc";

    pub fn start(build: &'a Build, base: &'a Path, out: &Path) -> Result<Self> {
        let job = Self {
            build,
            was_cuda: false,
            base,
            scratch: out.join(format!("{}.scratch", build.name)),
            inputs: build
                .files
                .iter()
                .map(|f| files::portable(f, base))
                .collect(),
            warnings: Vec::new(),
        };
        headers::write(&job.scratch, build)?;
        Ok(job)
    }

    /// A job for another build, inside this one's scratch folder.
    pub fn beside<'b>(&'b self, build: &'b Build) -> Result<Job<'b>> {
        Job::start(build, self.base, &self.scratch)
    }

    /// The files that were read, and the warnings.
    pub fn finish(mut self) -> (BTreeSet<String>, Vec<String>) {
        (mem::take(&mut self.inputs), mem::take(&mut self.warnings))
    }

    pub fn warn(&mut self, warning: String) {
        if !warning.is_empty() && !self.warnings.contains(&warning) {
            self.warnings.push(warning);
        }
    }

    pub fn scratch(&self, name: &str) -> PathBuf {
        self.scratch.join(name)
    }

    pub fn write(&self, name: &str, contents: &[u8]) -> Result<PathBuf> {
        let path = self.scratch(name);
        files::write(&path, contents).map(|()| path)
    }

    pub fn absolute(&self, path: &Path) -> PathBuf {
        self.base.join(path)
    }

    /// `source` as an argument: relative where it can be, and never taken for an option.
    pub fn argument(&self, source: &Path) -> PathBuf {
        let source = source.strip_prefix(self.base).unwrap_or(source);
        if source.to_string_lossy().starts_with(['-', '@']) {
            return Path::new(".").join(source);
        }
        source.to_owned()
    }

    /// Starts a clang command whose output does not depend on where it is built.
    pub fn clang(&self, clang: &Program, language: &str, unit: usize) -> Command {
        let mut command = Command::new(&clang.path);
        command.arg(STANDARD).args(self.build.define_options());
        for folder in &self.build.includes {
            command.arg("-I").arg(self.argument(folder));
        }
        command
            .args([
                "-x",
                language,
                "--cuda-device-only",
                "-ffile-compilation-dir=.",
            ])
            .arg(format!("-O{}", self.build.opt_level))
            .arg(format!("-cuid={}-{unit}", self.build.name))
            .arg(prefix_map(self.base, "."))
            .arg(prefix_map(&self.scratch, "hip-rt-build"));
        command
    }

    /// Makes `#include <hip/hip_runtime.h>` find our own headers.
    pub fn use_own_headers(&self, clang: &mut Command) {
        clang.args([Self::NO_VENDOR_HEADERS, "-include", "hip-rt/attributes.h"]);
        clang.arg("-isystem").arg(self.scratch(HIP_FOLDER));
    }

    /// Gives the source what nvcc would, over our own headers.
    pub fn use_cuda_headers(&self, clang: &mut Command) {
        self.use_own_headers(clang);
        clang.args(["-include", CUDA_PRELUDE]);
        clang.arg("-isystem").arg(self.scratch(CUDA_FOLDER));
    }

    /// Adds the headers that an old ROCm lacks, behind all others.
    pub fn supplement_headers(&self, clang: &mut Command) {
        clang.arg("-idirafter").arg(self.scratch(SUPPLEMENT_FOLDER));
    }

    /// Finishes the command that `start` begins for `source`, as HIP or else as CUDA.
    ///
    /// A `.cu` file is HIP if, read as HIP, it includes one of HIP's headers. Only the
    /// preprocessor can tell, since many files have both vendors' includes behind conditions.
    pub fn in_its_dialect(
        &mut self,
        source: &Path,
        start: impl Fn(&Self, Dialect) -> Command,
    ) -> Command {
        let command = |job: &Self, dialect| {
            let mut command = start(job, dialect);
            // The driver drops `-MMD` when it also links device code, so ask the front end.
            command.args(["-Xclang", "-MT", "-Xclang", "out"]);
            command.args(["-Xclang", "-dependency-file", "-Xclang"]);
            command.arg(job.depfile()).arg(job.argument(source));
            command
        };
        self.was_cuda = is_named_as_cuda(source) && !self.includes_hip(command(self, Dialect::Hip));
        match self.was_cuda {
            true => command(self, Dialect::Cuda),
            false => command(self, Dialect::Hip),
        }
    }

    fn includes_hip(&self, mut clang: Command) -> bool {
        clang.args(["-E", "-Xclang", "-sys-header-deps", "-Xclang", "-MG"]);
        // Whatever fails here fails the real step too, which reports it.
        let _ = fs::remove_file(self.depfile());
        let _ = clang.current_dir(self.base).output();
        let headers = self.files_read();
        headers.iter().any(|path| is_hip_header(Path::new(path)))
    }

    /// What the latest step read.
    fn files_read(&self) -> Vec<String> {
        let depfile = fs::read(self.depfile()).unwrap_or_default();
        prerequisites(&String::from_utf8_lossy(&depfile))
    }

    /// Returns whether `file` is new to the inputs.
    pub fn note_input(&mut self, file: &Path) -> bool {
        !file.starts_with(&self.scratch) && self.inputs.insert(files::portable(file, self.base))
    }

    pub fn forget_inputs_under(&mut self, folder: &Path) {
        self.inputs
            .retain(|input| !self.base.join(input).starts_with(folder));
    }

    fn depfile(&self) -> PathBuf {
        self.scratch(DEPFILE)
    }

    /// Runs a step that writes `output` in the scratch folder, and notes the headers that it read.
    pub fn run_step(
        &mut self,
        mut command: Command,
        target: &str,
        output: &str,
    ) -> Result<PathBuf> {
        // A step runs either in the scratch folder or, by default, where the user's paths start.
        let folder = command.get_current_dir().unwrap_or(self.base).to_owned();
        let output = self.scratch(output);
        files::write_or_remove(&self.depfile(), None)?;
        let relative = output.strip_prefix(&folder).unwrap_or(&output);
        command
            .arg("-o")
            .arg(Path::new(".").join(relative))
            .current_dir(&folder);
        let program = PathBuf::from(command.get_program());
        let result = command.output().map_err(Error::io("run", &program))?;
        let mut log =
            String::from_utf8_lossy(&[result.stdout, result.stderr].concat()).into_owned();
        if !result.status.success() {
            if log.is_empty() {
                log = format!("{}\n", result.status);
            }
            let words = [command.get_program()]
                .into_iter()
                .chain(command.get_args());
            let words: Vec<_> = words.map(|word| quote(&word.to_string_lossy())).collect();
            return Err(Error::Compile {
                target: target.to_owned(),
                log,
                command: words.join(" "),
            });
        }
        // Each target repeats the same warnings, and only the closing count names the target.
        let lines = log
            .lines()
            .filter(|line| !line.contains(" generated when compiling for "));
        self.warn(lines.collect::<Vec<_>>().join("\n"));
        for path in self.files_read() {
            self.note_input(&folder.join(path));
        }
        Ok(output)
    }
}

impl Drop for Job<'_> {
    fn drop(&mut self) {
        // What is left behind only wastes space.
        let _ = fs::remove_dir_all(&self.scratch);
    }
}

/// Joins an option to its path without losing bytes that are not Unicode.
pub(crate) fn option(name: &str, path: &Path) -> OsString {
    let mut option = OsString::from(name);
    option.push(path);
    option
}

/// Has clang write `name` for `folder` in DWARF and `__FILE__`.
pub(crate) fn prefix_map(folder: &Path, name: &str) -> OsString {
    let mut map = option("-ffile-prefix-map=", folder);
    map.push(format!("={name}"));
    map
}

fn quote(word: &str) -> String {
    if word
        .chars()
        .all(|c| c.is_alphanumeric() || "-_=+./:,".contains(c))
    {
        return word.to_owned();
    }
    format!("'{}'", word.replace('\'', r"'\''"))
}

/// The paths after the colon of a Makefile rule.
fn prerequisites(rule: &str) -> Vec<String> {
    let list = rule.split_once(": ").map_or("", |(_, list)| list);
    let mut paths = Vec::new();
    let mut path = String::new();
    let mut chars = list.chars().chain(['\n']).peekable();
    while let Some(c) = chars.next() {
        match (c, chars.peek()) {
            ('\\', Some(' ' | '#')) | ('$', Some('$')) => path.extend(chars.next()),
            ('\\', Some('\n' | '\r')) => {}
            (' ' | '\n' | '\r', _) => paths.push(mem::take(&mut path)),
            _ => path.push(c),
        }
    }
    paths.retain(|path| !path.is_empty());
    paths
}

#[cfg(test)]
mod tests {
    #[test]
    fn depfiles_keep_odd_characters_in_paths() {
        let rule = "out: a\\ b.hip \\\r\n  C:\\x\\é.h $$\\#.h\n";
        assert_eq!(super::prerequisites(rule), ["a b.hip", r"C:\x\é.h", "$#.h"]);
    }
}
