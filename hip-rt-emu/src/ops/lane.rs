//! How Rust types and closures stand for operands and operations.

use super::Inputs;
use crate::simd::has_lane;

/// The type of an operand.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Type {
    pub kind: Kind,
    pub bits: u8,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    Unsigned,
    Signed,
    Float,
    /// Two 16-bit floats in one register.
    Halves,
    /// One bit for each lane from a scalar register, or in a scalar operation, SCC.
    Flag,
    /// The lane's own index, which no field of the instruction names.
    LaneId,
}

impl Type {
    pub const U32: Self = u32::TYPE;
    pub const U64: Self = u64::TYPE;
    pub const F16: Self = super::Half::TYPE;

    /// How many registers it takes.
    pub fn words(self) -> u16 {
        if self.bits == 64 { 2 } else { 1 }
    }
}

/// The operands of an operation.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Signature {
    pub sources: &'static [Type],
    pub result: Option<Type>,
    /// Whether it produces a carry or a comparison.
    pub flag: bool,
}

/// A value that one lane holds.
pub(crate) trait Lane: Copy + Send + Sync + 'static {
    const TYPE: Type;

    /// Ignores the bits above its width.
    fn decode(bits: u64) -> Self;

    /// Leaves the bits above its width zero.
    fn encode(self) -> u64;
}

macro_rules! lanes {
    ($($type:ty: $kind:ident $bits:literal, $decode:expr, $encode:expr;)*) => {$(
        impl Lane for $type {
            const TYPE: Type = Type { kind: Kind::$kind, bits: $bits };

            #[inline(always)]
            fn decode(bits: u64) -> Self {
                $decode(bits)
            }

            #[inline(always)]
            fn encode(self) -> u64 {
                $encode(self)
            }
        }
    )*};
}

/// The index of the lane that computes.
#[derive(Clone, Copy)]
#[allow(dead_code, reason = "Rust 1.88 misses that its `Lane` impl makes it")]
pub(super) struct LaneId(pub u32);

/// Two 16-bit floats, the first in the low bits.
#[derive(Clone, Copy)]
pub(super) struct Halves(pub u32);

lanes! {
    u16: Unsigned 16, |bits| bits as u16, u64::from;
    u32: Unsigned 32, |bits| bits as u32, u64::from;
    u64: Unsigned 64, u64::from, u64::from;
    i16: Signed 16, |bits| bits as i16, |value| u64::from(value as u16);
    i32: Signed 32, |bits| bits as i32, |value| u64::from(value as u32);
    i64: Signed 64, u64::cast_signed, i64::cast_unsigned;
    super::Half: Float 16, |bits| Self(bits as u16), |value: Self| u64::from(value.0);
    f32: Float 32, |bits| f32::from_bits(bits as u32), |value: f32| u64::from(value.to_bits());
    f64: Float 64, f64::from_bits, f64::to_bits;
    Halves: Halves 32, |bits| Self(bits as u32), |value: Self| u64::from(value.0);
    LaneId: LaneId 32, |bits| Self(bits as u32), |value: Self| u64::from(value.0);
}

/// A source that is one bit for each lane: a carry, a selector, or SCC.
#[derive(Clone, Copy)]
pub(super) struct Flag(pub bool);

lanes! {
    Flag: Flag 1, |bits| Self(bits as u32 != 0), |value: Self| u64::from(value.0);
}

/// What an operation returns: a value, a `bool` for the flag, or both.
pub(super) trait Outcome {
    const VALUE: Option<Type>;
    const FLAG: bool;

    fn split(self) -> (u64, bool);
}

impl<T: Lane> Outcome for T {
    const VALUE: Option<Type> = Some(T::TYPE);
    const FLAG: bool = false;

    #[inline(always)]
    fn split(self) -> (u64, bool) {
        (self.encode(), false)
    }
}

impl<T: Lane> Outcome for (T, bool) {
    const VALUE: Option<Type> = Some(T::TYPE);
    const FLAG: bool = true;

    #[inline(always)]
    fn split(self) -> (u64, bool) {
        (self.0.encode(), self.1)
    }
}

impl Outcome for bool {
    const VALUE: Option<Type> = None;
    const FLAG: bool = true;

    #[inline(always)]
    fn split(self) -> (u64, bool) {
        (0, self)
    }
}

/// A closure over one to four [`Lane`] values.
pub(super) trait LaneFn<Args>: Copy + Send + Sync + 'static {
    type Output: Outcome;
    const SIGNATURE: Signature;

    fn on_bits(&self, bits: [u64; 4]) -> Self::Output;

    fn on_lane(&self, inputs: &Inputs<'_>, lane: usize) -> Self::Output;
}

#[inline(always)]
fn read<T: Lane>(inputs: &Inputs<'_>, source: usize, lane: usize) -> T {
    if matches!(T::TYPE.kind, Kind::Flag) {
        return T::decode(has_lane(inputs.mask, lane).into());
    }
    let [low, high] = inputs.words[source];
    let high = if T::TYPE.bits == 64 { high[lane] } else { 0 };
    T::decode(u64::from(low[lane]) | u64::from(high) << 32)
}

macro_rules! lane_fn {
    ($($arg:ident $index:literal),*) => {
        impl<F, R, $($arg: Lane),*> LaneFn<($($arg,)*)> for F
        where
            F: Fn($($arg),*) -> R + Copy + Send + Sync + 'static,
            R: Outcome,
        {
            type Output = R;
            const SIGNATURE: Signature = Signature { sources: &[$($arg::TYPE),*], result: R::VALUE, flag: R::FLAG };

            #[inline(always)]
            fn on_bits(&self, bits: [u64; 4]) -> R {
                self($($arg::decode(bits[$index])),*)
            }

            #[inline(always)]
            fn on_lane(&self, inputs: &Inputs<'_>, lane: usize) -> R {
                self($(read::<$arg>(inputs, $index, lane)),*)
            }
        }
    };
}

lane_fn!(A 0);
lane_fn!(A 0, B 1);
lane_fn!(A 0, B 1, C 2);
lane_fn!(A 0, B 1, C 2, D 3);
