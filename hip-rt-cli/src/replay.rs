//! `hip-rt replay`: recorded launches, run again and compared.

use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::{env, fs};

use hip_rt::codeobj::Error as ImageError;
use hip_rt::{Device, Emulator, Error, Recording, Replayed};

use crate::Result;
use crate::text::printable;

#[derive(clap::Args)]
#[command(
    after_help = "This runs the code in FILE. Replay only what you would trust as a program."
)]
pub struct Options {
    /// A recording, or a folder of them, from a program run with HIP_RT_RECORD=FOLDER
    file: PathBuf,
    /// The device's number [default: the first that can run it, or else the emulator]
    #[arg(long, value_name = "N")]
    device: Option<usize>,
}

pub fn run(options: &Options, out: &mut dyn Write) -> Result<()> {
    if options.file.is_dir() {
        return replay_folder(options, out);
    }
    let (_, verdict) = compare(&Recording::open(&options.file)?, options.device)?;
    Ok(writeln!(out, "{verdict}")?)
}

/// Stops at the first launch that differs, since the later ones may only follow from it.
fn replay_folder(options: &Options, out: &mut dyn Write) -> Result<()> {
    let folder = options.file.display();
    let paths =
        recordings(&options.file).map_err(|error| format!("cannot read {folder}: {error}"))?;
    let (mut same, mut uncompared) = (0, 0);
    for path in &paths {
        let name = printable(path.display());
        let verdict = match compare(&Recording::open(path)?, options.device) {
            Ok((true, _)) => {
                same += 1;
                continue;
            }
            Ok((false, verdict)) => verdict,
            Err(error) if matches!(error.downcast_ref(), Some(Error::Recording { .. })) => {
                printable(error)
            }
            Err(error) => {
                let earlier = launches(same);
                return Err(
                    format!("{name}, after {earlier} with the same outputs: {error}").into(),
                );
            }
        };
        uncompared += 1;
        writeln!(out, "{name}: {verdict}")?;
    }
    match (same, uncompared) {
        (0, 0) => Err(format!(
            "{folder} has no `.launch` file; run a program with HIP_RT_RECORD=FOLDER to make some"
        )
        .into()),
        (0, _) => Err(format!("no launch in {folder} could be compared").into()),
        (_, 0) => Ok(writeln!(out, "{} gave the same outputs", launches(same))?),
        _ => Ok(writeln!(
            out,
            "{} gave the same outputs, and {uncompared} could not be compared",
            launches(same)
        )?),
    }
}

fn launches(count: usize) -> String {
    format!("{count} launch{}", if count == 1 { "" } else { "es" })
}

/// The folder's recordings, by process and then in the order that they were launched.
fn recordings(folder: &Path) -> io::Result<Vec<PathBuf>> {
    let mut paths =
        (fs::read_dir(folder)?.map(|entry| Ok(entry?.path()))).collect::<io::Result<Vec<_>>>()?;
    paths.retain(|path| path.extension().is_some_and(|it| it == "launch") && !path.is_dir());
    paths.sort_by_cached_key(|path| {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        let mut numbers = name.split('-').map(|part| part.parse::<u64>().ok());
        (
            numbers.next().flatten(),
            numbers.next().flatten(),
            path.clone(),
        )
    });
    Ok(paths)
}

/// Whether there were outputs to compare, and the verdict in words. A difference is an error.
fn compare(recording: &Recording, device: Option<usize>) -> Result<(bool, String)> {
    let (device, verdict) = match device {
        Some(ordinal) => replay(recording, Device::new(ordinal)?),
        None => replay_anywhere(recording),
    }?;
    let launch = printable(format_args!(
        "`{}`, recorded on {},",
        recording.kernel(),
        recording.target()
    ));
    match verdict {
        Replayed::Same => Ok((true, format!("{launch} gives the same outputs on {device}"))),
        Replayed::Differs(difference) => {
            Err(format!("{launch} gives other outputs on {device}: {difference}").into())
        }
        Replayed::Unfinished { error, .. } => {
            let why = printable(error.as_deref().unwrap_or("its process ended first"));
            let verdict = format!(
                "{launch} finishes on {device}. It did not when recorded, so nothing is compared: {why}"
            );
            Ok((false, verdict))
        }
        other => Err(format!("{launch} gives {other:?} on {device}").into()),
    }
}

fn replay_anywhere(recording: &Recording) -> hip_rt::Result<(Device, Replayed)> {
    let on_each = (0..Device::count()?).map(|ordinal| replay(recording, Device::new(ordinal)?));
    let mut refusal = None;
    for result in on_each {
        match result {
            Err(error) if is_wrong_target(&error) => refusal = refusal.or(Some(error)),
            result => return result,
        }
    }
    // Whoever names a GPU backend does not want its verdict from somewhere else.
    let may_emulate = env::var("HIP_RT_BACKEND")
        .map_or(true, |name| matches!(name.trim(), "" | "auto" | "emulator"));
    let emulated = Emulator::from_env()?.targets([recording.target()]).device();
    match (emulated, refusal) {
        (Err(_), Some(refusal)) => Err(refusal),
        (_, Some(refusal)) if !may_emulate => Err(refusal),
        (emulated, _) => replay(recording, emulated?),
    }
}

fn is_wrong_target(error: &Error) -> bool {
    matches!(error, Error::Image { cause, .. } if matches!(**cause, ImageError::WrongTarget { .. }))
}

#[allow(unsafe_code)]
fn replay(recording: &Recording, device: Device) -> hip_rt::Result<(Device, Replayed)> {
    // SAFETY: whoever runs the command vouches for the file, as for any program that they start.
    unsafe { recording.replay(&device) }.map(|verdict| (device, verdict))
}
