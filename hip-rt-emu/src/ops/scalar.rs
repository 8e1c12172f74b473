//! Scalar integer operations. A [`Flag`] source reads SCC, and a `bool` result sets it.

use std::ops::{BitAnd, BitOr, BitXor, Not};

use super::compare::Predicate;
use super::convert::pack;
use super::integer::{
    add_with_carry, multiply_high, multiply_high_signed, position, sign_extend,
    subtract_with_borrow,
};
use super::lane::{Flag, Lane};
use super::{ScalarOp, single};
use crate::simd::low_bits;

/// The scalar operation called `name`, without its `s_`.
pub(crate) fn scalar(name: &str) -> Option<ScalarOp> {
    arithmetic(name)
        .or_else(|| comparison(name))
        .or_else(|| match name.rsplit_once('_')? {
            (stem, "b32" | "u32") => bitwise::<u32>(stem),
            (stem, "b64" | "u64") => bitwise::<u64>(stem),
            (stem, "i32") => signed::<i32>(stem),
            (stem, "i64") => signed::<i64>(stem),
            _ => None,
        })
}

fn arithmetic(name: &str) -> Option<ScalarOp> {
    Some(match name {
        "add_u32" => single(u32::overflowing_add),
        "sub_u32" => single(u32::overflowing_sub),
        "add_i32" => single(i32::overflowing_add),
        "sub_i32" => single(i32::overflowing_sub),
        "addc_u32" => single(add_with_carry),
        "subb_u32" => single(subtract_with_borrow),
        "add_u64" => single(u64::wrapping_add),
        "sub_u64" => single(u64::wrapping_sub),
        "mul_u64" => single(u64::wrapping_mul),
        "mul_i32" => single(i32::wrapping_mul),
        "mul_hi_u32" => single(multiply_high),
        "mul_hi_i32" => single(multiply_high_signed),
        "min_u32" => single(|a: u32, b: u32| (a.min(b), a < b)),
        "min_i32" => single(|a: i32, b: i32| (a.min(b), a < b)),
        "max_u32" => single(|a: u32, b: u32| (a.max(b), a > b)),
        "max_i32" => single(|a: i32, b: i32| (a.max(b), a > b)),
        // From gfx11 on, SCC is set for equal operands too.
        "max_or_equal_u32" => single(|a: u32, b: u32| (a.max(b), a >= b)),
        "max_or_equal_i32" => single(|a: i32, b: i32| (a.max(b), a >= b)),
        "abs_i32" => single(|a: i32| tested(a.wrapping_abs())),
        "absdiff_i32" => single(|a: i32, b: i32| tested(a.wrapping_sub(b).wrapping_abs())),
        "lshl1_add_u32" => shift_and_add(1),
        "lshl2_add_u32" => shift_and_add(2),
        "lshl3_add_u32" => shift_and_add(3),
        "lshl4_add_u32" => shift_and_add(4),
        "sext_i32_i8" => single(|a: i32| i32::from(a as i8)),
        "sext_i32_i16" => single(|a: i32| i32::from(a as i16)),
        "pack_ll_b32_b16" => pack_halves(0, 0),
        "pack_lh_b32_b16" => pack_halves(0, 16),
        "pack_hl_b32_b16" => pack_halves(16, 0),
        "pack_hh_b32_b16" => pack_halves(16, 16),
        "bitreplicate_b64_b32" => single(|a: u32| {
            (0..32)
                .map(|bit| (u64::from(a >> bit & 1) * 3) << (bit * 2))
                .sum::<u64>()
        }),
        _ => return None,
    })
}

fn comparison(name: &str) -> Option<ScalarOp> {
    let (predicate, format) = name.strip_prefix("cmp_")?.split_once('_')?;
    let predicate = Predicate::parse(predicate)?;
    Some(match format {
        "i32" => single(move |a: i32, b: i32| predicate.holds(a, b)),
        "u32" => single(move |a: u32, b: u32| predicate.holds(a, b)),
        "u64" => single(move |a: u64, b: u64| predicate.holds(a, b)),
        _ => return None,
    })
}

trait Bits:
    Lane + BitAnd<Output = Self> + BitOr<Output = Self> + BitXor<Output = Self> + Not<Output = Self>
{
}
impl Bits for u32 {}
impl Bits for u64 {}

