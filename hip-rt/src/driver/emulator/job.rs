//! One piece of work in a stream.

use std::borrow::Cow;
use std::ops::Range;
use std::panic::{self, AssertUnwindSafe};
use std::time::Instant;

use hip_rt_emu::Footprint;

use super::blocks::Claims;
use super::clocks::Stamp;
use super::{Machine, fault};
use crate::types::{Mode, Result};

/// Returns what it touched, if it knows better than the job's declared accesses.
type Body = Box<dyn FnOnce(&Machine) -> Result<Option<Footprint>> + Send>;

pub(super) type Access = (Range<u64>, Mode);

/// Dropping one may run a user's code, and drop a device, so no lock may be held then.
pub(super) struct Job {
    name: Cow<'static, str>,
    pub kind: JobKind,
    body: Body,
    accesses: Vec<Access>,
    claims: Option<Claims>,
    /// Set when it is queued, if races are detected.
    pub stamp: Option<Stamp>,
    pub made: Instant,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum JobKind {
    /// It waits for nothing, so any thread can run it.
    Transfer,
    /// It may spin until the host or another stream has done something.
    Kernel,
    /// It may block, and may tell the host that earlier work has finished.
    Host,
}

impl Job {
    /// `name` stands for it in reports, as in "a copy". An error from `body` is a device fault.
    pub(super) fn new(
        kind: JobKind,
        name: &'static str,
        body: impl FnOnce(&Machine) -> Result<()> + Send + 'static,
    ) -> Self {
        Self::measured(kind, name.into(), |machine| body(machine).map(|()| None))
    }

    /// A job that finds out by running which bytes it touches.
    pub(super) fn measured(
        kind: JobKind,
        name: Cow<'static, str>,
        body: impl FnOnce(&Machine) -> Result<Option<Footprint>> + Send + 'static,
    ) -> Self {
        Self {
            name,
            kind,
            body: Box::new(body),
            accesses: Vec::new(),
            claims: None,
            stamp: None,
            made: Instant::now(),
        }
    }

    /// Declares bytes that it uses, for the checker and the race detector.
    pub(super) fn touching(mut self, address: u64, bytes: usize, mode: Mode) -> Self {
        self.accesses.push((address..address + bytes as u64, mode));
        self
    }

    /// Tells the checker that the declared bytes are in use until this job is gone.
    pub(super) fn claim(&mut self, machine: &Machine) {
        let blocks = machine.blocks.as_ref();
        self.claims = blocks.map(|blocks| blocks.claim(&self.accesses));
    }

    pub(super) fn run(self, machine: &Machine) -> Result<()> {
        let outcome = panic::catch_unwind(AssertUnwindSafe(|| self.run_and_check(machine)));
        let panicked = |_| Err(fault("the emulator panicked, which is a bug in hip-rt"));
        outcome
            .unwrap_or_else(panicked)
            .inspect_err(|fault| machine.report(fault))
    }

    fn run_and_check(self, machine: &Machine) -> Result<()> {
        let footprint = (self.body)(machine)?;
        let Some(stamp) = self.stamp else {
            return Ok(());
        };
        let accesses = footprint.map_or(self.accesses, |Footprint { reads, writes, .. }| {
            let reads = reads.into_iter().map(|range| (range, Mode::Read));
            let writes = writes.into_iter().map(|range| (range, Mode::Write));
            reads.chain(writes).collect()
        });
        machine.check_for_races(self.name, &stamp, &accesses)
    }
}
