//! Comparisons, as sets of the relations that make them true.

use super::float::{Float, Half};
use super::lane::Lane;
use super::{VectorOp, each, wide};

/// Which of the four ways that two values can relate make a comparison true.
#[derive(Clone, Copy)]
pub(super) struct Predicate {
    less: bool,
    equal: bool,
    greater: bool,
    unordered: bool,
}

impl Predicate {
    pub fn parse(name: &str) -> Option<Self> {
        // In the order in which the hardware numbers them: each bit of the index is a relation.
        const NAMES: [&str; 16] = [
            "f", "lt", "eq", "le", "gt", "lg", "ge", "o", "u", "nge", "nlg", "ngt", "nle", "neq",
            "nlt", "t",
        ];
        let name = match name {
            "ne" => "lg",
            "tru" => "t",
            name => name,
        };
        let index = NAMES.iter().position(|&known| known == name)?;
        let [less, equal, greater, unordered] = [1, 2, 4, 8].map(|bit| index & bit != 0);
        Some(Self {
            less,
            equal,
            greater,
            unordered,
        })
    }

    #[inline(always)]
    pub fn holds<T: PartialOrd>(self, a: T, b: T) -> bool {
        let (less, equal, greater) = (a < b, a == b, a > b);
        less & self.less
            | equal & self.equal
            | greater & self.greater
            | !(less | equal | greater) & self.unordered
    }
}

pub(super) fn lookup(name: &str) -> Option<VectorOp> {
    let (predicate, format) = name.strip_prefix("cmp_")?.split_once('_')?;
    if predicate == "class" {
        let op = match format {
            "f16" => each(|a: Half, classes: u16| in_class(a, classes.into())),
            "f32" => each(in_class::<f32>),
            _ => each(in_class::<f64>),
        };
        return Some(op.keeping_denormals());
    }
    let predicate = Predicate::parse(predicate)?;
    Some(match format {
        "u16" => compare::<u16>(predicate),
        "i16" => compare::<i16>(predicate),
        "u32" => compare_words::<u32>(predicate),
        "i32" => compare_words::<i32>(predicate),
        "u64" => compare::<u64>(predicate),
        "i64" => compare::<i64>(predicate),
        "f32" => compare::<f32>(predicate),
        "f64" => compare::<f64>(predicate),
        "f16" => each(move |a: Half, b: Half| predicate.holds(a.get(), b.get())),
        _ => return None,
    })
}

fn compare<T: Lane + PartialOrd>(predicate: Predicate) -> VectorOp {
    wide(move |a: T, b: T| predicate.holds(a, b))
}

/// These guard nearly every branch, so each has a loop of its own.
fn compare_words<T: Lane + Ord>(predicate: Predicate) -> VectorOp {
    match (predicate.less, predicate.equal, predicate.greater) {
        (true, false, false) => wide(|a: T, b: T| a < b),
        (true, true, false) => wide(|a: T, b: T| a <= b),
        (false, true, false) => wide(|a: T, b: T| a == b),
        (true, false, true) => wide(|a: T, b: T| a != b),
        (false, true, true) => wide(|a: T, b: T| a >= b),
        (false, false, true) => wide(|a: T, b: T| a > b),
        _ => each(move |a: T, b: T| predicate.holds(a, b)),
    }
}

/// The bits of `classes` are: signalling NaN, quiet NaN, then from -∞ up to +∞.
fn in_class<T: Float>(a: T, classes: u32) -> bool {
    let size = match a.magnitude() {
        0 => 0,
        _ if a.denormal() => 1,
        magnitude if magnitude < T::INFINITY_BITS => 2,
        _ => 3,
    };
    let class = match (a.nan(), a.negative()) {
        (true, _) => u32::from(!a.signalling()),
        (false, true) => 5 - size,
        (false, false) => 6 + size,
    };
    classes >> class & 1 != 0
}
