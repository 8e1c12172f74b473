//! What instructions compute, shared by every family.
//!
//! An operation is a Rust closure over one lane's values. Its signature tells the decoder the
//! number, width and kind of the operands, so the tables here hold nothing but arithmetic. They
//! use one name for each operation; the decoder translates the names of other families.

mod atomic;
mod compare;
mod convert;
mod division;
mod dot;
mod float;
mod integer;
mod lane;
mod real;
mod scalar;

use std::sync::Arc;

pub(crate) use atomic::atomic;
pub(crate) use float::{Float, Half};
pub(crate) use lane::{Kind, Signature, Type};
use lane::{LaneFn, Outcome};
pub(crate) use scalar::scalar;

use crate::gpu::Family;
use crate::simd::{Row, each_lane, lanes_in, widest};

/// The most sources that an operation has.
pub(crate) const MAX_SOURCES: usize = 4;

/// The low and high words of each source.
pub(crate) type Inputs<'a> = [[&'a Row; 2]; MAX_SOURCES];

/// What a vector operation produces. Inactive lanes hold anything.
#[derive(Debug, Default)]
pub(crate) struct Outputs {
    /// The low and high words of the value.
    pub words: [Row; 2],
    /// The carry or the comparison, as all ones or all zeros.
    pub flags: Row,
}

type LaneLoop = dyn Fn(&Inputs<'_>, u64, &mut Outputs) + Send + Sync;

/// An operation on the active lanes of a wave.
#[derive(Clone)]
pub(crate) struct VectorOp {
    pub signature: Signature,
    pub run: Arc<LaneLoop>,
    /// Whether denormal sources are used as they are, whatever the mode says.
    pub keeps_denormals: bool,
}

impl VectorOp {
    fn keeping_denormals(self) -> Self {
        Self {
            keeps_denormals: true,
            ..self
        }
    }
}

/// An operation on single values. It gives a result and a flag, as far as its signature has them.
pub(crate) struct ScalarOp {
    pub signature: Signature,
    pub run: Box<dyn Fn(u64, u64, u64) -> (u64, bool) + Send + Sync>,
}

/// The vector operation called `name`, without its `v_`.
pub(crate) fn vector(name: &str, family: Family) -> Option<VectorOp> {
    integer::wrapping(name)
        .or_else(|| compare::lookup(name))
        .or_else(|| real::lookup(name, family))
        .or_else(|| convert::lookup(name))
        .or_else(|| dot::lookup(name, false))
}

/// The form of an integer operation that its `clamp` bit selects.
pub(crate) fn saturating(name: &str) -> Option<VectorOp> {
    integer::saturating(name).or_else(|| dot::lookup(name, true))
}

/// A common operation: computed for whole rows in SIMD, at some cost in compile time.
fn wide<Args, F: LaneFn<Args>>(function: F) -> VectorOp {
    let run = move |inputs: &Inputs<'_>, active: u64, outputs: &mut Outputs| {
        widest(
            #[inline(always)]
            || all_lanes(&function, *inputs, active, outputs),
        );
    };
    VectorOp {
        signature: F::SIGNATURE,
        run: Arc::new(run),
        keeps_denormals: false,
    }
}

#[inline(always)]
fn all_lanes<Args, F: LaneFn<Args>>(
    function: &F,
    inputs: Inputs<'_>,
    active: u64,
    outputs: &mut Outputs,
) {
    each_lane(
        active,
        #[inline(always)]
        |lane| one_lane(function, &inputs, lane, outputs),
    );
}

/// A rare or slow operation: computed for one active lane after another.
fn each<Args, F: LaneFn<Args>>(function: F) -> VectorOp {
    let run = move |inputs: &Inputs<'_>, active: u64, outputs: &mut Outputs| {
        for lane in lanes_in(active) {
            one_lane(&function, inputs, lane, outputs);
        }
    };
    VectorOp {
        signature: F::SIGNATURE,
        run: Arc::new(run),
        keeps_denormals: false,
    }
}

#[inline(always)]
fn one_lane<Args, F: LaneFn<Args>>(
    function: &F,
    inputs: &Inputs<'_>,
    lane: usize,
    outputs: &mut Outputs,
) {
    let (value, flag) = function.on_lane(inputs, lane).split();
    if let Some(result) = F::Output::VALUE {
        outputs.words[0][lane] = value as u32;
        if result.bits == 64 {
            outputs.words[1][lane] = (value >> 32) as u32;
        }
    }
    if F::Output::FLAG {
        outputs.flags[lane] = u32::from(flag).wrapping_neg();
    }
}

/// An operation on single values, with up to three sources.
fn single<Args, F: LaneFn<Args>>(function: F) -> ScalarOp {
    let run = move |a, b, c| function.on_bits([a, b, c, 0]).split();
    ScalarOp {
        signature: F::SIGNATURE,
        run: Box::new(run),
    }
}
