//! Executes decoded instructions on one wave.

mod address;
mod bounded;
mod cross_lane;
mod lds;
mod matrix;
mod packed;
mod relay;
mod scalar;
mod scratch;
mod staging;
mod transfer;
mod vector;
mod watched;
mod wave;

use std::time::Instant;

pub(crate) use scratch::SCRATCH_DESCRIPTOR;
pub(crate) use watched::BlockWatch;
use watched::Watch;
pub(crate) use wave::Wave;

use crate::FaultKind;
use crate::check::{Checker, Races};
use crate::decode::Block;
use crate::instruction::{Flow, Instruction, Straight};
use crate::launch::Launch;
use crate::ops::{Spare, Wire};
use crate::simd::{lanes_in, widest};

/// The byte that LDS and scratch start out as: not zero, which hardware does not promise either.
pub(crate) const GARBAGE: u8 = 0xcd;

const RECENT_BLOCKS: usize = 64;

/// How many instructions run between two looks at the clock, which costs as much as several.
const CLOCK_INTERVAL: u64 = 2000;

/// A fault, before it is known in which workgroup.
pub(crate) struct Trouble {
    pub kind: FaultKind,
    /// The lane at fault, unless it is the whole wave.
    pub lane: Option<usize>,
}

type Step<T = ()> = Result<T, Box<Trouble>>;

#[cold]
fn trouble(kind: FaultKind, lane: Option<usize>) -> Box<Trouble> {
    Box::new(Trouble { kind, lane })
}

#[cold]
fn unsupported(what: &str) -> Box<Trouble> {
    trouble(
        FaultKind::Unsupported {
            what: what.to_owned(),
        },
        None,
    )
}

/// Why a wave stopped running.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Pause {
    /// It can go on, once others have had a turn.
    Yield,
    Barrier {
        signal: bool,
        wait: bool,
    },
    /// It waits until this many waves of the grid do.
    GridBarrier(u64),
    End,
}

