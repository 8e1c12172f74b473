//! Runs all the workgroups of a dispatch.
//!
//! Each normally runs to its end before its thread starts another. One that spins, waiting for a
//! later one, is *parked*. Once all have started, the parked ones take turns on one thread, as do
//! all the workgroups of a cooperative dispatch.

use std::sync::{Mutex, MutexGuard, PoisonError};
use std::thread;
use std::time::{Duration, Instant};

use super::start::WaveStart;
use super::workgroup::{Progress, SpinDetector, Workgroup};
use crate::check::{Checker, Races, RangeSet};
use crate::exec::Executor;
use crate::launch::{Launch, NOT_COOPERATIVE, Order, Turn};
use crate::{Error, Fault, FaultKind, Footprint, Result};

/// How long the calling thread works alone. Shorter dispatches are not worth starting threads for.
const SOLO: Duration = Duration::from_micros(300);

/// The most waves that are parked: as many as a large GPU holds.
const MAX_PARKED_WAVES: usize = 8 << 10;

/// What the threads leave behind.
#[derive(Default)]
struct Findings<'a> {
    reads: RangeSet,
    writes: RangeSet,
    /// Each with its workgroup's position.
    faults: Vec<(u64, Box<Fault>)>,
    parked: Vec<Workgroup<'a>>,
    /// When a workgroup last ended.
    progressed: Option<Instant>,
}

struct Grid<'a> {
    launch: &'a Launch<'a>,
    start: WaveStart<'a>,
    order: Order,
    races: Option<Races>,
    findings: Mutex<Findings<'a>>,
}

pub(crate) fn grid(launch: &Launch<'_>) -> Result<Footprint> {
    let grid = Grid {
        launch,
        start: WaveStart::new(launch),
        order: Order::new(launch.geometry.workgroups),
        races: launch.dispatch.check_races.then(Races::default),
        findings: Mutex::default(),
    };
    let resident = if launch.dispatch.cooperative {
        (0..launch.geometry.workgroups)
            .map(|position| grid.started(position))
            .collect()
    } else {
        grid.run_on_threads();
        let mut parked = std::mem::take(&mut grid.findings().parked);
        parked.sort_by_key(Workgroup::rank);
        parked
    };
    if !resident.is_empty() && grid.findings().faults.is_empty() {
        grid.with_executor(Turn::alone(&grid.order), |executor| {
            grid.run_together(resident, executor)
                .map_err(|fault| (0, fault))
        });
    }

    let Findings {
        reads,
        writes,
        faults,
        ..
    } = std::mem::take(&mut *grid.findings());
    // A workgroup may have timed out only because it waited for one that failed.
    let first = faults.into_iter().min_by_key(|(position, fault)| {
        (matches!(fault.kind, FaultKind::Timeout { .. }), *position)
    });
    match first {
        Some((_, fault)) => Err(Error::Fault(fault)),
        None => Ok(Footprint {
            reads: reads.into_sorted(),
            writes: writes.into_sorted(),
        }),
    }
}

impl<'a> Grid<'a> {
    fn findings(&self) -> MutexGuard<'_, Findings<'a>> {
        self.findings.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn started(&self, position: u64) -> Workgroup<'a> {
        let mut workgroup = Workgroup::new(self.launch);
        workgroup.start(position, &self.start);
        workgroup
    }

