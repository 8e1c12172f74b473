//! Moves the numbers that registers pack to and from rows of `f64`, which holds any of them.

use std::ops::Range;

use super::{Executor, Wave};
use crate::gpu::Family;
use crate::instruction::{Operand, Packed, Rescale, Vgpr};
use crate::mode;
use crate::ops::{Element, Overflow, power_of_two};
use crate::simd::{LANES, Row, low_bits};

/// One number for each lane.
pub(super) type Numbers = [f64; LANES];

/// The most numbers that an operand has in each lane.
pub(super) const MAX_ITEMS: usize = 32;

/// Room for three operands.
#[repr(align(64))]
pub(super) struct Workspace(pub [[Numbers; MAX_ITEMS]; 3]);

impl Workspace {
    #[cold]
    #[inline(never)]
    pub fn new() -> Box<Self> {
        Box::new(Self([[[0.0; LANES]; MAX_ITEMS]; 3]))
    }
}

/// Calls `visit` with `element`, in code of its own for each common type.
#[inline(always)]
fn specialised(element: Element, mut visit: impl FnMut(Element)) {
    match element {
        Element::F32 => visit(Element::F32),
        Element::F16 => visit(Element::F16),
        Element::BF16 => visit(Element::BF16),
        Element::Small(format) => visit(Element::Small(format)),
        other => visit(other),
    }
}

/// The 32 bits from `bit` of each lane, as far as `rows` reach.
#[inline(always)]
pub(super) fn word_at(rows: &[Row], bit: usize, lane: usize) -> u32 {
    let high = rows.get(bit / 32 + 1).map_or(0, |row| row[lane]);
    ((u64::from(high) << 32 | u64::from(rows[bit / 32][lane])) >> (bit % 32)) as u32
}

/// Reads the first `lanes` lanes of `source`.
#[inline(always)]
pub(super) fn unpack(source: &Packed, wave: &Wave, lanes: usize, numbers: &mut [Numbers]) {
    let (element, lanes) = (source.element, 0..lanes.min(LANES));
    for (item, numbers) in numbers[..source.items].iter_mut().enumerate() {
        let bit = source.bit(item);
        if let Operand::Vector(first) = source.operand {
            let rows = &wave.vgprs[usize::from(first) + bit / 32..];
            unpack_item(element, rows, bit % 32, lanes.clone(), numbers);
        } else {
            // Several numbers share one word only if they fit in it.
            let shared = source.bit(source.items) <= 32;
            let bits = wave.uniform(source.operand) >> if shared { bit } else { 0 };
            numbers.fill(element.get(bits));
        }
        if source.abs {
            numbers.iter_mut().for_each(|it| *it = it.abs());
        }
        if source.negate[item % 2] {
            numbers.iter_mut().for_each(|it| *it = -*it);
        }
    }
}

#[inline(always)]
fn unpack_item(element: Element, rows: &[Row], bit: usize, lanes: Range<usize>, to: &mut Numbers) {
    let low = &rows[0];
    if bit + element.bits() > 32 {
        for lane in lanes {
            to[lane] = element.get((u64::from(rows[1][lane]) << 32 | u64::from(low[lane])) >> bit);
        }
        return;
    }
    specialised(
        element,
        #[inline(always)]
        |element| {
            for lane in lanes.clone() {
                to[lane] = element.get(low[lane].wrapping_shr(bit as u32).into());
            }
        },
    );
}

/// Rounds `numbers` to `element`, and writes them from `bit` of the `active` lanes of `rows`.
#[inline(always)]
pub(super) fn pack_item(
    numbers: &Numbers,
    (element, overflow): (Element, Overflow),
    active: u64,
    rows: &mut [Row],
    bit: usize,
) {
    let (rows, bit) = (&mut rows[bit / 32..], bit % 32);
    let lanes = 0..(64 - active.leading_zeros() as usize).min(LANES);
    if element == Element::F32 && active == low_bits(lanes.end as u32) {
        lanes.for_each(|lane| rows[0][lane] = (numbers[lane] as f32).to_bits());
        return;
    }
    let mask = low_bits(element.bits() as u32) << bit;
    for lane in lanes.filter(|lane| active >> lane & 1 != 0) {
        let bits = element.nearest(numbers[lane], overflow) << bit;
        rows[0][lane] = rows[0][lane] & !mask as u32 | bits as u32;
        if mask >> 32 != 0 {
            rows[1][lane] = rows[1][lane] & !(mask >> 32) as u32 | (bits >> 32) as u32;
        }
    }
}

/// What the wave's mode makes of a float that is too great for `element`.
pub(super) fn overflow(element: Element, wave: &Wave, family: Family) -> Overflow {
    match element {
        Element::Small(format) if wave.mode & mode::SATURATE != 0 => format.saturation(family),
        _ => Overflow::Usual,
    }
}

/// Takes whatever is nearer to zero than `least` to zero.
#[inline(always)]
pub(super) fn flush(numbers: &mut [Numbers], least: f64) {
    for number in numbers.as_flattened_mut() {
        let zero = 0f64.copysign(*number);
        *number = if number.abs() < least { zero } else { *number };
    }
}

/// The power of two that a biased exponent of eight bits stands for.
#[inline(always)]
pub(super) fn scale(exponent: u8) -> f64 {
    match exponent {
        u8::MAX => f64::NAN,
        _ => power_of_two(i32::from(exponent) - 127),
    }
}

impl Executor<'_> {
    #[inline(never)]
    pub(super) fn rescale(&mut self, instruction: &Rescale, wave: &mut Wave) {
        let Rescale {
            ref sources,
            to,
            destination,
            first_bit,
            ..
        } = *instruction;
        let Workspace(work) = &mut **self.packed.get_or_insert_with(Workspace::new);
        let (from, items) = (sources[0].element, sources[0].items);
        for (source, numbers) in sources.iter().zip(&mut *work) {
            unpack(source, wave, LANES, numbers);
            if from == Element::F32 && wave.denormal_mode(32) & 1 == 0 {
                flush(&mut numbers[..items], f32::MIN_POSITIVE.into());
            }
        }
        let factors: Numbers = std::array::from_fn(|lane| {
            let float = match instruction.scale {
                Operand::Vector(register) => wave.row(register)[lane],
                uniform => wave.uniform(uniform) as u32,
            };
            let scale = scale((float >> 23) as u8);
            if to.bits() > from.bits() {
                scale
            } else {
                scale.recip()
            }
        });
        let rounding = (to, overflow(to, wave, self.launch.family()));
        let active = wave.exec();
        for index in 0..items * sources.len() {
            let numbers = &mut work[index % sources.len()][index / sources.len()];
            for (number, factor) in numbers.iter_mut().zip(factors) {
                *number = (*number * factor).copysign(*number);
            }
            let rows = registers(wave, destination);
            pack_item(
                numbers,
                rounding,
                active,
                rows,
                first_bit + index * to.bits(),
            );
        }
    }
}

/// The registers from `first` on.
#[inline(always)]
pub(super) fn registers(wave: &mut Wave, first: Vgpr) -> &mut [Row] {
    &mut wave.vgprs[first.into()..]
}
