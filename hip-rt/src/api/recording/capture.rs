//! Saving launches while `HIP_RT_RECORD` is set.
//!
//! Nothing here may change a program's results: a failure to save is reported once, and that is all.

#![allow(unsafe_code)]

use std::fs::{self, File};
use std::io::BufWriter;
use std::path::{Path, PathBuf};
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::sync::{Arc, Once, OnceLock};
use std::{env, io};

use hip_rt_codeobj::{CodeObject, Global as Variable};

use super::pointers::{find_pointers, merge_overlapping};
use super::{Area, Outcome, Recording, format};
use crate::api::stream::Detour;
use crate::api::{Function, Global, PinnedBuffer, Stream};
use crate::base::process;
use crate::base::variables::{enabling_variable, is_off};
use crate::order::Use;
use crate::types::{Error, Mode, Result};
use crate::work::{Code, Op, trace};

const DEFAULT_LIMIT_MIB: f64 = 1024.0;

/// How much of a kernel's name goes into its file's.
const NAME_CHARACTERS: usize = 64;

struct Recorder {
    folder: PathBuf,
    /// Parts of names. With none, every kernel is recorded.
    kernels: Vec<String>,
    bytes_left: AtomicU64,
    launches: AtomicU64,
    _detour: Detour,
}

static RECORDER: OnceLock<Recorder> = OnceLock::new();
static IS_ON: AtomicBool = AtomicBool::new(false);

#[inline(always)]
pub(crate) fn is_on() -> bool {
    IS_ON.load(Relaxed)
}

pub(crate) fn start_from_env() {
    static ONCE: Once = Once::new();
    ONCE.call_once(|| {
        let Some(folder) = enabling_variable("HIP_RT_RECORD") else {
            return;
        };
        match Recorder::new(folder.as_ref()) {
            Ok(recorder) => IS_ON.store(RECORDER.set(recorder).is_ok(), Relaxed),
            Err(error) => process::warn(format_args!("{error}; no launch is recorded")),
        }
    });
}

/// Submits `op` through `submit`. If it is a launch, waits for it and saves it.
#[cold]
pub(crate) fn record(
    stream: &Stream,
    op: &Op<'_>,
    submit: impl FnOnce() -> Result<()>,
) -> Result<()> {
    let begin = |recorder: &Recorder| trace::unobserved(|| recorder.begin(stream, op));
    let Some(capture) = RECORDER
        .get()
        .and_then(|recorder| tolerate(begin(recorder))?)
    else {
        return submit();
    };
    let submitted = submit();
    tolerate(trace::unobserved(|| {
        capture.finish(stream, submitted.clone())
    }));
    submitted
}

/// Gives up recording if files cannot be written. A device's own error reaches the program anyway.
fn tolerate<T>(result: Result<T>) -> Option<T> {
    if let Err(error @ (Error::Io { .. } | Error::OutOfMemory { .. })) = &result
        && IS_ON.swap(false, Relaxed)
    {
        process::warn(format_args!("{error}; no more launches are recorded"));
    }
    result.ok()
}

/// A launch whose memory before it has been saved.
struct Capture<'a> {
    path: PathBuf,
    recording: Recording,
    /// One for each of the recording's areas.
    sources: Vec<Source<'a>>,
}

enum Source<'a> {
    Memory(Use<'a>),
    Variable(String, Global<[u8]>),
}

