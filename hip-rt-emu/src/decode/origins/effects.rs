//! What each instruction does to the pointers in registers.

use std::ops::Range;

use super::super::{Decoded, usage};
use super::value::Rule;
use crate::instruction::usage::{FIRST_VECTOR, Register, scalars};
use crate::instruction::{
    Address, CrossLane, DISCARD, Destination, EXEC, ExecUpdate, FlagDestination, Flow, Instruction,
    Modifiers, Operand, Scalar, State, Vector,
};
use crate::ops::{Kind, Signature};

pub(super) struct Step {
    /// The register with the high word of the address, if it accesses global memory.
    pub pointer: Option<Register>,
    pub effects: Vec<Effect>,
    pub next: Next,
}

#[derive(Clone, Copy)]
pub(super) struct Next {
    pub branch: Option<u64>,
    pub following: Option<u64>,
}

pub(super) enum Effect {
    Compute {
        to: Register,
        rule: Rule,
        from: [Option<Register>; 3],
    },
    Load {
        to: Range<Register>,
        /// The high word of the base and the offset, if they may name an argument.
        kernarg: Option<(Register, i64)>,
    },
    /// Any lane of any of these may get anything from the others.
    Mix(Vec<Range<Register>>),
    Exec {
        /// Whether lanes may come back on.
        widens: bool,
    },
    Call,
}

impl Step {
    /// Fails for an instruction that may go anywhere, or use any register.
    pub fn new(decoded: &Decoded, address: u64, wave64: bool) -> Option<Self> {
        let mut step = Self {
            pointer: None,
            effects: Vec::new(),
            next: Next {
                branch: None,
                following: Some(address + decoded.size),
            },
        };
        let (name, instruction) = (decoded.mnemonic, &decoded.instruction);
        let mix = || {
            Effect::Mix(
                decoded
                    .operands
                    .iter()
                    .filter_map(usage::registers)
                    .collect(),
            )
        };
        let load = |kernarg| Effect::Load {
            to: usage::destination(instruction, wave64),
            kernarg,
        };
        match instruction {
            Instruction::Nothing | Instruction::State(State::WriteMode { .. }) => {}
            Instruction::Scalar(scalar) => step.scalar(name, scalar),
            Instruction::Vector(vector) if vector.relative != 0 => return None,
            Instruction::Vector(vector) if vector.dpp.is_none() => {
                step.vector(name, vector, wave64);
            }
            Instruction::Pair(pair) => {
                step.vector(name, &pair[0], wave64);
                step.vector(decoded.partner.unwrap_or(name), &pair[1], wave64);
            }
            Instruction::ScalarLoad(from) => {
                step.pointer = from.base.register().map(|first| first + 1);
                let fixed = from.index == Operand::Constant(0);
                let base = step.pointer.filter(|_| fixed);
                step.effects.push(load(base.zip(Some(from.offset))));
            }
            Instruction::Transfer(transfer) => {
                step.pointer = high_word(transfer.address);
                step.effects.push(load(None));
            }
            Instruction::Relay(relay) => {
                step.pointer = high_word(relay.address);
                step.effects.push(load(None));
            }
            Instruction::State(State::Read { .. }) => step.effects.push(load(None)),
            Instruction::State(_) => return None,
            &Instruction::CrossLane(CrossLane::Read {
                source,
                lane: None,
                destination,
            }) => step.compute(
                scalars(destination, 1),
                Rule::Choice,
                [Some(FIRST_VECTOR + source), None, None],
            ),
            Instruction::Flow(flow) => match *flow {
                Flow::Branch { target, .. } => {
                    step.next.branch = Some(target);
                    step.next
                        .following
                        .take_if(|_| instruction.always_branches());
                }
                Flow::CallIndirect { link: DISCARD, .. } => return None,
                Flow::Call { .. } | Flow::CallIndirect { .. } => step.effects.push(Effect::Call),
                Flow::End | Flow::Trap => step.next.following = None,
                _ => {}
            },
            Instruction::Unsupported(_) => step.next.following = None,
            Instruction::Vector(vector) if writes_exec(vector) => return None,
            _ => step.effects.push(mix()),
        }
        Some(step)
    }

    fn compute(&mut self, to: Range<Register>, rule: Rule, from: [Option<Register>; 3]) {
        (self.effects).extend(to.map(|to| Effect::Compute { to, rule, from }));
    }

