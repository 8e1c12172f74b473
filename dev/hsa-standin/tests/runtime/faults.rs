//! Tests of what a whole process prints, and of how it ends.

use std::env;
use std::os::unix::process::ExitStatusExt;
use std::process::{Command, ExitStatus};
use std::ptr::null_mut;

use hip_rt_testkit::Stack;

use crate::hip::*;
use crate::{DEVICES, has_compilers};

/// Runs one of the ignored tests below on each stack, and gives how it ended and what it printed.
fn outcomes(child: &str, devices: &str) -> impl Iterator<Item = (ExitStatus, String)> {
    Stack::installed()
        .filter(|_| has_compilers())
        .map(move |stack| {
            let mut command = Command::new(env::current_exe().unwrap());
            command.args(["--ignored", "--exact", &format!("faults::{child}")]);
            let output = stack.configure(&mut command, devices).output().unwrap();
            let text =
                String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
            (output.status, format!("{stack}: {text}"))
        })
}

/// Before 7 the runtime aborts. From then on, its calls give `hipErrorLaunchFailure`.
fn assert_faulted(status: ExitStatus, text: &str) {
    match text.starts_with(&Stack::Hip7.to_string()) {
        true => assert!(text.contains("hipError_t(719)"), "{text}"),
        false => assert_eq!(status.signal(), Some(libc::SIGABRT), "{text}"),
    }
}

#[test]
#[ignore = "runs on a stack"]
fn overrun() {
    Module::load().kernel(c"add").apply(&[0; 10], 1);
}

#[test]
fn a_fault_is_explained_and_reaches_the_runtime() {
    for (status, text) in outcomes("overrun", DEVICES) {
        assert_faulted(status, &text);
        for part in ["fault on GPU 0", "`add`", "out-of-bounds"] {
            assert!(text.contains(part), "{text}");
        }
    }
}

#[test]
#[ignore = "runs on a stack"]
fn print_and_leave_work_behind() {
    let module = Module::load();
    Kernel {
        threads: 1,
        ..module.kernel(c"say")
    }
    .apply(&[6], 7);

    let (add, x, stream) = (module.kernel(c"add"), upload(&[0u32; 64]), stream());
    (0..500).for_each(|_| add.launch(stream, x, 1));
    add.launch(null_mut(), allocate(256), 1);
}

#[test]
fn printf_goes_through_hostcalls_and_exit_is_clean() {
    for (status, text) in outcomes("print_and_leave_work_behind", DEVICES) {
        assert!(status.success(), "{status} {text}");
        assert!(text.contains("the kernel says 6 and 7\n"), "{text}");
    }
}

#[test]
#[ignore = "runs on a stack"]
fn fail_an_assert() {
    Kernel {
        threads: 1,
        ..Module::load().kernel(c"insist")
    }
    .apply(&[6], 7);
}

#[test]
fn a_failed_assert_prints_through_hostcalls_and_faults() {
    for (status, text) in outcomes("fail_an_assert", DEVICES) {
        assert_faulted(status, &text);
        for part in ["assertion `*x == number' failed", "the kernel aborted"] {
            assert!(text.contains(part), "{text}");
        }
    }
}

#[test]
fn an_unknown_device_is_named() {
    for (status, text) in outcomes("overrun", "gfx90a,voodoo2") {
        assert_eq!(status.code(), Some(101), "{text}");
        assert!(
            text.contains("HSA_STANDIN_DEVICES: cannot emulate `voodoo2`"),
            "{text}"
        );
    }
}
