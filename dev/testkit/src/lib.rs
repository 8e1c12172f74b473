//! Finds the toolchains, runtimes and fixtures that the tests use.
//!
//! | To | Use |
//! |---|---|
//! | skip a test | [`skip`], [`skip_gpu`], or an `or_skip` method |
//! | compile a kernel | [`Compiler`] |
//! | run on AMD's real runtime | [`on_each_stack`], [`Stack`] |
//! | see what that runtime did | [`Standin`] |
//!
//! These are tools for tests, so they panic where a library would return an error.

mod compile;
mod executor;
mod skip;
mod stack;
pub mod standin;
pub mod toolchains;

use std::path::{Path, PathBuf};
use std::sync::LazyLock;

pub use compile::{Compilation, Compiler};
pub use executor::block_on;
pub use skip::{SKIP_PREFIX, program_or_skip, skip, skip_gpu};
pub use stack::{Stack, on_each_stack, rerun};
pub use standin::Standin;

/// The root of the repository or, for a program that was taken elsewhere, `HIP_RT_REPOSITORY`.
pub fn repository() -> &'static Path {
    static MOVED: LazyLock<Option<PathBuf>> =
        LazyLock::new(|| std::env::var_os("HIP_RT_REPOSITORY").map(PathBuf::from));
    let built_in = Path::new(env!("CARGO_MANIFEST_DIR")).ancestors().nth(2);
    (MOVED.as_deref().or(built_in)).expect("testkit is inside the repository")
}

/// A file under `fixtures/`, as in `fixture("code-objects/axpy_v4_xnack.co")`.
pub fn fixture(name: impl AsRef<Path>) -> PathBuf {
    repository().join("fixtures").join(name)
}
