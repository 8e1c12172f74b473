//! The arithmetic of contracts: exact, and refusing wherever a kernel's own would wrap.

use crate::types::Result;

/// An integer, or a condition as 0 or 1.
///
/// A fault spreads to every term computed from it, except through the side of `&&`, `||` or `if` that
/// Rust would not evaluate. All of this is inlined, so what the operands' types rule out costs
/// nothing.
#[derive(Clone, Copy, Debug)]
pub struct Term {
    value: Result<i128, Fault>,
    sign: Sign,
}

/// The signedness of the types that a term came from. A result has the greatest of its operands'.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Sign {
    Literal,
    Unsigned,
    Signed,
}

/// Why a clause does not hold.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Fault {
    False,
    Overflow,
    DivisionByZero,
    NegativeDifference,
    LossyCast,
}

impl Fault {
    pub(super) fn explanation(self) -> &'static str {
        match self {
            Self::False => "does not hold",
            Self::Overflow => "overflows",
            Self::DivisionByZero => "divides by zero",
            Self::NegativeDifference => "takes an unsigned term below zero",
            Self::LossyCast => "casts a value that does not fit",
        }
    }
}

/// The types that a contract's constants and casts may have.
#[diagnostic::on_unimplemented(
    message = "a contract computes with integers only, and this is a `{Self}`",
    note = "for an enum's variant, add a cast, as in `Mode::Fast as u32`"
)]
pub trait Integer: Copy {
    const SIGNED: bool;
}

macro_rules! integers {
    ($signed:literal: $($ty:ty)*) => {$(
        impl Integer for $ty {
            const SIGNED: bool = $signed;
        }
    )*};
}
integers!(true: i8 i16 i32 i64 i128 isize);
integers!(false: bool u8 u16 u32 u64 u128 usize);

/// Defines operations from two integers to a `Result` of one.
macro_rules! arithmetic {
    ($($name:ident($a:ident, $b:ident) = $result:expr;)*) => {$(
        #[cfg_attr(not(debug_assertions), inline(always))]
        pub fn $name(self, other: Self) -> Self {
            let sign = if other.sign as u8 > self.sign as u8 { other.sign } else { self.sign };
            let value = match (self.value, other.value) {
                (Ok($a), Ok($b)) => $result,
                (Err(fault), _) | (_, Err(fault)) => Err(fault),
            };
            match value {
                Ok(..0) if matches!(sign, Sign::Unsigned) => Self::new(Err(Fault::NegativeDifference), sign),
                _ => Self::new(value, sign),
            }
        }
    )*};
}

impl Term {
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(super) const fn new(value: Result<i128, Fault>, sign: Sign) -> Self {
        Self { value, sign }
    }

    /// An integer of up to 16 bytes.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(super) fn from_le_bytes(bytes: &[u8], signed: bool) -> Self {
        let mut wide = [0; 16];
        wide[..bytes.len()].copy_from_slice(bytes);
        let (bits, unused) = (u128::from_le_bytes(wide), 128 - 8 * bytes.len());
        let value = match signed {
            true => Ok((bits << unused) as i128 >> unused),
            false => exact(bits.try_into().ok()),
        };
        Self::new(value, Sign::of(signed))
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(super) fn value(self) -> Result<i128, Fault> {
        self.value
    }

    /// Whether this term, as a condition, holds.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(super) fn verdict(self) -> Result<(), Fault> {
        match self.value? {
            0 => Err(Fault::False),
            _ => Ok(()),
        }
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn literal(value: i128) -> Self {
        Self::new(Ok(value), Sign::Literal)
    }

    arithmetic! {
        plus(a, b) = exact(a.checked_add(b));
        minus(a, b) = exact(a.checked_sub(b));
        times(a, b) = exact(a.checked_mul(b));
        quotient(a, b) = divide(a, b).map(|(quotient, _)| quotient);
        remainder(a, b) = divide(a, b).map(|(_, remainder)| remainder);
        div_ceil(a, b) = divide_up(a, b);
        next_multiple_of(a, b) = divide_up(a, b).and_then(|count| exact(count.checked_mul(b)));
        pow(a, b) = exact(u32::try_from(b).ok().and_then(|b| a.checked_pow(b)));
        shift_left(a, b) = shift(b).and_then(|b| exact(a.checked_mul(1 << b)));
        shift_right(a, b) = shift(b).map(|b| a >> b);
        bit_and(a, b) = Ok(a & b);
        bit_or(a, b) = Ok(a | b);
        bit_xor(a, b) = Ok(a ^ b);
        min(a, b) = Ok(a.min(b));
        max(a, b) = Ok(a.max(b));

        less(a, b) = Ok((a < b).into());
        at_most(a, b) = Ok((a <= b).into());
        equals(a, b) = Ok((a == b).into());
        differs(a, b) = Ok((a != b).into());
        is_multiple_of(a, b) = Ok((a.checked_rem(b).map_or(a == 0 || b == -1, |rest| rest == 0)).into());
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn and(self, other: Self) -> Self {
        if matches!(self.value, Ok(0) | Err(_)) {
            self
        } else {
            other
        }
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn or(self, other: Self) -> Self {
        if matches!(self.value, Ok(0)) {
            other
        } else {
            self
        }
    }

    /// `if self { then } else { otherwise }`.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn choose(self, then: Self, otherwise: Self) -> Self {
        match self.value {
            Err(_) => self,
            Ok(0) => Self::new(otherwise.value, otherwise.sign.max(then.sign)),
            Ok(_) => Self::new(then.value, then.sign.max(otherwise.sign)),
        }
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn negated(self) -> Self {
        Self::new(
            self.value.and_then(|a| exact(a.checked_neg())),
            Sign::Signed,
        )
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn abs(self) -> Self {
        Self::new(self.value.and_then(|a| exact(a.checked_abs())), self.sign)
    }

    /// A mask for `bit_and`, with infinitely many leading ones.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn complement(self) -> Self {
        Self::new(self.value.map(|a| !a), self.sign)
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn is_power_of_two(self) -> Self {
        let holds = |a: i128| (a > 0 && a.count_ones() == 1).into();
        Self::new(self.value.map(holds), self.sign)
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn cast<T: Integer + TryFrom<i128>>(self) -> Self {
        let fit = |a| T::try_from(a).map(|_| a).map_err(|_| Fault::LossyCast);
        Self::new(self.value.and_then(fit), Sign::of(T::SIGNED))
    }
}

impl Sign {
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(super) const fn of(signed: bool) -> Self {
        if signed { Self::Signed } else { Self::Unsigned }
    }
}

#[cfg_attr(not(debug_assertions), inline(always))]
fn exact(value: Option<i128>) -> Result<i128, Fault> {
    value.ok_or(Fault::Overflow)
}

#[cfg_attr(not(debug_assertions), inline(always))]
fn shift(bits: i128) -> Result<i128, Fault> {
    exact((0..127).contains(&bits).then_some(bits))
}

/// The quotient, rounded towards zero, and the remainder.
#[cfg_attr(not(debug_assertions), inline(always))]
fn divide(a: i128, b: i128) -> Result<(i128, i128), Fault> {
    if b == 0 {
        return Err(Fault::DivisionByZero);
    }
    Ok((exact(a.checked_div(b))?, a % b))
}

#[cfg_attr(not(debug_assertions), inline(always))]
fn divide_up(a: i128, b: i128) -> Result<i128, Fault> {
    let (quotient, remainder) = divide(a, b)?;
    let was_rounded_down = remainder != 0 && (remainder > 0) == (b > 0);
    Ok(quotient + i128::from(was_rounded_down))
}
