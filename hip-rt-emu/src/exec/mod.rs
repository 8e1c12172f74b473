//! Executes decoded instructions on one wave.

mod address;
mod bounded;
mod cross_lane;
mod lds;
mod matrix;
mod packed;
mod plain;
mod relay;
mod scalar;
mod scratch;
mod staging;
mod transfer;
mod vector;
mod wave;

pub(crate) use scratch::SCRATCH_DESCRIPTOR;
pub(crate) use wave::Wave;

use crate::FaultKind;
use crate::check::Checker;
use crate::instruction::{Flow, Instruction};
use crate::launch::Launch;
use crate::simd::{lanes_in, widest};

/// The byte that LDS and scratch start out as: not zero, which hardware does not promise either.
pub(crate) const GARBAGE: u8 = 0xcd;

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
    vector: Box<vector::Workspace>,
    transfer: Box<transfer::Workspace>,
    /// Made when first needed, since it is large.
    packed: Option<Box<packed::Workspace>>,
}

impl<'a> Executor<'a> {
    pub fn new(launch: &'a Launch<'a>, checker: Checker<'a>) -> Self {
        Self {
            launch,
            checker,
            vector: Box::default(),
            transfer: Box::default(),
            packed: None,
        }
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
        let launch = self.launch;
        let mut executed = 0;
        let mut from = wave.pc;
        while executed < budget {
            let Some(block) = launch.blocks.at(wave.pc) else {
                let address = launch.module.base().wrapping_add(wave.pc);
                wave.pc = from;
                return Err(trouble(FaultKind::BadJump { address }, None));
            };
            wave.reserve_vgprs(block.vgprs);
            wave.pc = block.end;
            for (address, instruction) in &block.instructions {
                from = *address;
                match self.execute(instruction, wave, lds) {
                    Ok(None) => {}
                    Ok(Some(pause)) => return Ok(pause),
                    Err(trouble) => {
                        wave.pc = from;
                        return Err(trouble);
                    }
                }
            }
            executed += block.instructions.len() + 1;
        }
        Ok(Pause::Yield)
    }

    #[inline(always)]
    fn execute(
        &mut self,
        instruction: &Instruction,
        wave: &mut Wave,
        lds: &mut [u8],
    ) -> Step<Option<Pause>> {
        match instruction {
            Instruction::Nothing => {}
            Instruction::Scalar(scalar) => scalar::compute(scalar, wave),
            Instruction::ScalarLoad(load) => scalar::load(load, wave, &mut self.checker)?,
            Instruction::State(state) => scalar::state(*state, wave, self.launch.module.base())?,
            Instruction::Flow(flow) => return self.flow(*flow, wave),
            Instruction::Plain(plain) if wave.is_in_usual_mode() => {
                plain.run(wave, &mut self.vector)
            }
            Instruction::Plain(plain) => self
                .vector
                .run(std::slice::from_ref(&plain.general), wave)?,
            Instruction::Vector(vector) => self.vector.run(std::slice::from_ref(vector), wave)?,
            Instruction::Pair(pair) => self.vector.run(&**pair, wave)?,
            Instruction::CrossLane(operation) => cross_lane::run(operation, wave)?,
            Instruction::Matrix(matrix) => self.matrix(matrix, wave)?,
            Instruction::Rescale(rescale) => self.rescale(rescale, wave),
            Instruction::Transfer(transfer) => self.transfer(transfer, wave, lds)?,
            Instruction::Relay(relay) => self.relay(relay, wave, lds)?,
            Instruction::Unsupported(what) => return Err(unsupported(what)),
        }
        Ok(None)
    }

    /// The wave's `pc` is already past the instruction.
    #[inline(always)]
    fn flow(&mut self, flow: Flow, wave: &mut Wave) -> Step<Option<Pause>> {
        let base = || self.launch.module.base();
        let (target, link) = match flow {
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
