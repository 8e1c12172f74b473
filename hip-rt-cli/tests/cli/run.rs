//! `run`.

use std::fs;
use std::process::Command;

use hip_rt_testkit::{Compiler, Stack, fixture};
use tempfile::TempDir;

use crate::{assert_fails, hip_rt, stdout};

const AXPY: &str = "axpy_v4_xnack.co";
const SCALARS: &str = "scalars_v4_bundle.co";

/// A folder to run in, with `x` holding the floats 0 to 99.
struct Folder(TempDir);

fn floats(values: impl Iterator<Item = f32>) -> Vec<u8> {
    values.flat_map(f32::to_le_bytes).collect()
}

fn ramp(step: f32) -> Vec<u8> {
    floats((0..100_u8).map(|index| f32::from(index) * step))
}

impl Folder {
    fn new() -> Self {
        let folder = tempfile::tempdir().unwrap();
        fs::write(folder.path().join("x"), ramp(1.0)).unwrap();
        Self(folder)
    }

    /// `hip-rt run FILE`, and then the words of `line`.
    fn run(&self, file: impl AsRef<std::path::Path>, line: &str) -> Command {
        let mut command = hip_rt();
        command
            .arg("run")
            .arg(fixture("code-objects").join(file))
            .args(line.split_whitespace());
        command
            .current_dir(&self.0)
            .env("HIP_RT_BACKEND", "emulator");
        command
    }

    fn read(&self, name: &str) -> Vec<u8> {
        fs::read(self.0.path().join(name)).unwrap()
    }
}

#[test]
fn a_kernel_runs_from_files_to_files_on_every_stack() {
    for stack in Stack::installed() {
        let folder = Folder::new();
        let mut first = folder.run(
            AXPY,
            "axpy --grid 2 --block 64 f32:0.5 in:x out:y:400 u32:100",
        );
        assert_eq!(stdout(stack.configure(&mut first, "gfx90a")), "");
        assert_eq!(folder.read("y"), ramp(0.5));
        let mut second = folder.run(
            AXPY,
            "axpy f32:2.5 in:x inout:y u32:0x64 --grid 1,1 --block 128,1,1",
        );
        stdout(stack.configure(&mut second, "gfx90a"));
        assert_eq!(folder.read("y"), ramp(3.0));
    }
}

#[test]
fn every_kind_of_value_arrives() {
    let folder = Folder::new();
    let result = |file, line: &str| {
        stdout(folder.run(file, line).args(["--grid", "1", "--block", "1"]));
        folder.read("r")
    };
    assert_eq!(
        result(SCALARS, "char_then_double i8:-128 f64:1e3 out:r:8"),
        872_f64.to_le_bytes()
    );
    assert_eq!(
        result(
            SCALARS,
            "small_scalars bool:true i16:-300 u8:255 f16:0 i32:0 out:r:4"
        ),
        (-45_f32).to_le_bytes()
    );
    assert_eq!(
        result(
            SCALARS,
            "small_scalars bool:false i16:0 u8:0 f16:1.5 i32:-1_000 out:r:4"
        ),
        (-998.5_f32).to_le_bytes()
    );
    let float4 = "float4_after_int i32:1 hex:00000040000000000000000000008040 out:r:4";
    assert_eq!(result("vectors_v5_multi.co", float4), 7_f32.to_le_bytes());
    assert_eq!(result(AXPY, "axpy f32:1 null out:r:8 u32:0"), [0; 8]);
}

#[test]
fn an_overload_is_chosen_by_the_arguments_and_a_device_by_its_number() {
    let folder = Folder::new();
    let mut command = folder.run(
        "templates_v6_dwarf.hsaco",
        "fill --grid 1 --block 2 --device 1 out:r:8 f32:4",
    );
    stdout(command.env("HIP_RT_EMULATOR", "gfx90a,gfx942"));
    assert_eq!(folder.read("r"), floats([4.0; 2].into_iter()));
}

#[cfg(unix)]
#[test]
fn a_path_may_hold_anything() {
    use std::os::unix::ffi::OsStrExt;

    let folder = Folder::new();
    fs::rename(
        folder.0.path().join("x"),
        folder.0.path().join("-in: größe"),
    )
    .unwrap();
    let name: &[u8] = if cfg!(target_os = "linux") {
        b"a:1 \xff"
    } else {
        b"a:1 b"
    };
    let output = [b"out:", name, b":400"].concat();
    let mut command = folder.run(AXPY, "axpy --grid 1 --block 100 f32:1");
    stdout(
        command
            .arg("in:-in: größe")
            .arg(std::ffi::OsStr::from_bytes(&output))
            .arg("u32:100"),
    );
    assert_eq!(
        fs::read(folder.0.path().join(std::ffi::OsStr::from_bytes(name))).unwrap(),
        ramp(1.0)
    );
}

