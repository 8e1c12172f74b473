//! What `hip-rt exec` adds to a C++ program's launches, on HIP 7 and through a server.
//!
//! It needs the command: `cargo build --release -p hip-rt-cli`.

#[path = "../../benches/remote/relay.rs"]
mod relay;
#[allow(dead_code)]
#[path = "../tests/exec/rig.rs"]
mod rig;

use std::env;
use std::path::Path;
use std::process::Command;
use std::time::Duration;

use hip_rt_testkit::Stack;
use rig::{Place, clean, command_or_skip, program_or_skip, succeed};

const ROUNDS: usize = 9;
const DELAY_MS: u32 = 500;

fn main() {
    let Some(hip_rt) = command_or_skip() else {
        return;
    };
    if let Ok(millis) = env::var("RELAY_DELAY_MS") {
        let mut server = Command::new(hip_rt);
        server.arg("serve");
        return relay::relay(server, Duration::from_millis(millis.parse().unwrap()));
    }
    if let Some(program) = program_or_skip("launches", Stack::Hip7, &["-O2"]) {
        on_hip_7(&hip_rt, &program);
        through_a_server(&hip_rt, &program);
    }
}

fn on_hip_7(hip_rt: &Path, program: &Path) {
    println!("CPU time of a launch, in ns: medians of {ROUNDS} interleaved processes");
    println!(
        "{:<10}{:>10}{:>10}{:>10}",
        "stream", "direct", "exec", "ratio"
    );
    for stream in ["null", "created"] {
        let (mut direct, mut through) = (clean(program), Place::Stack(Stack::Hip7).exec(hip_rt));
        through.arg(program);
        let [direct, through] = medians([&mut direct, &mut through].map(|command| {
            Stack::Hip7
                .configure(command, "gfx90a")
                .args(["bursts", stream])
        }));
        println!(
            "{stream:<10}{direct:>10.0}{through:>10.0}{:>10.2}",
            through / direct
        );
    }
}

fn through_a_server(hip_rt: &Path, program: &Path) {
    let mut runs = [0, DELAY_MS].map(|delay| {
        let mut exec = clean(hip_rt);
        exec.env("RELAY", env::current_exe().unwrap());
        exec.args([
            "exec",
            "--remote",
            &format!(r#"RELAY_DELAY_MS={delay} "$RELAY""#),
        ]);
        exec.arg(program).args(["remote", "created"]);
        exec
    });
    let [near, far] = medians(runs.each_mut());
    let round_trips = (far - near) / f64::from(2 * DELAY_MS);
    println!(
        "10,000 remote launches, loading their code, and a download: {near:.0} ms, and {far:.0} \
         with {DELAY_MS} each way, which is {round_trips:.1} round trips"
    );
}

/// Of the number that each command prints.
fn medians(mut commands: [&mut Command; 2]) -> [f64; 2] {
    let run = |command: &mut &mut Command| succeed(command).0.trim().parse::<f64>().unwrap();
    let rounds: Vec<_> = (0..ROUNDS).map(|_| commands.each_mut().map(run)).collect();
    [0, 1].map(|index| {
        let mut times: Vec<_> = rounds.iter().map(|round| round[index]).collect();
        *times.select_nth_unstable_by(ROUNDS / 2, f64::total_cmp).1
    })
}
