//! Times `hip-rt inspect` beside LLVM's tools on Debian's rocRAND, and on input ten times as large.

use std::fs;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Instant;

use hip_rt_testkit::{Compiler, program_or_skip};

const ROCRAND: &str = "/usr/lib/x86_64-linux-gnu/librocrand.so.1";
const ROUNDS: usize = 21;

fn run(command: &mut Command) {
    assert!(
        command.stdout(Stdio::null()).status().unwrap().success(),
        "{command:?} failed"
    );
}

fn inspect(file: &Path) {
    run(Command::new(env!("CARGO_BIN_EXE_hip-rt"))
        .args(["inspect", "--json"])
        .arg(file));
}

/// Runs two jobs in turn, and prints their median times and the median of their ratios.
fn compare(title: &str, first: impl Fn(), second: impl Fn()) {
    let time = |job: &dyn Fn()| {
        let start = Instant::now();
        job();
        start.elapsed().as_secs_f64() * 1e3
    };
    let rounds: Vec<_> = (0..ROUNDS).map(|_| (time(&first), time(&second))).collect();
    let median = |value: fn(&(f64, f64)) -> f64| {
        let mut values: Vec<_> = rounds.iter().map(value).collect();
        values.sort_by(f64::total_cmp);
        values[ROUNDS / 2]
    };
    let (first, second, ratio) = (
        median(|round| round.0),
        median(|round| round.1),
        median(|round| round.1 / round.0),
    );
    println!("{title:<52} {first:7.1} ms {second:7.1} ms {ratio:5.1}x");
}

fn rocrand() -> Option<()> {
    let objcopy = program_or_skip("llvm-objcopy-22")?;
    // Later bundlers refuse the ids that clang 15 wrote.
    let bundler = program_or_skip("clang-offload-bundler-15")?;
    let readelf = program_or_skip("llvm-readelf-22")?;
    let folder = tempfile::tempdir().unwrap();
    let tool = |program: &Path| {
        let mut command = Command::new(program);
        command.current_dir(&folder);
        command
    };

    // The quickest way with these tools: each step once, for all targets together.
    let with_llvm = || {
        run(tool(&objcopy).args([
            "-O",
            "binary",
            "--only-section=.hip_fatbin",
            ROCRAND,
            "bundle",
        ]));
        let listing = tool(&bundler)
            .args(["--type=o", "--input=bundle", "--list"])
            .output()
            .unwrap();
        let listing = String::from_utf8(listing.stdout).unwrap();
        let ids: Vec<_> = listing.lines().filter(|id| id.starts_with("hip")).collect();
        let outputs = ids.iter().map(|id| format!("--output={id}"));
        let targets = format!("--targets={}", ids.join(","));
        run(tool(&bundler)
            .args(["--type=o", "--input=bundle", "--unbundle", &targets])
            .args(outputs));
        run(tool(&readelf).arg("--notes").args(ids));
    };
    compare(
        "rocRAND: hip-rt inspect, then LLVM's tools",
        || inspect(ROCRAND.as_ref()),
        with_llvm,
    );

    let (once, tenfold) = (folder.path().join("bundle"), folder.path().join("tenfold"));
    fs::write(&tenfold, fs::read(&once).unwrap().repeat(10)).unwrap();
    compare(
        "its bundle: one copy, then ten",
        || inspect(&once),
        || inspect(&tenfold),
    );
    Some(())
}

fn many_kernels() -> Option<()> {
    let clang = Compiler::Clang22.or_skip()?;
    let build = |count: u32| {
        let template =
            "template <int N> __attribute__((global)) void add(float* x, int i) { x[i] += N; }\n";
        let instances = (0..count)
            .map(|n| format!("template __attribute__((global)) void add<{n}>(float*, int);\n"));
        let source = template.to_owned() + &instances.collect::<String>();
        clang
            .source(source)
            .options(["-nogpuinc", "-nogpulib", "-g"])
            .build()
    };
    let (few, many) = (build(500), build(5000));
    compare(
        "one code object: 500 kernels, then 5,000",
        || inspect(&few),
        || inspect(&many),
    );
    Some(())
}

fn main() {
    if Path::new(ROCRAND).exists() {
        rocrand();
    } else {
        hip_rt_testkit::skip("librocrand1 is not installed; `cargo xtask setup` installs it");
    }
    many_kernels();
}
