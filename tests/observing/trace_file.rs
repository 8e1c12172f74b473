//! `HIP_RT_TRACE`.

use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Duration;
use std::{fs, thread};

use hip_rt_testkit::program_or_skip;
use serde_json::{Value, json};

use crate::{blend, program, warnings};

fn events(text: &str, kind: &str) -> Vec<Value> {
    let all: Vec<Value> = serde_json::from_str(text).unwrap();
    all.into_iter()
        .filter(|event| event["cat"] == kind)
        .collect()
}

#[test]
fn an_unchanged_program_is_traced_to_its_end() {
    // More calls than the buffer holds.
    const LAUNCHES: usize = 10_000;
    let Some(mut child) = program(|| blend(LAUNCHES as u32)) else {
        return;
    };
    for (times, device_events) in [("", LAUNCHES + 5), ("Host", 0)] {
        let folder = tempfile::tempdir().unwrap();
        child
            .env("HIP_RT_TRACE", folder.path().join("rank-%p.json"))
            .env("HIP_RT_TRACE_TIMES", times);
        assert_eq!(warnings(&mut child), [""; 0]);

        let path = folder
            .path()
            .read_dir()
            .unwrap()
            .next()
            .unwrap()
            .unwrap()
            .path();
        let process = path
            .file_stem()
            .unwrap()
            .to_str()
            .unwrap()
            .strip_prefix("rank-")
            .unwrap();
        let text = fs::read_to_string(&path).unwrap();
        assert!(text.contains(&format!("host (process {process})")));
        let launches = events(&text, "launch");
        assert_eq!(
            (launches.len(), events(&text, "device").len()),
            (LAUNCHES, device_events)
        );

        assert_eq!(launches[0]["name"], "filter::blend<1>");
        let window = &launches[0]["args"]["arguments"][0];
        assert_eq!(
            (&window["type"], &window["value"]["data"]["len"]),
            (&json!("Window"), &json!(4))
        );
        assert_eq!(window["value"]["weights"], json!({"x": 0.5, "y": 2.0}));
    }
}

#[test]
fn what_a_killed_process_wrote_still_reads() {
    let hang = || blend(3).map(|()| thread::sleep(Duration::from_secs(120)));
    let Some(mut child) = program(hang) else {
        return;
    };
    let file = tempfile::NamedTempFile::new().unwrap();
    let mut child = child
        .env("HIP_RT_TRACE", file.path())
        .stdout(Stdio::null())
        .spawn()
        .unwrap();
    let text = || fs::read_to_string(file.path()).unwrap();
    while !text().contains(r#""name":"free""#) && child.try_wait().unwrap().is_none() {
        thread::sleep(Duration::from_millis(10));
    }
    child.kill().unwrap();
    child.wait().unwrap();
    // Viewers supply the closing bracket.
    assert_eq!(events(&(text() + "]"), "launch").len(), 3);
}

#[cfg(unix)]
#[test]
fn a_second_process_leaves_a_trace_alone_until_it_is_finished() {
    let Some(mut child) = program(|| blend(3)) else {
        return;
    };
    let file = tempfile::NamedTempFile::new().unwrap();
    let text = || fs::read_to_string(file.path()).unwrap();
    child.env("HIP_RT_TRACE", file.path());

    let trace = hip_rt::trace::Trace::start(file.path()).unwrap();
    // Longer than what the child writes, so that anything left of it would show.
    drop(hip_rt::trace::range(&"long".repeat(10_000)));
    let told = warnings(&mut child);
    trace.finish().unwrap();
    assert!(told.len() == 1 && told[0].contains("%p"), "{told:?}");
    assert!(text().contains(&format!("host (process {})", std::process::id())));
    assert_eq!(events(&text(), "range").len(), 1);

    assert_eq!(warnings(&mut child), [""; 0]);
    assert_eq!(events(&text(), "launch").len(), 3);
}

#[test]
fn a_misspelt_choice_of_times_is_reported() {
    let Some(mut child) = program(|| blend(1)) else {
        return;
    };
    let file = tempfile::NamedTempFile::new().unwrap();
    child.env("HIP_RT_TRACE", file.path());
    let told = warnings(child.env("HIP_RT_TRACE_TIMES", "cpu"));
    assert!(told.len() == 1 && told[0].contains("`host`"), "{told:?}");
}

