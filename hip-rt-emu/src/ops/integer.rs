//! Vector integer and bitwise operations.

use super::lane::{Flag, Lane, LaneId};
use super::{VectorOp, each, wide};
use crate::simd::low_bits;

pub(super) fn wrapping(name: &str) -> Option<VectorOp> {
    arithmetic(name)
        .or_else(|| bitwise(name))
        .or_else(|| narrow(name))
        .or_else(|| truth_table(name))
        .or_else(|| match name.split_once('_')? {
            ("min", "u32") => Some(wide(u32::min)),
            ("max", "u32") => Some(wide(u32::max)),
            ("min", "i32") => Some(wide(i32::min)),
            ("max", "i32") => Some(wide(i32::max)),
            (stem, "u32") => ordering::<u32>(stem),
            (stem, "i32") => ordering::<i32>(stem),
            (stem, "u16") => ordering::<u16>(stem),
            (stem, "i16") => ordering::<i16>(stem),
            _ => None,
        })
}

/// Any function of three bits. The decoder spells out the table, as in `bitop3_b32_150`.
fn truth_table(name: &str) -> Option<VectorOp> {
    let (ty, table) = name.strip_prefix("bitop3_")?.split_once('_')?;
    let table: u32 = table.parse().ok()?;
    let rows: [u32; 8] = std::array::from_fn(|row| (table >> row & 1).wrapping_neg());
    let function = move |a: u32, b: u32, c: u32| {
        let select = |by: u32, clear: u32, set: u32| clear & !by | set & by;
        let by_c = |row: usize| select(c, rows[row], rows[row + 1]);
        select(a, select(b, by_c(0), by_c(2)), select(b, by_c(4), by_c(6)))
    };
    Some(match ty {
        "b32" => wide(function),
        _ => each(move |a: u16, b: u16, c: u16| function(a.into(), b.into(), c.into()) as u16),
    })
}

fn shifted_bytes(least: i32, greatest: i32) -> VectorOp {
    each(move |low: i32, high: i32, shift: u32| {
        u16::from_le_bytes(
            [low, high].map(|it| it.wrapping_shr(shift).clamp(least, greatest) as u8),
        )
    })
}

fn arithmetic(name: &str) -> Option<VectorOp> {
    Some(match name {
        "add_u32" | "add_i32" => wide(u32::wrapping_add),
        "sub_u32" | "sub_i32" => wide(u32::wrapping_sub),
        "subrev_u32" => wide(|a: u32, b: u32| b.wrapping_sub(a)),
        "add_co_u32" => wide(|a: u32, b: u32| add_with_carry(a, b, Flag(false))),
        "sub_co_u32" => wide(|a: u32, b: u32| (a.wrapping_sub(b), a < b)),
        "subrev_co_u32" => wide(|a: u32, b: u32| (b.wrapping_sub(a), b < a)),
        "add_co_ci_u32" => wide(add_with_carry),
        "sub_co_ci_u32" => wide(subtract_with_borrow),
        "subrev_co_ci_u32" => {
            wide(|a: u32, b: u32, borrow: Flag| subtract_with_borrow(b, a, borrow))
        }
        "prng_b32" => each(|a: u32| a << 1 ^ if a >> 31 == 0 { 0 } else { 197 }),
        "ashr_pk_i8_i32" => shifted_bytes(-128, 127),
        "ashr_pk_u8_i32" => shifted_bytes(0, 255),
        "add3_u32" => wide(|a: u32, b: u32, c: u32| a.wrapping_add(b).wrapping_add(c)),
        "xad_u32" => wide(|a: u32, b: u32, c: u32| (a ^ b).wrapping_add(c)),
        "add_lshl_u32" => wide(|a: u32, b: u32, shift: u32| a.wrapping_add(b).wrapping_shl(shift)),
        "lshl_add_u32" => wide(|a: u32, shift: u32, b: u32| a.wrapping_shl(shift).wrapping_add(b)),
        "lshl_add_u64" => wide(|a: u64, shift: u32, b: u64| (a << (shift & 7)).wrapping_add(b)),
        "mul_lo_u32" => wide(u32::wrapping_mul),
        "mul_hi_u32" => wide(multiply_high),
        "mul_hi_i32" => wide(multiply_high_signed),
        "mul_u32_u24" => wide(|a: u32, b: u32| u24(a).wrapping_mul(u24(b))),
        "mul_i32_i24" => wide(|a: i32, b: i32| i24(a).wrapping_mul(i24(b))),
        "mul_hi_u32_u24" => each(|a: u32, b: u32| multiply_high(u24(a), u24(b))),
        "mul_hi_i32_i24" => each(|a: i32, b: i32| multiply_high_signed(i24(a), i24(b))),
        "mad_u32_u24" => wide(|a: u32, b: u32, c: u32| u24(a).wrapping_mul(u24(b)).wrapping_add(c)),
        "mad_i32_i24" => wide(|a: i32, b: i32, c: i32| i24(a).wrapping_mul(i24(b)).wrapping_add(c)),
        "mad_u64_u32" => wide(|a: u32, b: u32, c: u64| {
            let sum = (u64::from(a) * u64::from(b)).wrapping_add(c);
            (sum, sum < c)
        }),
        // The flag is bit 64 of the exact sum, which is its sign.
        "mad_i64_i32" => wide(|a: i32, b: i32, c: i64| {
            let product = i64::from(a) * i64::from(b);
            (product.wrapping_add(c), c < -product)
        }),
        "sad_u32" => each(|a: u32, b: u32, c: u32| a.abs_diff(b).wrapping_add(c)),
        "sad_u16" => each(|a: u32, b: u32, c: u32| {
            c.wrapping_add((a & 0xffff).abs_diff(b & 0xffff) + (a >> 16).abs_diff(b >> 16))
        }),
        "sad_u8" => each(|a: u32, b: u32, c: u32| c.wrapping_add(byte_distance(a, b, false))),
        "sad_hi_u8" => {
            each(|a: u32, b: u32, c: u32| c.wrapping_add(byte_distance(a, b, false) << 16))
        }
        "msad_u8" => each(|a: u32, b: u32, c: u32| c.wrapping_add(byte_distance(a, b, true))),
        "qsad_pk_u16_u8" => sliding_distances(false),
        "mqsad_pk_u16_u8" => sliding_distances(true),
        "lerp_u8" => each(|a: u32, b: u32, round: u32| {
            from_bytes(|at| ((a >> at & 0xff) + (b >> at & 0xff) + (round >> at & 1)) >> 1)
        }),
        _ => return None,
    })
}

