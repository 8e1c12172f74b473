//! Takes out each ordering rule in turn, to show that the random programs would notice.
//!
//! The switch exists only in this crate's unit tests, which is why they include the programs.

#![allow(unsafe_code)]

#[path = "../../../tests/conformance/programs/mod.rs"]
mod programs;

use crate::types::Mode::{self, Read, Write};
use crate::types::RULE_TAKEN_OUT;

/// A twentieth of the full run.
const MACHINES: u64 = 10;

fn failures_without(later: Mode, earlier: Mode) -> Vec<String> {
    RULE_TAKEN_OUT.set(Some((later, earlier)));
    let outcomes = (0..MACHINES).map(programs::run_on_a_new_machine);
    let failures = outcomes.filter_map(|outcome| Some(outcome.err()?.to_string()));
    let failures = failures.collect();
    RULE_TAKEN_OUT.set(None);
    failures
}

#[test]
fn the_programs_fail_without_any_one_rule() {
    for (later, earlier) in [(Read, Write), (Write, Read), (Write, Write)] {
        let failures = failures_without(later, earlier);
        assert!(
            failures.iter().any(|failure| failure.contains("data race")),
            "{later:?} after {earlier:?}: {failures:?}"
        );
    }
}

#[test]
fn the_same_programs_pass_when_what_is_taken_out_is_no_rule() {
    assert_eq!(failures_without(Read, Read), [""; 0]);
}
