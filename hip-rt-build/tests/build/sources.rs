//! Kinds of source, options, and when a build runs again.

use std::process::Command;

use hip_rt_build::{Build, Origin};
use hip_rt_testkit::program_or_skip;

use crate::*;

fn as_windows_saves(text: &str) -> String {
    format!("\u{feff}{}", text.replace('\n', "\r\n"))
}

#[test]
fn defines_and_headers_reach_both_vendors_and_a_change_rebuilds() {
    let Some(clang) = standalone() else { return };
    let project = Project::new();
    let source =
        "#include \"náme s.h\"\nextern \"C\" __global__ void NAME(int* x) { *x = VALUE; }\n";
    project.write("-k é.hip", as_windows_saves(source));
    project.write(
        "my headers/náme s.h",
        as_windows_saves("#define NAME first\n"),
    );
    let build = build_of("-k é.hip", &["gfx90a", "ptx"])
        .include("my headers")
        .toolchain(clang);
    let build = build.define("VALUE", "4000 + 321");

    let output = project.built(&build);
    assert_eq!(
        (output.origin, &output.warnings[..]),
        (Origin::Compiled, &[][..])
    );
    assert_eq!(kernels(&output), ["first"]);
    assert_mentions(&ptx(&output), &[".entry first(", "4321"]);
    let inputs = ["-k é.hip", "my headers/náme s.h"].map(|name| project.root.join(name));
    assert_eq!(output.inputs, inputs);

    assert_eq!(project.built(&build).origin, Origin::Unchanged);
    assert_eq!(
        project.built(&build.clone().opt_level(1)).origin,
        Origin::Compiled
    );
    project.write("my headers/náme s.h", "#define NAME second\n");
    assert_eq!(kernels(&project.built(&build.opt_level(1))), ["second"]);
}

#[test]
fn an_output_that_is_no_longer_built_is_removed() {
    let Some(clang) = standalone() else { return };
    let project = Project::new();
    project.write("k.hip", SET);
    let amd = project.built(&build_of("k.hip", &["gfx90a"]).toolchain(clang.clone()));
    let nvidia = project.built(&build_of("k.hip", &["sm_90"]).toolchain(clang));
    assert_mentions(&ptx(&nvidia), &[".target sm_90"]);
    assert!(nvidia.code_object.is_none() && !amd.code_object.unwrap().exists());
}

#[test]
fn hip_assembly_and_llvm_ir_link_into_one_code_object() {
    let (Some(clang), Some(program)) = (standalone(), program_or_skip("clang++-22")) else {
        return;
    };
    let project = Project::new();
    let caller = "extern \"C\" __device__ int twice(int);\n__device__ int square(int);\n\
                  extern \"C\" __global__ void both(int* x) { *x = twice(square(*x)); }\n";
    let ir = "define i32 @twice(i32 %x) {\n  %y = add i32 %x, %x\n  ret i32 %y\n}\n";
    project
        .write("a.hip", caller)
        .write("twice.ll", as_windows_saves(ir));
    project.write("b.hip", "__device__ int square(int x) { return x * x; }\n");
    project.write(
        "set.hip",
        SET.replace("__global__", "__attribute__((global))"),
    );
    let assembly = Command::new(program)
        .args([
            "-S",
            "-O3",
            "-o-",
            "--cuda-device-only",
            "-nogpuinc",
            "-nogpulib",
        ])
        .args(["--offload-arch=gfx90a:xnack-", "-mcode-object-version=4"])
        .arg(project.root.join("set.hip"))
        .output();
    let assembly = String::from_utf8(assembly.unwrap().stdout).unwrap();
    project.write("parts/body.inc", assembly);
    project.write("set.s", as_windows_saves(".include \"parts/body.inc\"\n"));

    let start = |source| build_of(source, &["gfx90a:xnack-"]).toolchain(clang.clone());
    let output = project.built(&start("set.s"));
    assert_eq!(kernels(&output), ["set"]);
    assert!(output.inputs.contains(&project.root.join("parts/body.inc")));
    let output = project.built(&start("a.hip").file("b.hip").file("twice.ll").file("set.s"));
    assert_eq!(kernels(&output), ["both", "set"]);
    assert_eq!(targets(output.code_object.unwrap()), ["gfx90a:xnack-"]);

    assert_mentions(
        &project.error(&start("a.hip").file("b.hip")),
        &["undefined", "twice"],
    );
    assert_mentions(
        &project.error(&start("set.s").targets(["ptx"])),
        &["`set.s` is AMD code"],
    );
}

#[test]
fn a_function_that_no_source_defines_fails_the_build_of_ptx() {
    let Some(clang) = standalone() else { return };
    let project = Project::new();
    project.write(
        "k.hip",
        "__device__ int absent(int);\n__global__ void k(int* x) { *x = absent(*x); }",
    );
    let error = project.error(&build_of("k.hip", &["ptx"]).toolchain(clang));
    assert_mentions(&error, &["absent", "no source defines"]);
}

#[test]
fn errors_and_warnings_show_as_the_compiler_wrote_them() {
    let Some(clang) = standalone() else { return };
    let project = Project::new();
    let build = build_of("k.hip", &["gfx90a", "gfx1100"]).toolchain(clang);
    project.write(
        "k.hip",
        "__global__ void k(int* x) {\n    *x = missing;\n}\n",
    );
    let message = "k.hip:2:10: error: use of undeclared identifier 'missing'";
    assert_mentions(&project.error(&build), &[message, "*x = missing;"]);

    project.write("k.hip", format!("#warning take care\n{SET}"));
    let warnings = project.built(&build).warnings;
    assert_eq!(warnings.len(), 1, "{warnings:?}");
    assert_mentions(&warnings[0], &["k.hip:1:2: warning: take care"]);
}

#[test]
fn mistaken_options_are_named() {
    let project = Project::new();
    project.write("k.hip", SET);
    let good = || build_of("k.hip", &["gfx90a"]);
    for (build, message) in [
        (Build::new("k"), "has no source"),
        (Build::new("kernels/k.hip"), "give a plain name"),
        (good().file("lost.hip"), "lost.hip"),
        (good().targets(["mi300"]), "`mi300` is not a target"),
        (good().opt_level(4), "level 4"),
        (good().code_object_version(3), "version 3"),
        (
            good().toolchain(Toolchain::new("no-such-clang")),
            "no-such-clang: not found",
        ),
    ] {
        assert_mentions(&project.error(&build), &[message]);
    }
    assert_mentions(
        &good().try_compile().unwrap_err().to_string(),
        &["only in a build script"],
    );
}
