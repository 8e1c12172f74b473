//! Recognises loads that serve to synchronise, from the code after them.
//!
//! In LDS, and on some processors in global memory, atomic and plain loads are one instruction.

use std::collections::VecDeque;
use std::mem::discriminant;
use std::ops::Range;

use rustc_hash::FxHashSet;

use crate::decode::Blocks;
use crate::instruction::usage::{Marking, Register, Registers, Written, scalars, vectors};
use crate::instruction::{
    Action, Address, DISCARD, Destination, EXEC, Flow, Instruction, Operand, Scalar, Transfer,
    Vector,
};

/// How many instructions after a load a compare-and-swap may come, and how long a loop may be.
const GUESS_REACH: usize = 256;
const LOOP_REACH: usize = 1024;

#[derive(Clone, Copy, Default)]
pub(super) struct Intent {
    /// A loop that writes nothing repeats the load. Either its address stays the same, so that a
    /// compiler would have moved a plain load out, or it is volatile and its value is tested.
    pub polls: bool,
    /// A compare-and-swap may follow, and check what the load gave.
    pub guesses: bool,
    /// A call may follow. Without optimisation, a compare-and-swap is a function of its own.
    pub calls: bool,
}

impl Intent {
    #[cold]
    pub fn of(blocks: &Blocks, address: u64) -> Self {
        let Some(mut walk) = Walk::from(blocks, address) else {
            return Self::default();
        };
        // Compilers copy a loop's test to before the loop.
        let polls = |&copy: &u64| Walk::from(blocks, copy).is_some_and(|walk| walk.intent.polls);
        walk.intent.polls = walk.intent.polls || walk.copies.iter().any(polls);
        walk.intent
    }
}

/// What has happened on one way from the load.
#[derive(Clone, Copy, Default)]
struct Path {
    length: usize,
    /// Registers that may hold something else than last time round.
    changed: Registers,
    /// Those that may depend on what the load gave.
    derived: Registers,
    flags: Flags,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
struct Flags {
    /// It has certainly written memory that other waves see.
    wrote: bool,
    /// It has made a call, or a store that may be to its stack.
    obscure: bool,
    /// Such a store has taken the loaded value.
    spilled: bool,
    tested: bool,
    /// It has jumped over code because no lane was active, which may be how the loop ends.
    skipped: bool,
}

struct Walk<'a> {
    load: &'a Written,
    seen: FxHashSet<(u64, Flags)>,
    ahead: VecDeque<(u64, Path)>,
    /// Loads like it, to which a test of its value leads.
    copies: Vec<u64>,
    /// Whether some way round that writes nothing keeps the address by skipping code, and whether
    /// one changes it without.
    may_stay: bool,
    moves: bool,
    intent: Intent,
}

impl<'a> Walk<'a> {
    fn from(blocks: &'a Blocks, address: u64) -> Option<Self> {
        let mut walk = Self {
            load: blocks
                .transcript(blocks.at(address)?)
                .instructions
                .first()?,
            seen: FxHashSet::default(),
            ahead: VecDeque::from([(address, Path::default())]),
            copies: Vec::new(),
            may_stay: false,
            moves: false,
            intent: Intent::default(),
        };
        while let Some((start, mut path)) = walk.ahead.pop_front() {
            let Some(block) = blocks.at(start) else {
                continue;
            };
            let mut instructions = blocks.transcript(block).instructions.iter();
            if instructions.all(|written| walk.pass(written, &mut path)) {
                walk.queue(block.end, path);
            }
        }
        walk.intent.polls |= walk.may_stay && !walk.moves;
        Some(walk)
    }

    fn queue(&mut self, address: u64, path: Path) {
        if self.seen.insert((address, path.flags)) {
            self.ahead.push_back((address, path));
        }
    }

