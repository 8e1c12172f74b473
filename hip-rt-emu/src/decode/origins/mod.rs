//! Works out, once for each kernel, which of its arguments each access takes its address from.
//!
//! It follows the high word of each pointer through the code, along every path. Where that word
//! may have come from memory, or has been through anything but copies and sums, the access is left
//! with no origin.

mod effects;
mod value;

use std::collections::BTreeSet;

use rustc_hash::FxHashMap;

use super::Blocks;
use effects::{Effect, Next, Step};
pub(crate) use value::SliceSet;
use value::Value;

use crate::instruction::usage::{FIRST_VECTOR, Register};

/// Larger kernels would take longer to follow than most take to run.
const MOST_INSTRUCTIONS: usize = 1 << 16;

/// How a kernel starts.
#[derive(PartialEq, Eq, Hash)]
pub(crate) struct Entry {
    pub address: u64,
    /// The first of the two scalar registers that point to the arguments.
    pub kernarg: Option<u8>,
    /// The registers that start out with words of the arguments, each with its offset.
    pub preloaded: Vec<(u8, u32)>,
    /// The offset of each pointer among the arguments. A [`SliceSet`] has a bit for each.
    pub pointers: Vec<u32>,
}

impl Entry {
    pub const MOST_POINTERS: usize = Value::POINTERS;

    fn word_at(&self, offset: i64) -> Value {
        let mut pointers = self.pointers.iter();
        (pointers.position(|&pointer| i64::from(pointer) + 4 == offset))
            .map_or(Value::UNKNOWN, Value::pointer)
    }
}

/// The origins of each access of one kernel.
#[derive(Default)]
pub(crate) struct Origins {
    first: u64,
    /// For each word of code from there.
    sets: Vec<SliceSet>,
}

impl Origins {
    /// The pointers from which the instruction at `address` may have computed its own.
    #[inline(always)]
    pub fn at(&self, address: u64) -> SliceSet {
        let index = address.wrapping_sub(self.first) / 4;
        (self.sets.get(index as usize).copied()).unwrap_or(SliceSet::ANY)
    }

    pub(super) fn trace(blocks: &Blocks, entry: &Entry) -> Self {
        Code::read(blocks, entry.address)
            .map(|code| code.follow(entry))
            .unwrap_or_default()
    }
}

/// Every instruction that a kernel can reach without a call.
struct Code {
    steps: FxHashMap<u64, Step>,
    /// Where paths join.
    targets: BTreeSet<u64>,
    registers: usize,
}

impl Code {
    /// Fails if the code does anything that cannot be followed.
    fn read(blocks: &Blocks, start: u64) -> Option<Self> {
        let mut code = Self {
            steps: FxHashMap::default(),
            targets: BTreeSet::from([start]),
            registers: FIRST_VECTOR.into(),
        };
        let mut ahead = vec![start];
        while let Some(address) = ahead.pop() {
            if code.steps.contains_key(&address) {
                continue;
            } else if code.steps.len() == MOST_INSTRUCTIONS {
                return None;
            }
            let (decoded, _) = blocks.instruction(address)?;
            let step = Step::new(&decoded, address, blocks.dialect.wave64)?;
            let vgprs = super::blocks::vgprs_needed(&decoded);
            code.registers = code.registers.max(usize::from(FIRST_VECTOR) + vgprs);
            code.targets.extend(step.next.branch);
            ahead.extend(
                [step.next.branch, step.next.following]
                    .into_iter()
                    .flatten(),
            );
            code.steps.insert(address, step);
        }
        Some(code)
    }