    /// Each word of a result comes from the same word of the sources, unless the rule mixes them.
    fn operation(&mut self, name: &str, signature: Signature, sources: &[Operand], to: Register) {
        let Some(result) = signature.result else {
            return;
        };
        let rule = rule(name, signature, sources);
        for word in 0..result.words() {
            let mut from = [None; 3];
            let sources = sources.iter().zip(signature.sources);
            for (from, (source, ty)) in from.iter_mut().zip(sources) {
                let own = if rule == Rule::Number || rule == Rule::Shuffle {
                    Some(ty.words() - 1)
                } else {
                    Some(word).filter(|_| ty.words() == result.words())
                };
                *from = (source.register().zip(own))
                    .map(|(first, word)| first + word)
                    .filter(|_| ty.kind != Kind::Flag);
            }
            if name.contains("subrev") || name.contains("subbrev") {
                from.swap(0, 1);
            }
            self.compute(to + word..to + word + 1, rule, from);
        }
    }

    fn scalar(&mut self, name: &str, scalar: &Scalar) {
        let (signature, to) = (scalar.op.signature, scalar.destination);
        if scalar.exec != ExecUpdate::None {
            let words = signature.result.map_or(0, |ty| ty.words());
            self.compute(scalars(to, words), Rule::Number, [None; 3]);
            let widens = !name.starts_with("s_and_saveexec");
            self.effects.push(Effect::Exec { widens });
        } else if to == EXEC || to == EXEC + 1 {
            let narrows =
                name.starts_with("s_and") && scalar.sources[0].register() == Some(EXEC.into());
            self.effects.push(Effect::Exec { widens: !narrows });
        } else if to != DISCARD {
            self.operation(name, signature, &scalar.sources, to.into());
        }
    }

    fn vector(&mut self, name: &str, vector: &Vector, wave64: bool) {
        let signature = vector.op.signature;
        let sources: Vec<_> = vector.sources.iter().map(|source| source.operand).collect();
        let modified = (vector.sources.iter()).any(|source| source.modifiers != Modifiers::NONE);
        let name = if modified { "" } else { name };
        match vector.destination {
            Destination::Vector(to) => self.operation(name, signature, &sources, FIRST_VECTOR + to),
            Destination::Scalar(to) if to != DISCARD => {
                self.operation("", signature, &sources, to.into());
            }
            Destination::Part { register, .. } => {
                let to = FIRST_VECTOR + register;
                let source = |index: usize| sources.get(index).and_then(|from| from.register());
                self.compute(to..to + 1, Rule::Shuffle, [Some(to), source(0), source(1)]);
            }
            Destination::Scalar(_) | Destination::None => {}
        }
        if let FlagDestination::Mask(to) | FlagDestination::MaskAndExec(to) = vector.flag {
            self.compute(scalars(to, 1 + u16::from(wave64)), Rule::Number, [None; 3]);
        }
        if writes_exec(vector) {
            self.effects.push(Effect::Exec { widens: false });
        }
    }
}

fn writes_exec(vector: &Vector) -> bool {
    matches!(
        vector.flag,
        FlagDestination::Mask(EXEC) | FlagDestination::MaskAndExec(_)
    )
}

fn rule(mnemonic: &str, signature: Signature, sources: &[Operand]) -> Rule {
    let has = |words: &[&str]| mnemonic.split('_').any(|word| words.contains(&word));
    let whole = signature.result.is_some_and(|ty| ty.bits >= 32);
    if signature.result.is_some_and(|ty| ty.kind == Kind::Float) {
        Rule::Number
    } else if !whole {
        Rule::Shuffle
    } else if has(&["mov", "cmov", "cndmask", "cselect", "accvgpr", "swap"]) {
        Rule::Choice
    } else if has(&["lshl", "lshlrev", "mul"]) && !has(&["u64", "b64", "or"])
        // Any other shift to the right may take a tag off a pointer.
        || has(&["ashr", "ashrrev"]) && sources.contains(&Operand::Constant(31))
    {
        Rule::Number
    } else if has(&["add", "addc", "add3", "addk"]) || has(&["mad"]) && has(&["u64", "i64"]) {
        Rule::Sum
    } else if has(&["sub", "subb", "subrev", "subbrev"]) {
        Rule::Difference
    } else if matches!(mnemonic, "s_and_b32" | "s_or_b32") {
        // These put a pointer into a buffer's descriptor.
        Rule::Mask
    } else {
        Rule::Shuffle
    }
}

fn high_word(address: Address) -> Option<Register> {
    match address {
        Address::Wide { address, .. } => Some(FIRST_VECTOR + address + 1),
        Address::Based { base, .. } => base.register().map(|first| first + 1),
        Address::Buffer(buffer) => Some(Register::from(buffer.descriptor) + 1),
        Address::Scratch { .. } | Address::Lds(_) => None,
    }
}
