//! Reads an instruction's [`Usage`]: its registers, counters and cache bits.

use std::ops::Range;

use super::listing::Listed;
use super::table::Encoding;
use super::{Decoded, Dialect, MAX_WORDS};
use crate::gpu::Family;
use crate::instruction::usage::{Counter, Marking, Register, Usage, Written, scalars, vectors};
use crate::instruction::{Action, CrossLane, Field, Instruction, Onward, State};

type Waits = [Option<u8>; Counter::COUNT];

pub(super) fn usage(dialect: Dialect, words: [u32; MAX_WORDS], decoded: &Decoded) -> Usage {
    let family = dialect.family;
    let format = Encoding::of(family, words[0]).map_or("", |encoding| encoding.name);
    let mnemonic = decoded.mnemonic;
    let bits = |start: u32, width: u32| words[start as usize / 32] >> (start % 32) & !(!0 << width);

    let destination = destination(&decoded.instruction, dialect.wave64);
    let writes = mnemonic.contains("store") || mnemonic.contains("atomic");
    let counter = match format {
        "smem" => Some(Counter::Scalar),
        "ds" => Some(Counter::Lds),
        "flat" | "global" | "scratch" | "buffer" => {
            Some(if writes && destination.is_empty() && !family.is_cdna() {
                Counter::Store
            } else {
                Counter::Load
            })
        }
        _ => None,
    };
    let destination = if counter.is_some() { destination } else { 0..0 };

    let mut named: Vec<_> = decoded.operands.iter().filter_map(registers).collect();
    let all = named.iter().cloned().flatten().collect();
    // Loads finish in order, so one may aim at the registers of another that has not.
    if let Some(index) = named.iter().position(|range| *range == destination) {
        named.swap_remove(index);
    }
    let coherent = match (family, format) {
        (Family::Rdna4, "flat" | "global" | "buffer") => bits(50, 2) != 0,
        (Family::Cdna3 | Family::Cdna4, "flat" | "global") => bits(16, 1) | bits(25, 1) != 0,
        (Family::Cdna3 | Family::Cdna4, "buffer") => bits(14, 2) != 0,
        // The same bit with the next marks streaming, and on stores means nothing else.
        _ if writes => false,
        (Family::Cdna2 | Family::Rdna2, "flat" | "global") => bits(16, 2) == 1,
        (Family::Cdna2, "buffer") => bits(14, 1) > bits(17, 1),
        (_, "flat" | "global" | "buffer") => bits(14, 1) != 0,
        _ => false,
    };
    Usage {
        named: all,
        needed: named.into_iter().flatten().collect(),
        // The other half of the register may be used meanwhile.
        loaded: if loads_half(&decoded.instruction) {
            0..0
        } else {
            destination
        },
        counter,
        flat: format == "flat",
        direct: matches!(&decoded.instruction, Instruction::Relay(relay)
            if matches!(relay.onward, Onward::Lds { .. })),
        waits: waits(family, mnemonic, bits),
        marking: if coherent {
            Marking::Coherent
        } else {
            Marking::Plain
        },
        fence: match mnemonic {
            "buffer_wbinvl1" | "buffer_wbinvl1_vol" | "buffer_gl1_inv" | "buffer_invl2" => true,
            "buffer_wbl2" => true,
            "buffer_inv" => bits(15, 1) != 0,
            "global_inv" | "global_wb" | "global_wbinv" => bits(50, 2) >= 2,
            _ => false,
        },
    }
}

/// Whether an instruction is a volatile store, given the one that follows it.
pub(super) fn is_volatile(written: &Written, next: &Usage) -> bool {
    let stores = matches!(&written.lowered, Some(Instruction::Transfer(transfer))
        if matches!(transfer.action, Action::Store { .. }));
    stores && written.usage.flat && next.waits[Counter::Store as usize] == Some(0)
}

pub(super) fn registers(operand: &Listed) -> Option<Range<Register>> {
    match *operand {
        Listed::Scalar(first, count) => Some(scalars(first as u8, count)),
        Listed::Vector(first, count) => Some(vectors(first, count)),
        Listed::Constant(_) | Listed::Offset(_) => None,
    }
}

/// The registers that an instruction fills, if it is of a kind that may use memory to do so.
pub(super) fn destination(instruction: &Instruction, wave64: bool) -> Range<Register> {
    match instruction {
        Instruction::ScalarLoad(load) => scalars(load.destination, load.format.words()),
        Instruction::State(State::Read {
            destination, field, ..
        }) => scalars(*destination, field.width.div_ceil(32).into()),
        Instruction::CrossLane(
            CrossLane::Gather { destination, .. } | CrossLane::Scatter { destination, .. },
        ) => vectors(*destination, 1),
        Instruction::Transfer(transfer) => {
            let first = transfer.action.results();
            let second = (transfer.second.as_ref()).map_or(0, |(_, action)| action.results().len());
            vectors(first.start, (first.len() + second) as u16)
        }
        Instruction::Relay(relay) => match relay.onward {
            Onward::Transposed(transposition) => {
                let halved = wave64 && transposition.loading_lanes == 32;
                vectors(
                    transposition.destination,
                    relay.format.words() >> u16::from(halved),
                )
            }
            Onward::Lds { .. } => 0..0,
        },
        _ => 0..0,
    }
}

fn loads_half(instruction: &Instruction) -> bool {
    matches!(instruction, Instruction::Transfer(transfer)
        if matches!(transfer.action, Action::Load { format, .. } if format.field != Field::WORD))
}

fn waits(family: Family, mnemonic: &str, bits: impl Fn(u32, u32) -> u32) -> Waits {
    let count = |start, width| Some(bits(start, width) as u8);
    let (whole, zero) = (count(0, 6), Some(0));
    let [load, store, lds, scalar] = match (mnemonic, family) {
        ("s_wait_idle", _) | ("s_waitcnt", Family::Rdna4) => [zero; 4],
        ("s_waitcnt", _) if family.is_gfx11() => [count(10, 6), None, count(4, 6), count(4, 6)],
        ("s_waitcnt", _) => {
            let vector = Some((bits(0, 4) | bits(14, 2) << 4) as u8);
            let shared = count(8, if family.is_cdna() { 4 } else { 6 });
            [vector, vector.filter(|_| family.is_cdna()), shared, shared]
        }
        ("s_waitcnt_vmcnt" | "s_wait_loadcnt", _) => [whole, None, None, None],
        ("s_waitcnt_vscnt" | "s_wait_storecnt", _) => [None, whole, None, None],
        ("s_waitcnt_lgkmcnt", _) => [None, None, whole, whole],
        ("s_wait_dscnt", _) => [None, None, whole, None],
        ("s_wait_kmcnt", _) => [None, None, None, whole],
        ("s_wait_loadcnt_dscnt", _) => [count(8, 6), None, whole, None],
        ("s_wait_storecnt_dscnt", _) => [None, count(8, 6), whole, None],
        _ => [None; 4],
    };
    [load, store, lds, scalar.filter(|&count| count == 0)]
}
