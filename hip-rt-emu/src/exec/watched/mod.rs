//! Runs a wave an instruction at a time, under the race detector.

mod access;
mod arrivals;
mod taint;
mod unwritten;

use std::collections::VecDeque;
use std::mem;

use super::{Executor, Pause, Step, Wave, trouble};
use crate::FaultKind;
use crate::check::{BlockOrder, Races, Watcher};
use crate::instruction::usage::{Marking, Written, register_name};
use crate::instruction::{Instruction, Waits};
use crate::launch::Launch;
use crate::simd::{lanes_in, widest};
use arrivals::Arrival;
use taint::Taint;
use unwritten::Unwritten;

/// What is kept for each running workgroup.
#[derive(Default)]
pub(crate) struct BlockWatch {
    position: u64,
    order: BlockOrder,
    unwritten: Unwritten,
    waves: Vec<WaveWatch>,
    /// How many arrivals they have together.
    arriving: usize,
}

#[derive(Default)]
struct WaveWatch {
    waits: Waits,
    arrivals: VecDeque<Arrival>,
    taint: Taint,
}

impl BlockWatch {
    /// Becomes that of the workgroup at `position`, about to start.
    pub fn start(&mut self, position: u64, waves: usize, lds_size: usize) {
        (self.position, self.arriving) = (position, 0);
        self.order.start(position, waves);
        self.unwritten.start(lds_size);
        self.waves.resize_with(waves, WaveWatch::default);
        for wave in &mut self.waves {
            wave.waits.clear();
            wave.arrivals.clear();
            wave.taint.clear();
        }
    }
}

/// What is kept for each host thread.
pub(super) struct Watch<'a> {
    watcher: Watcher<'a>,
    /// That of the wave which is running, on loan.
    block: Box<BlockWatch>,
    wave: usize,
    /// Of the instruction that is running.
    code_address: u64,
    marking: Marking,
    direct: bool,
}

impl<'a> Watch<'a> {
    pub fn new(launch: &'a Launch<'a>, races: &'a Races) -> Self {
        Self {
            watcher: Watcher::new(launch, races),
            block: Box::default(),
            wave: 0,
            code_address: 0,
            marking: Marking::Plain,
            direct: false,
        }
    }
}

impl<'a> Executor<'a> {
    /// As [`run`](Self::run), for the wave with this `number` in the workgroup of `block`.
    pub fn run_watched(
        &mut self,
        (block, number): (&mut Box<BlockWatch>, usize),
        wave: &mut Wave,
        lds: &mut [u8],
        budget: usize,
    ) -> Step<Pause> {
        #[cfg_attr(target_arch = "x86_64", target_feature(enable = "avx2,fma"))]
        fn vectorised<'a>(
            executor: &mut Executor<'a>,
            watch: &mut Option<Box<Watch<'a>>>,
            wave: &mut Wave,
            lds: &mut [u8],
            budget: usize,
        ) -> Step<Pause> {
            executor.run_written(watch, wave, lds, budget)
        }
        let mut watch = self.watch.take();
        if let Some(watch) = &mut watch {
            block.order.switch_to(number);
            watch.wave = number;
            mem::swap(&mut watch.block, block);
        }
        let outcome = widest!(
            vectorised(self, &mut watch, wave, lds, budget),
            else self.run_written(&mut watch, wave, lds, budget)
        );
        if let Some(watch) = &mut watch {
            mem::swap(&mut watch.block, block);
        }
        self.watch = watch;
        outcome
    }

    pub fn pass_barrier(&self, block: &mut BlockWatch) {
        if let Some(watch) = &self.watch {
            watch.watcher.pass_barrier(&mut block.order);
            block.unwritten.review();
        }
    }

    pub fn pass_grid_barrier(&mut self) {
        if let Some(watch) = &mut self.watch {
            watch.watcher.pass_grid_barrier();
        }
    }

    /// The executor holds `watch` only while it runs an instruction that accesses memory.
    #[inline(always)]
    fn run_written(
        &mut self,
        watch: &mut Option<Box<Watch<'a>>>,
        wave: &mut Wave,
        lds: &mut [u8],
        budget: usize,
    ) -> Step<Pause> {
        let mut from = wave.pc;
        let limit = self.executed + budget as u64;
        while self.executed < limit {
            let block = self.enter(wave, from)?;
            let transcript = self.launch.blocks.transcript(block);
            let idle = |watch: &Watch<'_>| watch.block.waves[watch.wave].waits.is_idle();
            let counts = !(transcript.self_contained && watch.as_deref().is_some_and(idle));
            for written in &transcript.instructions {
                from = written.address;
                match self.step(watch, written, counts, wave, lds) {
                    Ok(None) => {}
                    Ok(Some(pause)) => return Ok(pause),
                    Err(trouble) => {
                        wave.pc = from;
                        return Err(trouble);
                    }
                }
            }
        }
        Ok(Pause::Yield)
    }

    /// `counts` says whether the wave's loads must be kept track of.
    #[inline(always)]
    fn step(
        &mut self,
        held: &mut Option<Box<Watch<'a>>>,
        written: &Written,
        counts: bool,
        wave: &mut Wave,
        lds: &mut [u8],
    ) -> Step<Option<Pause>> {
        let Written { address, usage, .. } = written;
        let Some(watch) = held else { return Ok(None) };
        let own = &mut watch.block.waves[watch.wave];
        if counts && let Err((register, load)) = own.waits.issue(usage, *address) {
            let lane = lanes_in(wave.exec()).next().unwrap_or(0);
            let load = (self.launch).site(watch.block.position, watch.wave, lane, load);
            let (register, load) = (register_name(register), Box::new(load));
            return Err(trouble(FaultKind::MissingWait { register, load }, None));
        }
        let Some(instruction) = &written.lowered else {
            if !own.arrivals.is_empty() {
                watch.land(lds)?;
            }
            watch.watcher.issue(&mut watch.block.order, usage);
            return Ok(None);
        };
        let tainted = own.taint.concerns(usage);
        if tainted {
            self.before_tainted(watch, written, wave)?;
        } else if let Instruction::Straight(straight) = instruction {
            return self.straight(straight, wave).map(|()| None);
        }

        let accesses = matches!(
            instruction,
            Instruction::Transfer(_) | Instruction::Relay(_) | Instruction::ScalarLoad(_)
        );
        if accesses {
            watch.code_address = *address;
            (watch.marking, watch.direct) = (usage.marking, usage.direct);
            mem::swap(&mut self.watch, held);
        }
        let outcome = self.execute(*address, instruction, wave, lds);
        if accesses {
            mem::swap(&mut self.watch, held);
        }
        let pause = outcome?;
        match held {
            Some(watch) if tainted || matches!(instruction, Instruction::Relay(_)) => {
                self.after_tainted(watch, written, wave).map(|()| pause)
            }
            _ => Ok(pause),
        }
    }
}
