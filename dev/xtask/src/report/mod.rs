//! `cargo xtask report`: tries this machine's GPU, and prints the outcome for a bug report.

mod machine;
mod privacy;
mod programs;
mod suite;
mod watchdog;

use std::env;
use std::time::Duration;

use anyhow::{Result, bail, ensure};

use privacy::Privacy;
use programs::Programs;
use watchdog::End;

const EXPECTED: &str = "expected `report [--debug] [PART OF A TEST'S NAME]...`";
const BENCHMARK_PATIENCE: Duration = Duration::from_secs(30 * 60);

pub fn run(arguments: &[String]) -> Result<()> {
    let (options, filters): (Vec<_>, Vec<_>) =
        (arguments.iter().map(String::as_str)).partition(|word| word.starts_with('-'));
    if let Some(option) = options.iter().find(|&&option| option != "--debug") {
        bail!("unknown option `{option}`; {EXPECTED}");
    }
    // Always naming the backend keeps the emulator from answering.
    let backend = match env::var("HIP_RT_BACKEND").unwrap_or_default().as_str() {
        "" | "auto" | "rocm" => "rocm",
        "cuda" => "cuda",
        other => bail!("a report is about a GPU, but HIP_RT_BACKEND is `{other}`; unset it"),
    };
    let programs = Programs::new(backend, !options.is_empty())?;

    let mut report = format!("## hip-rt on `{backend}`\n\n{}", machine::table());
    let result = examine(&programs, &filters, &mut report);
    if let Err(error) = &result {
        report += &format!("\n### Stopped early\n\n{}", fenced(&format!("{error:#}")));
    }
    eprintln!("The report follows. Read it before you post it.\n");
    print!("{}", Privacy::here().scrub(&report));
    ensure!(result.unwrap_or(false), "something failed; see the report");
    Ok(())
}

/// Adds to `report` as far as it gets, and returns whether all went well.
fn examine(programs: &Programs, filters: &[&str], report: &mut String) -> Result<bool> {
    let info = programs.info()?;
    let (description, targets) = machine::backend_in(&info, programs.backend);
    *report += &format!("\n{}", fenced(&description));
    ensure!(!targets.is_empty(), "found no device, so nothing was run");

    let built = programs.build_for(&targets)?;
    if !built.warnings.is_empty() {
        *report += &format!("\n### Building\n\n{}", fenced(&built.warnings));
    }
    let results = suite::run(|| programs.command(&built.conformance), filters)?;
    *report += &format!("\n### Conformance\n\n{}", suite::summary(&results));

    eprintln!("running the benchmark");
    let mut benchmark = programs.command(&built.overhead);
    benchmark.args(programs.is_debug.then_some("--small"));
    let (end, table) = watchdog::run(&mut benchmark, BENCHMARK_PATIENCE)?;
    *report += "\n### Overhead\n\n";
    if programs.is_debug {
        *report += "This build is not optimised, so the figures mean nothing.\n\n";
    }
    *report += &table;
    if end != End::Success {
        *report += &format!("\n**The benchmark {end}.**\n");
    }
    Ok(end == End::Success && !results.iter().any(suite::Test::has_failed))
}

/// `text` as a block that Markdown leaves alone. Of a long one, it keeps both ends.
fn fenced(text: &str) -> String {
    const KEPT: usize = 15;
    const WIDTH: usize = 400;

    let clip = |line: &str| line.chars().take(WIDTH).collect::<String>();
    let mut lines: Vec<_> = text.trim().lines().map(clip).collect();
    if lines.len() > 2 * KEPT + 1 {
        let middle = KEPT..lines.len() - KEPT;
        let note = format!("[{} lines left out]", middle.len());
        lines.splice(middle, [note]);
    }
    format!("````text\n{}\n````\n", lines.join("\n"))
}