#[test]
fn a_trace_that_cannot_be_written_is_reported_once() {
    let Some(mut child) = program(|| blend(2000)) else {
        return;
    };
    let folder = tempfile::tempdir().unwrap();
    let assert_reported = |command: &mut Command, path: &Path| {
        let warnings = warnings(command.env("HIP_RT_TRACE", path));
        assert!(
            warnings.len() == 1 && warnings[0].contains(path.to_str().unwrap()),
            "{warnings:?}"
        );
    };
    assert_reported(&mut child, &folder.path().join("missing/trace.json"));
    assert_reported(&mut child, folder.path());

    if cfg!(target_os = "linux") {
        assert_reported(&mut child, "/dev/full".as_ref());
        // A disk that fills up part of the way through.
        let mut limited = Command::new("sh");
        limited
            .args(["-c", r#"trap "" XFSZ; ulimit -f 64; exec "$0" "$@""#])
            .arg(child.get_program());
        limited.args(child.get_args()).envs(
            child
                .get_envs()
                .filter_map(|(name, value)| Some((name, value?))),
        );
        assert_reported(&mut limited, &folder.path().join("trace.json"));
    }
}

#[test]
fn ranges_reach_roctx() {
    let Some(mut child) = program(|| {
        let (outer, inner) = (hip_rt::trace::range("outer"), hip_rt::trace::range("inner"));
        drop((outer, inner));
        Ok(())
    }) else {
        return;
    };
    let Some(compiler) = program_or_skip("cc") else {
        return;
    };
    let rocm = tempfile::tempdir().unwrap();
    let (source, lib) = (rocm.path().join("roctx.c"), rocm.path().join("lib"));
    let mock = r#"
        #include <stdio.h>
        static unsigned long ranges;
        unsigned long roctxRangeStartA(const char* name) { fprintf(stderr, "start %s\n", name); return ++ranges; }
        void roctxRangeStop(unsigned long id) { fprintf(stderr, "stop %lu\n", id); }
    "#;
    fs::write(&source, mock).unwrap();
    fs::create_dir(&lib).unwrap();
    let mut build = Command::new(compiler);
    build
        .args(["-shared", "-fPIC", "-o"])
        .arg(lib.join("librocprofiler-sdk-roctx.so.1"))
        .arg(source);
    assert!(build.status().unwrap().success());
    assert_eq!(
        warnings(child.env("ROCM_PATH", rocm.path())),
        ["start outer", "start inner", "stop 1", "stop 2"]
    );
}

#[test]
fn a_word_for_off_names_no_file() {
    let Some(mut child) = program(|| blend(1)) else {
        return;
    };
    for word in ["0", "off", " False ", " "] {
        let folder = tempfile::tempdir().unwrap();
        child.current_dir(&folder);
        child.envs(["HIP_RT_TRACE", "HIP_RT_RECORD"].map(|name| (name, word)));
        assert_eq!(warnings(&mut child), [""; 0]);
        assert_eq!(folder.path().read_dir().unwrap().count(), 0, "{word:?}");
    }
}

/// Nobody reads the pipe until everything has been dropped.
#[cfg(target_os = "linux")]
#[test]
fn no_drop_waits_for_a_file_that_takes_no_more() {
    use std::io::{self, Read};
    use std::os::fd::AsRawFd;

    use hip_rt::trace::{self, Trace};

    const RANGES: usize = 30_000;
    let child = program(|| {
        let (mut reader, writer) = io::pipe().unwrap();
        let stalled = Trace::start(format!("/proc/self/fd/{}", writer.as_raw_fd()))?;
        let (sender, dropped) = std::sync::mpsc::channel();
        thread::spawn(move || {
            drop(Vec::from_iter((0..RANGES).map(|_| trace::range("step"))));
            drop((stalled, writer));
            sender.send(())
        });
        dropped.recv_timeout(Duration::from_secs(60)).unwrap();
        let mut text = String::new();
        reader.read_to_string(&mut text).unwrap();
        assert_eq!(events(&text, "range").len(), RANGES);
        let folder = tempfile::tempdir().unwrap();
        Trace::start(folder.path().join("next.json"))?.finish()
    });
    if let Some(mut child) = child {
        assert_eq!(warnings(&mut child), [""; 0]);
    }
}
