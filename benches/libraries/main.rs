//! What `hip-rt-libs` costs beside raw calls of the same libraries; see `docs/performance.md`.

mod suite;

fn main() -> suite::Result<()> {
    suite::main(|_, _| Ok(None))
}
