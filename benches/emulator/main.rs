//! The emulator's speed: kernels beside native scalar loops, and a process's first launch.

mod workloads;

use std::error::Error;
use std::process::Command;
use std::sync::LazyLock;
use std::time::{Duration, Instant};
use std::{array, env};

use hip_rt::LaunchConfig;
use workloads::{Emulated, Native, WORKLOADS, Workload};

type Result<T = ()> = std::result::Result<T, Box<dyn Error>>;

const ROUNDS: usize = 15;
const FIRST_LAUNCH: &str = "--first-launch";
const KERNELS: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/hip-rt/speed.co"));

#[hip_rt::kernels(Blas, built = "saxpy")]
unsafe extern "C" {
    #[requires(n <= x.len(), n <= y.len())]
    safe fn saxpy(a: f32, x: &[f32], y: &mut [f32], n: u32);
}

fn main() -> Result {
    if env::args().any(|argument| argument == FIRST_LAUNCH) {
        return first_launch();
    }
    println!("checker on; the best of {ROUNDS} interleaved runs, in CPU time on one thread");
    println!(
        "kernel  target     native   emulated  emulated / native  races / emulated  speed-up on 2"
    );
    for workload in &WORKLOADS {
        for target in ["gfx90a", "gfx1100"] {
            compare(workload, target)?;
        }
    }

    let mut child = Command::new(env::current_exe()?);
    child.arg(FIRST_LAUNCH);
    let [whole_process] = best(
        wall_time,
        [&mut || {
            child
                .status()?
                .success()
                .then_some(())
                .ok_or("the launch failed".into())
        }],
    )?;
    println!(
        "a process that loads a kernel, launches it and downloads: {whole_process:.1?} from start to exit"
    );
    Ok(())
}

fn compare(workload: &Workload, target: &str) -> Result {
    let (mut host, emulated) = (
        Native::new(workload),
        Emulated::new(workload, KERNELS, target)?,
    );
    host.run();
    emulated.run(|_| {})?;
    assert!(emulated.output()? == host.output);

    let mut native = || {
        host.run();
        Ok(())
    };
    let mut checked = || emulated.run(|_| {});
    let mut watched = || emulated.run(|dispatch| dispatch.check_races = true);
    let [native, one, races] = best(cpu_time, [&mut native, &mut checked, &mut watched])?;
    let mut shared = || emulated.run(|dispatch| dispatch.threads = 2);
    let [alone, together] = best(wall_time, [&mut checked, &mut shared])?;
    println!(
        "{:7} {target:7} {native:9.1?} {one:10.1?} {:18.1} {:17.1} {:14.2}",
        workload.kernel,
        one.div_duration_f64(native),
        races.div_duration_f64(one),
        alone.div_duration_f64(together),
    );
    Ok(())
}

/// The shortest time of each piece of work.
fn best<const N: usize>(
    clock: fn() -> Duration,
    mut work: [&mut dyn FnMut() -> Result; N],
) -> Result<[Duration; N]> {
    let mut best = array::from_fn(|_| Duration::MAX);
    for _ in 0..ROUNDS {
        for (work, best) in work.iter_mut().zip(&mut best) {
            let start = clock();
            work()?;
            *best = (clock() - start).min(*best);
        }
    }
    Ok(best)
}

fn wall_time() -> Duration {
    static START: LazyLock<Instant> = LazyLock::new(Instant::now);
    START.elapsed()
}

/// Unlike the time of day, this does not count what else the machine runs.
fn cpu_time() -> Duration {
    let mut time = libc::timespec {
        tv_sec: 0,
        tv_nsec: 0,
    };
    // SAFETY: `time` is valid for the call to write.
    unsafe { libc::clock_gettime(libc::CLOCK_THREAD_CPUTIME_ID, &mut time) };
    Duration::new(time.tv_sec as u64, time.tv_nsec as u32)
}

fn first_launch() -> Result {
    let device = hip_rt::Emulator::new().device()?;
    let stream = device.stream()?;
    let x = stream.upload(&[1.0f32; 1000])?;
    let mut y = stream.zeros::<f32>(1000)?;
    Blas::load(&device)?.saxpy(
        &stream,
        LaunchConfig::cover(1000, 256),
        2.0,
        &x,
        &mut y,
        1000,
    )?;
    assert_eq!(stream.download(&y)?, [2.0; 1000]);
    Ok(())
}
