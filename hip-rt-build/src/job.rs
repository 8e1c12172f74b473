//! Running compilers: what AMD code and PTX have in common.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::discover::{Compilers, Program};
use crate::record::Compiled;
use crate::target::Targets;
use crate::{Build, Error, Result, amd, bundle, files, headers, ptx};

pub(crate) const STANDARD: &str = "-std=c++17";
const NO_VENDOR_HEADERS: &str = "-nogpuinc";
/// In the scratch folder: our own headers, and the list of files that the last step read.
pub(crate) const OWN_HEADERS: &str = "include";
pub(crate) const DEPFILE: &str = "dependencies";

/// A kernel that any working toolchain builds. It touches the headers and the device libraries.
const PROBE: &str = "#include <hip/hip_runtime.h>
__global__ void probe(float* x) { __syncthreads(); x[threadIdx.x] = sinf(x[blockDim.x]); }
";

/// One run of the compilers over a build's sources, in a scratch folder of its own.
pub(crate) struct Job<'a> {
    pub build: &'a Build,
    base: &'a Path,
    scratch: PathBuf,
    inputs: BTreeSet<String>,
    warnings: Vec<String>,
}

/// What a source file holds.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Language {
    Hip,
    Assembly,
    LlvmIr,
}

impl Language {
    pub fn of(source: &Path) -> Self {
        match source.extension().and_then(|ending| ending.to_str()) {
            Some("s") => Self::Assembly,
            Some("ll") => Self::LlvmIr,
            _ => Self::Hip,
        }
    }
}

impl<'a> Job<'a> {
    pub fn start(build: &'a Build, base: &'a Path, out: &Path) -> Result<Self> {
        let job = Self {
            build,
            base,
            scratch: out.join(format!("{}.scratch", build.name)),
            inputs: build
                .files
                .iter()
                .map(|f| files::portable(f, base))
                .collect(),
            warnings: Vec::new(),
        };
        headers::write(&job.own_headers())?;
        Ok(job)
    }

    /// Builds each target that `done` lacks, and returns all of them with the compilers' warnings.
    pub fn run(
        mut self,
        compilers: &Compilers,
        targets: &Targets,
        done: &Compiled,
    ) -> Result<(Compiled, Vec<String>)> {
        self.inputs.extend(done.inputs.iter().cloned());
        let mut objects = Vec::new();
        for target in &targets.amd {
            let id = target.id();
            let elf = match done
                .code_object
                .as_ref()
                .and_then(|file| bundle::find(file, &id))
            {
                Some(elf) => elf.to_vec(),
                None => self.first_able(&id, compilers, &compilers.amd, |job, compiler| {
                    amd::compile(job, compiler, target)
                })?,
            };
            objects.push((id, elf));
        }
        let ptx = match &targets.ptx {
            None => None,
            Some(target) if done.targets.contains(target) => done.ptx.clone(),
            Some(target) => Some(self.first_able(
                target,
                compilers,
                &compilers.ptx,
                |job, compiler| ptx::compile(job, compiler, target),
            )?),
        };
        let compiled = Compiled {
            code_object: (!objects.is_empty()).then(|| bundle::pack(&objects)),
            ptx,
            targets: targets.names(),
            inputs: self.inputs.iter().cloned().collect(),
        };
        Ok((compiled, std::mem::take(&mut self.warnings)))
    }

    /// Compiles with the first of `candidates` that can build for `target`.
    ///
    /// Which mixtures of clang, headers and libraries work cannot be told from their versions. So
    /// after a failure we compile [`PROBE`] to learn whether to blame the source or the compiler.
    fn first_able<C: AsRef<Program>>(
        &mut self,
        target: &str,
        compilers: &Compilers,
        candidates: &[C],
        compile: impl Fn(&mut Job, &C) -> Result<Vec<u8>>,
    ) -> Result<Vec<u8>> {
        let mut probe = Build::new("probe").file(self.write("probe.hip", PROBE.as_bytes())?);
        probe.code_object_version = self.build.code_object_version;
        let mut tried = compilers.missing.clone();
        for candidate in candidates {
            let error = match compile(self, candidate) {
                Err(error @ (Error::Compile { .. } | Error::Io { action: "run", .. })) => error,
                other => return other,
            };
            let reason = match compile(
                &mut Job::start(&probe, self.base, &self.scratch)?,
                candidate,
            ) {
                Ok(_) => return Err(with_note_on_headers(error, &tried)),
                Err(Error::Compile { log, .. }) => first_error(&log).to_owned(),
                Err(other) => other.to_string(),
            };
            tried.push(format!("{}: {reason}", candidate.as_ref().path.display()));
        }
        tried.dedup();
        Err(Error::NoCompiler {
            target: target.to_owned(),
            tried,
        })
    }

    fn own_headers(&self) -> PathBuf {
        self.scratch(OWN_HEADERS)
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
            .arg(prefix_map(&self.own_headers(), "hip-rt-build"));
        // The driver drops `-MMD` when it also links device code, so ask the front end.
        for argument in [
            "-MT".into(),
            "out".into(),
            "-dependency-file".into(),
            self.depfile(),
        ] {
            command.arg("-Xclang").arg(argument);
        }
        command
    }

    /// Makes `#include <hip/hip_runtime.h>` find our own headers.
    pub fn use_own_headers(&self, clang: &mut Command) {
        clang
            .args([NO_VENDOR_HEADERS, "-nogpulib", "-isystem"])
            .arg(self.own_headers());
        clang.args(["-include", "hip-rt/attributes.h"]);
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
        let warning = lines.collect::<Vec<_>>().join("\n");
        if !warning.is_empty() && !self.warnings.contains(&warning) {
            self.warnings.push(warning);
        }
        let depfile = fs::read(self.depfile()).unwrap_or_default();
        for path in prerequisites(&String::from_utf8_lossy(&depfile)) {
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

/// Says so if the failed step had our headers, since the source may be right for HIP's.
fn with_note_on_headers(mut error: Error, passed_over: &[String]) -> Error {
    if let Error::Compile { log, command, .. } = &mut error
        && command.contains(NO_VENDOR_HEADERS)
    {
        *log += "\nnote: this used hip-rt-build's own headers, which have only part of HIP; \
                     for the rest, install a ROCm or CUDA that supports this target\n";
        log.extend(
            passed_over
                .iter()
                .map(|why| format!("  not usable: {why}\n")),
        );
    }
    error
}

fn first_error(log: &str) -> &str {
    let error = log
        .lines()
        .find_map(|line| Some(line.split_once("error: ")?.1));
    error.or(log.lines().next()).unwrap_or_default()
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
            (' ' | '\n' | '\r', _) => paths.push(std::mem::take(&mut path)),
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
