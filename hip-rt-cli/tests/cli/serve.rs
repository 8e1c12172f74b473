//! `serve`, with `run` as its client.

use std::fs;
use std::path::Path;
use std::process::Command;

use hip_rt_testkit::{Compiler, fixture};

use crate::{assert_contains, assert_fails, hip_rt, stdout};

/// `hip-rt run`, on the server that the shell command `remote` starts. `$SERVE` is a real one.
fn run(folder: &Path, remote: &str, file: &Path, line: &str) -> Command {
    let mut command = hip_rt();
    command
        .arg("run")
        .arg(file)
        .args(line.split(' '))
        .current_dir(folder);
    command
        .env("HIP_RT", env!("CARGO_BIN_EXE_hip-rt"))
        .env("HIP_RT_BACKEND", "remote");
    command.env(
        "HIP_RT_REMOTE",
        remote.replace("$SERVE", r#"HIP_RT_BACKEND=emulator "$HIP_RT" serve"#),
    );
    command
}

fn axpy(folder: &Path, remote: &str, n: u32) -> Command {
    fs::write(folder.join("x"), 3f32.to_le_bytes()).unwrap();
    let line = format!("axpy --grid 1 --block 4 f32:0.5 in:x out:y:4 u32:{n}");
    run(
        folder,
        remote,
        &fixture("code-objects/axpy_v4_xnack.co"),
        &line,
    )
}

#[test]
fn an_unchanged_program_runs_there() {
    let folder = tempfile::tempdir().unwrap();
    // The second inherits nothing that would make it a client too.
    for remote in ["$SERVE", r#""$HIP_RT" serve"#] {
        stdout(&mut axpy(folder.path(), remote, 1));
        assert_eq!(
            fs::read(folder.path().join("y")).unwrap(),
            1.5f32.to_le_bytes()
        );
        fs::remove_file(folder.path().join("y")).unwrap();
    }
    assert_fails(
        &mut axpy(folder.path(), "$SERVE", 2),
        1,
        &["remote device 0", "axpy", "argument"],
    );
}

#[test]
fn what_a_kernel_prints_does_not_damage_the_connection() {
    let Some(compiler) = Compiler::Hipcc5.or_skip() else {
        return;
    };
    let source = "#include <hip/hip_runtime.h>\nextern \"C\" __global__ void greet() { printf(\"hello %d\\n\", 7); }";
    let (folder, file) = (
        tempfile::tempdir().unwrap(),
        compiler.source(source).targets(["gfx90a"]).build(),
    );
    let output = run(folder.path(), "$SERVE", &file, "greet --grid 1 --block 1")
        .output()
        .unwrap();
    assert!(output.status.success(), "{output:?}");
    assert_contains(&String::from_utf8_lossy(&output.stderr), &["hello 7"]);
}

#[test]
fn each_way_of_failing_to_connect_is_named() {
    let cases: [(&str, &[&str]); 10] = [
        ("", &["set HIP_RT_REMOTE"]),
        ("no-such-command", &["no-such-command", "127"]),
        (
            "echo Welcome to the cluster; $SERVE",
            &["Welcome to the cluster\\n\"", "login banner"],
        ),
        ("printf 'Password: '; exec cat >/dev/null", &["Password: "]),
        (
            "echo hip-rt server 99; exec cat >/dev/null",
            &["protocol 99", "same release"],
        ),
        (
            r"printf 'hip-rt server 1\r\n'; exec cat >/dev/null",
            &["terminal"],
        ),
        ("exec cat", &["hip-rt client"]),
        (
            "cat >/dev/null",
            &["nothing was heard", "HIP_RT_REMOTE_TIMEOUT"],
        ),
        (
            r#"HIP_RT_BACKEND=emulator HIP_RT_EMULATOR=gfx1 "$HIP_RT" serve"#,
            &["HIP_RT_EMULATOR", "gfx1"],
        ),
        // The server's input ends in the middle of the image.
        (
            "dd bs=1 count=300 2>/dev/null | $SERVE",
            &["middle of a message"],
        ),
    ];
    let folder = tempfile::tempdir().unwrap();
    for (remote, words) in cases {
        let patience = if words[0] == "nothing was heard" {
            "1"
        } else {
            ""
        };
        assert_fails(
            axpy(folder.path(), remote, 1).env("HIP_RT_REMOTE_TIMEOUT", patience),
            1,
            words,
        );
    }
}
