//! The program's process stays its own, and what cannot be done is said.

use std::fs;
use std::os::unix::process::ExitStatusExt;
use std::process::{Command, Stdio};

use hip_rt_testkit::Stack;

use crate::rig::{LIBRARY, Place, clean, command_or_skip, program_or_skip, succeed};
use crate::tools::{scenarios_for_hip_7_or_skip, scenarios_or_skip};

#[track_caller]
fn assert_fails(command: &mut Command, status: i32, words: &str) {
    let output = command.output().unwrap();
    let errors = String::from_utf8_lossy(&output.stderr);
    assert!(errors.contains(words), "{errors}");
    assert_eq!(output.status.code(), Some(status), "{errors}");
}

#[test]
fn input_the_exit_status_and_signals_pass_through() {
    let Some((hip_rt, program)) = scenarios_or_skip() else {
        return;
    };
    let input = tempfile::NamedTempFile::new().unwrap();
    fs::write(&input, "*").unwrap();
    for place in [Place::Emulator, Place::Server] {
        let status = |scenario| {
            let stdin = Stdio::from(input.reopen().unwrap());
            let mut exec = place.exec(&hip_rt);
            exec.arg(&program)
                .arg(scenario)
                .stdin(stdin)
                .status()
                .unwrap()
        };
        assert_eq!(status("status").code(), Some(42));
        assert_eq!(status("signal").signal(), Some(libc::SIGUSR1));
    }
}

#[test]
fn a_function_that_is_not_answered_says_so_in_one_line() {
    let Some((hip_rt, program)) = scenarios_or_skip() else {
        return;
    };
    let (out, errors) = succeed(Place::Emulator.exec(&hip_rt).arg(program).arg("refused"));
    assert_eq!(out.matches(": hipErrorNotSupported\n").count(), 2, "{out}");
    assert_eq!(errors, "hip-rt: `hipIpcGetMemHandle` is not supported\n");
}

#[test]
fn what_would_crash_amds_runtime_gets_an_error_code() {
    let Some((hip_rt, program)) = scenarios_or_skip() else {
        return;
    };
    let (out, _) = succeed(
        Place::Emulator
            .exec(&hip_rt)
            .arg(program)
            .arg("stale handles"),
    );
    let codes: Vec<_> = out
        .lines()
        .filter_map(|line| line.split(": hipError").nth(1))
        .collect();
    let destroyed = "ContextIsDestroyed";
    assert_eq!(
        codes,
        [
            destroyed,
            destroyed,
            "InvalidHandle",
            "InvalidValue",
            "InvalidDeviceFunction"
        ]
    );
}

#[test]
fn a_static_object_can_free_its_memory_at_exit() {
    let Some((hip_rt, program)) = scenarios_or_skip() else {
        return;
    };
    let stack = Stack::newest_or_skip().map(Place::Stack);
    for place in [Place::Emulator, Place::Server].into_iter().chain(stack) {
        let (out, errors) = succeed(place.exec(&hip_rt).arg(&program).arg("static owner"));
        assert_eq!(
            (out.matches("hipSuccess").count(), &*errors),
            (3, ""),
            "{out}"
        );
    }
}

#[test]
fn hiprtc_is_amds_own() {
    let Some((hip_rt, program)) = scenarios_or_skip() else {
        return;
    };
    let mut exec = Place::Emulator.exec(&hip_rt);
    exec.env("HIP_RT_LIBRARY", Stack::Hip5_2.library());
    let (out, _) = succeed(exec.arg(&program).arg("compiled"));
    assert_eq!(out, "compiled: 77\nhipSuccess\n");
    let mut without = Place::Emulator.exec(&hip_rt);
    assert_fails(
        without.arg(program).arg("compiled"),
        1,
        "`hiprtcCreateProgram`",
    );
}

#[test]
fn a_hiprtc_that_the_program_links_is_not_hidden() {
    let Some((hip_rt, program)) = scenarios_for_hip_7_or_skip() else {
        return;
    };
    for scenario in ["compiled", "compiled for the device"] {
        let (out, _) = succeed(Place::Emulator.exec(&hip_rt).arg(&program).arg(scenario));
        assert_eq!(out, "compiled: 77\nhipSuccess\n");
    }
}

#[test]
fn managed_variables_and_per_thread_streams_work_everywhere() {
    let options = ["-fgpu-default-stream=per-thread"];
    let Some((hip_rt, program)) =
        command_or_skip().zip(program_or_skip("managed", Stack::Hip7, &options))
    else {
        return;
    };
    for place in [Place::Emulator, Place::Stack(Stack::Hip7), Place::Server] {
        let (out, _) = succeed(place.exec(&hip_rt).arg(&program));
        assert!(
            out.starts_with("2136 9 2136\n") && out.ends_with(": hipSuccess\n"),
            "{out}"
        );
    }
}

#[test]
fn with_no_settings_and_no_rocm_the_programs_own_target_is_emulated() {
    let options = ["--offload-arch=gfx1030"];
    let Some((hip_rt, program)) =
        command_or_skip().zip(program_or_skip("scenarios", Stack::Hip5_2, &options))
    else {
        return;
    };
    // From a copy whose path the loader would split, through a script, with no runtime to find.
    let folder = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
    let folder = folder.path().join("my töols");
    fs::create_dir(&folder).unwrap();
    fs::hard_link(hip_rt, folder.join("hip-rt")).unwrap();
    let exec = || {
        let mut exec = clean(folder.join("hip-rt"));
        exec.env("XDG_CACHE_HOME", folder.join("cache"))
            .env("HIP_RT_LIBRARY", "/absent");
        exec.args(["exec", "--", "sh", "-c", r#""$0" observed"#])
            .arg(&program);
        exec
    };
    assert_fails(&mut exec(), 1, "install the package `hip-rt-exec`");

    fs::hard_link(LIBRARY, folder.join("hip-rt-exec")).unwrap();
    let (out, errors) = succeed(&mut exec());
    assert_eq!(out, "out: -3 179\nhipSuccess\n");
    assert_eq!(
        errors,
        "hip-rt: found no GPU, so kernels run in the emulator\n"
    );
    assert_fails(exec().env("HIP_RT_BACKEND", "rocm"), 1, "/absent");
    assert_fails(exec().env("HIP_RT_BACKEND", "gpu"), 1, "HIP_RT_BACKEND");
}

#[test]
fn what_cannot_be_started_is_named() {
    let Some((hip_rt, program)) = scenarios_or_skip() else {
        return;
    };
    assert_fails(
        Place::Emulator.exec(&hip_rt).arg("./absent"),
        127,
        "`./absent`",
    );
    assert_fails(Place::Emulator.exec(&hip_rt).arg("/"), 126, "`/`");
    let mut exec = clean(hip_rt);
    exec.args(["exec", "--remote", "exit 3"]).arg(program);
    assert_fails(exec.arg("observed"), 1, "exit 3`");
    assert_fails(&mut clean(LIBRARY), 2, "hip-rt exec -- PROGRAM");
}
