//! What atomic operations store, given the old value and the instruction's data.

use super::convert::pack;
use super::float::{Float, Half, from_bfloat, to_bfloat};
use super::lane::Lane;
use super::real::extreme;
use super::{ScalarOp, single};

/// The atomic operation called `name`, as in `add_u32`. A `cmpswap` takes the new value, then
/// the expected one.
pub(crate) fn atomic(name: &str) -> Option<ScalarOp> {
    match name.rsplit_once('_')? {
        ("pk_add", "f16") => Some(packed(|a, b| Half::new(Half(a).get() + Half(b).get()).0)),
        ("pk_add", "bf16") => Some(packed(|a, b| {
            to_bfloat(from_bfloat(a.into()) + from_bfloat(b.into())) as u16
        })),
        ("min", "i32") => Some(single(i32::min)),
        ("max", "i32") => Some(single(i32::max)),
        ("min", "i64") => Some(single(i64::min)),
        ("max", "i64") => Some(single(i64::max)),
        (stem, "b32" | "u32") => unsigned::<u32>(stem),
        (stem, "b64" | "u64") => unsigned::<u64>(stem),
        (stem, "f32") => real::<f32>(stem),
        (stem, "f64") => real::<f64>(stem),
        _ => None,
    }
}

fn unsigned<T: Lane>(stem: &str) -> Option<ScalarOp> {
    let function: fn(u64, u64) -> u64 = match stem {
        "cmpswap" => {
            return Some(single(|old: T, new: T, expected: T| {
                if old.encode() == expected.encode() {
                    new
                } else {
                    old
                }
            }));
        }
        "mskor" => {
            return Some(single(|old: T, clear: T, set: T| {
                T::decode(old.encode() & !clear.encode() | set.encode())
            }));
        }
        "swap" => |_, data| data,
        "add" => u64::wrapping_add,
        "sub" => u64::wrapping_sub,
        "rsub" => |old, data| data.wrapping_sub(old),
        "sub_clamp" | "csub" => u64::saturating_sub,
        "cond_sub" => |old, data| old.checked_sub(data).unwrap_or(old),
        "min" => u64::min,
        "max" => u64::max,
        "and" => |old, data| old & data,
        "or" => |old, data| old | data,
        "xor" => |old, data| old ^ data,
        "inc" => |old, limit| if old >= limit { 0 } else { old + 1 },
        "dec" => |old, limit| {
            if old == 0 || old > limit {
                limit
            } else {
                old - 1
            }
        },
        _ => return None,
    };
    Some(single(move |old: T, data: T| {
        T::decode(function(old.encode(), data.encode()))
    }))
}

fn real<T: Float>(stem: &str) -> Option<ScalarOp> {
    Some(match stem {
        "add" => single(|old: T, data: T| T::new(old.get() + data.get())),
        "min" => single(|old: T, data: T| extreme(old, data, false, false)),
        "max" => single(|old: T, data: T| extreme(old, data, true, false)),
        "cmpswap" => single(|old: T, new: T, expected: T| {
            if old.get() == expected.get() {
                new
            } else {
                old
            }
        }),
        _ => return None,
    })
}

fn packed(add: fn(u16, u16) -> u16) -> ScalarOp {
    single(move |a: u32, b: u32| {
        pack(
            add(a as u16, b as u16),
            add((a >> 16) as u16, (b >> 16) as u16),
        )
    })
}
