//! Checks hip-rt's locking core under shuttle, which tries many interleavings of its threads.
//!
//! The build script copies `hip-rt/src/order/tracker` unchanged, and again with each of the mistakes in
//! `build/variants.rs`, which the same scenarios must catch. The modules here take the place of
//! those that it uses in hip-rt.
//!
//! Shuttle makes every atomic sequentially consistent. It does not check weaker orderings.

#![cfg(test)]

mod context;
mod driver;
#[path = "../../../hip-rt/src/types/mode.rs"]
mod mode;
mod sync;

// The paths by which the tracker knows them.
mod base {
    pub(crate) use crate::sync;
}
mod order {
    pub(crate) use crate::context;
}
mod types {
    pub(crate) use crate::mode::Mode;
    pub(crate) use crate::{Error, Result};
}

use std::panic;

use shuttle::rand::{Rng, thread_rng};
use shuttle::scheduler::RandomScheduler;
use shuttle::{Config, FailurePersistence, MaxSteps, Runner};

include!(concat!(env!("OUT_DIR"), "/variants.rs"));

const SCHEDULES: usize = 1500;

/// A search for a mistake stops at the first failure, so only an unnoticed one takes this many.
const SCHEDULES_FOR_A_MISTAKE: usize = 30_000;

/// Far more than a scenario takes, unless its threads spin for each other.
const MOST_STEPS: usize = 20_000;

/// Each schedule runs one of them.
type Scenarios = &'static [fn()];

type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Debug)]
enum Error {
    HostAccess {},
    LaunchFailed,
}

/// What went wrong in the first schedule in which anything did.
fn explore(scenarios: Scenarios, stale_edit: Option<&str>, schedules: usize) -> Option<String> {
    assert_eq!(
        stale_edit, None,
        "this text is gone from `tracker`; update build/variants.rs"
    );
    let mut config = Config::new();
    config.max_steps = MaxSteps::FailAfter(MOST_STEPS);
    config.failure_persistence = FailurePersistence::None;
    config.stack_size = 1 << 18;
    let runner = || Runner::new(RandomScheduler::new_from_seed(1, schedules), config);
    let scenario = move || scenarios[thread_rng().gen_range(0..scenarios.len())]();
    let payload = panic::catch_unwind(|| runner().run(scenario)).err()?;
    Some(
        payload
            .downcast_ref::<String>()
            .cloned()
            .unwrap_or_default(),
    )
}

fn passes(scenarios: Scenarios, stale_edit: Option<&str>) {
    assert_eq!(explore(scenarios, stale_edit, SCHEDULES), None);
}

const RACE: &str = "race:";
const DEADLOCK: &str = "deadlock";
/// What shuttle says of threads that spin for each other.
const LIVELOCK: &str = "max_steps";

fn fails_with(scenarios: Scenarios, stale_edit: Option<&str>, symptoms: &[&str]) {
    let failure = explore(scenarios, stale_edit, SCHEDULES_FOR_A_MISTAKE);
    let failure = failure.expect("the mistake went unnoticed");
    let is_expected = symptoms.iter().any(|symptom| failure.contains(symptom));
    assert!(is_expected, "{failure}");
}

fn races(scenarios: Scenarios, stale_edit: Option<&str>) {
    fails_with(scenarios, stale_edit, &[RACE]);
}

fn deadlocks(scenarios: Scenarios, stale_edit: Option<&str>) {
    fails_with(scenarios, stale_edit, &[DEADLOCK, LIVELOCK]);
}

fn races_or_deadlocks(scenarios: Scenarios, stale_edit: Option<&str>) {
    fails_with(scenarios, stale_edit, &[RACE, DEADLOCK, LIVELOCK]);
}
