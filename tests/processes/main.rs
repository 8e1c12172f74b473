//! Tests of whole processes: exit, `fork`, environment variables and standard output.
//!
//! This has no harness, so that a scenario is a real `main` that returns. With `HIP_RT_SCENARIO`
//! set, it plays that scenario; otherwise it runs the checks, which start it again.

mod checks;
mod scenarios;

use std::env;
use std::process::ExitCode;

const SCENARIO: &str = "HIP_RT_SCENARIO";

fn main() -> hip_rt::Result<ExitCode> {
    if let Ok(name) = env::var(SCENARIO) {
        return scenarios::play(&name);
    }
    let (flags, filters): (Vec<_>, Vec<_>) = env::args().skip(1).partition(|a| a.starts_with('-'));
    let has = |flag| flags.iter().any(|given| given == flag);
    let matches = |name: &str| filters.iter().any(|filter| name.contains(filter));
    for (name, check) in checks::ALL {
        if has("--ignored") || (!filters.is_empty() && matches(name) == has("--skip")) {
            continue;
        }
        if has("--list") {
            println!("{name}: test");
        } else {
            check();
            println!("test {name} ... ok");
        }
    }
    Ok(ExitCode::SUCCESS)
}
