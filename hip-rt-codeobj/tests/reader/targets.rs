//! Target names, and the choice of code for a device.

use hip_rt_codeobj::{Image, Result, Target};
use hip_rt_testkit::{Compiler, fixture};

use crate::support::assert_fails;

fn chosen(file: &str, device: &str) -> Result<String> {
    let program = Image::open(fixture(file))?.select(&device.parse()?)?;
    Ok(program.code_objects()[0].target().to_string())
}

#[test]
fn every_spelling_parses() {
    for (text, target) in [
        ("gfx90a:xnack-:sramecc+", "gfx90a:sramecc+:xnack-"),
        ("amdgcn-amd-amdhsa--gfx10-3-generic", "gfx10-3-generic"),
        (
            "amdgcn-amd-amdhsa--gfx9-4-generic:xnack+",
            "gfx9-4-generic:xnack+",
        ),
        ("amdgpu9.42-amd-amdhsa-unknown-gfx942", "gfx942"),
        ("sm_90a", "sm_90a"),
    ] {
        assert_eq!(text.parse::<Target>().unwrap().to_string(), target);
    }
    for text in [
        "",
        "gfx",
        "90a",
        "gfx90a:xnack",
        "gfx90a:xnack+:xnack-",
        "gfx90a:fast+",
        "gfx90a gfx942",
        "sm_90x",
    ] {
        assert_fails(text.parse::<Target>(), &["not a GPU target"]);
    }
}

#[test]
fn the_best_entry_is_chosen() {
    let (features, generic) = (
        "code-objects/axpy_v4_xnack.co",
        "code-objects/axpy_v6_generic.co",
    );
    for (file, device, expected) in [
        (features, "gfx90a:sramecc+:xnack-", "gfx90a:xnack-"),
        (features, "gfx90a:sramecc-:xnack+", "gfx90a:xnack+"),
        (features, "gfx90a", "gfx90a:xnack-"),
        (features, "gfx908:sramecc+:xnack-", "gfx908:sramecc+:xnack-"),
        (generic, "gfx1100", "gfx1100"),
        (generic, "gfx1101", "gfx11-generic"),
        (generic, "gfx1036", "gfx10-3-generic"),
        (generic, "gfx950:sramecc+:xnack-", "gfx9-4-generic"),
        (generic, "gfx1201", "gfx12-generic"),
    ] {
        assert_eq!(chosen(file, device).unwrap(), expected, "{device}");
    }
}

#[test]
fn a_wrong_target_names_both_sides() {
    let features = "code-objects/axpy_v4_xnack.co";
    assert_fails(
        chosen(features, "gfx908:sramecc-:xnack-"),
        &["is gfx908:sramecc-:xnack-", "gfx908:sramecc+:xnack-"],
    );
    assert_fails(chosen(features, "sm_90"), &["is sm_90", "gfx90a:xnack+"]);
    assert_fails(
        chosen("code-objects/axpy_v6_generic.co", "gfx90a"),
        &["is gfx90a", "gfx9-4-generic"],
    );
    assert_fails(
        chosen("bad-images/src/good.hsaco", "gfx1100"),
        &["is gfx1100", "only for gfx90a"],
    );
}

/// The reader refuses an entry whose `e_flags` it reads as another processor than its id.
#[test]
fn processors_are_named_as_clang_names_them() {
    let Some(clang) = Compiler::Clang22.or_skip() else {
        return;
    };
    let processors = "803 900 902 904 906 908 909 90a 90c 942 950 1010 1011 1012 1013 1030 1031 1032 1033 1034 \
                      1035 1036 1100 1101 1102 1103 1150 1151 1152 1153 1200 1201 1250 9-generic 9-4-generic \
                      10-1-generic 10-3-generic 11-generic 12-generic";
    let mut targets: Vec<_> = processors
        .split(' ')
        .map(|model| format!("gfx{model}"))
        .collect();
    let source = clang
        .source("__attribute__((global)) void empty() {}")
        .options(["-nogpuinc", "-nogpulib"]);
    let programs = Image::open(source.targets(&targets).build())
        .unwrap()
        .programs()
        .unwrap();
    targets.sort();
    assert_eq!(
        programs
            .iter()
            .map(|program| program.target().processor())
            .collect::<Vec<_>>(),
        targets
    );
}