fn bitwise<T: Bits>(stem: &str) -> Option<ScalarOp> {
    let bit = |index: u32| T::decode(1 << wrap::<T>(index));
    Some(match stem {
        "mov" => single(|a: T| a),
        "cselect" => single(|a: T, b: T, Flag(first)| if first { a } else { b }),
        "not" => single(|a: T| tested(!a)),
        "and" => single(|a: T, b: T| tested(a & b)),
        "or" => single(|a: T, b: T| tested(a | b)),
        "xor" => single(|a: T, b: T| tested(a ^ b)),
        "nand" => single(|a: T, b: T| tested(!(a & b))),
        "nor" => single(|a: T, b: T| tested(!(a | b))),
        "xnor" => single(|a: T, b: T| tested(!(a ^ b))),
        "and_not0" | "andn1" => single(|a: T, b: T| tested(!a & b)),
        "and_not1" | "andn2" => single(|a: T, b: T| tested(a & !b)),
        "or_not0" | "orn1" => single(|a: T, b: T| tested(!a | b)),
        "or_not1" | "orn2" => single(|a: T, b: T| tested(a | !b)),
        "lshl" => single(|a: T, shift: u32| tested(T::decode(a.encode() << wrap::<T>(shift)))),
        "lshr" => single(|a: T, shift: u32| tested(T::decode(a.encode() >> wrap::<T>(shift)))),
        "bfe" => single(|a: T, field: u32| {
            tested(T::decode(
                a.encode() >> wrap::<T>(field) & low_bits(field_width(field)),
            ))
        }),
        "bfm" => single(|width: u32, offset: u32| {
            T::decode(low_bits(wrap::<T>(width)) << wrap::<T>(offset))
        }),
        "brev" => single(|a: T| T::decode(a.encode().reverse_bits() >> (64 - width::<T>()))),
        "bcnt0_i32" => single(|a: T| tested((!a).encode().count_ones())),
        "bcnt1_i32" => single(|a: T| tested(a.encode().count_ones())),
        "ff0_i32" => single(|a: T| position((!a).encode().trailing_zeros(), 64)),
        "ctz_i32" | "ff1_i32" => single(|a: T| position(a.encode().trailing_zeros(), 64)),
        "clz_i32" | "flbit_i32" => single(leading_zeros::<T>),
        "bitcmp0" => single(move |a: T, index: u32| (a & bit(index)).encode() == 0),
        "bitcmp1" => single(move |a: T, index: u32| (a & bit(index)).encode() != 0),
        "bitset0" => single(move |index: u32, a: T| a & !bit(index)),
        "bitset1" => single(move |index: u32, a: T| a | bit(index)),
        "wqm" => {
            single(|a: T| tested(T::decode(busy_quads(a).map(|quad| 0xf << (quad * 4)).sum())))
        }
        "quadmask" => single(|a: T| tested(T::decode(busy_quads(a).map(|quad| 1 << quad).sum()))),
        _ => return None,
    })
}

fn signed<T: Lane + Into<i64>>(stem: &str) -> Option<ScalarOp> {
    let shifted = |a: T, shift: u32| a.into() >> wrap::<T>(shift);
    Some(match stem {
        "ashr" => single(move |a: T, shift: u32| tested(T::decode(shifted(a, shift) as u64))),
        "bfe" => single(move |a: T, field: u32| {
            tested(T::decode(
                sign_extend(shifted(a, field), field_width(field)) as u64,
            ))
        }),
        "cls" | "flbit" | "cls_i32" | "flbit_i32" => {
            single(|a: T| leading_zeros(T::decode((a.into() ^ a.into() >> 63) as u64)))
        }
        _ => return None,
    })
}

/// A result, with SCC saying whether it is other than zero.
fn tested<T: Lane>(value: T) -> (T, bool) {
    (value, value.encode() != 0)
}

fn width<T: Lane>() -> u32 {
    T::TYPE.bits.into()
}

/// The part of a shift count or a bit index that counts.
fn wrap<T: Lane>(index: u32) -> u32 {
    index % width::<T>()
}

fn field_width(field: u32) -> u32 {
    (field >> 16 & 0x7f).min(64)
}

fn leading_zeros<T: Lane>(a: T) -> i32 {
    position(
        a.encode().leading_zeros() - (64 - width::<T>()),
        width::<T>(),
    )
}

fn busy_quads<T: Lane>(mask: T) -> impl Iterator<Item = u32> {
    (0..16).filter(move |quad| mask.encode() >> (quad * 4) & 0xf != 0)
}

fn shift_and_add(shift: u32) -> ScalarOp {
    single(move |a: u32, b: u32| {
        let sum = (u64::from(a) << shift) + u64::from(b);
        (sum as u32, sum >> 32 != 0)
    })
}

fn pack_halves(first: u32, second: u32) -> ScalarOp {
    single(move |a: u32, b: u32| pack((a >> first) as u16, (b >> second) as u16))
}
