//! Building PTX from HIP source, with nvcc or with a clang that has no CUDA toolkit.

use std::path::PathBuf;

use crate::discover::Program;
use crate::job::{Job, Language};
use crate::target::compute_capability;
use crate::{Error, Result, files};

/// Builds the job's sources into PTX for `target`.
pub(crate) fn compile(job: &mut Job, compiler: &Program, target: &str) -> Result<Vec<u8>> {
    let sources = &job.build.files;
    if let Some(source) = sources.iter().find(|s| Language::of(s) != Language::Hip) {
        return Err(Error::Options(format!(
            "`{}` is AMD code, so it cannot be built for {target}; name only AMD targets",
            source.display()
        )));
    }
    let ptx = if compiler.is_nvcc() {
        with_nvcc(job, compiler, target)?
    } else {
        with_clang(job, compiler, target)?
    };
    files::read_text(&ptx)
}

fn with_nvcc(job: &mut Job, nvcc: &Program, target: &str) -> Result<PathBuf> {
    // nvcc cannot link PTX, so the sources become one unit. This also keeps their names out of
    // the shell that nvcc runs its steps through.
    let include = |source: &PathBuf| format!("#include \"{}\"\n", job.absolute(source).display());
    let unit: String = job.build.files.iter().map(include).collect();
    let mut command = job.cxx(nvcc);
    command
        .args(["--ptx", "--expt-relaxed-constexpr", "-isystem"])
        .arg(job.own_headers())
        .arg(format!("--gpu-architecture={target}"))
        .args(["-MMD", "-MT", "out", "-MF"])
        .arg(job.depfile())
        .args(&job.build.ptx_flags)
        .arg(job.write("unit.cu", unit.as_bytes())?);
    job.run_step(command, target, "ptx")
}

/// Compiles each source with the one before it linked in. The last gives the PTX.
fn with_clang(job: &mut Job, clang: &Program, target: &str) -> Result<PathBuf> {
    let sources = &job.build.files;
    let mut output = PathBuf::new();
    for (unit, source) in sources.iter().enumerate() {
        let mut command = job.clang(clang, "cuda", unit);
        job.use_own_headers(&mut command);
        command
            .arg(format!("--offload-arch={target}"))
            .arg(format!("--cuda-feature=+ptx{}", isa_version(target)))
            // An installed toolkit must not change the result.
            .args(["--cuda-path-ignore-env", "-Wno-unknown-cuda-version"]);
        if sources.len() > 1 {
            command.arg("-fgpu-rdc");
        }
        if unit > 0 {
            command
                .args(["-Xclang", "-mlink-bitcode-file", "-Xclang"])
                .arg(&output);
        }
        let is_last = unit + 1 == sources.len();
        command.args(if is_last {
            &["-S"][..]
        } else {
            &["-c", "-emit-llvm"]
        });
        command.args(&job.build.ptx_flags).arg(job.argument(source));
        output = job.run_step(command, target, &format!("{unit}.ptx"))?;
    }
    Ok(output)
}

/// An old PTX version that knows `target`, so that old drivers load the result.
fn isa_version(target: &str) -> u32 {
    match compute_capability(target).unwrap_or_default() {
        ..=80 => 70,
        81..=87 => 74,
        89 | 90 => 80,
        100 | 101 | 120 if !target.ends_with('f') => 87,
        88 | 110 => 90,
        _ => 88,
    }
}
