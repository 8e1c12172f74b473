//! Checks `hip-rt-emu` against things that share no code with it.
//!
//! | Oracle | Module |
//! |---|---|
//! | the host's build of the same source | [`twin`], fed by [`generator`] and by `kernels/` |
//! | `llvm-objdump` | [`disassembly`] |
//! | the definitions of instructions and formats | [`snippets`], [`numbers`] |
//!
//! The tests are a quick slice, and `cargo xtask fuzz` is the long run.

pub mod disassembly;
pub mod generator;
mod host;
mod inputs;
mod launch;
pub mod numbers;
pub mod snippets;
pub mod twin;
mod variant;

pub use host::HostProgram;
pub use launch::Loaded;
pub use variant::Variant;

use std::path::{Path, PathBuf};

/// A file or folder under `kernels/`.
pub fn kernels(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR"))
        .join("kernels")
        .join(name)
}