fn bitwise(name: &str) -> Option<VectorOp> {
    Some(match name {
        "mov_b32" => wide(|a: u32| a),
        "mov_b64" => wide(|a: u64| a),
        "cndmask_b32" => wide(|a: u32, b: u32, Flag(second)| if second { b } else { a }),
        "not_b32" => wide(|a: u32| !a),
        "and_b32" => wide(|a: u32, b: u32| a & b),
        "or_b32" => wide(|a: u32, b: u32| a | b),
        "xor_b32" => wide(|a: u32, b: u32| a ^ b),
        "xnor_b32" => wide(|a: u32, b: u32| !(a ^ b)),
        "or3_b32" => wide(|a: u32, b: u32, c: u32| a | b | c),
        "xor3_b32" => wide(|a: u32, b: u32, c: u32| a ^ b ^ c),
        "and_or_b32" => wide(|a: u32, b: u32, c: u32| a & b | c),
        "lshl_or_b32" => wide(|a: u32, shift: u32, b: u32| a.wrapping_shl(shift) | b),
        "lshlrev_b32" => wide(|shift: u32, a: u32| a.wrapping_shl(shift)),
        "lshrrev_b32" => wide(|shift: u32, a: u32| a.wrapping_shr(shift)),
        "ashrrev_i32" => wide(|shift: u32, a: i32| a.wrapping_shr(shift)),
        "lshlrev_b64" => wide(shift_left_64),
        "lshrrev_b64" => wide(|shift: u32, a: u64| a.wrapping_shr(shift)),
        "ashrrev_i64" => wide(|shift: u32, a: i64| a.wrapping_shr(shift)),
        "alignbit_b32" => {
            wide(|high: u32, low: u32, shift: u16| (join(high, low) >> (shift & 31)) as u32)
        }
        "alignbyte_b32" => {
            each(|high: u32, low: u32, bytes: u16| (join(high, low) >> ((bytes & 3) * 8)) as u32)
        }
        "bfe_u32" => wide(|a: u32, offset: u32, width: u32| {
            a.wrapping_shr(offset) & !u32::MAX.wrapping_shl(width)
        }),
        "bfe_i32" => wide(|a: i32, offset: u32, width: u32| {
            let unused = width.wrapping_neg();
            if width.is_multiple_of(32) {
                0
            } else {
                a.wrapping_shr(offset)
                    .wrapping_shl(unused)
                    .wrapping_shr(unused)
            }
        }),
        "bfi_b32" => wide(|mask: u32, a: u32, b: u32| mask & a | !mask & b),
        "bfm_b32" => {
            each(|width: u32, offset: u32| (low_bits(width & 31) as u32).wrapping_shl(offset))
        }
        "bfrev_b32" => each(u32::reverse_bits),
        "bcnt_u32_b32" => each(|a: u32, b: u32| a.count_ones().wrapping_add(b)),
        "clz_i32_u32" => each(|a: u32| position(a.leading_zeros(), 32)),
        "ctz_i32_b32" => each(|a: u32| position(a.trailing_zeros(), 32)),
        "cls_i32" => each(|a: i32| position((a ^ a >> 31).leading_zeros(), 32)),
        "mbcnt_lo_u32_b32" => count_below(0),
        "mbcnt_hi_u32_b32" => count_below(32),
        "perm_b32" => each(|high: u32, low: u32, selectors: u32| {
            from_bytes(|at| select_byte(join(high, low), selectors >> at & 0xff))
        }),
        _ => return None,
    })
}