    /// Takes `path` past an instruction, and says whether it goes on to the next.
    fn pass(&mut self, written: &Written, path: &mut Path) -> bool {
        let (usage, flags) = (&written.usage, path.flags);
        let is_load = written.address == self.load.address;
        if is_load && path.length != 0 {
            self.come_round(path);
            return false;
        } else if path.length >= if flags.wrote { GUESS_REACH } else { LOOP_REACH } {
            return false;
        }
        path.length += 1;
        path.assign(usage.loaded.clone(), is_load || flags.spilled);
        let near = path.length <= GUESS_REACH;
        for part in parts(written) {
            match part {
                Instruction::Transfer(transfer) => match &transfer.action {
                    Action::Load { .. } => {
                        if flags.tested && !flags.wrote && self.is_like(transfer) {
                            self.copies.push(written.address);
                        }
                    }
                    Action::Store { .. } => path.store(transfer, written),
                    Action::Atomic(atomic) => {
                        path.flags.wrote = true;
                        self.intent.guesses |= near && atomic.compares();
                    }
                },
                Instruction::Vector(vector) => path.vector(vector, written),
                Instruction::Scalar(scalar) => path.scalar(scalar),
                &Instruction::Flow(Flow::Branch { test, when, target }) => {
                    let mut taken = *path;
                    taken.flags.skipped |= when && test == Operand::MaskIsZero(EXEC);
                    self.queue(target, taken);
                    return !part.always_branches();
                }
                Instruction::Flow(Flow::CallIndirect { link: DISCARD, .. }) => {
                    self.intent.calls |= near;
                    return false;
                }
                Instruction::Flow(Flow::Call { .. } | Flow::CallIndirect { .. }) => {
                    self.intent.calls |= near;
                    path.flags.obscure = true;
                }
                Instruction::Flow(Flow::Sleep) | Instruction::ScalarLoad(_) => {}
                Instruction::Flow(_) | Instruction::Unsupported(_) => return false,
                _ => path.mix(written),
            }
        }
        true
    }

    fn come_round(&mut self, path: &Path) {
        let (usage, flags) = (&self.load.usage, path.flags);
        if flags.wrote {
            return;
        }
        self.intent.polls |= usage.marking == Marking::Coherent && flags.tested;
        match (path.changed.meets(&usage.needed), flags.skipped) {
            _ if flags.obscure => {}
            (false, false) => self.intent.polls = true,
            (false, true) => self.may_stay = true,
            (true, false) => self.moves = true,
            (true, true) => {}
        }
    }

    fn is_like(&self, other: &Transfer) -> bool {
        let shape = |it: &Transfer| (discriminant(&it.address), it.offset, it.action.size());
        matches!(&self.load.lowered, Some(Instruction::Transfer(own)) if shape(own) == shape(other))
    }
}

/// What runs for an instruction, with a straight run of code taken apart again.
fn parts(written: &Written) -> Vec<&Instruction> {
    match &written.lowered {
        Some(Instruction::Straight(straight)) => {
            straight.general.iter().map(|(_, part)| part).collect()
        }
        other => other.iter().collect(),
    }
}

impl Path {
    fn assign(&mut self, registers: Range<Register>, derived: bool) {
        self.changed.extend(registers.clone());
        registers.for_each(|register| self.derived.set(register, derived));
    }

    /// Any register that the instruction names may get anything from the others.
    fn mix(&mut self, written: &Written) {
        let named = &written.usage.named;
        self.changed.extend(named.iter());
        if self.derived.meets(named) {
            self.derived.extend(named.iter());
        }
    }

    fn store(&mut self, transfer: &Transfer, written: &Written) {
        let usage = &written.usage;
        // Unoptimised code reaches its locals through flat addresses, and on older processors
        // spills through a buffer.
        let may_be_stack = usage.flat
            || matches!(
                transfer.address,
                Address::Scratch { .. } | Address::Buffer(_)
            );
        if may_be_stack && usage.marking == Marking::Plain {
            self.flags.obscure = true;
            self.flags.spilled |= self.derived.meets(&usage.needed);
        } else {
            self.flags.wrote = true;
        }
    }

    fn derives(&self, sources: impl IntoIterator<Item = Operand>) -> bool {
        let mut registers = sources.into_iter().filter_map(Operand::register);
        registers.any(|register| self.derived.has(register))
    }

    fn scalar(&mut self, scalar: &Scalar) {
        let derived = self.derives(scalar.sources);
        match scalar.op.signature.result {
            Some(ty) => self.assign(scalars(scalar.destination, ty.words()), derived),
            None => self.flags.tested |= derived,
        }
    }

    fn vector(&mut self, vector: &Vector, written: &Written) {
        let derived = self.derives(vector.sources.iter().map(|source| source.operand));
        match vector.destination {
            Destination::Vector(first) => {
                let words = vector.op.signature.result.map_or(0, |ty| ty.words());
                // Only a copy is sure to give the same each time.
                let same = matches!(&vector.sources[..], [source]
                    if source.operand.register().is_none_or(|from| !self.changed.has(from)));
                for register in vectors(first, words) {
                    self.changed.set(register, !same);
                    self.derived.set(register, derived);
                }
            }
            Destination::None => self.flags.tested |= derived,
            _ => self.mix(written),
        }
    }
}
