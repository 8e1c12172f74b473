//! Runs the conformance suite with a process for each test, since libamdhip64 aborts on a fault.

use std::collections::BTreeMap;
use std::process::Command;
use std::time::Duration;

use anyhow::{Result, ensure};
use hip_rt_testkit::SKIP_PREFIX;

use super::fenced;
use super::watchdog::{self, End};

/// It launches a kernel, and checks which backend ran it.
const FIRST: &str = "stack::the_stack_that_was_asked_for_answers";

/// These pass without touching the device.
const IRRELEVANT: [&str; 3] = ["::suite_passes_", "no_runtime::", "::under_the_adversary"];

const PATIENCE: Duration = Duration::from_secs(180);

/// After so many hangs in a row, the device is taken to need a reset.
const HANGS: usize = 3;

/// So many failures are shown with their output, for a report must fit in a comment.
const DETAILED: usize = 15;

pub struct Test {
    name: String,
    outcome: Outcome,
}

enum Outcome {
    Passed,
    Skipped { reason: String },
    Failed { end: End, output: String },
}

impl Test {
    pub fn has_failed(&self) -> bool {
        matches!(self.outcome, Outcome::Failed { .. })
    }

    fn has_hung(&self) -> bool {
        matches!(self.outcome, Outcome::Failed { end, .. } if matches!(end, End::Hang(_)))
    }
}

/// Runs the tests whose names hold one of `filters`, or all. `program` starts the test binary.
pub fn run(program: impl Fn() -> Command, filters: &[&str]) -> Result<Vec<Test>> {
    let (end, list) = watchdog::run(program().arg("--list").args(filters), PATIENCE)?;
    ensure!(end == End::Success, "listing the tests {end}:\n{list}");
    let names: Vec<_> = (list.lines().filter_map(|line| line.strip_suffix(": test")))
        .filter(|name| !IRRELEVANT.iter().any(|part| name.contains(part)))
        .collect();
    ensure!(!names.is_empty(), "no test matches {filters:?}");

    let run_one = |name| watchdog::run(program().args(["--exact", name, "--nocapture"]), PATIENCE);
    let (end, output) = run_one(FIRST)?;
    ensure!(
        matches!(judge(end, output.clone()), Outcome::Passed),
        "the simplest launch did not work, so no other test was run:\n{output}"
    );

    let mut tests: Vec<Test> = Vec::new();
    for (index, name) in names.iter().enumerate() {
        eprintln!("{}/{} {name}", index + 1, names.len());
        let hangs = (tests.iter().rev())
            .filter(|test| !matches!(test.outcome, Outcome::Skipped { .. }))
            .take_while(|test| test.has_hung())
            .count();
        let outcome = if hangs < HANGS {
            let (end, output) = run_one(name)?;
            judge(end, output)
        } else {
            let reason = format!("{HANGS} tests in a row had hung");
            Outcome::Skipped { reason }
        };
        let name = (*name).to_owned();
        tests.push(Test { name, outcome });
    }
    Ok(tests)
}

fn judge(end: End, output: String) -> Outcome {
    if end != End::Success || !output.contains("test result: ok.") {
        return Outcome::Failed { end, output };
    }
    let skip = output.lines().find_map(|line| line.split_once(SKIP_PREFIX));
    let reason = match skip {
        // The line ends with the test's name.
        Some((_, line)) => line.rsplit_once(" (").map_or(line, |(reason, _)| reason),
        None if output.contains("ok. 0 passed") => "it is ignored",
        None => return Outcome::Passed,
    };
    let reason = reason.to_owned();
    Outcome::Skipped { reason }
}

/// What a test printed, without what the harness adds.
fn own_lines(output: &str) -> String {
    let own = output.split("\nfailures:\n").next().unwrap_or_default();
    let is_noise = |line: &str| line == "running 1 test" || line.starts_with("note: run with");
    let lines: Vec<_> = own.lines().filter(|line| !is_noise(line)).collect();
    lines.join("\n")
}

pub fn summary(tests: &[Test]) -> String {
    let (mut passed, mut failed, mut skipped) = (0, 0, 0);
    let mut failures = String::new();
    let mut reasons = BTreeMap::<&str, Vec<String>>::new();
    for Test { name, outcome } in tests {
        match outcome {
            Outcome::Passed => passed += 1,
            Outcome::Skipped { reason } => {
                skipped += 1;
                reasons.entry(reason).or_default().push(format!("`{name}`"));
            }
            Outcome::Failed { end, output } => {
                failed += 1;
                let what = match end {
                    End::Success => "ended its process early".to_owned(),
                    _ => end.to_string(),
                };
                failures += &format!("\n**`{name}`** {what}\n");
                if failed <= DETAILED {
                    failures += &format!("\n{}", fenced(&own_lines(output)));
                }
            }
        }
    }
    let mut text = format!("{passed} passed, {failed} failed, {skipped} skipped\n{failures}");
    if skipped > 0 {
        text += "\n| Skipped, in whole or in part, because | Tests |\n|---|---|\n";
    }
    for (reason, names) in reasons {
        text += &format!(
            "| {} | {} |\n",
            reason.replace('|', "\\|"),
            names.join(", ")
        );
    }
    text
}

#[cfg(all(test, unix))]
mod tests {
    use super::*;

    /// Behaves as a test binary does. `FIRST` passes if `$WORKS` is `true`.
    const SUITE: &str = r#"
        ok='test result: ok. 1 passed; 0 failed'
        case $1$2 in
            --list) printf '%s: test\n' dies leaves lonely no_runtime::x panics works ;;
            *dies) echo 'Memory access fault' >&2; kill -KILL $$ ;;
            *leaves) ;;
            *lonely) echo 'test lonely ... skipped: one device (of two) (lonely)' >&2; echo "$ok" ;;
            *panics) printf 'running 1 test\nleft: 1\nfailures:\n    panics'; exit 101 ;;
            *works) echo "$ok" ;;
            *) $WORKS && echo "$ok" ;;
        esac"#;

    fn suite(works: &str) -> Result<Vec<Test>> {
        let program = || {
            let mut shell = Command::new("sh");
            shell.args(["-c", SUITE, "suite"]).env("WORKS", works);
            shell
        };
        run(program, &[])
    }

    #[test]
    fn every_kind_of_ending_is_reported_and_the_run_goes_on() {
        let text = summary(&suite("true").unwrap());
        for part in [
            "1 passed, 3 failed, 1 skipped\n",
            "`dies`** failed (signal: 9 (SIGKILL))\n\n````text\nMemory access fault\n````",
            "`leaves`** ended its process early",
            "`panics`** failed (exit status: 101)\n\n````text\nleft: 1\n````",
            "| one device (of two) | `lonely` |",
        ] {
            assert!(text.contains(part), "{part:?} is not in:\n{text}");
        }
    }

    #[test]
    fn a_device_that_runs_nothing_gives_one_failure() {
        let error = suite("false").err().unwrap();
        assert!(error.to_string().contains("no other test was run"));
    }
}