    fn follow(&self, entry: &Entry) -> Origins {
        let mut first = State::new(self.registers);
        if let Some(register) = entry.kernarg {
            first.active[register.into()..][..2].fill(Value::KERNARG);
        }
        for &(register, offset) in &entry.preloaded {
            first.active[usize::from(register)] = entry.word_at(offset.into());
        }
        let mut states = FxHashMap::from_iter([(entry.address, first)]);
        let mut found = FxHashMap::<u64, Value>::default();
        let mut changed = BTreeSet::from([entry.address]);
        while let Some(mut address) = changed.pop_first() {
            let mut state = states[&address].clone();
            loop {
                let step = &self.steps[&address];
                if let Some(pointer) = step.pointer {
                    *found.entry(address).or_default() |= state.read(pointer);
                }
                state.apply(&step.effects, entry);
                let Next { branch, following } = step.next;
                let joins = following.filter(|next| self.targets.contains(next));
                for target in branch.into_iter().chain(joins) {
                    let known = states.entry(target);
                    let fresh = matches!(known, std::collections::hash_map::Entry::Vacant(_));
                    if known.or_insert_with(|| state.clone()).join(&state) || fresh {
                        changed.insert(target);
                    }
                }
                match following {
                    Some(next) if joins.is_none() => address = next,
                    _ => break,
                }
            }
        }

        let first = found.keys().copied().min().unwrap_or(0);
        let mut sets = Vec::new();
        for (address, value) in found {
            let index = (address - first) as usize / 4;
            sets.resize(sets.len().max(index + 1), SliceSet::ANY);
            sets[index] = value.origins();
        }
        Origins { first, sets }
    }
}

/// What each register may hold at one point of the code.
#[derive(Clone)]
struct State {
    active: Vec<Value>,
    /// In the lanes that EXEC has switched off.
    inactive: Vec<Value>,
}

impl State {
    fn new(registers: usize) -> Self {
        Self {
            active: vec![Value::NUMBER; registers],
            inactive: vec![Value::default(); registers],
        }
    }

    fn read(&self, register: Register) -> Value {
        (self.active.get(usize::from(register)).copied()).unwrap_or(Value::UNKNOWN)
    }

    /// Adds what `other` allows, and says whether that was anything.
    fn join(&mut self, other: &Self) -> bool {
        let own = self.active.iter_mut().chain(&mut self.inactive);
        let pairs = own.zip(other.active.iter().chain(&other.inactive));
        pairs.fold(false, |grew, (own, &other)| {
            let before = *own;
            *own |= other;
            grew | (*own != before)
        })
    }

    /// All of an instruction's effects read before any writes.
    fn apply(&mut self, effects: &[Effect], entry: &Entry) {
        let mut results = Vec::new();
        for effect in effects {
            match effect {
                Effect::Compute { to, rule, from } => {
                    let sources = from.map(|source| source.map(|source| self.read(source)));
                    results.push((*to, rule.apply(sources)));
                }
                Effect::Load { to, kernarg } => {
                    let intact = |high| [high - 1, high].map(|word| self.read(word));
                    let offset = kernarg.filter(|&(high, _)| intact(high) == [Value::KERNARG; 2]);
                    results.extend(to.clone().zip(0..).map(|(register, word)| {
                        let value = offset.map(|(_, offset)| entry.word_at(offset + word * 4));
                        (register, value.unwrap_or(Value::UNKNOWN))
                    }));
                }
                Effect::Mix(registers) => {
                    let indices = || registers.iter().cloned().flatten().map(usize::from);
                    let known = || indices().filter(|&index| index < self.inactive.len());
                    let mut all = Value::UNKNOWN;
                    known().for_each(|index| all |= self.active[index] | self.inactive[index]);
                    known().for_each(|index| self.active[index] = all);
                }
                Effect::Exec { widens } => {
                    let vectors = usize::from(FIRST_VECTOR);
                    let pairs = self.active.iter_mut().zip(&mut self.inactive);
                    for (active, inactive) in pairs.skip(vectors) {
                        *inactive |= *active;
                        if *widens {
                            *active = *inactive;
                        }
                    }
                }
                Effect::Call => (self.active.iter_mut()).for_each(|value| *value |= Value::UNKNOWN),
            }
        }
        for (register, value) in results {
            if let Some(slot) = self.active.get_mut(usize::from(register)) {
                *slot = value;
            }
        }
    }
}
