//! Building one AMD code object with clang and lld.

use std::path::{Path, PathBuf};
use std::process::Command;

use hip_rt_toolkit::headers::HAS_DEVICE_LIBRARIES;

use crate::discover::AmdCompiler;
use crate::headers::{self, SHIELD_FOLDER};
use crate::job::{Dialect, Job, option, prefix_map};
use crate::language::Language;
use crate::rocm::Rocm;
use crate::target::AmdTarget;
use crate::{Result, files};

/// Builds the job's sources into one ELF for `target`.
pub(crate) fn compile(
    job: &mut Job,
    compiler: &AmdCompiler,
    target: &AmdTarget,
) -> Result<Vec<u8>> {
    let id = target.id();
    let steps = Steps { compiler, target };
    if let Some(rocm) = &compiler.rocm {
        headers::write_shields(&job.scratch(SHIELD_FOLDER), &rocm.headers, job.build)?;
    }
    let elf = match &job.build.files[..] {
        [source] if Language::of(source) == Language::Cpp => {
            let step = steps.cpp(job, source, 0);
            job.run_step(step, &id, "elf")?
        }
        sources => {
            let mut link = steps.link(job);
            for (unit, source) in sources.iter().enumerate() {
                let step = steps.relocatable(job, source, unit)?;
                link.arg(job.run_step(step, &id, &format!("{unit}.o"))?);
            }
            job.run_step(link, &id, "elf")?
        }
    };
    files::read(&elf)
}

struct Steps<'a> {
    compiler: &'a AmdCompiler,
    target: &'a AmdTarget,
}

