//! What must come of each scenario.

use std::io::{self, Read};
use std::process::{Command, Stdio};
use std::sync::mpsc;
use std::time::Duration;
use std::{env, thread};

use hip_rt_testkit::Stack;

use crate::SCENARIO;
use crate::scenarios::CHOSEN_STATUS;

macro_rules! named {
    ($($check:ident),* $(,)?) => { &[$((stringify!($check), $check)),*] };
}

pub const ALL: &[(&str, fn())] = named![
    main_chooses_the_status_after_a_fault,
    endless_work_does_not_keep_the_process_alive,
    a_callback_chooses_the_status,
    a_thread_locals_destructor_starts_a_device,
    a_wakers_panic_leaves_later_futures_working,
    a_forked_child_gets_errors,
    printf_reaches_standard_output,
    variables_configure_the_emulator,
    a_bad_variable_is_named,
    a_word_for_off_switches_off,
    main_returns_while_threads_work,
    main_returns_just_after_unloading,
];

/// Longer than this is a hang.
const PATIENCE: Duration = Duration::from_secs(40);

/// A scenario on the emulator, or on libamdhip64.
fn scenario(name: &str, stack: Option<Stack>) -> Command {
    let mut command = Command::new(env::current_exe().unwrap());
    let variables = env::vars_os().map(|(name, _)| name);
    for name in variables.filter(|name| name.to_string_lossy().starts_with("HIP_RT_EMULATOR")) {
        command.env_remove(name);
    }
    command
        .env(SCENARIO, name)
        .env("HIP_RT_BACKEND", "emulator");
    if let Some(stack) = stack {
        let devices = if name == "late_device" {
            "gfx90a,gfx90a"
        } else {
            "gfx90a"
        };
        stack.configure(&mut command, devices);
    }
    command
}

fn stacks() -> impl Iterator<Item = Option<Stack>> {
    [None].into_iter().chain(Stack::installed().map(Some))
}

/// Checks the exit status, and returns what the scenario wrote to standard output and error.
#[track_caller]
fn run(mut command: Command, expected_status: u8) -> String {
    let (mut reader, writer) = io::pipe().unwrap();
    let what = format!("{command:?}");
    command
        .stdin(Stdio::null())
        .stdout(writer.try_clone().unwrap());
    let mut child = command.stderr(writer).spawn().unwrap();
    drop(command);
    let (sender, receiver) = mpsc::channel();
    thread::spawn(move || {
        let mut output = String::new();
        _ = reader.read_to_string(&mut output);
        sender.send(output)
    });
    let Ok(output) = receiver.recv_timeout(PATIENCE) else {
        _ = child.kill().and_then(|()| child.wait());
        panic!("{what} hangs");
    };
    let status = child.wait().unwrap();
    assert_eq!(
        status.code(),
        Some(expected_status.into()),
        "{what}: {status}\n{output}"
    );
    output
}

#[track_caller]
fn run_with(name: &str, variable: &str, value: &str, expected_status: u8) -> String {
    let mut command = scenario(name, None);
    command.env(variable, value);
    run(command, expected_status)
}

#[track_caller]
fn assert_contains(output: &str, words: &[&str]) {
    assert!(
        words.iter().all(|word| output.contains(word)),
        "{words:?} in {output}"
    );
}

/// Starting libamdhip64 is slow, so it gets fewer runs unless `HIP_RT_EXIT_RUNS` asks for more.
fn main_returns_while_threads_work() {
    const AT_ONCE: usize = 4;
    let asked = env::var("HIP_RT_EXIT_RUNS").ok();
    let asked = asked.map(|count| count.parse().expect("HIP_RT_EXIT_RUNS is a number"));
    for stack in stacks() {
        let count: usize = asked.unwrap_or(if stack.is_some() { 16 } else { 200 });
        let runs = || {
            for _ in 0..count.div_ceil(AT_ONCE) {
                let output = run(scenario("busy_exit", stack), 0);
                assert!(!output.contains("panicked"), "{output}");
            }
        };
        thread::scope(|scope| (0..AT_ONCE).for_each(|_| _ = scope.spawn(runs)));
        let name = stack.map_or("the emulator".to_owned(), |stack| stack.to_string());
        println!("{count} clean exits on {name}");
    }
}

/// Without the wait for HIP's thread, about one run in three crashes.
fn main_returns_just_after_unloading() {
    for stack in Stack::installed() {
        for _ in 0..3 {
            run(scenario("unloading_exit", Some(stack)), 0);
        }
    }
}

