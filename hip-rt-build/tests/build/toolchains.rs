//! Each toolchain that users have.

use std::process::Command;

use hip_rt_build::Toolchain;
use hip_rt_testkit::{Compiler, program_or_skip, skip, toolchains};

use crate::*;

const FEATURES: &str = include_str!("sources/features.hip");
const SCALE: &str = "#include <hip/hip_runtime.h>\n__device__ float bias(float);\n\
    extern \"C\" __global__ void scale(float* x, int n) { __syncthreads(); *x = bias(sinf(*x)) * n; }\n";
const BIAS: &str =
    "#include <hip/hip_runtime.h>\n__device__ float bias(float x) { return x + 1; }\n";

fn linked(project: &Project, targets: &[&str]) -> Build {
    project.write("scale.hip", SCALE).write("bias.hip", BIAS);
    build_of("scale.hip", targets).file("bias.hip")
}

pub fn cuda_program(name: &str) -> Option<PathBuf> {
    let program = toolchains::cuda().join("bin").join(name);
    if !program.is_file() {
        skip(format_args!(
            "{name} is not installed; `cargo xtask setup` installs it"
        ));
    }
    program.is_file().then_some(program)
}

/// NVIDIA's assembler is the judge of our PTX.
pub fn assert_assembles(output: &Output) {
    let Some(ptxas) = cuda_program("ptxas") else {
        return;
    };
    let file = output.ptx.as_ref().unwrap();
    let mut command = Command::new(ptxas);
    command
        .args(["-O0", "-arch=sm_90"])
        .arg(file)
        .arg("-o")
        .arg(file.with_extension("cubin"));
    let result = command.output().unwrap();
    assert!(
        result.status.success(),
        "{}",
        String::from_utf8_lossy(&result.stderr)
    );
}

fn versions(output: &Output) -> Vec<u32> {
    let programs = programs(output.code_object.as_ref().unwrap());
    programs
        .iter()
        .map(|p| p.code_objects()[0].version())
        .collect()
}

#[test]
fn hipcc_builds_for_hip_5_and_keeps_the_types_of_an_extern_c_kernel() {
    let (Some(_), Some(dwarfdump)) = (
        Compiler::Hipcc5.or_skip(),
        program_or_skip("llvm-dwarfdump-22"),
    ) else {
        return;
    };
    let project = Project::new();
    let output = project.built(&linked(&project, &["gfx90a"]).toolchain(Toolchain::new("hipcc")));
    assert_eq!(
        (kernels(&output), versions(&output)),
        (vec!["scale".to_owned()], vec![4])
    );

    let elf = programs(output.code_object.unwrap())[0].code_objects()[0]
        .bytes()
        .to_vec();
    let file = project.write("k.elf", elf).root.join("k.elf");
    let dwarf = Command::new(dwarfdump)
        .args(["--name=scale", "--show-children"])
        .arg(file)
        .output();
    assert_mentions(
        &String::from_utf8_lossy(&dwarf.unwrap().stdout),
        &["\"float *\"", "\"int\""],
    );
}

#[test]
fn a_target_that_hipcc_lacks_is_named_with_the_reason() {
    let Some(_) = Compiler::Hipcc5.or_skip() else {
        return;
    };
    let project = Project::new();
    let error = project.error(&linked(&project, &["gfx942"]).toolchain(Toolchain::new("hipcc")));
    assert_mentions(
        &error,
        &[
            "no compiler can build for gfx942",
            "clang++-15: invalid target ID",
        ],
    );
}

#[test]
fn an_error_tells_when_our_own_headers_stood_in_and_why() {
    let (Some(_), Some(_)) = (Compiler::Hipcc5.or_skip(), Compiler::Clang22.or_skip()) else {
        return;
    };
    let project = Project::new();
    project.write("k.hip", "#error broken\n");
    let error = |target| {
        let hipcc = build_of("k.hip", &[target]).toolchain(Toolchain::new("hipcc"));
        project.error(&hipcc.toolchain(Toolchain::new("clang++-22").standalone()))
    };
    assert_mentions(
        &error("gfx942"),
        &["broken", "own headers", "clang++-15: invalid target ID"],
    );
    assert!(!error("gfx90a").contains("own headers"));
}