#[test]
fn a_malformed_command_is_a_usage_error() {
    for (words, cause) in [
        ("u8:256", "not a value of `u8`"),
        ("u32:-1", "not a value of `u32`"),
        ("i8:-129", "not a value of `i8`"),
        ("f32:1e99", "not a value of `f32`"),
        ("f32:0,5", "not a value of `f32`"),
        ("100", "expected KIND:VALUE"),
        ("hex:123", "pairs of hexadecimal digits"),
        ("out:y", "out:PATH:BYTES"),
        ("in:", "the path is empty"),
    ] {
        assert_fails(
            &mut Folder::new().run(AXPY, &format!("axpy --grid 1 --block 1 {words}")),
            2,
            &[cause],
        );
    }
    assert_fails(
        &mut Folder::new().run(AXPY, "axpy --grid 1,1,1,1 --block 1"),
        2,
        &["one to three"],
    );
}

#[test]
fn a_failure_names_its_cause_and_touches_no_file() {
    let folder = Folder::new();
    fs::write(folder.0.path().join("y"), "precious").unwrap();
    for (file, line, cause) in [
        (
            AXPY,
            "axpi --block 64 f32:1 in:x out:y:400 u32:100",
            "did you mean `axpy`",
        ),
        (
            AXPY,
            "axpy --block 64 f32:1 in:x out:y:400",
            "takes 4 arguments",
        ),
        (
            AXPY,
            "axpy --block 64 f64:1 in:x out:y:400 u32:100",
            "argument 0",
        ),
        (
            AXPY,
            "axpy --block 64 f32:1 u64:0 out:y:400 u32:100",
            "takes a pointer",
        ),
        (
            AXPY,
            "axpy --block 2048 f32:1 in:x out:y:400 u32:100",
            "1024",
        ),
        (
            AXPY,
            "axpy --block 64 f32:1 in:absent out:y:400 u32:100",
            "cannot read `absent`",
        ),
        (
            AXPY,
            "axpy --block 64 f32:1 in:x out:absent/y:400 u32:100",
            "cannot write `absent/y`",
        ),
        (
            AXPY,
            "axpy --block 64 f32:1 out:./y:400 out:y:400 u32:100",
            "another output",
        ),
        (
            AXPY,
            "axpy --block 64 f32:1 in:x out:y:99999999999999999 u32:100",
            "memory",
        ),
        (
            AXPY,
            "axpy --block 64 f32:1 in:x out:y:40 u32:100",
            "argument 2",
        ),
        (
            AXPY,
            "axpy --block 64 f32:1 in:x out:y:0 u32:100",
            "an empty buffer",
        ),
        (
            "scalars_v5_names.hsaco",
            "takes_int --block 1 out:y:4 i32:1",
            "HIP_RT_EMULATOR=gfx1100",
        ),
        (
            "../bad-images/constructor.hsaco",
            "store --block 1 out:y:4 i32:1",
            "constructor",
        ),
    ] {
        assert_fails(folder.run(file, line).args(["--grid", "1"]), 1, &[cause]);
        assert_eq!(folder.read("y"), b"precious");
    }
}

#[test]
fn an_input_is_read_only() {
    let folder = Folder::new();
    assert_fails(
        &mut folder.run(SCALARS, "takes_int --grid 1 --block 1 in:x i32:7"),
        1,
        &["takes_int", "argument 0"],
    );
    assert_eq!(folder.read("x"), ramp(1.0));
}

#[test]
fn races_are_looked_for_when_the_variable_says_so() {
    let folder = Folder::new();
    // Rows of a block have the same indices, so each element is updated by two waves.
    let axpy = |block: &str, checker| {
        let line = format!("axpy --grid 1 --block {block} f32:1 in:x out:y:400 u32:64");
        let mut command = folder.run(AXPY, &line);
        command.env("HIP_RT_EMULATOR_CHECKER", checker);
        command
    };
    stdout(&mut axpy("64", "races"));
    stdout(&mut axpy("64,2", "on"));
    let words = ["data race", "thread (0, 1, 0)", "thread (0, 0, 0)"];
    assert_fails(&mut axpy("64,2", "races"), 1, &words);
}

#[test]
fn dynamic_shared_memory_is_passed_on() {
    let Some(clang) = Compiler::Clang22.or_skip() else {
        return;
    };
    let source = "#include <hip/hip_runtime.h>
        __global__ void reverse(float* x) {
            extern __shared__ float tile[];
            tile[threadIdx.x] = x[threadIdx.x];
            __syncthreads();
            x[threadIdx.x] = tile[99 - threadIdx.x];
        }";
    let folder = Folder::new();
    stdout(&mut folder.run(
        clang.source(source).build(),
        "reverse --grid 1 --block 100 --shared 400 inout:x",
    ));
    assert_eq!(folder.read("x"), floats((0..100_u8).rev().map(f32::from)));
}

#[test]
fn a_file_of_several_pieces_goes_through_whole() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("data");
    let mut bytes = (0..=250).collect::<Vec<u8>>().repeat(150_000);
    fs::write(&path, &bytes).unwrap();
    let mut run = hip_rt();
    run.arg("run").arg(fixture("foreign/regular.co"));
    run.args("store --grid 1 --block 1 u32:41 inout:data".split(' '));
    stdout(run.current_dir(&folder).env("HIP_RT_BACKEND", "emulator"));
    bytes[..4].copy_from_slice(&42_u32.to_le_bytes());
    assert!(fs::read(&path).unwrap() == bytes);
}
