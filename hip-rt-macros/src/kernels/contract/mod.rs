//! The language of `#[requires]`.
//!
//! A contract becomes a table of operands and, for each clause, an expression over that table.
//! No operator, method or field in it is left for the compiler to resolve, so no trait or
//! `Deref` of the user's can change its meaning. At run time the operands are read from the
//! bytes that the kernel will receive.

mod defaults;
mod lower;
mod operands;
mod rewrite;

use proc_macro2::TokenStream;
pub use rewrite::Conditions;
use syn::Ident;

use super::tree::{Param, Template};
use crate::errors::{Blame, Errors};
use crate::text;

#[derive(Default)]
pub struct Contract {
    pub operands: Vec<Operand>,
    pub clauses: Vec<Clause>,
    /// The axes along which the launch must be one thread deep.
    pub flat_axes: Vec<usize>,
    /// Some clause had an error, so what it would have constrained is unknown.
    pub incomplete: bool,
}

pub struct Clause {
    pub text: String,
    pub expr: Expr,
}

#[derive(Clone)]
pub enum Expr {
    Literal(i128),
    /// An index into the contract's operands.
    Operand(usize),
    Apply(Op, Vec<Expr>),
    /// A cast to this integer type, which must keep the value.
    Cast(Box<Expr>, Ident),
}

/// An operation. Those that bounds are looked for in have their own variants.
#[derive(Clone, Copy, PartialEq)]
pub enum Op {
    And,
    Less,
    AtMost,
    Equals,
    Negate,
    Abs,
    /// The name of a method of `hip_rt`'s `Term`.
    Other(&'static str),
}

impl Op {
    pub fn method(self) -> &'static str {
        match self {
            Self::And => "and",
            Self::Less => "less",
            Self::AtMost => "at_most",
            Self::Equals => "equals",
            Self::Negate => "negated",
            Self::Abs => "abs",
            Self::Other(method) => method,
        }
    }
}

pub struct Operand {
    /// How messages name it.
    pub text: String,
    pub written: Blame,
    pub source: Source,
    /// Whether the default for its kind applies: a value is not negative, and a length plus the
    /// thread count fits `i32`.
    pub guarded: bool,
    /// The constants that bound a length from above. One beyond `i32` lifts its default.
    pub ceilings: Vec<Expr>,
}

pub enum Source {
    Argument(Place, Reading),
    /// That of the index buffer with this place among the kernel's.
    Bound(usize),
    /// `grid`, `block` or `threads`, and an axis.
    Geometry(&'static str, usize),
    SharedBytes,
    WarpSize,
    Cooperative,
    /// A constant expression for the compiler to evaluate.
    Constant(TokenStream),
}

/// A parameter, or a part of one.
#[derive(PartialEq)]
pub struct Place {
    pub param: usize,
    pub steps: Vec<Step>,
}

#[derive(PartialEq)]
pub enum Step {
    Field(String),
    Index(usize),
}

/// What is read from a place.
#[derive(Clone, Copy, PartialEq)]
pub enum Reading {
    Integer,
    Flag,
    Length,
    Address,
}

impl Contract {
    pub fn new(
        clauses: &[syn::Expr],
        params: &[Param],
        templates: &[Template],
        safe: bool,
        errors: &mut Errors,
    ) -> Self {
        let mut operands = operands::Operands::new(params, templates);
        let mut contract = Self::default();
        for clause in clauses {
            match errors.keep(lower::condition(clause, &mut operands)) {
                Some(expr) => contract.clauses.push(Clause {
                    text: text::expression(ungroup(clause)),
                    expr,
                }),
                None => contract.incomplete = true,
            }
        }
        contract.operands = operands.finish();
        if safe {
            defaults::add(&mut contract);
        }
        contract
    }

    /// Whether the length of the slice that is parameter `param` certainly plays no part.
    pub fn ignores_length_of(&self, param: usize) -> bool {
        let is_length = |operand: &Operand| matches!(&operand.source, Source::Argument(place, Reading::Length) if place.param == param);
        !self.incomplete && !self.operands.iter().any(is_length)
    }

    /// The same for the bound of the kernel's index buffer number `buffer`.
    pub fn ignores_bound_of(&self, buffer: usize) -> bool {
        let is_bound =
            |operand: &Operand| matches!(operand.source, Source::Bound(own) if own == buffer);
        !self.incomplete && !self.operands.iter().any(is_bound)
    }
}

impl Expr {
    /// The operands that it reads, each once.
    pub fn operands(&self) -> Vec<usize> {
        let mut found = match self {
            Self::Literal(_) => Vec::new(),
            Self::Operand(index) => vec![*index],
            Self::Apply(_, arguments) => arguments.iter().flat_map(Self::operands).collect(),
            Self::Cast(inner, _) => inner.operands(),
        };
        found.sort_unstable();
        found.dedup();
        found
    }
}

/// Looks through parentheses, and through the invisible ones that `macro_rules!` adds.
pub fn ungroup(expr: &syn::Expr) -> &syn::Expr {
    match expr {
        syn::Expr::Group(group) => ungroup(&group.expr),
        syn::Expr::Paren(paren) => ungroup(&paren.expr),
        _ => expr,
    }
}
