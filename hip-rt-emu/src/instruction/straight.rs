//! The commonest instructions, those with no modifier of any kind, in a form that runs quickly.

use super::{
    DISCARD, Destination, EXEC, ExecUpdate, FlagDestination, Instruction, Modifiers, Operand, SCC,
    Scalar, Sgpr, Vector, Vgpr,
};
use crate::ops::{Kind, MAX_VALUES, ScalarWiring, VectorWiring, Wire, Wired, long_sum};

/// Neighbouring instructions that only compute, with every choice in them made ahead of time.
#[derive(Default)]
pub(crate) struct Straight {
    pub wired: Vec<Wired>,
    /// The same, each with its address, for waves in an unusual mode.
    pub general: Vec<(u64, Instruction)>,
}

/// Collects the instructions of a block, joining those that can be.
pub(crate) struct Lowering {
    pub instructions: Vec<(u64, Instruction)>,
    wave64: bool,
}

impl Lowering {
    pub fn new(wave64: bool) -> Self {
        Self {
            instructions: Vec::new(),
            wave64,
        }
    }

    pub fn push(&mut self, address: u64, instruction: Instruction) {
        let wired = match instruction {
            Instruction::Nothing => return,
            Instruction::Pair(pair) if pair.iter().all(is_plain) && !feeds(&pair[0], &pair[1]) => {
                let halves = (*pair).map(|half| Instruction::Vector(Box::new(half)));
                return halves.into_iter().for_each(|half| self.push(address, half));
            }
            Instruction::Vector(ref vector) if is_plain(vector) => {
                Some((vector.op.wire)(self.wiring(vector)))
            }
            Instruction::Scalar(ref scalar) => wire_scalar(scalar),
            _ => None,
        };
        let Some(wired) = wired else {
            return self.instructions.push((address, instruction));
        };
        if !matches!(
            self.instructions.last(),
            Some((_, Instruction::Straight(_)))
        ) {
            let straight = Instruction::Straight(Straight::default());
            self.instructions.push((address, straight));
        }
        if let Some((_, Instruction::Straight(straight))) = self.instructions.last_mut() {
            straight.wired.push(wired);
            straight.general.push((address, instruction));
        }
    }

    /// The instructions at these `addresses` add, the second with a carry. If they are the last
    /// two, and the halves of one sum as in nearly every address, they become one operation.
    pub fn join_halves(&mut self, addresses: [u64; 2]) {
        if let Some(sum) = self.long_sum(addresses)
            && let Some((_, Instruction::Straight(straight))) = self.instructions.last_mut()
        {
            straight.wired.truncate(straight.wired.len() - 2);
            straight.wired.push(sum);
        }
    }

    fn long_sum(&self, addresses: [u64; 2]) -> Option<Wired> {
        let (_, Instruction::Straight(straight)) = self.instructions.last()? else {
            return None;
        };
        let [
            (first, Instruction::Vector(low)),
            (second, Instruction::Vector(high)),
        ] = straight.general.last_chunk()?
        else {
            return None;
        };
        let (mut sum, upper) = (self.wiring(low), self.wiring(high));
        let carry = sum.flags?;
        let reads_low = |source: usize| {
            upper.rows[source][0] == sum.destination
                || carry.contains(&upper.wires[source][0].register)
        };
        let joins = [*first, *second] == addresses
            && upper.destination == sum.destination + 1
            && upper.mask[0].register == carry[0]
            && upper.flags.is_none_or(|flags| flags == carry)
            && !sum.exec.contains(&carry[0])
            && !reads_low(0)
            && !reads_low(1);
        for source in 0..2 {
            sum.rows[source][1] = upper.rows[source][0];
            sum.wires[source][1] = upper.wires[source][0];
        }
        joins.then(|| (long_sum(upper.flags.is_some()).wire)(sum))
    }

    /// The two words of a value that is the same in every lane. A mask is empty if they are zero.
    pub fn wires(&self, operand: Operand) -> Option<[Wire; 2]> {
        match operand {
            Operand::MaskIsZero(first) if self.wave64 => wires(Operand::ScalarPair(first)),
            Operand::MaskIsZero(first) => wires(Operand::Scalar(first)),
            other => wires(other),
        }
    }

    fn wiring(&self, vector: &Vector) -> VectorWiring {
        let upper = |first: Sgpr, otherwise| if self.wave64 { first + 1 } else { otherwise };
        let mut wiring = VectorWiring {
            rows: [[Vgpr::MAX; 2]; MAX_VALUES],
            wires: [[Wire::ZERO; 2]; MAX_VALUES],
            mask: [Wire::ZERO; 2],
            exec: [EXEC, upper(EXEC, Wire::ZERO.register)],
            destination: match vector.destination {
                Destination::Vector(register) => register,
                _ => 0,
            },
            flags: match vector.flag {
                FlagDestination::Mask(first) if first != DISCARD => {
                    Some([first, upper(first, DISCARD)])
                }
                _ => None,
            },
        };
        for (index, source) in vector.sources.iter().enumerate() {
            match (source.operand, wires(source.operand)) {
                (_, Some(wires)) if source.ty.kind == Kind::Flag => wiring.mask = wires,
                (_, Some(wires)) => wiring.wires[index] = wires,
                (Operand::Vector(first), _) => wiring.rows[index] = [first, first + 1],
                _ => {}
            }
        }
        wiring
    }
}

/// The two words of a constant or of scalar registers.
fn wires(operand: Operand) -> Option<[Wire; 2]> {
    let register = |register| Wire {
        register,
        constant: 0,
    };
    match operand {
        Operand::Constant(value) => Some([value, value >> 32].map(|word| Wire {
            constant: word as u32,
            ..Wire::ZERO
        })),
        Operand::Scc => Some([register(SCC), Wire::ZERO]),
        Operand::Scalar(first) => Some([register(first), Wire::ZERO]),
        Operand::ScalarPair(first) => Some([first, first + 1].map(register)),
        _ => None,
    }
}

fn wire_scalar(scalar: &Scalar) -> Option<Wired> {
    let [a, b, c] = scalar.sources.map(wires);
    let (destination, saved) = match scalar.exec {
        ExecUpdate::None => (scalar.destination, None),
        ExecUpdate::Save => (EXEC, Some(scalar.destination)),
        ExecUpdate::Write => return None,
    };
    Some((scalar.op.wire)(ScalarWiring {
        wires: [a?, b?, c?],
        destination,
        saved,
        flag: SCC,
    }))
}

fn is_plain(vector: &Vector) -> bool {
    let plain_sources = vector.sources.iter().all(|source| {
        source.modifiers == Modifiers::NONE
            && (matches!(source.operand, Operand::Vector(_)) || wires(source.operand).is_some())
    });
    plain_sources
        && matches!(
            (vector.destination, vector.op.signature.result),
            (Destination::None, None) | (Destination::Vector(_), _)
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
