//! The quick slice of the emulator's checks.
#![cfg(target_os = "linux")]

mod conversions;
mod families;
mod hiprtc;
mod llvm;
mod matrix;
mod printf;
mod program;
mod random;
mod rocrand;
mod transfers;
mod triton;

use hip_rt_oracle::Variant;
use hip_rt_oracle::disassembly::OBJDUMP;
use hip_rt_oracle::snippets::Snippets;
use hip_rt_oracle::twin::{HOST_COMPILER, Twin};
use hip_rt_testkit::{Compiler, program_or_skip};

/// Builds `source` on the host, or skips if the tools for a comparison are missing.
fn twin(source: impl Into<String>, seed: u64) -> Option<Twin> {
    HOST_COMPILER.or_skip()?;
    program_or_skip(OBJDUMP)?;
    Some(Twin::new(source.into(), seed).unwrap())
}

/// Assembles `texts`, or skips if the tools are missing.
fn snippets(target: &'static str, lanes: usize, texts: &[impl AsRef<str>]) -> Option<Snippets> {
    let variant = Variant::new(Compiler::Clang22.or_skip()?, target, lanes as u32, 1);
    program_or_skip(OBJDUMP)?;
    Some(Snippets::new(variant, texts).unwrap_or_else(|error| panic!("{variant}: {error:#}")))
}

/// The source of `kernels/NAME.hip`.
fn family(name: &str) -> String {
    std::fs::read_to_string(hip_rt_oracle::kernels(&format!("{name}.hip"))).unwrap()
}

fn assert_matches_the_host(source: String, seed: u64, variants: impl IntoIterator<Item = Variant>) {
    let Some(twin) = twin(source, seed) else {
        return;
    };
    let failures: Vec<String> = (variants.into_iter())
        .filter(|variant| variant.compiler.or_skip().is_some())
        .filter_map(|variant| twin.compile_and_check(variant).err())
        .map(|error| format!("{error:#}"))
        .collect();
    assert!(failures.is_empty(), "seed {seed}: {}", failures.join("\n"));
}