fn narrow(name: &str) -> Option<VectorOp> {
    Some(match name {
        "mov_b16" => wide(|a: u16| a),
        "cndmask_b16" => each(|a: u16, b: u16, Flag(second)| if second { b } else { a }),
        "not_b16" => each(|a: u16| !a),
        "and_b16" => each(|a: u16, b: u16| a & b),
        "or_b16" => each(|a: u16, b: u16| a | b),
        "xor_b16" => each(|a: u16, b: u16| a ^ b),
        "add_u16" | "add_i16" => each(u16::wrapping_add),
        "sub_u16" | "sub_i16" => each(u16::wrapping_sub),
        "subrev_u16" => each(|a: u16, b: u16| b.wrapping_sub(a)),
        "mul_lo_u16" => each(u16::wrapping_mul),
        "mad_u16" | "mad_i16" => each(|a: u16, b: u16, c: u16| a.wrapping_mul(b).wrapping_add(c)),
        "mad_u32_u16" => {
            each(|a: u16, b: u16, c: u32| (u32::from(a) * u32::from(b)).wrapping_add(c))
        }
        "mad_i32_i16" => {
            each(|a: i16, b: i16, c: i32| (i32::from(a) * i32::from(b)).wrapping_add(c))
        }
        "lshlrev_b16" => each(|shift: u16, a: u16| a << (shift & 15)),
        "lshrrev_b16" => each(|shift: u16, a: u16| a >> (shift & 15)),
        "ashrrev_i16" => each(|shift: u16, a: i16| a >> (shift & 15)),
        "sat_pk_u8_i16" => each(|a: u32| {
            u16::from_le_bytes([a, a >> 16].map(|half| (half as i16).clamp(0, 255) as u8))
        }),
        _ => return None,
    })
}

fn ordering<T: Lane + Ord>(stem: &str) -> Option<VectorOp> {
    let function: fn(T, T, T) -> T = match stem {
        "min" => return Some(each(T::min)),
        "max" => return Some(each(T::max)),
        "min3" => |a, b, c| a.min(b).min(c),
        "max3" => |a, b, c| a.max(b).max(c),
        "med3" => |a, b, c| a.min(b).max(a.max(b).min(c)),
        "minmax" => |a, b, c| a.min(b).max(c),
        "maxmin" => |a, b, c| a.max(b).min(c),
        _ => return None,
    };
    Some(each(function))
}

pub(super) fn saturating(name: &str) -> Option<VectorOp> {
    Some(match name {
        "add_u32" => each(u32::saturating_add),
        "add_i32" => each(i32::saturating_add),
        "add_u16" => each(u16::saturating_add),
        "add_i16" => each(i16::saturating_add),
        "sub_u32" => each(u32::saturating_sub),
        "sub_i32" => each(i32::saturating_sub),
        "sub_u16" => each(u16::saturating_sub),
        "sub_i16" => each(i16::saturating_sub),
        "subrev_u32" => each(|a: u32, b: u32| b.saturating_sub(a)),
        "subrev_u16" => each(|a: u16, b: u16| b.saturating_sub(a)),
        "add_co_u32" => each(|a: u32, b: u32| (a.saturating_add(b), a > !b)),
        "sub_co_u32" => each(|a: u32, b: u32| (a.saturating_sub(b), a < b)),
        "mad_u16" => each(|a: u16, b: u16, c: u16| a.saturating_mul(b).saturating_add(c)),
        "mad_i16" => each(|a: i16, b: i16, c: i16| {
            (i32::from(a) * i32::from(b) + i32::from(c)).clamp(i16::MIN.into(), i16::MAX.into())
                as i16
        }),
        "mul_u32_u24" => each(|a: u32, b: u32| u24(a).saturating_mul(u24(b))),
        "mul_i32_i24" => each(|a: i32, b: i32| i24(a).saturating_mul(i24(b))),
        "mad_u32_u24" => {
            each(|a: u32, b: u32, c: u32| u24(a).saturating_mul(u24(b)).saturating_add(c))
        }
        _ => return None,
    })
}

