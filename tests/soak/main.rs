//! A service's life in fast motion, which must end with right results and level memory.
//!
//! `cargo xtask soak` runs it. Its one argument is the number of seconds.

mod requests;

use std::io::{BufRead, BufReader};
use std::time::{Duration, Instant};
use std::{env, fs, thread};

use anyhow::{Context, Result, ensure};
use hip_rt::Device;
use hip_rt::trace::Trace;
use requests::{Service, Worker};
use serde_json::Value;

const WORKERS: usize = 4;

/// Memory is measured after each. Every third is traced.
const ROUNDS: usize = 24;

/// What the host's heap may gain from the second quarter of the rounds to the last. Pools of
/// events and streams, ours and HIP's, go on filling for a while.
const TOLERANCE_MIB: f64 = 4.0;
const TOLERANCE_SHARE: f64 = 0.05;

fn main() -> Result<()> {
    let seconds = env::args().nth(1).and_then(|word| word.parse().ok());
    let seconds: f64 = seconds.context("give the number of seconds")?;
    let round_time = Duration::try_from_secs_f64(seconds / ROUNDS as f64)?;
    let device = Device::new(0)?;
    let name = device.backend().describe()?;
    let service = Service::new(&device)?;
    let workers = (0..WORKERS as u64).map(|seed| Worker::new(&service, seed));
    let mut workers = workers.collect::<Result<Vec<_>>>()?;

    let (mut heap, mut first_in_use) = (Vec::new(), None);
    for round in 0..ROUNDS {
        let mut work = || run_together(&mut workers, round_time);
        match round % 3 {
            1 => traced(work)?,
            _ => work()?,
        }
        let cached = device.memory_stats().device.cached_bytes;
        device.synchronize()?;
        device.trim()?;
        let stats = device.memory_stats();
        let in_use = [stats.device, stats.host].map(|it| it.in_use_bytes + it.cached_bytes);
        let expected = *first_in_use.get_or_insert(in_use);
        ensure!(
            in_use == expected,
            "{name} holds {in_use:?} bytes, not {expected:?}"
        );
        heap.extend(heap_mib());
        if seconds >= 60.0 {
            let (heap, cached) = (heap.last().unwrap_or(&f64::NAN), cached >> 10);
            println!("{device}, round {round}: {heap:.1} MiB of heap, {cached} KiB were cached");
        }
    }

    let requests = workers.iter().map(Worker::finish).sum::<Result<u32>>()?;
    println!("{name}: {requests} requests in {seconds} s, all right");
    if heap.is_empty() {
        println!("this system does not tell the size of the heap");
        return Ok(());
    }
    let [early, late] = [1, 3].map(|quarter| median(&heap[quarter * ROUNDS / 4..][..ROUNDS / 4]));
    println!("{name}: the heap went from {early:.1} to {late:.1} MiB");
    ensure!(
        late - early <= TOLERANCE_MIB + TOLERANCE_SHARE * early,
        "memory is not level: {heap:.1?}"
    );
    Ok(())
}

fn run_together(workers: &mut [Worker<'_>], time: Duration) -> Result<()> {
    let deadline = Instant::now() + time;
    thread::scope(|scope| {
        let threads: Vec<_> = (workers.iter_mut())
            .map(|worker| scope.spawn(move || worker.serve_until(deadline)))
            .collect();
        (threads.into_iter()).try_for_each(|thread| thread.join().expect("a worker panicked"))
    })
}

/// Each line of the file must be a whole record. The file may be too large to read at once.
fn traced(work: impl FnOnce() -> Result<()>) -> Result<()> {
    let folder = tempfile::tempdir()?;
    let path = folder.path().join("trace.json");
    let trace = Trace::start(&path)?;
    work()?;
    trace.finish()?;
    let file = BufReader::new(fs::File::open(path)?);
    let mut events = 0;
    for line in file.lines() {
        let line = line?;
        let event = line.trim_matches(['[', ']', ',']);
        if !event.is_empty() {
            ensure!(serde_json::from_str::<Value>(event)?.is_object(), "{line}");
            events += 1;
        }
    }
    ensure!(events > 4 * WORKERS, "the trace is nearly empty");
    Ok(())
}

fn median(samples: &[f64]) -> f64 {
    let mut samples = samples.to_vec();
    samples.sort_by(f64::total_cmp);
    samples[samples.len() / 2]
}

/// What `malloc` has handed out, to Rust and to the runtime. Unlike resident memory, it does not
/// count what is merely kept for reuse.
#[cfg(all(target_os = "linux", target_env = "gnu"))]
fn heap_mib() -> Option<f64> {
    // SAFETY: it only reads the allocator's counters.
    let heap = unsafe { libc::mallinfo2() };
    Some((heap.uordblks + heap.hblkhd) as f64 / f64::from(1 << 20))
}

#[cfg(not(all(target_os = "linux", target_env = "gnu")))]
fn heap_mib() -> Option<f64> {
    None
}
