//! Runs all the workgroups of a dispatch.

use std::sync::{LazyLock, Mutex, PoisonError};
use std::thread;
use std::time::{Duration, Instant};

use super::descriptor::WaveStart;
use super::order::{Order, Turn};
use super::workgroup::{Progress, Workgroup};
use super::{Launch, NOT_COOPERATIVE};
use crate::check::{Checker, RangeSet};
use crate::exec::Executor;
use crate::{Error, Fault, FaultKind, Footprint, Result};

/// How long the calling thread works alone. Shorter dispatches are not worth starting threads for.
const SOLO: Duration = Duration::from_micros(300);

/// What the threads have to show.
#[derive(Default)]
struct Findings {
    reads: RangeSet,
    writes: RangeSet,
    /// Each with its workgroup's position.
    faults: Vec<(u64, Box<Fault>)>,
}

struct Grid<'a> {
    launch: &'a Launch<'a>,
    start: WaveStart<'a>,
    order: Order,
    findings: Mutex<Findings>,
}

impl Launch<'_> {
    pub fn run(&self) -> Result<Footprint> {
        // A cooperative grid is one piece of work.
        let pieces = if self.dispatch.cooperative {
            1
        } else {
            self.geometry.workgroups
        };
        let grid = Grid {
            launch: self,
            start: WaveStart::new(self),
            order: Order::new(pieces),
            findings: Mutex::default(),
        };
        thread::scope(|scope| {
            let mut helpers_due = Some(Instant::now() + SOLO);
            grid.work(false, &mut |now| {
                if helpers_due.take_if(|due| now >= *due).is_some() {
                    for _ in 0..grid.order.unclaimed().min(self.threads() as u64 - 1) {
                        // Without the thread, the others just have more to do.
                        let helper = thread::Builder::new().name("hip-rt-emu".to_owned());
                        let _ = helper.spawn_scoped(scope, || grid.work(true, &mut |_| {}));
                    }
                }
            });
        });

        let Grid { findings, .. } = grid;
        let Findings {
            reads,
            writes,
            faults,
        } = findings
            .into_inner()
            .unwrap_or_else(PoisonError::into_inner);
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

    fn threads(&self) -> usize {
        static CORES: LazyLock<usize> =
            LazyLock::new(|| thread::available_parallelism().map_or(1, usize::from));
        if self.dispatch.threads == 0 {
            *CORES
        } else {
            self.dispatch.threads
        }
    }
}

impl Grid<'_> {
    /// One thread's share. `tick` is told the time every so often.
    fn work(&self, helper: bool, tick: &mut dyn FnMut(Instant)) {
        let mut executor = Executor::new(
            self.launch,
            Checker::new(self.launch, Turn::new(&self.order)),
        );
        let outcome = if self.launch.dispatch.cooperative {
            self.run_together(&mut executor).map_err(|fault| (0, fault))
        } else {
            self.run_claims(&mut executor, helper, tick)
        };
        if let Err((position, _)) = outcome {
            self.order.fail(position);
        }
        let mut findings = self.findings.lock().unwrap_or_else(PoisonError::into_inner);
        findings.reads.append(&mut executor.checker.reads);
        findings.writes.append(&mut executor.checker.writes);
        findings.faults.extend(outcome.err());
    }

    fn run_claims(
        &self,
        executor: &mut Executor<'_>,
        helper: bool,
        tick: &mut dyn FnMut(Instant),
    ) -> Result<(), (u64, Box<Fault>)> {
        let mut workgroup = Workgroup::new(self.launch);
        let joined = Instant::now();
        let mut now = joined;
        while let Some(claim) = executor.checker.turn.claim() {
            for position in claim {
                workgroup.start(position, &self.start);
                let (began, waited_before) = (now, executor.checker.turn.waited);
                loop {
                    if self.order.is_cancelled(position) {
                        return Ok(());
                    }
                    let progress = workgroup
                        .round(executor)
                        .map_err(|fault| (position, fault))?;
                    now = Instant::now();
                    tick(now);
                    let busy =
                        (now - began).saturating_sub(executor.checker.turn.waited - waited_before);
                    match progress {
                        Progress::Ended => break,
                        Progress::Blocked => self
                            .lone_grid_barrier(&mut workgroup)
                            .map_err(|fault| (position, fault))?,
                        Progress::Running => {}
                    }
                    if busy > self.launch.dispatch.time_limit {
                        return Err((position, workgroup.timeout()));
                    }
                }
            }
            // A helper that mostly waits for its turn only slows the others down.
            if helper && executor.checker.turn.waited > (now - joined) / 2 + SOLO {
                break;
            }
        }
        Ok(())
    }

    fn lone_grid_barrier(&self, workgroup: &mut Workgroup<'_>) -> Result<(), Box<Fault>> {
        if pass_grid_barrier(std::slice::from_mut(workgroup)) {
            return Ok(());
        }
        Err(workgroup.deadlock(NOT_COOPERATIVE.to_owned()))
    }

    /// Runs every workgroup at once, on this thread.
    fn run_together(&self, executor: &mut Executor<'_>) -> Result<(), Box<Fault>> {
        executor.checker.turn.claim();
        let started = |position| {
            let mut workgroup = Workgroup::new(self.launch);
            workgroup.start(position, &self.start);
            workgroup
        };
        let mut live: Vec<_> = (0..self.launch.geometry.workgroups).map(started).collect();
        let began = Instant::now();
        while !live.is_empty() {
            let mut outcomes = Vec::with_capacity(live.len());
            for workgroup in &mut live {
                let progress = workgroup.round(executor)?;
                if progress == Progress::Running
                    && began.elapsed() > self.launch.dispatch.time_limit
                {
                    return Err(workgroup.timeout());
                }
                outcomes.push(progress);
            }
            let mut ended = outcomes.iter().map(|&progress| progress == Progress::Ended);
            live.retain(|_| ended.next() == Some(false));

            let passed = pass_grid_barrier(&mut live);
            match live.first() {
                Some(first) if !passed && !outcomes.contains(&Progress::Running) => {
                    return Err(first.deadlock(
                        "it spans the grid, but other blocks ended without reaching it".to_owned(),
                    ));
                }
                Some(first) if passed && began.elapsed() > self.launch.dispatch.time_limit => {
                    return Err(first.timeout());
                }
                _ => {}
            }
        }
        Ok(())
    }
}

/// Lets the waves at the grid's barrier go on, if enough have come, and says whether they had.
fn pass_grid_barrier(workgroups: &mut [Workgroup<'_>]) -> bool {
    let waiters = || workgroups.iter().flat_map(Workgroup::grid_waiters);
    let complete = waiters()
        .max()
        .is_some_and(|needed| waiters().count() as u64 >= needed);
    if complete {
        workgroups.iter_mut().for_each(Workgroup::pass_grid_barrier);
    }
    complete
}
