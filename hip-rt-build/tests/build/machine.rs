//! What a build makes of the machine's GPUs, installations and variables. Each gets a process.

use std::env;
use std::os::unix::fs::symlink;
use std::process::Command;

use hip_rt_testkit::{Compiler, skip_gpu, toolchains};

use crate::*;

const CLANG: (&str, &str) = ("HIP_RT_COMPILER", "clang++-22");
const PIP_ROOT: &str = "env/lib/python3.12/site-packages/_rocm_sdk_core";

#[test]
#[ignore = "run by the other tests, which read what it prints"]
fn child() {
    let named = env::var("NAMED_IN_SCRIPT");
    let build = Build::new("k").file("k.hip").targets(named);
    match build.compile_in(".", "out") {
        Ok(output) => {
            let built = targets(output.code_object.unwrap()).join(" ");
            println!("built for {built}.\nwarnings: {:?}", output.warnings);
        }
        Err(error) => println!("{error}"),
    }
}

/// Builds `k.hip` with no variable but `PATH` and these, in which `~` is the project.
fn report(project: &Project, variables: &[(&str, &str)]) -> String {
    let mut command = Command::new(env::current_exe().unwrap());
    command.args(["machine::child", "--exact", "--ignored", "--nocapture"]);
    command.env_clear().env("PATH", "/usr/bin:/bin");
    for (name, value) in variables {
        command.env(name, value.replace('~', project.root.to_str().unwrap()));
    }
    let output = command.current_dir(&project.root).output().unwrap();
    String::from_utf8(output.stdout).unwrap()
}

/// A project with one kernel, on a machine that has a clang and neither a GPU nor `/opt/rocm`.
fn project() -> Option<Project> {
    Compiler::Clang22.or_skip()?;
    let signs = ["/sys/class/kfd", "/dev/nvidiactl", "/dev/dxg", "/opt/rocm"];
    if signs.iter().any(|path| Path::new(path).exists()) {
        skip_gpu("it imitates a machine's GPUs, and this one has its own");
        return None;
    }
    let project = Project::new();
    project.write("k.hip", SET);
    Some(project)
}

fn link(project: &Project, name: &str, original: PathBuf) {
    let path = project.root.join(name);
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    symlink(original, path).unwrap();
}

#[test]
fn a_guessed_target_is_a_warning() {
    let Some(project) = project() else { return };
    let guessed = report(&project, &[CLANG]);
    assert_mentions(&guessed, &["for gfx90a.", "a guess", "HIP_RT_TARGETS"]);
    let told = report(&project, &[CLANG, ("HIP_RT_EMULATOR", "gfx90a")]);
    assert!(told.contains("for gfx90a.") && !told.contains("a guess"));
}

#[test]
fn rocms_own_program_names_the_gpu_and_an_override_wins() {
    let Some(project) = project() else { return };
    project.script(&format!("{PIP_ROOT}/lib/llvm/bin/offload-arch"), "exit 1");
    project.script(&format!("{PIP_ROOT}/bin/amdgpu-arch"), "echo gfx1031");
    let python = ("VIRTUAL_ENV", "~/env");
    let overridden = ("HSA_OVERRIDE_GFX_VERSION", "10.3.0");
    for (variables, expected) in [
        (&[CLANG, python][..], "for gfx1031."),
        (&[CLANG, python, overridden], "for gfx1030."),
        (
            &[CLANG, ("HSA_OVERRIDE_GFX_VERSION_1", "9.0.10")],
            "for gfx90a.",
        ),
    ] {
        let report = report(&project, variables);
        assert!(
            report.contains(expected) && !report.contains("a guess"),
            "{report}"
        );
    }
}

#[test]
fn the_user_of_a_crate_adds_to_its_targets() {
    let Some(project) = project() else { return };
    let script = ("NAMED_IN_SCRIPT", "gfx90a");
    let package = ("CARGO_PKG_NAME", "my-blas");
    let with = |extra| {
        report(
            &project,
            &[CLANG, script, package, ("HIP_RT_EXTRA_TARGETS", extra)],
        )
    };
    let list = "gfx1030, my_blas=gfx90a:xnack+,other=gfx942";
    assert_mentions(&with(list), &["for gfx1030 gfx90a gfx90a:xnack+."]);
    assert_mentions(&with("navi"), &["HIP_RT_EXTRA_TARGETS", "`navi`"]);
}

#[test]
fn pips_rocm_builds_and_one_that_cannot_is_reported() {
    let Some(project) = project() else { return };
    let variables = [("VIRTUAL_ENV", "~/env"), ("HIP_RT_TARGETS", "gfx1030")];
    let pip = |name| format!("{PIP_ROOT}/{name}");
    project.write(&pip("lib/libamdhip64.so.7"), "");
    let lacking = report(&project, &variables);
    assert_mentions(&lacking, &["passed over", "_rocm_sdk_core (pip) lacks"]);

    project.script(&pip("lib/llvm/bin/clang++"), "exec clang++-22 \"$@\"");
    link(&project, &pip("include"), toolchains::hip_include());
    link(
        &project,
        &pip("lib/llvm/amdgcn/bitcode"),
        toolchains::device_bitcode(),
    );
    let check = "#include <hip/hip_version.h>\nstatic_assert(HIP_VERSION_MAJOR == 7);\n";
    project.write("k.hip", format!("{check}{SET}"));
    assert_mentions(&report(&project, &variables), &["warnings: []"]);
}

#[test]
fn our_own_headers_in_place_of_an_installed_rocm_are_a_warning_in_every_build() {
    let (Some(project), Some(_)) = (project(), Compiler::Hipcc5.or_skip()) else {
        return;
    };
    for _ in 0..2 {
        let report = report(&project, &[("HIP_RT_TARGETS", "gfx1100")]);
        assert_mentions(&report, &["own headers", "passed over", "clang++-15: "]);
    }
    let served = report(&project, &[("HIP_RT_TARGETS", "gfx90a")]);
    assert_mentions(&served, &["warnings: []"]);
}

/// Fedora's layout, beside device libraries of another release that hipcc's prefix leads to.
#[test]
fn device_libraries_come_from_the_clang_that_hipcc_runs() {
    let Some(project) = project() else { return };
    let llvm = "usr/lib64/rocm/llvm";
    project.script(&format!("{llvm}/bin/clang++"), "exec clang++-22 \"$@\"");
    let answer = format!("echo \"clang version 22.0\nInstalledDir: $PWD/{llvm}/bin\"");
    project.script("usr/bin/hipcc", &answer);
    project.write("usr/lib64/amdgcn/bitcode/ocml.bc", "of another release");
    link(&project, "usr/include", toolchains::hip_include());
    let bitcode = format!("{llvm}/lib/clang/22/lib/amdgcn/bitcode");
    link(&project, &bitcode, toolchains::device_bitcode());
    let variables = [
        ("HIP_RT_COMPILER", "~/usr/bin/hipcc"),
        ("HIP_RT_TARGETS", "gfx942"),
    ];
    assert_mentions(&report(&project, &variables), &["warnings: []"]);
}