impl Recorder {
    fn new(folder: &Path) -> Result<Self> {
        let (name, value) = (
            "HIP_RT_RECORD_LIMIT",
            env::var("HIP_RT_RECORD_LIMIT").unwrap_or_default(),
        );
        let limit = match value.trim() {
            "" => Some(DEFAULT_LIMIT_MIB),
            // Zero is a limit like any other.
            text => (text.parse().ok().filter(|&limit| limit >= 0.0))
                .or(is_off(text).then_some(f64::INFINITY)),
        };
        let limit = limit.ok_or(Error::Variable {
            name,
            value,
            expected: "a number of MiB".to_owned(),
        })?;
        let kernels = env::var("HIP_RT_RECORD_KERNELS").unwrap_or_default();
        // Absolute, in case the program changes its working folder.
        let created = fs::create_dir_all(folder).and_then(|()| std::path::absolute(folder));
        Ok(Self {
            folder: created.map_err(|cause| Error::io("create the folder", folder, cause))?,
            kernels: kernels
                .split(',')
                .map(str::trim)
                .filter(|part| !part.is_empty())
                .map(str::to_owned)
                .collect(),
            bytes_left: AtomicU64::new((limit * f64::from(1 << 20)) as u64),
            launches: AtomicU64::new(0),
            _detour: Detour::begin(),
        })
    }

    /// `None` if it is no launch, is not wanted, or does not fit.
    fn begin<'a>(&self, stream: &Stream, op: &Op<'a>) -> Result<Option<Capture<'a>>> {
        let Some((launch, Code { kernel, parameters })) = op.as_launch() else {
            return Ok(None);
        };
        let function = Function::new(Arc::clone(kernel));
        let number = self.launches.fetch_add(1, Relaxed);
        let name = function.kernel().signature().instance_name();
        if !self.kernels.is_empty()
            && !self
                .kernels
                .iter()
                .any(|part| name.contains(part) || function.name() == part)
        {
            return Ok(None);
        }

        if parameters.iter().any(|(_, shape)| shape.has_handle()) {
            static TOLD: Once = Once::new();
            TOLD.call_once(|| {
                process::warn(format_args!(
                    "launches with a texture or a surface, such as `{name}`, are not recorded"
                ))
            });
            return Ok(None);
        }

        let code = function.code_object();
        let areas = merge_overlapping(op.uses());
        let pointers = find_pointers(launch, op.uses(), parameters, &areas);
        let mut sources: Vec<_> = areas.into_iter().map(Source::Memory).collect();
        for variable in code
            .globals()
            .iter()
            .filter(|variable| is_plain_data(code, variable))
        {
            // SAFETY: it is only read.
            let global = unsafe { function.module().global_bytes(&variable.name) }?;
            sources.push(Source::Variable(variable.name.clone(), global));
        }

        let memory: usize = sources.iter().map(Source::most_saved).sum();
        if !self.reserve(&name, code.bytes().len() + launch.kernarg.len() + memory) {
            return Ok(None);
        }
        let recording = Recording {
            kernel: function.name().to_owned(),
            target: stream.device().properties().target.clone(),
            code: code.bytes().to_vec(),
            grid: launch.grid,
            block: launch.block,
            shared_bytes: launch.shared_bytes,
            cooperative: launch.cooperative,
            unchecked_pointers: launch.unchecked_pointers,
            kernarg: launch.kernarg.to_vec(),
            pointers,
            areas: sources
                .iter()
                .map(|source| source.area(stream))
                .collect::<Result<_>>()?,
            outcome: Outcome::Unknown,
        };
        let capture = Capture {
            path: self.path(number, &name),
            recording,
            sources,
        };
        // Saved now as well, because a fault may abort the process.
        capture.save().map(|()| Some(capture))
    }

    fn reserve(&self, kernel: &str, bytes: usize) -> bool {
        /// More than the names, numbers and message in any usual file.
        const OVERHEAD: u64 = 4096;
        let take = |left: u64| left.checked_sub(bytes as u64 + OVERHEAD);
        let fits = self.bytes_left.fetch_update(Relaxed, Relaxed, take).is_ok();
        static WARNING: Once = Once::new();
        if !fits {
            WARNING.call_once(|| {
                process::warn(format_args!(
                    "launches that do not fit HIP_RT_RECORD_LIMIT are not recorded, starting with \
                     `{kernel}` ({bytes} bytes); raise it, or set HIP_RT_RECORD_KERNELS"
                ));
            });
        }
        fits
    }

    fn path(&self, number: u64, kernel: &str) -> PathBuf {
        let plain = |character: char| {
            if character.is_ascii_alphanumeric() {
                character
            } else {
                '_'
            }
        };
        let kernel: String = kernel.chars().take(NAME_CHARACTERS).map(plain).collect();
        let stem = format!("{}-{number:06}-{kernel}", std::process::id());
        // Process ids come round again, in containers above all.
        let mut path = self.folder.join(format!("{stem}.launch"));
        for copy in 2.. {
            if !path.exists() {
                break;
            }
            path = self.folder.join(format!("{stem}-{copy}.launch"));
        }
        path
    }
}