fn main_chooses_the_status_after_a_fault() {
    let output = run(scenario("fault", None), CHOSEN_STATUS);
    assert_eq!(output.matches("panicked").count(), 1, "{output}");
    assert_contains(&output, &["`store`", "out-of-bounds write"]);
}

fn endless_work_does_not_keep_the_process_alive() {
    assert_eq!(run(scenario("stuck_exit", None), 0), "");
}

fn a_callback_chooses_the_status() {
    for stack in stacks() {
        run(scenario("callback_exit", stack), CHOSEN_STATUS);
    }
}

fn a_thread_locals_destructor_starts_a_device() {
    for stack in Stack::installed() {
        assert_contains(&run(scenario("late_device", Some(stack)), 0), &["Ok([5])"]);
    }
}

fn a_wakers_panic_leaves_later_futures_working() {
    assert_contains(&run(scenario("bad_waker", None), 0), &["a panic's payload"]);
}

fn a_forked_child_gets_errors() {
    if !cfg!(unix) {
        return hip_rt_testkit::skip("this system has no `fork`");
    }
    for stack in stacks() {
        run(scenario("fork", stack), 0);
    }
}

fn printf_reaches_standard_output() {
    let output = scenario("greet", None).output().unwrap();
    assert_eq!(
        String::from_utf8_lossy(&output.stdout),
        "hello 42\nhello 42\n"
    );
    assert_eq!(String::from_utf8_lossy(&output.stderr), "");
}

fn variables_configure_the_emulator() {
    assert_eq!(run(scenario("describe", None), 0), "gfx90a 4294967296\n");
    let two = run_with("describe", "HIP_RT_EMULATOR", " GFX1100, gfx942:xnack- ", 0);
    assert_eq!(two, "gfx1100 4294967296\ngfx942:xnack- 4294967296\n");
    let small = run_with("describe", "HIP_RT_EMULATOR_MEMORY", "1", 0);
    assert_eq!(small, "gfx90a 1048576\n");

    assert_contains(&run(scenario("overrun", None), 1), &["out-of-bounds"]);
    run_with("overrun", "HIP_RT_EMULATOR_CHECKER", "off", 0);
    run(scenario("race", None), 0);
    assert_contains(
        &run_with("race", "HIP_RT_EMULATOR_SEED", "3", 1),
        &["data race"],
    );
    let endless = run_with("spin", "HIP_RT_EMULATOR_TIME_LIMIT", "0.05", 1);
    assert_contains(&endless, &["50ms"]);
}

fn a_bad_variable_is_named() {
    for (variable, value, remedy) in [
        ("HIP_RT_EMULATOR", "gfx90a,gfx9000", "gfx1100"),
        ("HIP_RT_EMULATOR", "1", "gfx90a"),
        ("HIP_RT_EMULATOR_MEMORY", "18446744073709551615", "MiB"),
        ("HIP_RT_EMULATOR_CHECKER", "maybe", "`off`"),
        ("HIP_RT_EMULATOR_TIME_LIMIT", "-1", "seconds"),
        ("HIP_RT_EMULATOR_SEED", "x", "number"),
    ] {
        let output = run_with("describe", variable, value, 1);
        assert_contains(&output, &[variable, value, remedy]);
    }
}

fn a_word_for_off_switches_off() {
    for word in ["0", "OFF", " false"] {
        let described = run_with("describe", "HIP_RT_EMULATOR", word, 0);
        assert_eq!(described, "gfx90a 4294967296\n");
        run_with("greet", "HIP_RT_EMULATOR_TIME_LIMIT", word, 0);
        let status = u8::from(word == "0");
        run_with("race", "HIP_RT_EMULATOR_SEED", word, status);

        let mut remote = scenario("describe", None);
        remote.envs([("HIP_RT_BACKEND", "remote"), ("HIP_RT_REMOTE", word)]);
        assert_contains(&run(remote, 1), &["set HIP_RT_REMOTE"]);

        let mut auto = scenario("describe", None);
        auto.envs([("HIP_RT_BACKEND", "auto"), ("HIP_RT_EMULATOR", word)]);
        let output = auto.output().unwrap();
        assert!(!String::from_utf8_lossy(&output.stderr).contains("in the emulator"));

        let folder = tempfile::tempdir().unwrap();
        let mut compile = scenario("compile", None);
        compile.current_dir(&folder).env("HIP_RT_CACHE", word);
        compile.env("XDG_CACHE_HOME", folder.path());
        run(compile, 0);
        assert_eq!(folder.path().read_dir().unwrap().count(), 0);
    }
}
