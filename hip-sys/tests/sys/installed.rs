//! The loader on AMD's own libraries.

use std::ffi::CStr;
use std::ptr::null_mut;

use hip_rt_testkit::{Stack, on_each_stack};
use hip_sys::{Hip, Hiprtc, hipError_t, hiprtcResult};

fn declared(generated: &'static str) -> Vec<&'static str> {
    let name = |line: &'static str| line.trim().strip_prefix("pub fn ")?.split('(').next();
    generated.lines().filter_map(name).collect()
}

#[test]
fn each_release_loads_and_has_the_functions_that_it_exports() {
    let runtime = declared(include_str!("../../src/generated/hip.rs"));
    let compiler = declared(include_str!("../../src/generated/hiprtc.rs"));
    // The two `R0000` functions and `hipExtModuleLaunchKernel` are in no release's main header.
    assert_eq!((runtime.len(), compiler.len()), (493 + 3, 18));

    on_each_stack("gfx90a", |stack| {
        // SAFETY: this is AMD's library.
        let hip = unsafe { Hip::open(stack.library()) }.unwrap();
        let hiprtc = Hiprtc::load(&hip).unwrap();
        let found = (
            runtime.iter().filter(|name| hip.has(name)).count(),
            compiler.iter().filter(|name| hiprtc.has(name)).count(),
        );
        match stack {
            Stack::Hip5_2 => assert_eq!(found, (366 + 3, 11)),
            Stack::Hip6_3 => assert_eq!(found, (443 + 3, 18)),
            // Their patch releases come and go.
            Stack::Hip6_4 => assert!(found.0 > 443 + 3 && found.1 == 18, "{found:?}"),
            Stack::Hip7 => assert!(found.0 >= 492 + 3 && found.1 == 18, "{found:?}"),
        }

        // SAFETY: the function takes any number, and returns a static C string.
        let name = unsafe { CStr::from_ptr(hip.hipGetErrorName(hipError_t(600)).unwrap()) };
        assert_eq!(name, c"hipErrorNotReady");
        // SAFETY: the function checks for null.
        let status = unsafe { hiprtc.hiprtcVersion(null_mut(), null_mut()) };
        assert_eq!(status, Ok(hiprtcResult::HIPRTC_ERROR_INVALID_INPUT));
    });
}
