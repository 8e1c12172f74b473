//! `hip-rt replay`: a recorded launch, run again and compared.

use std::env;
use std::io::Write;
use std::path::PathBuf;

use hip_rt::codeobj::Error as ImageError;
use hip_rt::{Device, Emulator, Error, Recording, Replayed};

use crate::Result;
use crate::text::printable;

#[derive(clap::Args)]
#[command(
    after_help = "This runs the code in FILE. Replay only what you would trust as a program."
)]
pub struct Options {
    /// A recording, from a program run with HIP_RT_RECORD=FOLDER
    file: PathBuf,
    /// The device's number [default: the first that can run it, or else the emulator]
    #[arg(long, value_name = "N")]
    device: Option<usize>,
}

pub fn run(options: &Options, out: &mut dyn Write) -> Result<()> {
    let recording = Recording::open(&options.file)?;
    let (device, verdict) = match options.device {
        Some(ordinal) => replay(&recording, Device::new(ordinal)?),
        None => replay_anywhere(&recording),
    }?;
    let launch = printable(format_args!(
        "`{}`, recorded on {},",
        recording.kernel(),
        recording.target()
    ));
    match verdict {
        Replayed::Same => writeln!(out, "{launch} gives the same outputs on {device}")?,
        Replayed::Differs(difference) => {
            return Err(format!("{launch} gives other outputs on {device}: {difference}").into());
        }
        Replayed::Unfinished { error, .. } => {
            let why = printable(error.as_deref().unwrap_or("its process ended first"));
            writeln!(
                out,
                "{launch} finishes on {device}. It did not when recorded, so nothing is compared: {why}"
            )?;
        }
        other => return Err(format!("{launch} gives {other:?} on {device}").into()),
    }
    Ok(())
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
