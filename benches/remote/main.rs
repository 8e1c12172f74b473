//! How many round trips 10,000 remote launches and a download take.
//!
//! The program runs again as a relay, which delays the bytes to and from an emulated server.

mod relay;

use std::env;
use std::process::Command;
use std::time::{Duration, Instant};

use hip_rt::{LaunchConfig, Result};

#[hip_rt::kernels(Blas, built = "saxpy")]
unsafe extern "C" {
    #[requires(n <= x.len(), n <= y.len())]
    safe fn saxpy(a: f32, x: &[f32], y: &mut [f32], n: u32);
}

const LAUNCHES: u16 = 10_000;
const ROUNDS: usize = 7;

/// Added in each direction. The long one makes the count stand out from the work's own noise.
const DELAYS_MS: [u32; 3] = [0, 5, 200];

fn main() -> Result<()> {
    if let Some(millis) = env::var("RELAY_DELAY_MS")
        .ok()
        .and_then(|millis| millis.parse().ok())
    {
        let server = Command::new(env!("CARGO_BIN_EXE_serve"));
        relay::relay(server, Duration::from_millis(millis));
        return Ok(());
    }
    let mut times = DELAYS_MS.map(|_| [Vec::new(), Vec::new()]);
    for _ in 0..ROUNDS {
        for (delay, times) in DELAYS_MS.into_iter().zip(&mut times) {
            times
                .iter_mut()
                .zip(run(delay)?)
                .for_each(|(times, time)| times.push(time));
        }
    }
    let medians = times.map(|both| {
        both.map(|mut times| *times.select_nth_unstable_by(ROUNDS / 2, f64::total_cmp).1)
    });

    println!("medians of {ROUNDS} interleaved runs, in ms and in round trips beyond the work");
    println!(
        "{:>14}{:>28}{:>28}",
        "each way", "launches and download", "with connecting and set-up"
    );
    for (delay, times) in DELAYS_MS.into_iter().zip(medians) {
        print!("{delay:>11} ms");
        for (time, work) in times.into_iter().zip(medians[0]) {
            print!(
                "{time:>20.1}{:>8.1}",
                (time - work) / f64::from(2 * delay.max(1))
            );
        }
        println!();
    }
    Ok(())
}

/// Milliseconds for the launches and the download, and for the whole program.
fn run(delay_ms: u32) -> Result<[f64; 2]> {
    let began = Instant::now();
    let mut relay = Command::new(env::current_exe().expect("this program's path"));
    let device =
        hip_rt::remote::connect(relay.env("RELAY_DELAY_MS", delay_ms.to_string()))?.remove(0);
    let (stream, blas) = (device.stream()?, Blas::load(&device)?);
    let (x, mut y) = (stream.upload(&[1.0; 64])?, stream.zeros(64)?);

    let set_up = Instant::now();
    for _ in 0..LAUNCHES {
        blas.saxpy(&stream, LaunchConfig::new(1, 64), 1.0, &x, &mut y, 64)?;
    }
    assert_eq!(stream.download(&y)?, [f32::from(LAUNCHES); 64]);
    Ok([set_up, began].map(|start| start.elapsed().as_secs_f64() * 1e3))
}
