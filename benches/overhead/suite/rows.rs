//! The rows of the table, with their targets.

use std::time::Duration;

use super::wakeup::Wait;
use super::work::Work;

pub struct Row {
    pub name: &'static str,
    pub kind: Kind,
    pub unit: Unit,
    pub target: Target,
    pub rounds: usize,
}

#[derive(Clone, Copy)]
pub enum Kind {
    /// Written once, for every contender.
    Common(Work),
    Pipeline,
    Wakeup(Wait),
}

#[derive(Clone, Copy)]
pub enum Unit {
    Seconds,
    BytesPerSecond,
    CallsPerSecond,
    Count,
    ShareOfCore,
}

#[derive(Clone, Copy)]
pub enum Target {
    /// At most this multiple of the raw driver, on CUDA and on HIP, whose calls are shorter.
    RawAtMost(f64, f64),
    RawAtLeast(f64),
    PeerAtMost(f64),
    PeerAtLeast(f64),
    /// In the row's unit.
    AtMost(f64),
}

impl Row {
    pub fn is_host_cost(&self) -> bool {
        use Work::*;
        matches!(
            self.kind,
            Kind::Common(Launch | LaunchHeap | Alternate | Threads | Allocate)
        )
    }
}

const fn row(name: &'static str, kind: Kind, unit: Unit, target: Target, rounds: usize) -> Row {
    Row {
        name,
        kind,
        unit,
        target,
        rounds,
    }
}

#[rustfmt::skip]
pub const ROWS: &[Row] = {
    use {Kind::*, Target::*, Unit::*, Wait::*, Work::*};
    const fn micros(count: u64) -> Duration { Duration::from_micros(count) }
    &[
        row("Launch with three buffers",       Common(Launch),      Seconds,        RawAtMost(1.03, 1.10), 201),
        row("Heap allocations in a launch",    Common(LaunchHeap),  Count,          AtMost(0.0),           11),
        row("Launch on alternating streams",   Common(Alternate),   Seconds,        RawAtMost(1.07, 1.10), 101),
        row("Launches from eight threads",     Common(Threads),     CallsPerSecond, RawAtLeast(0.9),       21),
        row("Allocate and free",               Common(Allocate),    Seconds,        RawAtMost(0.15, 0.15), 101),
        row("1 GiB up from a `Vec`",           Common(Upload),      BytesPerSecond, RawAtLeast(0.8),       7),
        row("1 GiB down into a `Vec`",         Common(Download),    BytesPerSecond, RawAtLeast(0.8),       7),
        row("1 GiB down into a new `Vec`",     Common(DownloadNew), BytesPerSecond, PeerAtLeast(10.0),     3),
        row("4 KiB up, launch, and down",      Common(RoundTrip),   Seconds,        PeerAtMost(1.0),       51),
        row("Pipeline of three streams",       Pipeline,            Seconds,        RawAtMost(1.05, 1.05), 21),
        row("Waking a task after 0.3 ms",      Wakeup(Delay(micros(300))),     Seconds,     AtMost(10e-6),  201),
        row("Waking a task after 5 ms",        Wakeup(Delay(micros(5000))),    Seconds,     AtMost(200e-6), 51),
        row("Processor use while awaiting",    Wakeup(Load(micros(500_000))),  ShareOfCore, AtMost(0.05),   3),
        row("Triad",                           Common(Triad),       BytesPerSecond, RawAtLeast(0.99),      21),
    ]
};
