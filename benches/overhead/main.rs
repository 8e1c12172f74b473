//! What hip-rt costs beside the raw driver; see `docs/performance.md`.

mod suite;

fn main() -> std::process::ExitCode {
    suite::main(|_, _| Ok(None))
}
