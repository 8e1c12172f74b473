//! Times `cargo build` from nothing for one small program, written with hip-rt and with rocmrc.

use std::path::Path;
use std::process::Command;
use std::time::Instant;
use std::{env, fs, mem};

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

const WITH_HIP_RT: &str = r#"
#[hip_rt::kernels(Kernels, image = "overhead.co")]
unsafe extern "C" {
    #[requires(n <= out.len(), n <= x.len(), n <= y.len())]
    safe fn triad(out: &mut [f32], x: &[f32], y: &[f32], n: u32);
}

fn main() -> hip_rt::Result<()> {
    let device = hip_rt::Device::new(0)?;
    let (stream, kernels) = (device.stream()?, Kernels::load(&device)?);
    let (x, mut out) = (stream.upload(&[1.0; 1000])?, stream.zeros(1000)?);
    kernels.triad(&stream, hip_rt::LaunchConfig::cover(1000, 256), &mut out, &x, &x, 1000)?;
    println!("{:?}", stream.download(&out)?);
    Ok(())
}
"#;

const WITH_ROCMRC: &str = r#"
use rocmrc::hip::{HipContext, HipError, LaunchConfig, PushKernelArg};

fn main() -> Result<(), HipError> {
    let context = HipContext::new(0)?;
    let image = rocmrc::Hsaco::from_file("overhead.co", context.gfx_version()?);
    let (stream, triad) = (context.new_stream()?, context.load_module(image)?.load_function("triad")?);
    let (x, mut out) = (stream.clone_htod(&[1.0f32; 1000])?, stream.alloc_zeros::<f32>(1000)?);
    let mut launch = stream.launch_builder(&triad);
    launch.arg(&mut out).arg(&x).arg(&x).arg(&1000u32);
    unsafe { launch.launch(LaunchConfig::for_num_elems(1000)) }?;
    println!("{:?}", stream.clone_dtoh(&out)?);
    Ok(())
}
"#;

/// With no features it builds only where ROCm is installed, and hip-rt builds anywhere.
const ROCMRC: &str =
    r#"rocmrc = { version = "=0.5.1", features = ["dynamic-loading", "rocm-06033"] }"#;

fn main() -> Result<()> {
    let rounds: usize = env::args().nth(1).map_or(Ok(3), |rounds| rounds.parse())?;
    let repository = hip_rt_testkit::repository();
    let hip_rt = format!("hip-rt = {{ path = {:?} }}", repository.join("hip-rt"));
    let sides = [
        ("hip-rt", &*hip_rt, WITH_HIP_RT),
        ("rocmrc", ROCMRC, WITH_ROCMRC),
    ];

    let mut times = [Vec::new(), Vec::new()];
    for _ in 0..rounds.max(1) {
        for ((_, dependency, program), times) in sides.iter().zip(&mut times) {
            times.push(build(repository, dependency, program)?);
        }
    }
    println!("| Cold build | Processor time | Wall time |\n|---|---|---|");
    for ((name, ..), times) in sides.iter().zip(times) {
        let (processor, wall) = times.into_iter().unzip();
        println!(
            "| {name} | {:.1} s | {:.1} s |",
            median(processor),
            median(wall)
        );
    }
    Ok(())
}

/// Returns the seconds of processor time and of wall time, without the downloads.
fn build(repository: &Path, dependency: &str, program: &str) -> Result<(f64, f64)> {
    let folder = tempfile::tempdir()?;
    let root = folder.path();
    let package = "[package]\nname = \"program\"\nedition = \"2024\"\n[workspace]";
    fs::write(
        root.join("Cargo.toml"),
        format!("{package}\n[dependencies]\n{dependency}\n"),
    )?;
    fs::create_dir(root.join("src"))?;
    fs::write(root.join("src/main.rs"), program)?;
    fs::copy(
        repository.join("tests/kernels/prebuilt/overhead.co"),
        root.join("overhead.co"),
    )?;

    let cargo = |action: &str| -> Result<()> {
        let mut cargo = Command::new(env::var_os("CARGO").unwrap_or("cargo".into()));
        cargo.current_dir(root).args([action, "--quiet"]);
        // A crate from a registry is never compiled incrementally, while one from a path would be.
        cargo.env("CARGO_INCREMENTAL", "0").env("RUSTC_WRAPPER", "");
        match cargo
            .env("CARGO_TARGET_DIR", root.join("target"))
            .status()?
            .success()
        {
            true => Ok(()),
            false => Err(format!("`cargo {action}` failed with {dependency}").into()),
        }
    };
    cargo("fetch")?;
    let (start, used) = (Instant::now(), children_seconds());
    cargo("build")?;
    Ok((children_seconds() - used, start.elapsed().as_secs_f64()))
}

fn children_seconds() -> f64 {
    // SAFETY: zeros make a valid `rusage`, and it is valid for a write.
    let usage = unsafe {
        let mut usage = mem::zeroed();
        libc::getrusage(libc::RUSAGE_CHILDREN, &mut usage);
        usage
    };
    let seconds = |time: libc::timeval| time.tv_sec as f64 + time.tv_usec as f64 / 1e6;
    seconds(usage.ru_utime) + seconds(usage.ru_stime)
}

fn median(mut values: Vec<f64>) -> f64 {
    values.sort_by(f64::total_cmp);
    values[values.len() / 2]
}
