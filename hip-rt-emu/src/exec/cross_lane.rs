//! Moves between lanes.

use super::{Step, Wave, unsupported};
use crate::instruction::{CrossLane, Operand, Pattern};
use crate::simd::{Row, lanes_in};

#[inline(never)]
pub(super) fn run(instruction: &CrossLane, wave: &mut Wave) -> Step {
    let active = wave.exec();
    let select = |lane: Operand| wave.uniform(lane) as usize % wave.lanes.count_ones() as usize;
    match *instruction {
        CrossLane::Read {
            source,
            lane,
            destination,
        } => {
            let lane = lane.map_or_else(|| lanes_in(active).next().unwrap_or(0), select);
            wave.set(destination, false, wave.row(source)[lane].into());
        }
        CrossLane::Write {
            value,
            lane,
            destination,
        } => {
            let (lane, value) = (select(lane), wave.uniform(value));
            wave.row_mut(destination)[lane] = value as u32;
        }
        CrossLane::Gather {
            source,
            destination,
            pattern,
            zero_fill,
            read_inactive,
        } => {
            let mut result = *wave.row(destination);
            for lane in lanes_in(active) {
                let from = source_lane(pattern, lane, wave);
                if read_inactive || active >> from & 1 != 0 {
                    result[lane] = wave.row(source)[from];
                } else if zero_fill {
                    result[lane] = 0;
                }
            }
            *wave.row_mut(destination) = result;
        }
        CrossLane::Scatter {
            source,
            destination,
            address,
            offset,
            span,
        } => {
            let mut result = Row::ZERO;
            for lane in lanes_in(active) {
                result[source_lane(
                    Pattern::Address {
                        address,
                        offset,
                        span,
                    },
                    lane,
                    wave,
                )] = wave.row(source)[lane];
            }
            wave.row_mut(destination).blend(active, &result);
        }
        CrossLane::Swap {
            lower,
            upper,
            distance,
        } => {
            let distance = usize::from(distance);
            if lanes_in(active).any(|lane| active >> (lane ^ distance) & 1 == 0) {
                return Err(unsupported(
                    "a swap between an active lane and an inactive one",
                ));
            }
            for lane in lanes_in(active).filter(|lane| lane & distance == 0) {
                let old = wave.row(lower)[lane];
                wave.row_mut(lower)[lane] = wave.row(upper)[lane + distance];
                wave.row_mut(upper)[lane + distance] = old;
            }
        }
    }
    Ok(())
}

fn source_lane(pattern: Pattern, lane: usize, wave: &Wave) -> usize {
    let in_row = |column: usize, other_row: bool| {
        (lane & !15 | column & 15) ^ if other_row { 16 } else { 0 }
    };
    match pattern {
        Pattern::Address {
            address,
            offset,
            span,
        } => {
            let within = usize::from(span) - 1;
            lane & !within | (wave.row(address)[lane].wrapping_add(offset) as usize / 4) & within
        }
        Pattern::Bits { and, or, xor } => ((lane as u8 & and | or) ^ xor).into(),
        Pattern::Quad(selectors) => lane & !3 | usize::from(selectors >> (lane % 4 * 2) & 3),
        Pattern::Ring { by, size } => {
            let (by, size) = (usize::from(by), usize::from(size));
            lane / size * size + (lane + by) % size
        }
        Pattern::Reversed(bits) => {
            (0..bits).fold(lane >> bits, |from, bit| from << 1 | lane >> bit & 1)
        }
        Pattern::Row {
            selectors,
            other_row,
        } => in_row(
            (wave.uniform(selectors[lane / 8 % 2]) >> (lane % 8 * 4)) as usize,
            other_row,
        ),
        Pattern::RowVariable {
            selector,
            other_row,
        } => in_row(wave.row(selector)[lane] as usize, other_row),
    }
}
