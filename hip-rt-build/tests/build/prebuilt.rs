//! Prebuilt files, on machines with a compiler and without.

use std::process::Command;

use hip_rt_build::Origin;

use crate::*;

fn shipped() -> Build {
    build_of("k.hip", &["gfx90a", "ptx"]).prebuilt("pre built")
}

fn with_no_compiler(build: Build) -> Build {
    build.toolchain(Toolchain::new("no-such-clang"))
}

fn project_with_prebuilt_files(clang: &Toolchain) -> Project {
    let project = Project::new();
    project
        .write("k.hip", format!("#include \"k.h\"\n{SET}"))
        .write("k.h", "// one\n");
    project.built(&shipped().toolchain(clang.clone()).mode(Mode::Update));
    fs::remove_dir_all(project.root.join("out")).unwrap();
    project
}

#[test]
fn prebuilt_files_are_the_same_wherever_they_are_built_and_llvm_reads_them() {
    let (Some(clang), Some(bundler)) = (standalone(), program_or_skip("clang-offload-bundler-19"))
    else {
        return;
    };
    let [one, other] = [(); 2].map(|()| project_with_prebuilt_files(&clang));
    for file in ["k.co", "k.ptx", "k.inputs"] {
        let read = |project: &Project| fs::read(project.root.join("pre built").join(file)).unwrap();
        assert!(read(&one) == read(&other), "{file} differs");
    }
    let mut list = Command::new(bundler);
    list.args(["--list", "--type=o", "--input"])
        .arg(one.root.join("pre built/k.co"));
    let entries = String::from_utf8(list.output().unwrap().stdout).unwrap();
    assert_mentions(&entries, &["hipv4-amdgcn-amd-amdhsa--gfx90a"]);
}

#[test]
fn current_files_serve_a_checkout_with_other_line_endings() {
    let Some(clang) = standalone() else { return };
    let project = project_with_prebuilt_files(&clang);
    for name in ["k.hip", "k.h", "pre built/k.ptx", "pre built/k.inputs"] {
        let text = fs::read_to_string(project.root.join(name)).unwrap();
        project.write(name, format!("\u{feff}{}", text.replace('\n', "\r\n")));
    }
    let output = project.built(&with_no_compiler(shipped()));
    assert_eq!(
        (output.origin, kernels(&output)),
        (Origin::Prebuilt, vec!["set".to_owned()])
    );
    assert!(
        fs::read(output.code_object.unwrap())
            .unwrap()
            .starts_with(b"__CLANG_OFFLOAD_BUNDLE__")
    );

    let build = shipped().toolchain(clang);
    assert_eq!(project.built(&build).origin, Origin::Prebuilt);
    assert_eq!(
        project.built(&build.mode(Mode::Compile)).origin,
        Origin::Compiled
    );
}

#[test]
fn stale_or_damaged_files_are_never_used() {
    let Some(clang) = standalone() else { return };
    let project = project_with_prebuilt_files(&clang);
    let remedy = "HIP_RT_BUILD=update";
    assert_mentions(
        &project.error(&with_no_compiler(shipped().define("N", 1))),
        &["do not match", remedy],
    );

    for name in [
        "k.h",
        "pre built/k.ptx",
        "pre built/k.co",
        "pre built/k.inputs",
    ] {
        let whole = fs::read(project.root.join(name)).unwrap();
        project.write(name, &whole[..whole.len() / 2]);
        assert_mentions(
            &project.error(&with_no_compiler(shipped())),
            &["pre built", remedy],
        );
        let build = shipped().toolchain(clang.clone());
        assert_mentions(
            &project.error(&build.clone().mode(Mode::Prebuilt)),
            &[remedy],
        );
        assert_ne!(project.built(&build).origin, Origin::Prebuilt);
        project.write(name, whole);
    }
}

#[test]
fn a_target_beyond_the_prebuilt_ones_is_compiled_or_else_warned_about() {
    let Some(clang) = standalone() else { return };
    let project = project_with_prebuilt_files(&clang);
    let build = shipped().targets(["gfx1100"]);
    let output = project.built(&with_no_compiler(build.clone()));
    assert_mentions(
        &output.warnings.concat(),
        &["for gfx1100", "only on gfx90a, sm_75"],
    );

    // This compiler can build nothing but the missing target.
    #[cfg(unix)]
    let clang = {
        project.script(
            "only-gfx1100",
            "case \"$*\" in *gfx90a*|*sm_75*) exit 1;; esac; exec clang++-22 \"$@\"",
        );
        Toolchain::new("./only-gfx1100").standalone()
    };
    let output = project.built(&build.toolchain(clang));
    assert_mentions(&ptx(&output), &[".entry set("]);
    assert_eq!(targets(output.code_object.unwrap()), ["gfx1100", "gfx90a"]);
}

#[test]
fn a_file_put_there_by_hand_serves_where_there_is_no_compiler() {
    let project = Project::new();
    let file = fs::read(hip_rt_testkit::fixture("code-objects/structs_v6_ccob3.co")).unwrap();
    project.write("k.hip", SET);
    assert_mentions(
        &project.error(&with_no_compiler(shipped())),
        &["no compiler can build"],
    );
    project.write("pre built/k.co", &file);
    let output = project.built(&with_no_compiler(shipped()));
    assert!(fs::read(output.code_object.unwrap()).unwrap() == file);
}
