//! Random expressions, made by filling in patterns.
//!
//! | In a pattern | Stands for |
//! |---|---|
//! | `$a` | an expression of the type wanted |
//! | `$w` | the same, converted to the type in which it wraps |
//! | `$u` | an expression of type `u32` |
//! | `$?` | a condition |
//! | `$k` | a constant of the type wanted |
//! | `$n` | a constant shift count |
//! | `$m` | the greatest shift count |
//! | `$T` | the type wanted |

use super::Generator;
use super::types::{Kind, Type};
use crate::inputs;

const WRAPPING: &[&str] = &[
    "$w + $w",
    "$w - $w",
    "$w * $w",
    "$w * $w + $w",
    "$w + $w + $w",
    "-$w",
    "~$a",
    "$a & $a",
    "$a | $a",
    "$a ^ $a",
    "($a & $a) | $a",
    "~($a ^ $a)",
    "$a & ~$a",
    "$w << ($w & $m)",
    "$a >> ($a & $m)",
    "$w << $n",
    "$a >> $n",
    "($w << $n) + $w",
    "($w << $n) | $w",
];

const INTEGER: &[&str] = &[
    "quotient($a, $a)",
    "modulo($a, $a)",
    "quotient($a, $k)",
    "modulo($a, $k)",
    "high_product($a, $a)",
    "lesser($a, $a)",
    "greater($a, $a)",
    "lesser(lesser($a, $a), $a)",
    "greater(lesser($a, $a), $a)",
    "lesser(greater($a, $k), $k)",
    "distance($a, $a) + $w",
    "distance($a, ($T)0)",
    "saturating_sum($a, $a)",
    "saturating_difference($a, $a)",
    "funnel($a, $a, $u)",
    "funnel($a, $a, $n)",
    "blend($a, $a, $a)",
    "blend($k, $a, $a)",
    "ones($a)",
    "reversed($a)",
    "byte_swapped($a)",
    "leading_zeros($a)",
    "trailing_zeros($a)",
    "($a >> $n) & ((1ull << $n) - 1)",
    "($u >> ($u & 31)) & ((1u << ($u & 31)) - 1)",
    "($T)($w << $n) >> $n",
    // LLVM 19 and 22 drop the masks if these 24-bit products go straight into a 64-bit sum.
    "(u64)($u & 0xffffff) * ($u >> 8) >> 12",
    "(i64)((i32)$u >> 8) * ((i32)$u >> 9) >> 12",
    "(u64)$u * $u + $w",
    "(u64)((i64)(i32)$u * (i32)$u) + $w",
    "($u & 0xff00ff) | ($u >> 16 & 0xff00) | $u << 24",
    "(u8)($u >> 8) + $w",
    "(i16)($u >> 16) * $w",
    "(i8)($u >> 16) ^ $a",
    "byte_dot<u8>($u, $u, $u)",
    "byte_dot<i8>($u, $u, $u)",
    "$w + $?",
    "$w - $?",
];

const INTEGER_VECTOR: &[&str] = &[
    "__builtin_elementwise_min($a, $a)",
    "__builtin_elementwise_max($a, $a)",
    "__builtin_elementwise_add_sat($a, $a)",
    "__builtin_elementwise_sub_sat($a, $a)",
    "$a < $a",
    "$a == $a",
];

const ARITHMETIC: &[&str] = &[
    "$a + $a",
    "$a - $a",
    "$a * $a",
    "$a * $a + $a",
    "-$a",
    "fused($a, $a, $a)",
    "fused(-$a, $a, $k)",
    "fused($a, $k, -$a)",
];

const FLOAT: &[&str] = &[
    "ratio($a, $a)",
    "ratio($k, $a)",
    "root(magnitude($a))",
    "root($a)",
    "magnitude($a)",
    "-magnitude($a)",
    "down($a)",
    "up($a)",
    "inward($a)",
    "nearest($a)",
    "with_sign($a, $a)",
    "scaled($a, (i8)$u)",
    "scaled($a, $u)",
    "minimum($a, $a)",
    "maximum($a, $a)",
    "minimum(maximum($a, ($T)0), ($T)1)",
    "maximum(minimum($a, $a), $a)",
];