#[inline(always)]
pub(super) fn add_with_carry(a: u32, b: u32, Flag(carry): Flag) -> (u32, bool) {
    let sum = a.wrapping_add(b).wrapping_add(carry.into());
    (sum, (sum < a) | (sum == a) & carry)
}

/// Both halves of a 64-bit sum at once. Its flag is the carry out of the `high` half, or the low.
pub(crate) fn long_sum(high: bool) -> VectorOp {
    #[inline(always)]
    fn add(a: u64, b: u64) -> (u64, [bool; 2]) {
        let (low, inner) = add_with_carry(a as u32, b as u32, Flag(false));
        let (high, outer) = add_with_carry((a >> 32) as u32, (b >> 32) as u32, Flag(inner));
        (join(high, low), [inner, outer])
    }
    if high {
        wide(|a: u64, b: u64| (add(a, b).0, add(a, b).1[1]))
    } else {
        wide(|a: u64, b: u64| (add(a, b).0, add(a, b).1[0]))
    }
}

#[inline(always)]
pub(super) fn subtract_with_borrow(a: u32, b: u32, Flag(borrow): Flag) -> (u32, bool) {
    (
        a.wrapping_sub(b).wrapping_sub(borrow.into()),
        (a < b) | (a == b) & borrow,
    )
}

#[inline(always)]
pub(super) fn multiply_high(a: u32, b: u32) -> u32 {
    ((u64::from(a) * u64::from(b)) >> 32) as u32
}

#[inline(always)]
pub(super) fn multiply_high_signed(a: i32, b: i32) -> i32 {
    ((i64::from(a) * i64::from(b)) >> 32) as i32
}

/// The result of a search for a bit: -1 if it ran through all `width` of them.
pub(super) fn position(count: u32, width: u32) -> i32 {
    if count == width { -1 } else { count as i32 }
}

/// The low `width` bits of `value` as a signed number.
pub(super) fn sign_extend(value: i64, width: u32) -> i64 {
    match width {
        0 => 0,
        64.. => value,
        _ => value << (64 - width) >> (64 - width),
    }
}

#[inline(always)]
fn u24(a: u32) -> u32 {
    a & 0xff_ffff
}

#[inline(always)]
fn i24(a: i32) -> i32 {
    a << 8 >> 8
}

#[inline(always)]
fn join(high: u32, low: u32) -> u64 {
    u64::from(high) << 32 | u64::from(low)
}

/// In halves, since registers hold them apart and nearly every address needs this.
#[inline(always)]
fn shift_left_64(shift: u32, a: u64) -> u64 {
    let (shift, low, high) = (shift & 63, a as u32, (a >> 32) as u32);
    let carried =
        low.unbounded_shr(32u32.wrapping_sub(shift)) | low.unbounded_shl(shift.wrapping_sub(32));
    join(
        high.unbounded_shl(shift) | carried,
        low.unbounded_shl(shift),
    )
}

/// Counts the lanes before this one in the half of a mask that starts at lane `first`.
fn count_below(first: u32) -> VectorOp {
    each(move |mask: u32, sum: u32, LaneId(lane)| {
        (mask & (low_bits(lane) >> first) as u32)
            .count_ones()
            .wrapping_add(sum)
    })
}

/// Builds a word from the byte at each bit position.
fn from_bytes(byte_at: impl Fn(u32) -> u32) -> u32 {
    u32::from_le_bytes([0, 8, 16, 24].map(|at| byte_at(at) as u8))
}

fn select_byte(bytes: u64, selector: u32) -> u32 {
    match selector {
        0..8 => (bytes >> (selector * 8)) as u32,
        8..12 => ((bytes >> ((selector - 8) * 16 + 15)) as u32 & 1).wrapping_neg(),
        12 => 0,
        _ => 0xff,
    }
}

/// Adds to each of four 16-bit sums the distance from a window one byte further along.
fn sliding_distances(skip_zeros: bool) -> VectorOp {
    each(move |bytes: u64, reference: u32, sums: u64| {
        let sum = |at: u32| {
            let distance = byte_distance((bytes >> (at * 8)) as u32, reference, skip_zeros);
            u64::from(((sums >> (at * 16)) as u16).wrapping_add(distance as u16)) << (at * 16)
        };
        (0..4).map(sum).sum::<u64>()
    })
}

fn byte_distance(a: u32, reference: u32, skip_zeros: bool) -> u32 {
    let pairs = a.to_le_bytes().into_iter().zip(reference.to_le_bytes());
    pairs
        .filter(|&(_, reference)| !skip_zeros || reference != 0)
        .map(|(a, b)| u32::from(a.abs_diff(b)))
        .sum()
}