impl Steps<'_> {
    fn version_option(&self, job: &Job) -> String {
        let is_recent = self
            .compiler
            .rocm
            .as_ref()
            .is_some_and(|rocm| rocm.version.0 >= 6);
        let version = match job.build.code_object_version {
            _ if self.target.is_generic() => 6,
            Some(version) => version,
            None if is_recent => 5,
            None => 4,
        };
        format!("-mcode-object-version={version}")
    }

    fn cpp(&self, job: &mut Job, source: &Path, unit: usize) -> Command {
        job.in_its_dialect(source, |job, dialect| self.clang(job, dialect, unit))
    }

    fn clang(&self, job: &Job, dialect: Dialect, unit: usize) -> Command {
        let clang = &self.compiler.clang;
        let mut command = job.clang(clang, "hip", unit);
        command
            .arg(format!("--offload-arch={}", self.target.id()))
            .args(["--no-gpu-bundle-output", "-fhip-kernel-arg-name"])
            .arg(self.version_option(job));
        if job.build.debug_info {
            // Without the second option, a struct that has a constructor loses its fields.
            command.args(["-g", "-fstandalone-debug"]);
            if let Some(resources) = clang.ask(&["-print-resource-dir"]) {
                command.arg(prefix_map(Path::new(&resources), "clang"));
            }
        }
        let rocm = self.compiler.rocm.as_ref();
        match (dialect, rocm) {
            (Dialect::Hip, Some(rocm)) => {
                command.arg("-isystem").arg(job.scratch(SHIELD_FOLDER));
                self.use_rocm_headers(&mut command, rocm);
                job.supplement_headers(&mut command);
            }
            (Dialect::Hip, None) => job.use_own_headers(&mut command),
            // ROCm's headers would bring a warp of 64 lanes, and types that differ by release.
            (Dialect::Cuda, _) => job.use_cuda_headers(&mut command),
        }
        match rocm {
            Some(rocm) => command.arg(option("--rocm-device-lib-path=", &rocm.libraries)),
            None => command.arg("-nogpulib"),
        };
        if dialect == Dialect::Cuda && rocm.is_some() {
            command.arg(format!("-D{HAS_DEVICE_LIBRARIES}"));
        }
        command.args(&job.build.amd_flags);
        command
    }

    fn use_rocm_headers(&self, command: &mut Command, rocm: &Rocm) {
        let (major, minor) = rocm.version;
        command
            .arg(format!("--hip-version={major}.{minor}.0"))
            .arg(option(
                "--rocm-path=",
                rocm.headers.parent().unwrap_or(&rocm.headers),
            ));
        // Moving /usr/include forward would break the C++ library's `#include_next`.
        if rocm.headers != Path::new("/usr/include") {
            command
                .arg("-isystem")
                .arg(&rocm.headers)
                .arg(prefix_map(&rocm.headers, "rocm"));
        }
        if major < 7 {
            // These headers need a macro that recent clangs no longer define.
            let lanes = if self.target.processor.starts_with("gfx1") {
                32
            } else {
                64
            };
            command.arg(format!("-D__AMDGCN_WAVEFRONT_SIZE={lanes}"));
            command.arg("-Wno-macro-redefined");
        }
    }

    /// Compiles one of several sources: to bitcode, or for assembly to an object file.
    fn relocatable(&self, job: &mut Job, source: &Path, unit: usize) -> Result<Command> {
        let (language, options): (_, &[_]) = match Language::of(source) {
            Language::Cpp => {
                let mut command = self.cpp(job, source, unit);
                command.args(["-fgpu-rdc", "-c", "-emit-llvm"]);
                return Ok(command);
            }
            Language::Assembly => ("assembler", &[]),
            Language::LlvmIr => ("ir", &["-emit-llvm", "-nogpulib", "-Wno-override-module"]),
        };
        let mut command = Command::new(&self.compiler.clang.path);
        command
            .args(["-c", "--target=amdgcn-amd-amdhsa", "-x", language])
            .args(["-Qunused-arguments", "-ffile-compilation-dir=."])
            .arg(format!("-mcpu={}", self.target.id()))
            .arg(self.version_option(job))
            .args(options)
            .args(&job.build.amd_flags)
            .arg(without_bom(job, source, unit)?);
        let own_folder = job.absolute(source).with_file_name("");
        let folders = job.build.includes.iter().map(|folder| job.absolute(folder));
        let folders: Vec<_> = [own_folder].into_iter().chain(folders).collect();
        command.args(folders.iter().map(|folder| option("-I", folder)));
        note_assembly_includes(job, &job.absolute(source), &folders)?;
        Ok(command)
    }

    fn link(&self, job: &Job) -> Command {
        let lld = self.compiler.clang.ask(&["-print-prog-name=ld.lld"]);
        let mut command = Command::new(lld.as_deref().unwrap_or("ld.lld"));
        command
            .args(["-shared", "--no-undefined"])
            .arg(format!("-plugin-opt=mcpu={}", self.target.processor))
            .arg(format!("-plugin-opt=O{}", job.build.opt_level))
            .arg(
                self.version_option(job)
                    .replace("-m", "-plugin-opt=-amdhsa-"),
            );
        for feature in &self.target.features {
            let (name, sign) = feature.split_at(feature.len() - 1);
            command.arg(format!("-plugin-opt=-mattr={sign}{name}"));
        }
        command
    }
}

/// LLVM's assemblers stop at a BOM, so they get a clean copy of a source that has one.
fn without_bom(job: &Job, source: &Path, unit: usize) -> Result<PathBuf> {
    let path = job.absolute(source);
    let text = files::read_text(&path)?;
    if text == files::read(&path)? {
        return Ok(job.argument(source));
    }
    let name = source.file_name().unwrap_or_default().to_string_lossy();
    job.write(&format!("{unit}/{name}"), &text)
}

/// The assembler writes no list of the files that it read, so we follow `.include` ourselves.
fn note_assembly_includes(job: &mut Job, source: &Path, folders: &[PathBuf]) -> Result<()> {
    let text = files::read_text(source)?;
    for line in String::from_utf8_lossy(&text).lines() {
        let operand = line.trim_start().strip_prefix(".include");
        let Some(name) = operand.and_then(|operand| operand.split('"').nth(1)) else {
            continue;
        };
        let mut candidates = folders.iter().map(|folder| folder.join(name));
        let from_base = Some(job.absolute(Path::new(name))).filter(|file| file.is_file());
        if let Some(file) = from_base.or_else(|| candidates.find(|file| file.is_file()))
            && job.note_input(&file)
        {
            note_assembly_includes(job, &file, folders)?;
        }
    }
    Ok(())
}
