//! What a C++ program gains: the checker, the race detectors, traces and recordings.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use hip_rt_testkit::Stack;
use serde_json::{Value, json};

use crate::rig::{Place, clean, command_or_skip, program_or_skip, succeed};

/// The command, and `scenarios.cpp` from hipcc 5.2.
#[track_caller]
pub fn scenarios_or_skip() -> Option<(PathBuf, PathBuf)> {
    command_or_skip().zip(program_or_skip("scenarios", Stack::Hip5_2, &[]))
}

/// Likewise for HIP 7, with debug information.
#[track_caller]
pub fn scenarios_for_hip_7_or_skip() -> Option<(PathBuf, PathBuf)> {
    command_or_skip().zip(program_or_skip(
        "scenarios",
        Stack::Hip7,
        &["-g", "-lhiprtc"],
    ))
}

#[track_caller]
fn assert_reports(place: Place, scenario: &str, status: &str, words: &[&str]) {
    let Some((hip_rt, program)) = scenarios_or_skip() else {
        return;
    };
    let (out, errors) = succeed(place.exec(&hip_rt).arg(program).arg(scenario));
    assert_eq!(out.trim(), status, "{errors}");
    assert_eq!(
        errors.matches("hip-rt: ").count(),
        usize::from(!words.is_empty()),
        "{errors}"
    );
    assert!(words.iter().all(|word| errors.contains(word)), "{errors}");
}

const FAULT: &str = "hipErrorLaunchFailure";

#[test]
fn the_checker_finds_an_overrun_and_a_use_after_free() {
    assert_reports(
        Place::Emulator,
        "overrun",
        FAULT,
        &["`add(int*, int)`", "thread (4, 0, 0)"],
    );
    assert_reports(Place::Emulator, "freed", FAULT, &["`add(int*, int)`"]);
}

#[test]
fn a_fault_that_the_program_never_asks_about_is_reported_at_exit() {
    assert_reports(Place::Emulator, "unawaited", "", &["thread (4, 0, 0)"]);
}

#[test]
fn a_grid_that_amds_runtime_would_take_is_not_refused_silently() {
    let words = ["70000 along Y", "65536"];
    assert_reports(Place::Emulator, "tall grid", "hipSuccess", &words);
}

#[test]
fn streams_race_only_if_they_touch_the_same_bytes() {
    assert_reports(Place::Emulator, "halves", "hipSuccess", &[]);
    assert_reports(
        Place::Emulator,
        "stream race",
        FAULT,
        &["data race", "bytes 12..16"],
    );
}

#[test]
fn the_null_stream_leaves_no_race_between_threads() {
    assert_reports(Place::Emulator, "crowd", "hipSuccess", &[]);
}

#[test]
fn a_graphs_allocation_lives_as_long_as_the_graph() {
    let printed = "out: 10\nhipErrorInvalidValue\nhipSuccess";
    assert_reports(Place::Emulator, "captured allocation", printed, &[]);
}

#[test]
fn a_missing_barrier_is_found() {
    assert_reports(Place::Emulator, "wave race", FAULT, &["swap_waves"]);
}

#[test]
fn host_memory_that_a_server_cannot_reach_is_an_error() {
    assert_reports(Place::Emulator, "stored host pointer", "hipSuccess", &[]);
    assert_reports(
        Place::Server,
        "stored host pointer",
        FAULT,
        &["add_through"],
    );
}

fn observe(place: Place, hip_rt: &Path, program: &Path, option: &str, folder: &Path) {
    let mut exec = place.exec(hip_rt);
    exec.current_dir(folder).args([option, "out put", "--"]);
    let (out, errors) = succeed(exec.arg(program).arg("observed"));
    assert_eq!((&*out, &*errors), ("out: -3 179\nhipSuccess\n", ""));
}

fn calls(trace: &Path, kind: &str) -> Vec<Value> {
    let mut events: Vec<Value> = serde_json::from_slice(&fs::read(trace).unwrap()).unwrap();
    events.retain(|event| event["cat"] == kind);
    events
}

#[test]
fn a_trace_has_the_bytes_of_copies_and_the_geometry_and_values_of_launches() {
    let Some((hip_rt, program)) = scenarios_or_skip() else {
        return;
    };
    let folder = tempfile::tempdir().unwrap();
    observe(Place::Emulator, &hip_rt, &program, "--trace", folder.path());
    let trace = folder.path().join("out put");

    let copy = |call: &Value| json!([call["args"]["direction"], call["args"]["bytes"]]);
    let copies: Vec<_> = calls(&trace, "copy").iter().map(copy).collect();
    assert_eq!(
        copies,
        [json!(["HostToDevice", 24]), json!(["DeviceToHost", 8])]
    );

    let [sum, add] = &calls(&trace, "launch")[..] else {
        panic!("there are two launches");
    };
    assert_eq!(sum["name"], "sum");
    let [span, offset] = [0, 1].map(|index| &sum["args"]["arguments"][index]);
    assert_eq!(json!([span["type"], span["value"][0]]), json!(["Span", 10]));
    assert_eq!(*offset, json!({"type": "float", "value": 2.5}));
    let (add, out) = (
        &add["args"],
        &calls(&trace, "allocate")[1]["args"]["address"],
    );
    assert_eq!(
        json!([
            add["grid"],
            add["block"],
            add["shared_bytes"],
            add["arguments"]
        ]),
        json!([[1, 1, 1], [2, 1, 1], 16, [
            {"type": "int*", "value": {"address": out}},
            {"type": "int", "value": -3},
        ]])
    );
}

#[test]
fn debug_information_names_the_fields_in_a_trace() {
    let Some((hip_rt, program)) = scenarios_for_hip_7_or_skip() else {
        return;
    };
    let folder = tempfile::tempdir().unwrap();
    observe(Place::Emulator, &hip_rt, &program, "--trace", folder.path());
    let span = &calls(&folder.path().join("out put"), "launch")[0]["args"]["arguments"][0];
    assert_eq!(
        json!([span["name"], span["value"]["scale"]]),
        json!(["span", 10])
    );
    assert!(span["value"]["end"]["address"].is_string(), "{span}");
}

#[test]
fn recorded_launches_replay_with_the_pointers_inside_their_structs() {
    let Some((hip_rt, program)) = scenarios_or_skip() else {
        return;
    };
    let stack = Stack::newest_or_skip().map(Place::Stack);
    for place in [Place::Emulator, Place::Server].into_iter().chain(stack) {
        let folder = tempfile::tempdir().unwrap();
        observe(place, &hip_rt, &program, "--record", folder.path());
        let files: Vec<_> = fs::read_dir(folder.path().join("out put"))
            .unwrap()
            .collect();
        assert_eq!(files.len(), 2);
        for file in files {
            let mut replay: Command = clean(&hip_rt);
            replay.env("HIP_RT_BACKEND", "emulator").arg("replay");
            let (out, _) = succeed(replay.arg(file.unwrap().path()));
            assert!(out.contains("same"), "{out}");
        }
    }
}
