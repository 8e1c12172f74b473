//! Building each target with the first compiler that can.

use crate::discover::{AmdCompiler, Compilers, Program};
use crate::job::Job;
use crate::record::Compiled;
use crate::target::{AmdTarget, Targets};
use crate::{Build, Error, Result, amd, bundle, ptx};

/// A kernel that any working toolchain builds. It touches the headers and the device libraries.
const PROBE: &str = "
__global__ void probe(float* x) { __syncthreads(); x[threadIdx.x] = sinf(x[blockDim.x]); }
";

/// Builds each target that `done` lacks, and returns all of them with the warnings.
pub(crate) fn all_targets(
    mut job: Job,
    compilers: &Compilers,
    targets: &Targets,
    done: &Compiled,
) -> Result<(Compiled, Vec<String>)> {
    let mut objects = Vec::new();
    for target in &targets.amd {
        let id = target.id();
        let elf = match (done.code_object.as_ref()).and_then(|file| bundle::find(file, &id)) {
            Some(elf) => elf.to_vec(),
            None => for_amd(&mut job, compilers, target)?,
        };
        objects.push((id, elf));
    }
    let ptx = match &targets.ptx {
        None => None,
        Some(target) if done.targets.contains(target) => done.ptx.clone(),
        Some(target) => {
            let compile = |job: &mut Job, compiler: &Program| ptx::compile(job, compiler, target);
            Some(first_able(&mut job, target, compilers, &compilers.ptx, compile)?.bytes)
        }
    };
    let (mut inputs, warnings) = job.finish();
    inputs.extend(done.inputs.iter().cloned());
    let compiled = Compiled {
        code_object: (!objects.is_empty()).then(|| bundle::pack(&objects)),
        ptx,
        targets: targets.names(),
        inputs: inputs.into_iter().collect(),
    };
    Ok((compiled, warnings))
}

fn for_amd(job: &mut Job, compilers: &Compilers, target: &AmdTarget) -> Result<Vec<u8>> {
    let id = target.id();
    let compile = |job: &mut Job, compiler: &AmdCompiler| amd::compile(job, compiler, target);
    let Built { bytes, refusals } = first_able(job, &id, compilers, &compilers.amd, compile)?;
    if let Some(why) = compilers.passed_over(&refusals) {
        job.warn(format!("`{}` for {id} {why}", job.build.name));
    }
    Ok(bytes)
}

struct Built {
    bytes: Vec<u8>,
    /// The reason of each candidate before the one that built it.
    refusals: Vec<String>,
}

/// Compiles with the first of `candidates` that can build for `target`.
///
/// Which mixtures of clang, headers and libraries work cannot be told from their versions. So
/// after a failure we compile [`PROBE`] to learn whether to blame the source or the compiler.
fn first_able<C: AsRef<Program>>(
    job: &mut Job,
    target: &str,
    compilers: &Compilers,
    candidates: &[C],
    compile: impl Fn(&mut Job, &C) -> Result<Vec<u8>>,
) -> Result<Built> {
    let mut refusals = Vec::new();
    let with_missing = |refusals: &[String]| {
        let mut tried = [&compilers.missing, refusals].concat();
        tried.dedup();
        tried
    };
    for candidate in candidates {
        let error = match compile(job, candidate) {
            Err(error @ (Error::Compile { .. } | Error::Io { action: "run", .. })) => error,
            other => return other.map(|bytes| Built { bytes, refusals }),
        };
        let probe = probe_like(job)?;
        let reason = match compile(&mut job.beside(&probe)?, candidate) {
            Ok(_) => return Err(with_note(error, job, &with_missing(&refusals))),
            Err(Error::Compile { log, .. }) => first_error(&log).to_owned(),
            Err(other) => other.to_string(),
        };
        refusals.push(format!("{}: {reason}", candidate.as_ref().path.display()));
    }
    Err(Error::NoCompiler {
        target: target.to_owned(),
        tried: with_missing(&refusals),
    })
}

/// A build of [`PROBE`] in the dialect that `job` last compiled.
fn probe_like(job: &Job) -> Result<Build> {
    let (name, include) = match job.was_cuda {
        true => ("probe.cu", ""),
        false => ("probe.hip", "#include <hip/hip_runtime.h>"),
    };
    let source = job.write(name, format!("{include}{PROBE}").as_bytes())?;
    let mut probe = Build::new("probe").file(source);
    probe.code_object_version = job.build.code_object_version;
    Ok(probe)
}

/// Says so if the failed step had our headers, since the source may be right for the vendor's.
fn with_note(mut error: Error, job: &Job, passed_over: &[String]) -> Error {
    let Error::Compile { log, command, .. } = &mut error else {
        return error;
    };
    if job.was_cuda {
        *log += hip_rt_toolkit::headers::note_on_cuda(log);
    } else if command.contains(Job::NO_VENDOR_HEADERS) {
        *log += "\nnote: this used hip-rt-build's own headers, which have only part of HIP; \
                     for the rest, install a ROCm or CUDA that supports this target\n";
    } else {
        return error;
    }
    log.extend((passed_over.iter()).map(|why| format!("  not usable: {why}\n")));
    error
}

fn first_error(log: &str) -> &str {
    let error = log
        .lines()
        .find_map(|line| Some(line.split_once("error: ")?.1));
    error.or(log.lines().next()).unwrap_or_default()
}
