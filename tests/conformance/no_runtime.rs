//! Machines with no library, no device, or a library that lacks a function.

use std::path::Path;
use std::process::Command;
use std::{env, fs, thread};

use hip_rt::{Backend, Device};
use hip_rt_testkit::{Stack, program_or_skip, rerun, skip_gpu};

use crate::support::assert_refused;

/// Runs `check` in a process of its own, whose only settings are these.
fn with_settings(settings: &[(&str, &Path)], check: impl FnOnce()) {
    const CHILD: &str = "NO_RUNTIME_CHILD";
    if env::var_os(CHILD).is_some() {
        return check();
    }
    rerun(
        "a machine with no runtime",
        &["--exact", thread::current().name().unwrap()],
        |command| {
            for (name, _) in
                env::vars_os().filter(|(name, _)| name.as_encoded_bytes().starts_with(b"HIP_RT_"))
            {
                command.env_remove(name);
            }
            command
                .env_remove("LD_PRELOAD")
                .env(CHILD, "1")
                .envs(settings.iter().copied());
        },
    );
}

#[test]
fn with_no_library_the_error_lists_what_was_tried() {
    with_settings(&[("HIP_RT_LIBRARY", "no such library.so".as_ref())], || {
        if Backend::Cuda.devices().is_ok() {
            return skip_gpu("this machine has a GPU");
        }
        // The feature alone does not make the emulator answer.
        assert_refused(
            Device::new(0),
            &["rocm", "no such library.so", "cuda", "HIP_RT_EMULATOR"],
        );
        assert_refused(Device::count(), &["found no GPU"]);
        Backend::allow_emulator();
        assert_eq!(Device::new(0).unwrap().backend(), Backend::Emulator);
    });
}

#[test]
fn a_misspelt_backend_is_named() {
    with_settings(&[("HIP_RT_BACKEND", "rcom".as_ref())], || {
        assert_refused(Device::new(0), &["HIP_RT_BACKEND", "rcom", "rocm"]);
    });
}

#[test]
fn a_runtime_with_no_device_says_so() {
    if Path::new("/dev/kfd").exists() || env::var_os("HIP_RT_BACKEND").is_some() {
        return;
    }
    let Some(stack) = Stack::newest_or_skip() else {
        return;
    };
    with_settings(&[("HIP_RT_LIBRARY", &stack.library())], || {
        assert_refused(
            Backend::Rocm.device(0),
            &[&format!("HIP {}", stack.release()), "no device", "/dev/kfd"],
        );
    });
}

/// The library says that it is a release newer than the bindings.
#[test]
fn a_missing_function_fails_only_its_own_call() {
    let Some(compiler) = program_or_skip("cc") else {
        return;
    };
    let folder = tempfile::tempdir().unwrap();
    let (source, library) = (
        folder.path().join("hip.c"),
        folder.path().join("libamdhip64.so.9"),
    );
    let mock = r#"
        #include <string.h>
        int hipRuntimeGetVersion(int* version) { *version = 90100000; return 0; }
        int hipGetDeviceCount(int* count) { *count = 1; return 0; }
        int hipGetDevicePropertiesR0600(char* properties, int device) { strcpy(properties + 1160, "gfx1500"); return 0; }
        int hipMemGetInfo(size_t* free, size_t* total) { return 4321; }
    "#;
    fs::write(&source, mock).unwrap();
    assert!(
        Command::new(compiler)
            .args(["-shared", "-fPIC", "-o"])
            .arg(&library)
            .arg(source)
            .status()
            .unwrap()
            .success()
    );
    with_settings(&[("HIP_RT_LIBRARY", &library)], || {
        let device = Device::new(0).unwrap();
        assert_eq!(
            (device.backend(), &*device.properties().target),
            (Backend::Rocm, "gfx1500")
        );
        assert_refused(
            device.stream(),
            &["hipDeviceGetStreamPriorityRange", "newer release"],
        );
        assert_refused(device.free_memory(), &["hipMemGetInfo", "4321"]);
        device.synchronize().unwrap();
    });
}
