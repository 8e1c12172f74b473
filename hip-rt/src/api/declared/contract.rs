//! Evaluates a contract against what a launch really sends.

use super::Kernel;
use super::operand::Source;
use super::term::{Fault, Sign, Term};
use crate::api::Function;
use crate::api::args::Packed;
use crate::api::launch::Launch;
use crate::types::{Error, Geometry};

/// One clause of `#[requires]`.
#[derive(Debug)]
pub struct Clause {
    pub text: &'static str,
    /// The operands to show when it does not hold.
    pub operands: &'static [usize],
}

/// A contract part of the way through its evaluation.
///
/// The kernel's row is a constant and an optimised build inlines every method, so each operand becomes one value
/// that is already in a register.
#[derive(Clone, Copy, Debug)]
pub struct Check<'a> {
    kernel: &'static Kernel,
    function: &'a Function,
    packed: Packed<'a>,
    bounds: &'a [usize],
    geometry: Geometry,
    cooperative: bool,
    /// Five multiplications, and each length needs it.
    all_threads: u64,
    /// Whether `first_breach` is `None`, which is cheaper to work out than what it is.
    holds: bool,
    clauses_done: usize,
    first_breach: Option<Breach>,
}

#[derive(Clone, Copy, Debug)]
enum Breach {
    Clause(usize, Fault),
    /// The rest are the defaults of a `safe fn`, each with its operand or its axis.
    Negative(usize),
    TooLong(usize),
    NotFlat(usize),
}

impl<'a> Check<'a> {
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(super) fn new(
        kernel: &'static Kernel,
        function: &'a Function,
        packed: Packed<'a>,
        bounds: &'a [usize],
        geometry: Geometry,
        cooperative: bool,
    ) -> Self {
        let along = |axis: usize| geometry.grid[axis].saturating_mul(geometry.block[axis]);
        Self {
            all_threads: along(0).saturating_mul(along(1)).saturating_mul(along(2)),
            holds: true,
            kernel,
            function,
            packed,
            bounds,
            geometry,
            cooperative,
            clauses_done: 0,
            first_breach: None,
        }
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn operand(self, index: usize) -> Term {
        let Geometry {
            grid,
            block,
            shared_bytes,
        } = self.geometry;
        let unsigned = |value: i128| Term::new(Ok(value), Sign::Unsigned);
        match self.kernel.operands[index].source {
            Source::Bytes {
                offset,
                size,
                signed,
            } => Term::from_le_bytes(&self.packed.block[offset..][..size], signed),
            Source::Length { slot, element_size } => {
                let len = self.packed.uses[slot].byte_len().checked_div(element_size);
                unsigned(len.unwrap_or(0) as i128)
            }
            Source::Bound(index) => unsigned(self.bounds[index] as i128),
            Source::Grid(axis) => unsigned(grid[axis].into()),
            Source::Block(axis) => unsigned(block[axis].into()),
            Source::Threads(axis) => unsigned(self.threads(axis)),
            Source::SharedBytes => unsigned(shared_bytes.into()),
            Source::WarpSize => unsigned(self.function.kernel().wavefront_size.into()),
            Source::Cooperative => unsigned(self.cooperative.into()),
            Source::Constant { value, signed } => Term::new(Ok(value), Sign::of(signed)),
        }
    }

    /// Takes the next clause.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn require(mut self, condition: Term) -> Self {
        let clause = self.clauses_done;
        self.clauses_done += 1;
        self.note(
            condition
                .verdict()
                .err()
                .map(|fault| Breach::Clause(clause, fault)),
        )
    }