/// What one host thread needs in order to run waves.
pub(crate) struct Executor<'a> {
    launch: &'a Launch<'a>,
    pub checker: Checker<'a>,
    vector: Box<Spare>,
    transfer: Box<transfer::Workspace>,
    /// Made when first needed, since it is large.
    packed: Option<Box<packed::Workspace>>,
    /// By address, which each one carries.
    recent: [Option<(u64, &'a Block)>; RECENT_BLOCKS],
    /// How many instructions it has begun.
    executed: u64,
    /// The time, and the count of instructions up to which that will do.
    clock: (Instant, u64),
    watch: Option<Box<Watch<'a>>>,
}

impl<'a> Executor<'a> {
    pub fn new(launch: &'a Launch<'a>, checker: Checker<'a>, races: Option<&'a Races>) -> Self {
        Self {
            launch,
            checker,
            vector: Box::default(),
            transfer: Box::default(),
            packed: None,
            recent: [None; RECENT_BLOCKS],
            executed: 0,
            clock: (Instant::now(), 0),
            watch: races.map(|races| Box::new(Watch::new(launch, races))),
        }
    }

    /// The time, or that of a few microseconds ago.
    pub fn now(&mut self) -> Instant {
        if self.executed >= self.clock.1 {
            self.clock = (Instant::now(), self.executed + CLOCK_INTERVAL);
        }
        self.clock.0
    }

    /// Runs whole blocks of `wave`, until it pauses or has run `budget` instructions. After
    /// trouble, its `pc` is the instruction at fault.
    pub fn run(&mut self, wave: &mut Wave, lds: &mut [u8], budget: usize) -> Step<Pause> {
        #[cfg_attr(target_arch = "x86_64", target_feature(enable = "avx2,fma"))]
        fn vectorised(
            executor: &mut Executor<'_>,
            wave: &mut Wave,
            lds: &mut [u8],
            budget: usize,
        ) -> Step<Pause> {
            executor.run_blocks(wave, lds, budget)
        }
        widest!(vectorised(self, wave, lds, budget), else self.run_blocks(wave, lds, budget))
    }

    #[inline(always)]
    fn run_blocks(&mut self, wave: &mut Wave, lds: &mut [u8], budget: usize) -> Step<Pause> {
        let mut from = wave.pc;
        let limit = self.executed + budget as u64;
        while self.executed < limit {
            let block = self.enter(wave, from)?;
            for (address, instruction) in &block.instructions {
                from = *address;
                match instruction {
                    Instruction::Straight(straight) => self.straight(straight, wave)?,
                    Instruction::Flow(Flow::Barrier { signal, wait }) => {
                        let (signal, wait) = (*signal, *wait);
                        return Ok(Pause::Barrier { signal, wait });
                    }
                    _ => match self.execute(from, instruction, wave, lds) {
                        Ok(None) => {}
                        Ok(Some(pause)) => return Ok(pause),
                        Err(trouble) => {
                            wave.pc = from;
                            return Err(trouble);
                        }
                    },
                }
            }
            if let Some(branch) = &block.branch {
                // A real branch lets the host guess, and begin the next block early.
                if Wire::read_pair(branch.test, &wave.sgprs) == 0 {
                    wave.pc = std::hint::black_box(branch.targets[1]);
                } else {
                    wave.pc = branch.targets[0];
                }
            }
        }
        Ok(Pause::Yield)
    }

    /// Readies `wave` for its next block, to which the instruction at `from` has led.
    #[inline(always)]
    fn enter(&mut self, wave: &mut Wave, from: u64) -> Step<&'a Block> {
        let recent = &mut self.recent[wave.pc as usize / 4 % RECENT_BLOCKS];
        let block = match *recent {
            Some((address, block)) if address == wave.pc => block,
            _ => {
                let Some(block) = self.launch.blocks.at(wave.pc) else {
                    let address = self.launch.module.base().wrapping_add(wave.pc);
                    wave.pc = from;
                    return Err(trouble(FaultKind::BadJump { address }, None));
                };
                recent.insert((wave.pc, block)).1
            }
        };
        wave.reserve_vgprs(block.vgprs);
        wave.pc = block.end;
        self.executed += block.count;
        Ok(block)
    }

    #[inline(always)]
    fn execute(
        &mut self,
        address: u64,
        instruction: &Instruction,
        wave: &mut Wave,
        lds: &mut [u8],
    ) -> Step<Option<Pause>> {
        match instruction {
            Instruction::Nothing => {}
            Instruction::Straight(straight) => self.straight(straight, wave)?,
            Instruction::Scalar(scalar) => scalar::compute(scalar, wave),
            Instruction::ScalarLoad(load) => self.scalar_load(address, load, wave)?,
            Instruction::State(state) => scalar::state(*state, wave, self.launch.module.base())?,
            Instruction::Flow(flow) => return self.flow(flow, wave),
            Instruction::Vector(vector) => {
                vector::run(&mut self.vector, std::slice::from_ref(vector), wave)?;
            }
            Instruction::Pair(pair) => vector::run(&mut self.vector, &**pair, wave)?,
            Instruction::CrossLane(operation) => cross_lane::run(operation, wave)?,
            Instruction::Matrix(matrix) => self.matrix(matrix, wave),
            Instruction::Rescale(rescale) => self.rescale(rescale, wave),
            Instruction::Transfer(transfer) => {
                self.checker.code_address = address;
                if !self.move_run(transfer, wave, lds) {
                    self.transfer(transfer, wave, lds)?;
                }
            }
            Instruction::Relay(relay) => {
                self.checker.code_address = address;
                self.relay(relay, wave, lds)?;
            }
            Instruction::Unsupported(what) => return Err(unsupported(what)),
        }
        Ok(None)
    }

    #[inline(always)]
    fn straight(&mut self, straight: &Straight, wave: &mut Wave) -> Step {
        if !wave.is_in_usual_mode() {
            return self.straight_in_general(straight, wave);
        }
        for wired in &straight.wired {
            wired(&mut wave.sgprs, &mut wave.vgprs, &mut self.vector);
        }
        Ok(())
    }

    #[inline(never)]
    fn straight_in_general(&mut self, straight: &Straight, wave: &mut Wave) -> Step {
        for (address, instruction) in &straight.general {
            (self.execute_apart(*address, instruction, wave))
                .inspect_err(|_| wave.pc = *address)?;
        }
        Ok(())
    }

    /// [`execute`](Self::execute), in one copy for callers that need neither speed nor LDS.
    #[inline(never)]
    fn execute_apart(&mut self, address: u64, instruction: &Instruction, wave: &mut Wave) -> Step {
        self.execute(address, instruction, wave, &mut []).map(drop)
    }

    /// The wave's `pc` is already past the instruction.
    #[inline(always)]
    fn flow(&mut self, flow: &Flow, wave: &mut Wave) -> Step<Option<Pause>> {
        let base = || self.launch.module.base();
        let (target, link) = match *flow {
            Flow::Branch { test, when, target } => {
                if (wave.uniform(test) != 0) == when {
                    wave.pc = target;
                }
                return Ok(None);
            }
            Flow::Call { target, link } => (target, link),
            Flow::CallIndirect { target, link } => {
                (wave.uniform(target).wrapping_sub(base()), link)
            }
            Flow::Barrier { signal, wait } => return Ok(Some(Pause::Barrier { signal, wait })),
            Flow::GridBarrier(count) => {
                let first = lanes_in(wave.exec()).next();
                return Ok(
                    first.map(|lane| Pause::GridBarrier(u64::from(wave.row(count)[lane]) + 1))
                );
            }
            Flow::Sleep => {
                self.clock.1 = 0;
                // Outside a cooperative grid, it waits for another thread of the host.
                if !self.launch.dispatch.cooperative {
                    std::thread::yield_now();
                }
                return Ok(Some(Pause::Yield));
            }
            Flow::Interrupt => {
                return self
                    .launch
                    .interrupt()
                    .map(|()| None)
                    .map_err(|kind| trouble(kind, None));
            }
            Flow::Trap => {
                return Err(trouble(
                    FaultKind::Trap {
                        message: self.launch.host.last_error_output(),
                    },
                    None,
                ));
            }
            Flow::End => return Ok(Some(Pause::End)),
        };
        wave.set(link, true, base().wrapping_add(wave.pc));
        wave.pc = target;
        Ok(None)
    }
}
