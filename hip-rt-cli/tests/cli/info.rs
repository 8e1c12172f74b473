//! `info`.

use hip_rt_testkit::Stack;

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