#[test]
fn the_machine_is_searched_for_a_compiler_for_each_target() {
    let (Some(_), Some(_)) = (Compiler::Hipcc5.or_skip(), Compiler::Clang22.or_skip()) else {
        return;
    };
    let project = Project::new();
    project.write("k.hip", SET);
    let wanted = ["gfx11-generic", "gfx90a", "gfx942:sramecc+:xnack-"];
    let output = project.built(&build_of("k.hip", &wanted));
    assert_eq!(versions(&output), [6, 4, 4]);
    assert_eq!(targets(output.code_object.unwrap()), wanted);
}

/// ROCm's layout: `bin/hipcc`, `include`, `amdgcn/bitcode` and `lib/llvm/bin/clang++`.
#[cfg(unix)]
#[test]
fn an_installation_of_rocm_brings_its_own_headers_and_libraries() {
    use std::os::unix::fs::symlink;

    let Some(_) = Compiler::Clang19.or_skip() else {
        return;
    };
    let project = Project::new();
    let clang = "rocm/lib/llvm/bin/clang++";
    project.script(clang, "exec clang++-19 \"$@\"");
    fs::create_dir(project.root.join("rocm/amdgcn")).unwrap();
    symlink(
        toolchains::device_bitcode(),
        project.root.join("rocm/amdgcn/bitcode"),
    )
    .unwrap();
    symlink(toolchains::hip_include(), project.root.join("rocm/include")).unwrap();

    let source = "#include <hip/hip_runtime.h>\nstatic_assert(HIP_VERSION_MAJOR == 7);\n\
                  __global__ void hello() { printf(\"%f\", sinf(threadIdx.x)); }\n";
    project.write("k.hip", source);
    let output = project.built(&build_of("k.hip", &["gfx1201"]).toolchain(Toolchain::new(clang)));
    assert_eq!(versions(&output), [5]);
    let bytes = fs::read(output.code_object.unwrap()).unwrap();
    assert!(!String::from_utf8_lossy(&bytes).contains("Zoë"));
}

#[test]
fn clang_alone_builds_ordinary_kernels_for_both_vendors() {
    for clang in ["clang++-15", "clang++-22"]
        .into_iter()
        .filter_map(program_or_skip)
    {
        let project = Project::new();
        let toolchain = Toolchain::new(clang).standalone();
        project.write("k.hip", FEATURES);
        let output =
            project.built(&build_of("k.hip", &["gfx1030", "ptx"]).toolchain(toolchain.clone()));
        assert_eq!((kernels(&output).len(), &output.warnings[..]), (2, &[][..]));
        assert_assembles(&output);
        assert_assembles(&project.built(&linked(&project, &["ptx"]).toolchain(toolchain)));
    }
}

#[test]
fn nvcc_builds_the_same_source() {
    let Some(nvcc) = cuda_program("nvcc") else {
        return;
    };
    let project = Project::new();
    project
        .write("features.hip", FEATURES)
        .write("my headers/empty.h", "");
    let build = linked(&project, &["sm_80"])
        .file("features.hip")
        .file("last.hip");
    project.write(
        "last.hip",
        "\u{feff}#include <empty.h>\r\nstatic_assert(TEXT[1] == ',');\r\n",
    );
    let build = build.include("my headers").define("TEXT", "\"a, $b\"");
    let output = project.built(&build.toolchain(Toolchain::new(nvcc)));
    assert_mentions(
        &ptx(&output),
        &[
            "NVIDIA",
            ".target sm_80",
            ".entry scale(",
            ".entry _Z8features",
        ],
    );
    assert!(
        output
            .inputs
            .contains(&project.root.join("my headers/empty.h")),
        "{output:?}"
    );
    assert!(
        output
            .inputs
            .iter()
            .all(|input| input.starts_with(&project.root)),
        "{output:?}"
    );
    assert_assembles(&output);
}
