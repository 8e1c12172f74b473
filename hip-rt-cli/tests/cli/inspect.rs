//! `inspect`, against what LLVM's tools find.

use std::fs;
use std::path::Path;
use std::process::{Command, Stdio};

use hip_rt_testkit::{fixture, program_or_skip};
use serde_json::Value;

use crate::{assert_contains, assert_fails, hip_rt, images, rocrand_or_skip, stdout};

fn inspect(file: &Path) -> Value {
    let json = stdout(
        hip_rt()
            .args(["inspect", "--json"])
            .arg(file)
            .env("HIP_RT_LIBRARY", "/no/such/library"),
    );
    serde_json::from_str(&json).unwrap()
}

fn items<'a>(value: &'a Value, key: &str) -> &'a [Value] {
    value[key].as_array().unwrap()
}

/// Asserts that each list in `found` is as long as in `expected`, and agrees on these keys.
#[track_caller]
fn assert_agree(found: &[Value], expected: &[Value], keys: &[&str]) {
    let pick = |list: &[Value]| -> Vec<Vec<Value>> {
        list.iter()
            .map(|item| keys.iter().map(|&key| item[key].clone()).collect())
            .collect()
    };
    assert_eq!(pick(found), pick(expected));
}

#[test]
fn json_has_the_expected_values() {
    let expected: Value =
        serde_json::from_slice(&fs::read(fixture("code-objects/expected.json")).unwrap()).unwrap();
    for file in images("code-objects") {
        let report = inspect(&file);
        let found = items(&report, "code_objects");
        let listed = items(
            &expected["files"][file.file_name().unwrap().to_str().unwrap()],
            "code_objects",
        );
        assert_agree(
            found,
            listed,
            &["target", "code_object_version", "bundle_entry"],
        );
        for (found, listed) in found.iter().zip(listed) {
            let (found, listed) = (items(found, "kernels"), items(listed, "kernels"));
            assert_agree(
                found,
                listed,
                &[
                    "name",
                    "demangled",
                    "kernarg_size",
                    "group_segment_size",
                    "hidden_args",
                ],
            );
            for (found, listed) in found.iter().zip(listed) {
                assert_agree(
                    items(found, "args"),
                    items(listed, "args"),
                    &["offset", "size", "kind"],
                );
            }
        }
    }
}

/// The values of `key` in the YAML that `llvm-readelf --notes` prints, at one level of indentation.
fn values<'a>(notes: &'a str, indent: usize, key: &str) -> Vec<&'a str> {
    let value = |line: &'a str| {
        let (margin, entry) = line.split_at_checked(indent)?;
        matches!(margin.trim(), "" | "-")
            .then_some(entry)?
            .strip_prefix(key)?
            .strip_prefix(':')
    };
    notes.lines().filter_map(value).map(str::trim).collect()
}

fn texts<'a>(list: impl IntoIterator<Item = &'a Value>, key: &str) -> Vec<String> {
    list.into_iter()
        .map(|item| item[key].to_string().replace('"', ""))
        .collect()
}

#[test]
fn rocrand_is_listed_as_llvm_lists_it() {
    let tools = [
        "llvm-objcopy-22",
        "clang-offload-bundler-15",
        "llvm-readelf-22",
    ]
    .map(program_or_skip);
    let (Some(library), [Some(objcopy), Some(bundler), Some(readelf)]) = (rocrand_or_skip(), tools)
    else {
        return;
    };
    let folder = tempfile::tempdir().unwrap();
    let run = |program: &Path, args: &[&str]| {
        stdout(Command::new(program).args(args).current_dir(&folder))
    };
    run(
        &objcopy,
        &[
            "--dump-section",
            ".hip_fatbin=bundle",
            library.to_str().unwrap(),
            "copy",
        ],
    );
    let listing = run(&bundler, &["--type=o", "--input=bundle", "--list"]);
    let mut ids: Vec<_> = listing.lines().filter(|id| id.starts_with("hip")).collect();
    ids.sort_unstable();

    let report = inspect(library);
    let objects = items(&report, "code_objects");
    assert_eq!(texts(objects, "bundle_entry"), ids);
    for (object, id) in objects.iter().zip(ids) {
        run(
            &bundler,
            &[
                "--type=o",
                "--input=bundle",
                "--unbundle",
                "--output=entry",
                &format!("--targets={id}"),
            ],
        );
        let notes = run(&readelf, &["--notes", "entry"]);
        let kernels = items(object, "kernels");
        for (ours, theirs) in [
            ("name", ".name"),
            ("kernarg_size", ".kernarg_segment_size"),
            ("vgpr_count", ".vgpr_count"),
        ] {
            assert_eq!(texts(kernels, ours), values(&notes, 4, theirs), "{id}");
        }
        let args = || {
            kernels.iter().flat_map(|kernel| {
                items(kernel, "args")
                    .iter()
                    .chain(items(kernel, "hidden_args"))
            })
        };
        for (ours, theirs) in [
            ("offset", ".offset"),
            ("size", ".size"),
            ("kind", ".value_kind"),
        ] {
            assert_eq!(texts(args(), ours), values(&notes, 8, theirs), "{id}");
        }
    }
    assert_eq!(
        objects
            .iter()
            .map(|object| items(object, "kernels").len())
            .sum::<usize>(),
        560
    );
}

