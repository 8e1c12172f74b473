//! The search, on folders of tiny mock libraries. Each search gets a process of its own.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use hip_sys::{CallError, Hip, Hiprtc, hipError_t};
use tempfile::TempDir;

use crate::stdout;

const RTC: &str = "int hiprtcCompileProgram(void) { return 0; }";

/// A temporary folder, with a space and an accent in its name.
struct Mocks(TempDir);

impl Mocks {
    fn new() -> Self {
        Self(TempDir::with_prefix("ROCm é ").unwrap())
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn file(&self, name: &str, text: &str) -> PathBuf {
        let path = self.path(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, text).unwrap();
        path
    }

    /// Rust needs `cc` to link, so it is always there.
    fn library(&self, name: &str, source: &str) -> PathBuf {
        let path = self.file(name, "");
        let soname = format!("-Wl,-soname,{}", path.file_name().unwrap().display());
        let mut cc = Command::new("cc");
        cc.args(["-shared", "-fPIC", &soname, "-o"]).arg(&path);
        stdout(cc.arg(self.file("mock.c", source)));
        path
    }

    fn runtime(&self, name: &str, version: u32) -> PathBuf {
        self.library(name, &runtime_source(version))
    }
}

fn runtime_source(version: u32) -> String {
    format!("int hipRuntimeGetVersion(int *version) {{ *version = {version}; return 0; }}")
}

#[test]
#[ignore = "run by the other tests, which read what it prints"]
fn child() {
    if let Some(first) = env::var_os("LOAD_FIRST") {
        // SAFETY: the file is one of our mocks.
        unsafe { Hip::open(first) }.unwrap();
    }
    match Hip::load() {
        Ok(hip) => println!(
            "HIP {} at {}.",
            hip.version().unwrap(),
            hip.path().display()
        ),
        Err(error) => println!("{error}"),
    }
}

#[track_caller]
fn search(variables: &[(&str, &dyn AsRef<OsStr>)]) -> String {
    let mut command = Command::new(env::current_exe().unwrap());
    command.args(["search::child", "--exact", "--ignored", "--nocapture"]);
    stdout(command.env_clear().envs(variables.iter().copied()))
}

#[track_caller]
fn assert_found(variables: &[(&str, &dyn AsRef<OsStr>)], expected: &Path) {
    let report = search(variables);
    let ending = format!(" at {}.\n", expected.display());
    assert!(report.contains(&ending), "wanted{ending}got {report}");
}

#[test]
fn places_are_tried_in_the_documented_order() {
    let mocks = Mocks::new();
    let named = mocks.runtime("any-name.so", 1);
    let loaded = mocks.runtime("vendored/libamdhip64.so.6", 2);
    let rocm = mocks.runtime("rocm/lib/libamdhip64.so.5", 3);
    let hip = mocks.runtime("hip/lib64/libamdhip64.so", 4);
    let listed = mocks.runtime("listed/libamdhip64.so.7", 5);
    let pip = "env/lib/python3.12/site-packages/_rocm_sdk_core/lib/libamdhip64.so.7";
    let pip = mocks.runtime(pip, 6);
    let variables: [(&str, &dyn AsRef<OsStr>); 6] = [
        ("HIP_RT_LIBRARY", &named),
        ("LOAD_FIRST", &loaded),
        ("ROCM_PATH", &mocks.path("rocm")),
        ("HIP_PATH", &mocks.path("hip")),
        ("LD_LIBRARY_PATH", &mocks.path("listed")),
        ("VIRTUAL_ENV", &mocks.path("env")),
    ];
    for (first, expected) in [&named, &loaded, &rocm, &hip, &listed, &pip]
        .iter()
        .enumerate()
    {
        assert_found(&variables[first..], expected);
    }
}

#[test]
fn the_newest_core_folder_wins_by_number() {
    let mocks = Mocks::new();
    mocks.runtime("core-7.9/lib/libamdhip64.so.7", 70_900_001);
    let newest = mocks.runtime("core-7.14/lib/libamdhip64.so.7", 71_460_850);
    let report = search(&[("ROCM_PATH", &mocks.path(""))]);
    assert!(report.contains(&format!("HIP 7.14.60850 at {}.", newest.display())));
}

#[test]
fn a_future_release_is_found_and_broken_files_are_passed_over() {
    let mocks = Mocks::new();
    mocks.file("lib/libamdhip64.so.14", "not a library");
    mocks.library("lib/libamdhip64.so.13", "int unrelated;");
    let good = mocks.runtime("lib/libamdhip64.so.12", 120_000_000);
    mocks.runtime("lib/libamdhip64.so.9", 90_000_000);
    let root = mocks.path("");
    assert_found(&[("HIP_RT_LIBRARY", &""), ("ROCM_PATH", &root)], &good);
}

#[test]
fn a_named_library_that_fails_is_an_error_rather_than_a_reason_to_search() {
    let mocks = Mocks::new();
    mocks.runtime("lib/libamdhip64.so", 1);
    for (file, reason) in [
        (mocks.path("absent.so"), "No such file"),
        (mocks.path("lib"), "it is a folder"),
        (mocks.file("text.so", "text"), "too short"),
        (mocks.library("other.so", "int x;"), "does not export"),
    ] {
        let report = search(&[("HIP_RT_LIBRARY", &file), ("ROCM_PATH", &mocks.path(""))]);
        let line = format!("Tried:\n  {} (HIP_RT_LIBRARY): ", file.display());
        assert!(
            report.contains(&line) && report.contains(reason),
            "{report}"
        );
    }
}

#[test]
fn missing_symbols_and_unknown_codes_are_values() {
    let mocks = Mocks::new();
    let source =
        runtime_source(50_221_153) + "int hipInit(unsigned flags) { return 4000 + flags; }";
    // SAFETY: the mock has no initialisers, and its functions have HIP's signatures.
    let hip = unsafe { Hip::open(mocks.library("mock.so", &source)) }.unwrap();
    assert!(hip.has("hipInit") && !hip.has("hipDeviceSynchronize") && !hip.has("hip\0Init"));
    // SAFETY: neither function takes a pointer.
    let (present, absent) = unsafe { (hip.hipInit(2), hip.hipDeviceSynchronize()) };
    assert_eq!(present, Ok(hipError_t(4002)));
    assert!((absent.unwrap_err().to_string()).contains("`hipDeviceSynchronize`"));
    assert!(matches!(
        hip.device_properties(0),
        Err(CallError::Missing(_))
    ));
}

#[test]
fn hiprtc_comes_from_inside_or_from_the_matching_release_beside() {
    let mocks = Mocks::new();
    let inside = mocks.library("both.so", &(runtime_source(50_200_000) + RTC));
    let alone = mocks.runtime("runtime.so", 70_100_000);
    mocks.library("libhiprtc.so.8", RTC);
    mocks.library("libhiprtc-builtins.so.7", RTC);
    let beside = mocks.library("libhiprtc.so.7", RTC);
    for (runtime, expected) in [(&inside, &inside), (&alone, &beside)] {
        // SAFETY: the file is one of our mocks.
        let hip = unsafe { Hip::open(runtime) }.unwrap();
        assert_eq!(Hiprtc::load(&hip).unwrap().path(), expected);
    }
}
