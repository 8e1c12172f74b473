//! Random kernels, on every target at `-O0` and `-O3`.

use hip_rt_oracle::{Variant, generator};
use hip_rt_testkit::Compiler::{self, Clang19, Clang22, Hipcc5};

use crate::assert_matches_the_host;

fn check(seed: u64, compiler: Compiler, keep: fn(&Variant) -> bool) {
    let variants = Variant::all()
        .into_iter()
        .filter(|it| it.compiler == compiler && matches!(it.level, 0 | 3));
    assert_matches_the_host(generator::source(seed, 4), seed, variants.filter(keep));
}

fn is_usual(variant: &Variant) -> bool {
    variant.target == variant.processor()
        && (variant.wave == 32 || variant.target.starts_with("gfx9"))
}

#[test]
fn from_hipcc_5() {
    check(1, Hipcc5, |_| true);
}

#[test]
fn from_clang_19() {
    check(2, Clang19, is_usual);
}

#[test]
fn from_clang_22() {
    check(3, Clang22, is_usual);
}

#[test]
fn for_generic_targets_in_waves_of_64() {
    check(4, Clang22, |variant| {
        variant.target.ends_with("generic") && variant.wave == 64
    });
}

#[test]
fn with_arguments_preloaded() {
    let source = generator::source(7, 1) + "// options: -mllvm -amdgpu-kernarg-preload-count=16\n";
    let variants = [Clang19, Clang22].map(|compiler| Variant::new(compiler, "gfx942", 64, 2));
    assert_matches_the_host(source, 7, variants);
}

#[test]
fn a_seed_decides_the_source() {
    assert_eq!(generator::source(5, 2), generator::source(5, 2));
    assert_ne!(generator::source(5, 2), generator::source(6, 2));
}
