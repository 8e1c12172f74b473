//! A real crate with the three-line build script, under Cargo.

use std::process::Command;

use crate::*;

/// Runs the crate, which prints the path of its code object. Returns that, or Cargo's messages.
fn run(project: &Project, variables: &[(&str, &str)]) -> Result<PathBuf, String> {
    let mut cargo = Command::new(env!("CARGO"));
    cargo.args(["run", "--offline"]).current_dir(&project.root);
    // Dependencies are built once, and kept between test runs.
    cargo.env(
        "CARGO_TARGET_DIR",
        Path::new(env!("CARGO_TARGET_TMPDIR")).join("user crate"),
    );
    for inherited in ["HIP_RT_BUILD", "HIP_RT_EMULATOR", "HIP_RT_TARGETS"] {
        cargo.env_remove(inherited);
    }
    let output = cargo.envs(variables.iter().copied()).output().unwrap();
    if !output.status.success() {
        return Err(String::from_utf8_lossy(&output.stderr).into_owned());
    }
    Ok(String::from_utf8(output.stdout).unwrap().into())
}

#[test]
fn cargo_reruns_the_script_for_headers_and_variables() {
    let Some(_) = standalone() else { return };
    let project = Project::new();
    let manifest = format!(
        "[package]\nname = \"user\"\nedition = \"2024\"\n[workspace]\n[profile.dev]\ndebug = false\n\
         [build-dependencies]\nhip-rt-build.path = {:?}\n",
        env!("CARGO_MANIFEST_DIR")
    );
    let script =
        r#"fn main() { hip_rt_build::Build::new("k").file("k.hip").prebuilt("pre").compile(); }"#;
    let main = r#"fn main() { print!("{}/hip-rt/k.co", env!("OUT_DIR")); }"#;
    project
        .write("Cargo.toml", manifest)
        .write("build.rs", script)
        .write("src/main.rs", main);
    project.write(
        "Cargo.lock",
        fs::read(hip_rt_testkit::repository().join("Cargo.lock")).unwrap(),
    );
    project
        .write("k.hip", format!("#include \"k.h\"\n{SET}"))
        .write("k.h", "");

    let clang = ("HIP_RT_COMPILER", "clang++-22");
    let nothing = ("HIP_RT_COMPILER", "no-such-clang");
    let gfx942 = ("HIP_RT_TARGETS", "gfx942");
    let both = ("HIP_RT_TARGETS", "gfx1201, gfx942");
    assert_eq!(
        targets(run(&project, &[clang, gfx942]).unwrap()),
        ["gfx942"]
    );
    for (version, target) in [("10.3.0", "gfx1030"), ("11.0.0", "gfx1100")] {
        let built = run(&project, &[clang, ("HSA_OVERRIDE_GFX_VERSION", version)]);
        assert_eq!(targets(built.unwrap()), [target]);
    }
    let updated = run(&project, &[clang, both, ("HIP_RT_BUILD", "update")]);
    assert_eq!(targets(updated.unwrap()), ["gfx1201", "gfx942"]);
    assert_eq!(
        targets(run(&project, &[nothing, both]).unwrap()),
        ["gfx1201", "gfx942"]
    );

    run(&project, &[clang, both]).unwrap();
    project.write("k.h", "#error the header changed\n");
    assert_mentions(
        &run(&project, &[clang, both]).unwrap_err(),
        &["k.h:1:2: error: the header changed"],
    );
    assert_mentions(
        &run(&project, &[nothing, both]).unwrap_err(),
        &["do not match the sources"],
    );
    run(&project, &[nothing, both, ("DOCS_RS", "1")]).unwrap();
}
