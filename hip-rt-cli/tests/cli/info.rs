//! `info`.

use hip_rt_testkit::{Stack, fixture};

use crate::{assert_contains, hip_rt, stdout};

#[test]
fn every_backend_is_reported() {
    let report = stdout(
        hip_rt()
            .arg("info")
            .env("HIP_RT_LIBRARY", "/no/such/library"),
    );
    assert_contains(
        &report,
        &[
            "rocm: not available",
            "/no/such/library",
            "cuda: ",
            "emulator: ",
            "(gfx90a",
            "selected: ",
        ],
    );
}

#[test]
fn devices_are_listed() {
    for stack in Stack::installed() {
        let report = stdout(stack.configure(hip_rt().arg("info"), "gfx90a,gfx1030"));
        assert_contains(
            &report,
            &[
                "device 0: ",
                "(gfx90a",
                "device 1: ",
                "(gfx1030",
                stack.release(),
            ],
        );
    }
}

#[test]
fn a_backend_that_cannot_work_fails_after_the_report() {
    for (backend, cause) in [("rocm", "/no/such/library"), ("vulkan", "HIP_RT_BACKEND")] {
        let output = hip_rt()
            .arg("info")
            .env("HIP_RT_BACKEND", backend)
            .env("HIP_RT_LIBRARY", "/no/such/library")
            .output()
            .unwrap();
        assert_eq!(output.status.code(), Some(1));
        assert_contains(&String::from_utf8_lossy(&output.stdout), &["emulator: "]);
        assert_contains(&String::from_utf8_lossy(&output.stderr), &[cause]);
    }
}

#[test]
fn an_integrated_gpu_is_marked_and_passed_over() {
    let Some(stack) = Stack::Hip7.or_skip() else {
        return;
    };
    let report = stdout(stack.configure(hip_rt().arg("info"), "gfx1036,gfx1100"));
    let parts = ["(gfx1036), integrated\n", "(gfx1100)\n", "best device is 1"];
    assert_contains(&report, &parts);
}

#[test]
fn installations_overrides_and_what_hides_a_device_are_named() {
    let Some(stack) = Stack::Hip7.or_skip() else {
        return;
    };
    let rocm = tempfile::tempdir().unwrap();
    std::fs::create_dir(rocm.path().join("lib")).unwrap();
    let output = (stack.configure(hip_rt().arg("info"), "gfx90a"))
        .env("HIP_PATH", rocm.path())
        .env("CUDA_VISIBLE_DEVICES", "-1")
        .env("HSA_OVERRIDE_GFX_VERSION_1", "9.0.10")
        .output()
        .unwrap();
    let installed = format!("installed in {} (HIP_PATH)", rocm.path().display());
    let parts = [&*installed, "\nHSA_OVERRIDE_GFX_VERSION_1=9.0.10\n"];
    assert_contains(&String::from_utf8_lossy(&output.stdout), &parts);
    let parts = [
        "finds no device",
        "hidden by CUDA_VISIBLE_DEVICES=-1 and HSA_",
    ];
    assert_contains(&String::from_utf8_lossy(&output.stderr), &parts);
}

#[test]
fn a_wrong_target_names_the_device_that_can_run_the_file_and_the_override() {
    let Some(stack) = Stack::Hip7.or_skip() else {
        return;
    };
    let mut command = hip_rt();
    command
        .arg("run")
        .arg(fixture("code-objects/axpy_v4_xnack.co"))
        .args(["axpy", "--grid=1", "--block=1"]);
    let output = (stack.configure(&mut command, "gfx1036,gfx90a"))
        .env("HSA_OVERRIDE_GFX_VERSION", "10.3.6")
        .output()
        .unwrap();
    let parts = [
        "device 1 (gfx90a",
        "`Device::new(1)`",
        "HSA_OVERRIDE_GFX_VERSION=10.3.6",
    ];
    assert_contains(&String::from_utf8_lossy(&output.stderr), &parts);
}
