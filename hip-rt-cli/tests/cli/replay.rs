//! `replay`.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use hip_rt_testkit::{Stack, fixture};

use crate::{assert_contains, assert_fails, hip_rt, stdout};

fn replay(path: &Path) -> Command {
    let mut command = hip_rt();
    command.arg("replay").arg(path);
    command
}

/// Records `y = 0.5·x`, for `x` of 1, 2, 3 and 4, on an emulated `target`.
fn record(folder: &Path, file: &str, target: &str) -> PathBuf {
    fs::write(
        folder.join("x"),
        [1f32, 2.0, 3.0, 4.0].map(f32::to_le_bytes).as_flattened(),
    )
    .unwrap();
    let mut run = hip_rt();
    run.arg("run").arg(fixture("code-objects").join(file));
    run.args("axpy --grid 1 --block 4 f32:0.5 in:x out:y:16 u32:4".split(' '));
    run.env("HIP_RT_BACKEND", "emulator")
        .env("HIP_RT_EMULATOR", target);
    stdout(run.current_dir(folder).env("HIP_RT_RECORD", "launches"));
    folder
        .join("launches")
        .read_dir()
        .unwrap()
        .next()
        .unwrap()
        .unwrap()
        .path()
}

/// Makes an edited recording's checksum right.
fn seal(bytes: &mut [u8]) {
    let (contents, checksum) = bytes.split_last_chunk_mut().unwrap();
    let fnv = |hash: u64, &byte| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3);
    *checksum = contents
        .iter()
        .fold(0xcbf2_9ce4_8422_2325, fnv)
        .to_le_bytes();
}

#[test]
fn the_stored_recording_replays_on_every_stack() {
    let path = fixture("formats/recording-v1.launch");
    assert_contains(
        &stdout(&mut replay(&path)),
        &["filter::blend<1>", "the same outputs"],
    );
    for stack in Stack::installed() {
        assert_contains(
            &stdout(stack.configure(&mut replay(&path), "gfx90a")),
            &["the same outputs on rocm"],
        );
    }
}

#[test]
fn the_emulator_takes_the_recorded_target() {
    let folder = tempfile::tempdir().unwrap();
    let path = record(folder.path(), "axpy_v6_generic.co", "gfx1201");
    let on_emulator = || {
        let mut command = replay(&path);
        command.env("HIP_RT_BACKEND", "emulator");
        command
    };
    assert_contains(
        &stdout(&mut on_emulator()),
        &["the same outputs on emulator device 0 (gfx1201"],
    );
    assert_fails(
        on_emulator().args(["--device", "0"]),
        1,
        &["gfx90a", "gfx12"],
    );
}

#[test]
fn a_difference_and_damage_are_told_apart() {
    let folder = tempfile::tempdir().unwrap();
    let path = record(folder.path(), "axpy_v4_xnack.co", "gfx90a");
    let mut bytes = fs::read(&path).unwrap();
    let results = [0.5f32, 1.0, 1.5, 2.0].map(f32::to_le_bytes);
    let at = bytes
        .windows(16)
        .position(|window| window == results.as_flattened())
        .unwrap();
    bytes[at + 9] = 1;
    fs::write(&path, &bytes).unwrap();
    assert_fails(&mut replay(&path), 1, &["damaged"]);

    seal(&mut bytes);
    fs::write(&path, &bytes).unwrap();
    assert_fails(
        &mut replay(&path),
        1,
        &[
            "argument 2",
            "byte 9",
            "recorded 1, replayed 0",
            "1 byte differs",
        ],
    );

    bytes[8] = 2;
    fs::write(&path, &bytes).unwrap();
    assert_fails(&mut replay(&path), 1, &["version 2", "update"]);
    assert_fails(
        &mut replay(&folder.path().join("x")),
        1,
        &["not a recording"],
    );
    assert_fails(&mut replay(folder.path()), 1, &["no `.launch` file"]);
    assert_fails(&mut replay(&folder.path().join("missing")), 1, &["missing"]);
}

#[test]
fn a_folder_is_replayed_up_to_the_first_difference() {
    let folder = tempfile::tempdir().unwrap();
    let same = fs::read(record(folder.path(), "axpy_v4_xnack.co", "gfx90a")).unwrap();
    let save = |name: &str, bytes: &[u8]| fs::write(folder.path().join(name), bytes).unwrap();
    let on_emulator = || {
        let mut command = replay(folder.path());
        command.env("HIP_RT_BACKEND", "emulator");
        command
    };
    save("7-000002-b.launch", &same);
    save("7-000010-a.launch", &same);
    assert_eq!(
        stdout(&mut on_emulator()),
        "2 launches gave the same outputs\n"
    );

    let mut differs = same.clone();
    let results = [0.5f32, 1.0, 1.5, 2.0].map(f32::to_le_bytes);
    let at = (same.windows(16)).position(|window| window == results.as_flattened());
    differs[at.unwrap()] = 1;
    seal(&mut differs);
    // As text, both of these would come before the first that differs.
    save("7-1000000-a.launch", &differs);
    save("12-000001-a.launch", &differs);
    save("7-999999-c.launch", &differs);
    let words = ["7-999999-c.launch, after 2 launches", "`axpy", "argument 2"];
    assert_fails(&mut on_emulator(), 1, &words);

    save("7-000003-a.launch", &same[..100]);
    assert_fails(&mut on_emulator(), 1, &["7-000003-a.launch"]);
}
