//! Building PTX from HIP or CUDA source, with nvcc or with a clang that has no CUDA toolkit.

use std::env;
use std::path::PathBuf;
use std::process::Command;

use crate::discover::Program;
use crate::headers::HIP_FOLDER;
use crate::job::{DEPFILE, Dialect, Job, STANDARD};
use crate::language::Language;
use crate::target::compute_capability;
use crate::{Error, Result, files};

/// Builds the job's sources into PTX for `target`.
pub(crate) fn compile(job: &mut Job, compiler: &Program, target: &str) -> Result<Vec<u8>> {
    let sources = &job.build.files;
    if let Some(source) = sources.iter().find(|s| Language::of(s) != Language::Cpp) {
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
    let ptx = files::read_text(&ptx)?;
    if let Some(function) = undefined_function(&String::from_utf8_lossy(&ptx)) {
        return Err(Error::Options(format!(
            "the code for {target} calls `{function}`, which no source defines; add its source \
             with `file`"
        )));
    }
    Ok(ptx)
}

/// Nothing links PTX before it is loaded, so only the driver's own functions may stay external.
fn undefined_function(ptx: &str) -> Option<&str> {
    const IN_DRIVER: [&str; 4] = ["vprintf", "malloc", "free", "__assertfail"];
    let declarations = ptx
        .lines()
        .filter_map(|line| line.strip_prefix(".extern .func"));
    declarations
        .filter_map(|line| {
            line.rsplit([' ', ')'])
                .find(|word| word.starts_with(is_name_start))
        })
        .map(|name| name.trim_end_matches(['(', ';']))
        .find(|name| !IN_DRIVER.contains(name))
}

fn is_name_start(c: char) -> bool {
    c.is_alphabetic() || c == '_'
}

/// nvcc runs its steps through a shell, so no text of the user's goes on its command line. The
/// macros and the sources make up one unit, which is also the only way to link PTX.
fn with_nvcc(job: &mut Job, nvcc: &Program, target: &str) -> Result<PathBuf> {
    let build = job.build;
    let defines = build
        .defines
        .iter()
        .map(|(name, value)| format!("#define {name} {value}\n"));
    let sources = build.files.iter().map(|source| job.absolute(source));
    let sources = sources.map(|path| format!("#include \"{}\"\n", path.display()));
    job.write(
        "unit.cu",
        defines.chain(sources).collect::<String>().as_bytes(),
    )?;

    // The host compiler finds headers through this variable.
    let variable = if cfg!(windows) { "INCLUDE" } else { "CPATH" };
    let mut folders: Vec<_> = build
        .includes
        .iter()
        .map(|folder| job.absolute(folder))
        .collect();
    folders.extend(env::var_os(variable).iter().flat_map(env::split_paths));
    let folders = env::join_paths(folders).map_err(|error| {
        Error::Options(format!("nvcc cannot search an include folder: {error}"))
    })?;

    let mut command = Command::new(&nvcc.path);
    command
        .current_dir(job.scratch(""))
        .env(variable, folders)
        .args([
            "--ptx",
            STANDARD,
            "--expt-relaxed-constexpr",
            "-isystem",
            HIP_FOLDER,
        ])
        .args(["-MMD", "-MT", "out", "-MF", DEPFILE])
        .arg(format!("--gpu-architecture={target}"))
        .args(&build.ptx_flags)
        .arg("unit.cu");
    let ptx = job.run_step(command, target, "ptx")?;
    // It names the toolkit's headers from its own folder, as in `bin/../include/cuda_runtime.h`.
    for program in [Ok(nvcc.path.clone()), nvcc.path.canonicalize()]
        .into_iter()
        .flatten()
    {
        job.forget_inputs_under(&program.with_file_name(".."));
    }
    Ok(ptx)
}

/// Compiles each source with the one before it linked in. The last gives the PTX.
fn with_clang(job: &mut Job, clang: &Program, target: &str) -> Result<PathBuf> {
    let sources = &job.build.files;
    let mut output = PathBuf::new();
    for (unit, source) in sources.iter().enumerate() {
        let mut command = job.in_its_dialect(source, |job, dialect| {
            let mut command = job.clang(clang, "cuda", unit);
            match dialect {
                Dialect::Hip => job.use_own_headers(&mut command),
                Dialect::Cuda => job.use_cuda_headers(&mut command),
            }
            command
                .arg(format!("--offload-arch={target}"))
                .arg(format!("--cuda-feature=+ptx{}", isa_version(target)))
                // HIP's default, which CUDA's is not.
                .args(["-Xclang", "-ffp-contract=fast-honor-pragmas"])
                // An installed toolkit must not change the result.
                .args(["-nogpulib", "--cuda-path-ignore-env"])
                .arg("-Wno-unknown-cuda-version")
                .args(&job.build.ptx_flags);
            command
        });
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
