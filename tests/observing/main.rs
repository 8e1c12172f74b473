//! Tracing and recording whole programs, as their environment asks.
//!
//! Each test runs again in a child process, where it is the program being observed.

mod bridge;
mod recording;
mod trace_file;

use std::process::{Command, Output};
use std::{env, thread};

use hip_rt::vector::float2;
use hip_rt::{Device, DeviceSlice, KernelArg, LaunchConfig, Result};

#[derive(KernelArg)]
struct Window<'a> {
    data: &'a DeviceSlice<f32>,
    weights: float2,
}

#[hip_rt::kernels(Kernels, built = "observed")]
unsafe extern "C" {
    static offset: f32;
    static mut launches: u32;

    #[link_name = "filter::blend<1>"]
    #[requires(n < window.data.len(), n <= out.len())]
    safe fn blend(window: Window<'_>, out: &mut [f32], n: u32);

    fn shift(from: *const i32, to: *mut i32);

    #[requires(out.len() == 2, threads.x == 1)]
    safe fn own_address(out: &mut [u64]);
}

/// In the child, runs `program` and gives `None`. In the test, gives the command for that child.
fn program(program: impl FnOnce() -> Result<()>) -> Option<Command> {
    const CHILD: &str = "OBSERVED_PROGRAM";
    if env::var_os(CHILD).is_some() {
        program().unwrap();
        return None;
    }
    let mut command = Command::new(env::current_exe().unwrap());
    command.args(["--exact", thread::current().name().unwrap(), "--nocapture"]);
    command.env(CHILD, "1").env("HIP_RT_BACKEND", "emulator");
    Some(command)
}

/// What a program that must succeed prints on standard error.
#[track_caller]
fn warnings(command: &mut Command) -> Vec<String> {
    let Output {
        status,
        stdout,
        stderr,
    } = command.output().unwrap();
    let [stdout, stderr] = [stdout, stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    assert!(
        status.success() && stdout.contains("1 passed"),
        "{status}\n{stdout}\n{stderr}"
    );
    stderr.lines().map(str::to_owned).collect()
}

/// Launches `blend` some times, and checks what it computes.
fn blend(times: u32) -> Result<()> {
    let device = Device::new(0)?;
    let (stream, kernels) = (device.stream()?, Kernels::load(&device)?);
    kernels.offset().upload(&stream, &100.0)?;
    let (data, mut out) = (stream.upload(&[0.0, 1.0, 2.0, 4.0, 8.0])?, stream.zeros(3)?);
    for _ in 0..times {
        let window = Window {
            data: &data.slice(1..),
            weights: float2 { x: 0.5, y: 2.0 },
        };
        kernels.blend(&stream, LaunchConfig::cover(3, 64), window, &mut out, 3)?;
    }
    assert_eq!(stream.download(&out)?, [104.5, 109.0, 118.0]);
    assert_eq!(kernels.launches().download(&stream)?, times);
    Ok(())
}
