//! `trace`.

use std::collections::HashMap;
use std::fs;
use std::path::Path;
use std::process::Command;

use hip_rt_testkit::fixture;

use crate::{assert_contains, assert_fails, hip_rt, stdout};

fn trace(path: &Path) -> Command {
    let mut command = hip_rt();
    command.arg("trace").arg(path);
    command
}

fn rows(path: &Path) -> Vec<HashMap<String, String>> {
    let text = stdout(trace(path).arg("--csv"));
    csv::Reader::from_reader(text.as_bytes())
        .deserialize()
        .map(Result::unwrap)
        .collect()
}

fn sample() -> String {
    fs::read_to_string(fixture("formats/trace-v1.json")).unwrap()
}

fn saved(text: impl AsRef<[u8]>) -> tempfile::NamedTempFile {
    let file = tempfile::Builder::new()
        .prefix("ma trace é")
        .tempfile()
        .unwrap();
    fs::write(&file, text).unwrap();
    file
}

#[test]
fn a_run_is_traced_and_listed() {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("x"), [0; 400]).unwrap();
    let mut run = hip_rt();
    run.arg("run").arg(fixture("code-objects/axpy_v4_xnack.co"));
    run.args("axpy --grid 2,1,1 --block 64 f32:0.5 in:x out:y:400 u32:100".split(' '));
    stdout(
        run.current_dir(&folder)
            .env("HIP_RT_BACKEND", "emulator")
            .env("HIP_RT_TRACE", "t.json"),
    );

    let rows = rows(&folder.path().join("t.json"));
    let cells = |kind: &str, columns: &[&str]| -> Vec<String> {
        let join = |row: &HashMap<String, String>| {
            columns
                .iter()
                .map(|&column| &*row[column])
                .collect::<Vec<_>>()
                .join(" ")
        };
        rows.iter()
            .filter(|row| row["kind"] == kind)
            .map(join)
            .collect()
    };
    assert_eq!(
        cells(
            "launch",
            &["name", "grid_x", "grid_y", "block_x", "block_z"]
        ),
        ["axpy 2 1 64 1"]
    );
    assert_eq!(
        cells("copy", &["bytes", "direction", "memory"]),
        ["400 HostToDevice pageable", "400 DeviceToHost pageable"]
    );
    assert_contains(
        &cells("launch", &["arguments"])[0],
        &[r#""type":"f32","value":0.5"#, r#""len":400"#],
    );
    assert!(
        cells("copy", &["gb_per_s"])
            .iter()
            .all(|rate| rate.parse::<f64>().is_ok())
    );
}

#[test]
fn the_stored_trace_adds_up() {
    let summary = stdout(&mut trace(&fixture("formats/trace-v1.json")));
    let row = |name: &str| {
        let line = summary
            .lines()
            .find_map(|line| line.strip_prefix(name))
            .expect(name);
        line.split_whitespace().collect::<Vec<_>>()
    };
    assert_eq!(row("saxpy")[0], "2");
    assert_eq!(row("HostToDevice (pageable)")[..2], ["1", "4000"]);
    assert_eq!(row("DeviceToHost (pinned)")[..2], ["1", "4000"]);
    assert_eq!((row("wait")[0], row("step")[0]), ("1", "1"));

    // The total is that of the file's own events.
    let events: Vec<serde_json::Value> = serde_json::from_str(&sample()).unwrap();
    let kernels = events
        .iter()
        .filter(|event| event["cat"] == "device" && event["name"] == "saxpy");
    let micros: f64 = kernels.map(|event| event["dur"].as_f64().unwrap()).sum();
    assert_eq!(row("saxpy")[1], format!("{:.3}", micros / 1e3));
}

#[test]
fn a_trace_reads_however_it_was_saved_again() {
    let (sample, path) = (sample(), fixture("formats/trace-v1.json"));
    let events: serde_json::Value = serde_json::from_str(&sample).unwrap();
    let wrapped = serde_json::json!({"metadata": {"a": [1]}, "traceEvents": events});
    let variants = [
        format!("\u{feff}{}", sample.replace('\n', "\r\n")),
        serde_json::to_string_pretty(&wrapped).unwrap(),
        sample.trim_end().trim_end_matches(']').to_owned(),
    ];
    for text in variants {
        assert_eq!(
            stdout(&mut trace(saved(&text).path())),
            stdout(&mut trace(&path))
        );
    }
}

#[test]
fn names_stay_text() {
    let names = [
        ("=1+1", "'=1+1"),
        ("-x", "'-x"),
        ("@a", "'@a"),
        ("1e5", "'1e5"),
        ("f<a, \"b\">\n", "f<a, \"b\">\n"),
    ];
    for (name, cell) in names {
        let file = saved(sample().replace("\"saxpy\"", &serde_json::to_string(name).unwrap()));
        assert!(
            rows(file.path())
                .iter()
                .any(|row| row["name"] == cell && row["grid_x"] == "4"),
            "{name}"
        );
    }
    let file = saved(sample().replace("saxpy", "\\u001b[2J"));
    assert!(!stdout(&mut trace(file.path())).contains('\u{1b}'));
}

