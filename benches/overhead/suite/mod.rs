//! One table of work done through hip-rt, the raw driver and, in `benches/peers`, another crate.

mod clock;
mod heap;
mod pipeline;
mod raw;
mod rows;
mod safe;
mod table;
mod wakeup;
pub mod work;

use std::num::NonZero;
use std::process::ExitCode;

use hip_rt::{Backend, Declared, Device};
use hip_rt_testkit::standin::{Mode, Standin};

use raw::Raw;
use rows::{Kind, ROWS};
use safe::Safe;
use work::{Contender, Sample, Sizes};

pub type Result<T> = std::result::Result<T, Box<dyn std::error::Error + Send + Sync>>;

/// Starts another crate on the device, with the kernels' code, if it supports that backend.
type OpenPeer = fn(&Device, &[u8]) -> Result<Option<Box<dyn Contender>>>;

const USAGE: &str = "usage: overhead [--small] [--rounds=N] [PART OF A ROW'S NAME]...";

pub fn main(open_peer: OpenPeer) -> ExitCode {
    match run(open_peer) {
        Ok(true) => ExitCode::SUCCESS,
        Ok(false) => ExitCode::FAILURE,
        Err(error) => {
            eprintln!("error: {error}");
            ExitCode::FAILURE
        }
    }
}

/// Returns whether every row could be measured.
fn run(open_peer: OpenPeer) -> Result<bool> {
    let (mut small, mut rounds, mut filters) = (false, None, Vec::new());
    for argument in std::env::args().skip(1) {
        match argument.as_str() {
            "--bench" => {}
            "--small" => small = true,
            option if option.starts_with('-') => {
                let count = option.strip_prefix("--rounds=").ok_or(USAGE)?;
                rounds = Some(count.parse::<NonZero<usize>>().map_err(|_| USAGE)?.get());
            }
            _ => filters.push(argument.to_lowercase()),
        }
    }

    let device = Device::new(0)?;
    if !matches!(device.backend(), Backend::Rocm | Backend::Cuda) {
        println!("skipped: {device} has no raw driver; use a GPU, or `cargo xtask on 7`");
        return Ok(true);
    }
    let safe = Safe::new(&device)?;
    let code = safe.kernels.module().program().code_objects()[0].bytes();
    let raw = Raw::new(device.backend(), code)?;
    let peer = open_peer(&device, code)?;

    // The stand-in's kernels take an emulator's time, so only the host's costs mean anything.
    let retiring = Standin::get().filter(|_| !small);
    if let Some(standin) = retiring {
        standin.set_mode(Mode::Retire);
    }
    let sizes = Sizes::new(small, retiring.is_none());

    let cores = std::thread::available_parallelism()?;
    println!("{device}, {}, {cores} cores\n", device.properties().name);
    let mut contenders: Vec<&dyn Contender> = vec![&safe, &raw];
    contenders.extend(peer.as_deref());
    table::print_header(&contenders);

    let mut complete = true;
    for row in ROWS {
        let name = row.name.to_lowercase();
        let chosen = filters.is_empty() || filters.iter().any(|filter| name.contains(filter));
        if !chosen || (retiring.is_some() && !row.is_host_cost()) {
            continue;
        }
        let prepare = || match row.kind {
            Kind::Common(work) => (contenders.iter())
                .map(|contender| contender.prepare(work, sizes))
                .collect(),
            Kind::Pipeline => pipeline::prepare(&safe, &raw, sizes),
            Kind::Wakeup(wait) => wakeup::prepare(&safe, &raw, wait),
        };
        raw.bind_thread(true)?;
        let rounds = rounds.unwrap_or(if small { 3 } else { row.rounds });
        match prepare().and_then(|samples| interleave(samples, &raw, rounds)) {
            Ok(values) => table::print_row(row, device.backend(), &values, contenders.len()),
            Err(error) => {
                println!("| {} | failed: {error} |", row.name);
                complete = false;
            }
        }
        device.trim()?;
    }
    Ok(complete)
}

/// Takes turns, so that drift hits every side alike. The first side is hip-rt.
fn interleave(mut samples: Vec<Sample<'_>>, raw: &Raw, rounds: usize) -> Result<Vec<Vec<f64>>> {
    let warm_up = rounds.div_ceil(10);
    let mut values = vec![Vec::new(); samples.len()];
    for round in 0..warm_up + rounds {
        // Every order in turn, since a side inherits the caches of the one before it.
        let mut order: Vec<_> = (0..samples.len()).collect();
        order.rotate_left(round / 2 % samples.len());
        if round % 2 == 1 {
            order.reverse();
        }
        for side in order {
            // A program that uses only hip-rt has no current context.
            raw.bind_thread(side != 0)?;
            let value = samples[side]()?;
            values[side].extend((round >= warm_up).then_some(value));
        }
    }
    raw.bind_thread(true)?;
    Ok(values)
}