    /// Demands of an operand what kernels assume of its kind, unless it is a length that one of its
    /// `ceilings` allows beyond `i32`.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn require_default<const N: usize>(self, index: usize, ceilings: [Term; N]) -> Self {
        let value = self.operand(index).value().unwrap_or(0);
        let is_wide = |ceiling: Term| ceiling.value().is_ok_and(|most| most > 1 << 31);
        self.note(match self.kernel.operands[index].source {
            Source::Length { .. } if ceilings.into_iter().any(is_wide) => None,
            Source::Length { .. } => {
                let room = (i32::MAX as u64).checked_sub(self.all_threads);
                (room.is_none_or(|room| value as u64 > room)).then_some(Breach::TooLong(index))
            }
            _ => (value < 0).then_some(Breach::Negative(index)),
        })
    }

    /// Demands a single thread along `axis`.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn require_flat(self, axis: usize) -> Self {
        let is_flat = self.geometry.grid[axis] == 1 && self.geometry.block[axis] == 1;
        self.note((!is_flat).then_some(Breach::NotFlat(axis)))
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(super) fn holds(self) -> bool {
        self.holds
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn note(mut self, breach: Option<Breach>) -> Self {
        self.holds &= breach.is_none();
        self.first_breach = self.first_breach.or(breach);
        self
    }

    /// Both factors come from an `i64`, so the product fits.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn threads(self, axis: usize) -> i128 {
        i128::from(self.geometry.grid[axis]) * i128::from(self.geometry.block[axis])
    }

    /// Describes the first breach of a contract that does not hold.
    #[cold]
    #[inline(never)]
    pub(super) fn error(self) -> Error {
        let function = self.function;
        let breach = self.first_breach.expect("it does not hold");
        // No contract could help a launch that the device cannot run, so say that first.
        let checked = Launch::check(
            function,
            Ok(self.geometry),
            self.cooperative,
            self.packed.uses,
            function.module().device(),
        );
        if let Err(error @ Error::Geometry { .. }) = checked {
            return error;
        }

        let name = |index: usize| self.kernel.operands[index].text;
        let value = |index: usize| Some((name(index), self.operand(index).value().ok()?));
        let lift =
            |how: String| format!("; that is the default for a `safe fn`: {how} `#[requires]`");
        let (clause, values, remedy): (_, Vec<_>, _) = match breach {
            Breach::Clause(index, _) => {
                let Clause { text, operands } = self.kernel.clauses[index];
                let lacks_cooperation = !self.cooperative
                    && (operands.iter()).any(|&index| {
                        matches!(self.kernel.operands[index].source, Source::Cooperative)
                    });
                (
                    text.to_owned(),
                    operands.iter().filter_map(|&index| value(index)).collect(),
                    if lacks_cooperation {
                        "; launch it with `LaunchConfig::cooperative`".to_owned()
                    } else {
                        String::new()
                    },
                )
            }
            Breach::Negative(index) => {
                let name = name(index);
                let how = format!(
                    "if the kernel takes negative values, add a lower bound such as `{name} >= -1` to"
                );
                (
                    format!("{name} >= 0"),
                    value(index).into_iter().collect(),
                    lift(how),
                )
            }
            Breach::TooLong(index) => {
                let name = name(index);
                let how = format!(
                    "if the kernel's indices are wider, add an upper bound such as `{name} <= usize::MAX` to"
                );
                let values = value(index)
                    .into_iter()
                    .chain([("threads", self.all_threads.into())]);
                (
                    format!("{name} + threads <= i32::MAX"),
                    values.collect(),
                    lift(how),
                )
            }
            Breach::NotFlat(axis) => {
                let name = ["threads.x", "threads.y", "threads.z"][axis];
                let how = format!("if the kernel uses that axis, bound `{name}` in");
                (
                    format!("{name} == 1"),
                    vec![(name, self.threads(axis))],
                    lift(how),
                )
            }
        };
        let fault = match breach {
            Breach::Clause(_, fault) => fault,
            _ => Fault::False,
        };
        Error::Contract {
            kernel: self.kernel.name.to_owned(),
            clause,
            problem: fault.explanation(),
            values,
            remedy,
        }
    }
}