    fn with_executor(
        &self,
        turn: Turn<'_>,
        work: impl FnOnce(&mut Executor<'_>) -> Result<(), (u64, Box<Fault>)>,
    ) {
        let checker = Checker::new(self.launch, turn);
        let mut executor = Executor::new(self.launch, checker, self.races.as_ref());
        let outcome = work(&mut executor);
        if let Err((position, _)) = outcome {
            self.order.fail(position);
        }
        let mut findings = self.findings();
        findings.reads.append(&mut executor.checker.reads);
        findings.writes.append(&mut executor.checker.writes);
        findings.faults.extend(outcome.err());
    }

    fn run_on_threads(&self) {
        let work = |helper, tick: &mut dyn FnMut(Instant)| {
            self.with_executor(Turn::new(&self.order), |executor| {
                self.run_claims(executor, helper, tick)
            });
        };
        thread::scope(|scope| {
            let mut helpers_due = Some(Instant::now() + SOLO);
            work(false, &mut |now| {
                if helpers_due.take_if(|due| now >= *due).is_some() {
                    for _ in 0..self.order.unclaimed().min(self.launch.threads() as u64 - 1) {
                        // Without the thread, the others just have more to do.
                        let helper = thread::Builder::new().name("hip-rt-emu".to_owned());
                        let _ = helper.spawn_scoped(scope, || work(true, &mut |_| {}));
                    }
                }
            });
        });
    }

    /// One thread's share. `tick` is told the time every so often.
    fn run_claims(
        &self,
        executor: &mut Executor<'_>,
        helper: bool,
        tick: &mut dyn FnMut(Instant),
    ) -> Result<(), (u64, Box<Fault>)> {
        let mut workgroup = Workgroup::new(self.launch);
        let joined = Instant::now();
        let mut progressed = joined;
        while let Some(claim) = executor.checker.turn.claim() {
            for position in claim {
                workgroup.start(position, &self.start);
                let ended = self.run_alone(&mut workgroup, position, executor, progressed, tick);
                progressed = ended
                    .map_err(|fault| (position, fault))?
                    .unwrap_or(progressed);
            }
            // A helper that mostly waits for its turn only slows the others down.
            if helper && executor.checker.turn.waited > joined.elapsed() / 2 + SOLO {
                break;
            }
        }
        let mut findings = self.findings();
        findings.progressed = findings.progressed.max(Some(progressed));
        Ok(())
    }

    /// Returns when `workgroup` ended, unless it was parked or cancelled. Its time counts from
    /// `progressed`, so that parking does not put off the report of an endless loop.
    fn run_alone(
        &self,
        workgroup: &mut Workgroup<'a>,
        position: u64,
        executor: &mut Executor<'_>,
        progressed: Instant,
        tick: &mut dyn FnMut(Instant),
    ) -> Result<Option<Instant>, Box<Fault>> {
        let (mut detector, waited_before) = (SpinDetector::default(), executor.checker.turn.waited);
        while !self.order.is_cancelled(position) {
            let progress = workgroup.round(executor)?;
            let now = executor.now();
            tick(now);
            if progress == Progress::Ended {
                return Ok(Some(now));
            } else if progress == Progress::Blocked
                && !pass_grid_barrier(std::slice::from_mut(workgroup), executor)
            {
                return Err(workgroup.deadlock(NOT_COOPERATIVE.to_owned()));
            } else if (now - progressed)
                .saturating_sub(executor.checker.turn.waited - waited_before)
                > self.launch.dispatch.time_limit
            {
                return Err(workgroup.timeout());
            }
            if detector.is_spinning(workgroup) {
                let turn = &mut executor.checker.turn;
                if turn.has_come() && self.park(workgroup) {
                    break;
                }
                // It may be waiting for an earlier workgroup, which needs only time.
                turn.wait();
                detector = SpinDetector::default();
            }
        }
        Ok(None)
    }

    fn park(&self, workgroup: &mut Workgroup<'a>) -> bool {
        let parked = &mut self.findings().parked;
        let fits =
            self.launch.may_park() && (parked.len() + 1) * workgroup.waves() <= MAX_PARKED_WAVES;
        if fits {
            parked.push(std::mem::replace(workgroup, Workgroup::new(self.launch)));
        }
        fits
    }

    /// Lets the workgroups take turns on this thread.
    fn run_together(
        &self,
        mut live: Vec<Workgroup<'_>>,
        executor: &mut Executor<'_>,
    ) -> Result<(), Box<Fault>> {
        let mut progressed = self.findings().progressed.unwrap_or_else(Instant::now);
        while !live.is_empty() {
            let mut outcomes = Vec::with_capacity(live.len());
            for workgroup in &mut live {
                let progress = workgroup.round(executor)?;
                if progress == Progress::Ended {
                    progressed = Instant::now();
                } else if progressed.elapsed() > self.launch.dispatch.time_limit {
                    return Err(workgroup.timeout());
                }
                outcomes.push(progress);
            }
            let mut ended = outcomes.iter().map(|&progress| progress == Progress::Ended);
            live.retain(|_| ended.next() == Some(false));

            let moving =
                pass_grid_barrier(&mut live, executor) || outcomes.contains(&Progress::Running);
            if let (Some(first), false) = (live.first(), moving) {
                return Err(first.deadlock(
                    "it spans the grid, but other blocks ended without reaching it".to_owned(),
                ));
            }
        }
        Ok(())
    }
}

/// Lets the waves at the grid's barrier go on, if enough have come, and says whether they had.
fn pass_grid_barrier(workgroups: &mut [Workgroup<'_>], executor: &mut Executor<'_>) -> bool {
    let waiters = || workgroups.iter().flat_map(Workgroup::grid_waiters);
    let complete = waiters()
        .max()
        .is_some_and(|needed| waiters().count() as u64 >= needed);
    if complete {
        workgroups.iter_mut().for_each(Workgroup::pass_grid_barrier);
        executor.pass_grid_barrier();
    }
    complete
}
