//! The commonest vector instructions, those with no modifier of any kind, in a form that runs quickly.

use super::{
    DISCARD, Destination, FlagDestination, Instruction, Modifiers, Operand, Sgpr, Vector, Vgpr,
};
use crate::ops::{Kind, MAX_VALUES};

/// A [`Vector`], with every choice that it leaves open made ahead of time.
pub(crate) struct Plain {
    /// The register for each word of each source; past the last one where it is a scalar.
    pub registers: [Vgpr; MAX_VALUES * 2],
    /// The words that are scalars, and where each comes from.
    pub scalars: Vec<(usize, Operand)>,
    pub mask: Operand,
    pub destination: Vgpr,
    pub words: u16,
    pub flag: Sgpr,
    /// The same operation, for waves in an unusual mode.
    pub general: Vector,
}

impl Plain {
    /// Passes `instruction` to `emit`, in plain form or as two plain ones where it can be.
    pub fn lower(instruction: Instruction, mut emit: impl FnMut(Instruction)) {
        let mut emit_plain = |vector| emit(Instruction::Plain(Box::new(Self::new(vector))));
        match instruction {
            Instruction::Vector(vector) if is_plain(&vector) => emit_plain(*vector),
            Instruction::Pair(pair) if pair.iter().all(is_plain) && !feeds(&pair[0], &pair[1]) => {
                (*pair).into_iter().for_each(emit_plain);
            }
            other => emit(other),
        }
    }

    fn new(general: Vector) -> Self {
        let (mut registers, mut scalars, mut mask) = (
            [Vgpr::MAX; MAX_VALUES * 2],
            Vec::new(),
            Operand::Constant(0),
        );
        for (index, source) in general.sources.iter().enumerate() {
            for word in 0..source.ty.words() {
                let slot = index * 2 + usize::from(word);
                match source.operand {
                    operand if source.ty.kind == Kind::Flag => mask = operand,
                    Operand::Vector(first) => registers[slot] = first + word,
                    Operand::ScalarPair(first) => {
                        scalars.push((slot, Operand::Scalar(first + word as Sgpr)))
                    }
                    Operand::Constant(value) => {
                        scalars.push((slot, Operand::Constant(value >> (word * 32))))
                    }
                    operand => scalars.push((
                        slot,
                        if word == 0 {
                            operand
                        } else {
                            Operand::Constant(0)
                        },
                    )),
                }
            }
        }
        let (destination, words) = match (general.destination, general.op.signature.result) {
            (Destination::Vector(register), Some(ty)) => (register, ty.words()),
            _ => (0, 0),
        };
        let flag = match general.flag {
            FlagDestination::Mask(register) => register,
            _ => DISCARD,
        };
        Self {
            registers,
            scalars,
            mask,
            destination,
            words,
            flag,
            general,
        }
    }
}

fn is_plain(vector: &Vector) -> bool {
    let plain_sources = vector
        .sources
        .iter()
        .all(|source| source.modifiers == Modifiers::NONE && source.operand != Operand::LaneId);
    plain_sources
        && matches!(
            vector.destination,
            Destination::None | Destination::Vector(_)
        )
        && matches!(
            vector.flag,
            FlagDestination::None | FlagDestination::Mask(_)
        )
        && vector.dpp.is_none()
        && (vector.clamp, vector.output_scale, vector.relative) == (false, 0, 0)
}

/// Whether `second` reads what `first` writes. The halves of a pair are never 64 bits wide.
fn feeds(first: &Vector, second: &Vector) -> bool {
    let Destination::Vector(written) = first.destination else {
        return true;
    };
    second
        .sources
        .iter()
        .any(|source| source.operand == Operand::Vector(written))
}