const CONDITION: &[&str] = &[
    "$a < $a", "$a <= $a", "$a > $a", "$a >= $a", "$a == $a", "$a != $a", "$a < $k", "$? && $?",
    "$? || $?", "$? != $?", "!$?",
];
const INTEGER_CONDITION: &[&str] = &[
    "($a >> $n & 1)",
    "sum_overflows($a, $a)",
    "difference_overflows($a, $a)",
    "product_overflows($a, $a)",
];
const FLOAT_CONDITION: &[&str] = &[
    "__builtin_isnan($a)",
    "__builtin_isinf($a)",
    "__builtin_isfinite($a)",
    "__builtin_isnormal($a)",
    "__builtin_isunordered($a, $a)",
    "__builtin_islessgreater($a, $a)",
];

/// Numbers that instructions can encode without a literal.
const INLINE_FLOATS: &[&str] = &[
    "0.0",
    "-0.0",
    "0.5",
    "-0.5",
    "1.0",
    "-1.0",
    "2.0",
    "-2.0",
    "4.0",
    "-4.0",
    "0.15915494309189532",
];

impl Generator {
    /// An expression of exactly the type `ty`, at most `depth` operations deep.
    pub(super) fn expression(&mut self, ty: Type, depth: u32) -> String {
        let Some(depth) = depth.checked_sub(1).filter(|_| !self.one_in(8)) else {
            return self.leaf(ty);
        };
        let value = match self.rng.u32(..16) {
            0..=2 => {
                let from = self.some_type();
                let value = self.expression(from, depth);
                self.convert(value, from, ty)
            }
            3 => self.fill("$? ? $a : $a", ty, depth),
            4 => self.load(ty, depth),
            5 if self.one_in(2) => self.call(ty, depth),
            6 | 7 if ty.lanes > 1 => self.rearrange(ty, depth),
            _ => {
                let patterns = match (ty.is_float(), ty.lanes > 1, self.rng.bool()) {
                    (true, false, true) => FLOAT,
                    (true, _, _) => ARITHMETIC,
                    (false, false, true) => INTEGER,
                    (false, true, true) => INTEGER_VECTOR,
                    (false, _, false) => WRAPPING,
                };
                let pattern = self.pick(patterns);
                self.fill(pattern, ty, depth)
            }
        };
        format!("({ty})({value})")
    }

    pub(super) fn condition(&mut self, depth: u32) -> String {
        let ty = self.some_type().element();
        let patterns = match self.one_in(4) {
            true if ty.is_float() => FLOAT_CONDITION,
            true => INTEGER_CONDITION,
            false => CONDITION,
        };
        let pattern = self.pick(patterns);
        format!("({})", self.fill(pattern, ty, depth))
    }

    /// A `u32` below `limit`.
    pub(super) fn index(&mut self, limit: u32) -> String {
        format!("{} % {limit}", self.expression(Type::U32, 1))
    }

    fn fill(&mut self, pattern: &str, ty: Type, depth: u32) -> String {
        let mut pieces = pattern.split('$');
        let mut text = pieces.next().unwrap_or_default().to_owned();
        for piece in pieces {
            let (hole, rest) = piece.split_at(1);
            text += &match hole {
                "a" => self.expression(ty, depth),
                "w" => format!("({}){}", ty.wrapping(), self.expression(ty, depth)),
                "u" => self.expression(Type::U32, depth.saturating_sub(1)),
                "?" => self.condition(depth.saturating_sub(1)),
                "k" => self.constant(ty),
                "n" => self.rng.u32(..ty.bits).to_string(),
                "m" => (ty.bits - 1).to_string(),
                _ => ty.to_string(),
            };
            text += rest;
        }
        text
    }