impl Capture<'_> {
    fn finish(mut self, stream: &Stream, submitted: Result<()>) -> Result<()> {
        self.recording.outcome = match submitted.and_then(|()| stream.synchronize()) {
            Ok(()) => Outcome::Finished,
            Err(error) => Outcome::Failed(error.to_string()),
        };
        if self.recording.outcome == Outcome::Finished {
            for (area, source) in self.recording.areas.iter_mut().zip(&self.sources) {
                if source.is_writable() {
                    area.after =
                        Some(source.download(stream)?).filter(|after| *after != area.before);
                }
            }
        }
        self.save()
    }

    /// A file under its final name is always whole.
    fn save(&self) -> Result<()> {
        let partial = self.path.with_extension("partial");
        let write = || -> io::Result<()> {
            format::encode(&self.recording, BufWriter::new(File::create(&partial)?))?;
            fs::rename(&partial, &self.path)
        };
        write().map_err(|cause| {
            _ = fs::remove_file(&partial);
            Error::io("write the recording", &self.path, cause)
        })
    }
}

impl Source<'_> {
    fn is_writable(&self) -> bool {
        !matches!(self, Self::Memory(memory) if memory.mode() == Mode::Read)
    }

    fn most_saved(&self) -> usize {
        let bytes = match self {
            Self::Memory(memory) => memory.byte_len(),
            Self::Variable(_, global) => global.size(),
        };
        if self.is_writable() { 2 * bytes } else { bytes }
    }

    fn area(&self, stream: &Stream) -> Result<Area> {
        let (variable, misalignment) = match self {
            Self::Memory(memory) => (None, memory.place().address as u8),
            Self::Variable(name, _) => (Some(name.clone()), 0),
        };
        Ok(Area {
            variable,
            misalignment,
            before: self.download(stream)?,
            after: None,
        })
    }

    fn download(&self, stream: &Stream) -> Result<Vec<u8>> {
        match self {
            Self::Variable(_, global) => global.download_bytes(stream),
            // Behind a raw pointer or a graph there is no borrow, so the host may hold a guard.
            Self::Memory(memory) if memory.host_address().is_some() => {
                let copy = PinnedBuffer::<u8>::zeros(stream.device(), memory.byte_len())?;
                let from = memory.with_mode(Mode::Read);
                let ends = [from, Use::write(&copy)];
                stream.submit(&Op::copy(stream.device().core(), &ends)?.unborrowed())?;
                stream.download(&copy)
            }
            Self::Memory(memory) => {
                let download = |stream: &Stream| {
                    stream.download_vec(memory.with_mode(Mode::Read), memory.byte_len())
                };
                match memory.lease() {
                    Some(lease) if !lease.is_local_to(stream.device().core()) => {
                        download(&lease.device().stream()?)
                    }
                    _ => download(stream),
                }
            }
        }
    }
}

/// A variable that the loader points at something would point nowhere in a replay.
fn is_plain_data(code: &CodeObject, variable: &Variable) -> bool {
    let bytes = variable.address..variable.address + variable.size;
    let mut relocations = code
        .layout()
        .into_iter()
        .flat_map(|layout| &layout.relocations);
    variable.size != 0 && !relocations.any(|relocation| bytes.contains(&relocation.address))
}