#[test]
fn other_files_are_refused() {
    let newer = sample().replace(r#""version":1"#, r#""version":2"#);
    let damaged = sample().replacen(r#""cat":"launch""#, r#""cat":launch"#, 1);
    let deep = "[".repeat(100_000);
    let cases = [
        ("", "not a trace"),
        ("[]", "not a trace"),
        ("a,b\n", "not a trace"),
        (&deep, "not a trace"),
        (&newer, "version 2"),
        (&damaged, "cut the file off"),
    ];
    for (text, words) in cases {
        assert_fails(&mut trace(saved(text).path()), 1, &["ma trace", words]);
    }
    assert_fails(&mut trace(saved(b"\x1f\x8b\x08").path()), 1, &["gunzip"]);
    assert_fails(&mut trace(saved(b"\xff\xfe[\0").path()), 1, &["UTF-16"]);
    assert_fails(&mut trace("missing.json".as_ref()), 1, &["missing.json"]);
}

#[cfg(target_os = "linux")]
#[test]
fn a_full_disk_is_blamed_on_the_output() {
    let full = fs::File::create("/dev/full").unwrap();
    let mut command = trace(&fixture("formats/trace-v1.json"));
    assert_fails(command.stdout(full), 1, &["standard output", "No space"]);
}

fn made_of(events: impl Iterator<Item = String>) -> tempfile::NamedTempFile {
    let header = r#"[{"ph":"M","name":"hip-rt","args":{"version":1}}"#.to_owned();
    let lines: Vec<_> = std::iter::once(header).chain(events).collect();
    saved(lines.join(",\n") + "]")
}

fn event(kind: &str, name: &str, id: usize, thread: usize, span: [usize; 2], args: &str) -> String {
    let [start, duration] = span;
    format!(
        r#"{{"ph":"X","cat":"{kind}","name":"{name}","tid":{thread},"ts":{start},"dur":{duration},"args":{{"id":{id}{args}}}}}"#
    )
}

fn cells<'a>(summary: &'a str, name: &str) -> Vec<&'a str> {
    let mut rows = summary.lines().filter_map(|line| line.strip_prefix(name));
    let row = rows.find(|row| row.starts_with(' ')).expect(name);
    row.split_whitespace().collect()
}

#[test]
fn work_is_summed_by_device_and_by_range() {
    let launch = |id, thread, start, device: u32| {
        let on = format!(r#","backend":"rocm","device":{device}"#);
        event("launch", "k", id, thread, [start, 1], &on)
    };
    let work = |id, micros| event("device", "k", id, 0, [500, micros], "");
    // `outer` holds `inner`, and `late` outlasts both. Thread 2 has no range.
    let events = [
        launch(1, 1, 0, 0),
        launch(3, 1, 11, 0),
        launch(5, 1, 21, 1),
        launch(6, 2, 22, 1),
        event("range", "inner", 4, 1, [20, 10], ""),
        event("range", "outer", 2, 1, [10, 40], ""),
        launch(8, 1, 60, 0),
        event("range", "late", 7, 1, [40, 60], ""),
        launch(9, 1, 100, 0),
    ];
    let pieces = [
        (1, 1000),
        (3, 2000),
        (5, 4000),
        (6, 8000),
        (8, 16000),
        (5, 32000),
    ];
    let file = made_of(
        events
            .into_iter()
            .chain(pieces.map(|(id, micros)| work(id, micros))),
    );

    let summary = stdout(&mut trace(file.path()));
    assert_eq!(cells(&summary, "outer"), ["1", "0.040", "2", "38.000"]);
    assert_eq!(cells(&summary, "inner"), ["1", "0.010", "1", "36.000"]);
    assert_eq!(cells(&summary, "late"), ["1", "0.060", "1", "16.000"]);
    assert_eq!(
        cells(&summary, "rocm device 0"),
        ["4", "4", "19.000", "0.004"]
    );
    assert_eq!(
        cells(&summary, "rocm device 1"),
        ["2", "2", "44.000", "0.002"]
    );

    let ranges: Vec<_> = (rows(file.path()).iter())
        .map(|row| format!("{} {}{}", row["id"], row["range"], row["range_id"]))
        .collect();
    let expected = "1 ,2 ,3 outer2,4 outer2,5 inner4,6 ,7 outer2,8 late7,9 ";
    assert_eq!(ranges.join(","), expected);
}

#[test]
fn the_csv_of_the_stored_trace_keeps_its_rows_and_columns() {
    let released = fs::read_to_string(fixture("formats/trace-v1.csv")).unwrap();
    let now = stdout(trace(&fixture("formats/trace-v1.json")).arg("--csv"));
    assert_eq!(now.lines().count(), released.lines().count());
    for (now, released) in now.lines().zip(released.lines()) {
        assert!(now.starts_with(&format!("{released},")), "{now}");
    }
}

#[cfg(target_os = "linux")]
#[test]
fn a_trace_may_be_larger_than_memory() {
    const CALLS: usize = 4000;
    // Each range has its own long name, and they end in the reverse of their order.
    let padding = "x".repeat(12_000);
    let range = |id| event("range", &format!("{id}{padding}"), id, 1, [10 * id, 5], "");
    let file = made_of((0..CALLS).rev().map(range));
    assert!(file.as_file().metadata().unwrap().len() > 45 << 20);
    let capped = |options: &str| {
        let mut shell = Command::new("sh");
        let script = format!(r#"ulimit -c 0; ulimit -d 40960; exec "$0" trace "$1" {options}"#);
        shell.args(["-c", &script, env!("CARGO_BIN_EXE_hip-rt")]);
        shell.arg(file.path());
        shell
    };

    let summary = stdout(&mut capped(""));
    let named = summary.lines().filter(|line| line.contains("xxx")).count();
    let further: usize = cells(&summary, "(all further names)")[0].parse().unwrap();
    assert_eq!(named + further, CALLS);
    let csv = stdout(&mut capped("--csv"));
    let ids = csv
        .lines()
        .skip(1)
        .map(|row| row.split(',').next().unwrap());
    assert!(ids.map(|id| id.parse::<usize>().unwrap()).eq(0..CALLS));
    assert_fails(
        capped("").env("TMPDIR", "/missing"),
        1,
        &["/missing", "TMPDIR"],
    );
}