    fn leaf(&mut self, ty: Type) -> String {
        let (uniform_only, any_type) = (self.scope.uniform_only, self.one_in(4));
        let usable: Vec<_> = self
            .scope
            .variables
            .iter()
            .filter(|it| it.uniform || !uniform_only)
            .collect();
        let exact: Vec<_> = usable.iter().copied().filter(|it| it.ty == ty).collect();
        let choices = if any_type || exact.is_empty() {
            usable
        } else {
            exact
        };
        match self.rng.choice(choices).cloned() {
            Some(variable) if !self.one_in(6) => self.convert(variable.name, variable.ty, ty),
            _ => self.constant(ty),
        }
    }

    fn constant(&mut self, ty: Type) -> String {
        if ty.lanes > 1 {
            let first = self.constant(ty.element());
            return match self.rng.bool() {
                true => format!("({ty}){first}"),
                false => self.vector(ty, |this| this.constant(ty.element())),
            };
        }
        match (ty.kind, self.rng.bool()) {
            (Kind::Float, true) => format!("({ty}){}", self.pick(INLINE_FLOATS)),
            (Kind::Float, false) => {
                format!(
                    "as<{ty}>(({}){:#x}ull)",
                    ty.unsigned(),
                    inputs::float(&mut self.rng, ty.bits)
                )
            }
            _ => format!("({ty}){:#x}ull", inputs::integer(&mut self.rng)),
        }
    }

    fn vector(&mut self, ty: Type, mut element: impl FnMut(&mut Self) -> String) -> String {
        let elements: Vec<String> = (0..ty.lanes).map(|_| element(self)).collect();
        format!("({ty}{{{}}})", elements.join(", "))
    }

    fn rearrange(&mut self, ty: Type, depth: u32) -> String {
        if self.rng.bool() {
            return self.vector(ty, |this| this.expression(ty.element(), depth.min(1)));
        }
        let lanes: String = (0..ty.lanes)
            .map(|_| format!(", {}", self.rng.u32(..2 * ty.lanes)))
            .collect();
        self.fill(
            &format!("__builtin_shufflevector($a, $a{lanes})"),
            ty,
            depth,
        )
    }

    fn convert(&mut self, value: String, from: Type, to: Type) -> String {
        let to_integer = from.is_float() && !to.is_float();
        match (from.lanes, to.lanes) {
            _ if from == to => value,
            _ if from.bytes() == to.bytes() && !from.is_float() && !to.is_float() => {
                format!("as<{to}>({value})")
            }
            (1, 1) if to_integer && self.one_in(3) => format!("({to})bits({value})"),
            (1, 1) if to_integer => format!("truncated<{to}>({value})"),
            (1, 1) if to.is_float() && !from.is_float() && self.one_in(6) => {
                format!("number(as<{to}>(({}){value}))", to.unsigned())
            }
            (1, 1) => format!("({to}){value}"),
            (1, _) => format!("({to}){}", self.convert(value, from, to.element())),
            _ if from.lanes == to.lanes && !to_integer => {
                format!("__builtin_convertvector({value}, {to})")
            }
            _ => {
                let lane = match self.one_in(4) {
                    true => format!("{} % {}", self.leaf(Type::U32), from.lanes),
                    false => self.rng.u32(..from.lanes).to_string(),
                };
                let element = from.element();
                self.convert(format!("({element})({value})[{lane}]"), element, to)
            }
        }
    }

    fn load(&mut self, ty: Type, depth: u32) -> String {
        let array = self.rng.choice(&self.scope.arrays).cloned();
        match array.filter(|_| !self.scope.uniform_only) {
            Some(array) => {
                let value = format!("{}[{}]", array.name, self.index(array.length));
                self.convert(value, array.element, ty)
            }
            None if self.scope.result.is_none() && !ty.is_float() => {
                format!("((const {ty} *)t.all)[{}]", self.index(500))
            }
            None => self.expression(ty, depth),
        }
    }

    fn call(&mut self, ty: Type, depth: u32) -> String {
        let Some(function) = self.rng.choice(&self.functions).cloned() else {
            return self.expression(ty, depth);
        };
        let arguments: Vec<String> = function
            .parameters
            .iter()
            .map(|&ty| self.leaf(ty))
            .collect();
        self.convert(
            format!("{}({})", function.name, arguments.join(", ")),
            function.result,
            ty,
        )
    }
}
