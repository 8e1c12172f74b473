//! Builds the kernels of the examples, tests and benchmarks, or takes their prebuilt files.

#[path = "xtask/src/catalog.rs"]
mod catalog;
#[expect(dead_code, reason = "only the compilers' folders are needed here")]
#[path = "testkit/src/toolchains.rs"]
mod toolchains;

use std::path::Path;

fn main() -> Result<(), String> {
    for folder in catalog::FOLDERS {
        println!("cargo::rerun-if-changed={folder}");
    }
    for kernel in catalog::kernels(Path::new("."), &hip_rt_build::local_targets())? {
        kernel.build.compile();
    }
    Ok(())
}