#[test]
fn the_table_shows_targets_layouts_and_globals() {
    let table = |file| stdout(hip_rt().arg("inspect").arg(fixture(file)));
    assert_contains(
        &table("code-objects/globals_v5_bundle.co"),
        &[
            "gfx1030: code object v5, 2 kernels, 6 globals",
            "up to 128 threads",
            "512 shared bytes",
            "global config::level: 2 bytes",
            "global shared_total: 4 bytes, managed",
        ],
    );
    assert_contains(
        &table("code-objects/templates_v6_dwarf.hsaco"),
        &[
            "symbol _Z4fillPii",
            "20    12  by_value       geo::Point origin",
        ],
    );
    assert_contains(
        &table("code-objects/two_units_v5_host.so"),
        &["translation unit 1"],
    );
    assert_contains(
        &table("code-objects/scale_v5_triton.hsaco"),
        &["(added by Triton)"],
    );
    assert_contains(&table("bad-images/constructor.hsaco"), &["of kind init"]);
    assert_contains(
        &table("nvidia/zstd.fatbin"),
        &["sm_90: cubin", "sm_80: PTX 8.0"],
    );
}

#[test]
fn a_name_stays_text() {
    let mut bytes = fs::read(fixture("bad-images/src/good.hsaco")).unwrap();
    let name = bytes
        .windows(6)
        .position(|window| window == b"\xa5store")
        .unwrap()
        + 1;
    bytes[name..][..5].copy_from_slice(b"\"\n\x1b[\\");
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, bytes).unwrap();

    assert_eq!(
        inspect(file.path())["code_objects"][0]["kernels"][0]["name"],
        "\"\n\x1b[\\"
    );
    assert_contains(
        &stdout(hip_rt().arg("inspect").arg(file.path())),
        &[r#"kernel "\n\u{1b}[\("#],
    );
    assert_contains(
        &stdout(hip_rt().arg("bindgen").arg(file.path())),
        &[r#"#[link_name = "\"\n\u{1b}[\\"]"#],
    );
}

#[test]
fn a_bad_file_is_an_error_that_names_it() {
    for command in ["inspect", "bindgen"] {
        assert_fails(
            hip_rt().args([command, "no such file.co"]),
            1,
            &["cannot read `no such file.co`"],
        );
        assert_fails(
            hip_rt()
                .arg(command)
                .arg(fixture("code-objects/src/axpy.hip")),
            1,
            &["axpy.hip: not a GPU code object"],
        );
        assert_fails(
            hip_rt()
                .arg(command)
                .arg(fixture("bad-images/bss_past_end.hsaco")),
            1,
            &["bss_past_end.hsaco", "`.bss`"],
        );
        assert_fails(hip_rt().arg(command), 2, &["<FILE>"]);
    }
}

#[cfg(unix)]
#[test]
fn pipes_work_at_both_ends() {
    use std::io::Write;

    let mut command = hip_rt();
    command.args(["inspect", "--json", "/dev/stdin"]);
    let mut child = command
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    drop(child.stdout.take());
    child
        .stdin
        .take()
        .unwrap()
        .write_all(&fs::read(fixture("code-objects/vectors_v5_multi.co")).unwrap())
        .unwrap();
    let output = child.wait_with_output().unwrap();
    assert_eq!(
        (
            output.status.code(),
            &*String::from_utf8_lossy(&output.stderr)
        ),
        (Some(0), "")
    );
}

#[test]
fn an_unusable_kernel_is_listed_with_its_fault() {
    let path = fixture("foreign/one_bad_kernel.co");
    let command = |name: &str| {
        let mut command = hip_rt();
        command.arg(name).arg(&path);
        command
    };
    let fault = "argument 1 (`out`): its 8 bytes at offset 4096";
    assert_contains(
        &stdout(&mut command("inspect")),
        &[
            "1 kernel, 0 globals, 1 unusable kernel",
            "unusable kernel broken",
            fault,
        ],
    );
    let report: serde_json::Value =
        serde_json::from_str(&stdout(command("inspect").arg("--json"))).unwrap();
    let object = &report["code_objects"][0];
    assert_eq!(object["kernels"].as_array().unwrap().len(), 1);
    assert_eq!(object["unusable_kernels"][0]["name"], "broken");
    assert_contains(
        &stdout(&mut command("bindgen")),
        &["pub fn store(", "`broken` is left out", fault],
    );
    let mut run = command("run");
    run.args("broken --grid 1 --block 1 u32:41 null".split(' '));
    assert_fails(
        run.env("HIP_RT_BACKEND", "emulator"),
        1,
        &["`broken`", fault],
    );
}
