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
mod element;
mod float;
mod integer;
mod lane;
mod minifloat;
mod real;
mod rounding;
mod scalar;
mod wiring;

use std::sync::Arc;

pub(crate) use atomic::atomic;
pub(crate) use element::{Element, Overflow};
pub(crate) use float::{Float, Half, power_of_two};
pub(crate) use integer::long_sum;
pub(crate) use lane::{Kind, Signature, Type};
use lane::{LaneFn, Outcome};
pub(crate) use scalar::scalar;
pub(crate) use wiring::{ScalarWiring, Spare, VectorWiring, Wire, Wired};

use crate::gpu::Family;
use crate::simd::{Row, lanes_in, select_lanes, widest};

/// The most sources that an operation has, apart from a flag.
pub(crate) const MAX_VALUES: usize = 3;

/// The sources of a vector operation.
pub(crate) struct Inputs<'a> {
    /// The low and high words of each value.
    pub words: [[&'a Row; 2]; MAX_VALUES],
    /// The flag of each lane.
    pub mask: u64,
}

/// Takes the active lanes, fills in the low and high words of their results, and returns their
/// flags. Other lanes may get anything.
type LaneLoop = dyn Fn(&Inputs<'_>, u64, &mut [Row; 2]) -> u64 + Send + Sync;

/// An operation on the active lanes of a wave.
#[derive(Clone)]
pub(crate) struct VectorOp {
    pub signature: Signature,
    run: Arc<LaneLoop>,
    /// Readies it for registers with no modifiers, in the usual mode.
    pub wire: Arc<dyn Fn(VectorWiring) -> Wired + Send + Sync>,
    /// Whether denormal sources are used as they are, whatever the mode says.
    pub keeps_denormals: bool,
    formula: Option<rounding::Formula>,
    /// A bit of the mode, and what runs instead where that is not as usual.
    variant: Option<(u32, Arc<LaneLoop>)>,
}

impl VectorOp {
    fn new(signature: Signature, run: Arc<LaneLoop>) -> Self {
        let lanes = Arc::clone(&run);
        let wire = move |wiring: VectorWiring| -> Wired {
            let lanes = Arc::clone(&lanes);
            Box::new(move |sgprs, vgprs, spare| {
                wiring.run((signature, &*lanes), sgprs, vgprs, spare)
            })
        };
        Self {
            signature,
            run,
            wire: Arc::new(wire),
            keeps_denormals: false,
            formula: None,
            variant: None,
        }
    }

    fn unless(self, mode_bit: u32, other: Self) -> Self {
        Self {
            variant: Some((mode_bit, other.run)),
            ..self
        }
    }

    /// What runs where the mode differs from the usual one in the bits of `departures`.
    #[inline(always)]
    pub fn in_mode(&self, departures: u32) -> &LaneLoop {
        match &self.variant {
            Some((bit, other)) if departures & bit != 0 => &**other,
            _ => &*self.run,
        }
    }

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
    /// Readies it for registers and constants.
    pub wire: Box<dyn Fn(ScalarWiring) -> Wired + Send + Sync>,
}

/// The vector operation called `name`, without its `v_`.
pub(crate) fn vector(name: &str, family: Family) -> Option<VectorOp> {
    let op = integer::wrapping(name)
        .or_else(|| compare::lookup(name))
        .or_else(|| real::lookup(name, family))
        .or_else(|| convert::lookup(name))
        .or_else(|| dot::lookup(name, false))
        .or_else(|| minifloat::lookup(name, family))?;
    Some(VectorOp {
        formula: rounding::formula(name),
        ..op
    })
}

/// The form of an integer operation that its `clamp` bit selects.
pub(crate) fn saturating(name: &str) -> Option<VectorOp> {
    integer::saturating(name).or_else(|| dot::lookup(name, true))
}

/// A common operation: computed for whole rows in SIMD, at some cost in compile time.
fn wide<Args, F: LaneFn<Args>>(function: F) -> VectorOp {
    widest!(vectorised(function), else each(function))
}

#[cfg_attr(target_arch = "x86_64", target_feature(enable = "avx2,fma"))]
fn vectorised<Args, F: LaneFn<Args>>(function: F) -> VectorOp {
    let run = move |inputs: &Inputs<'_>, active: u64, results: &mut [Row; 2]| {
        select_lanes(
            active,
            #[inline(always)]
            |lane| one_lane(&function, inputs, lane, results),
        )
    };
    let wire = move |wiring: VectorWiring| -> Wired {
        Box::new(move |sgprs, vgprs, spare| wiring.run_wide(&function, sgprs, vgprs, spare))
    };
    VectorOp {
        wire: Arc::new(wire),
        ..VectorOp::new(F::SIGNATURE, Arc::new(run))
    }
}

/// A rare or slow operation: computed for one active lane after another.
fn each<Args, F: LaneFn<Args>>(function: F) -> VectorOp {
    let run = move |inputs: &Inputs<'_>, active: u64, results: &mut [Row; 2]| {
        let mut flags = 0;
        for lane in lanes_in(active) {
            flags |= u64::from(one_lane(&function, inputs, lane, results)) << lane;
        }
        flags
    };
    VectorOp::new(F::SIGNATURE, Arc::new(run))
}

#[inline(always)]
fn one_lane<Args, F: LaneFn<Args>>(
    function: &F,
    inputs: &Inputs<'_>,
    lane: usize,
    [low, high]: &mut [Row; 2],
) -> bool {
    let (value, flag) = function.on_lane(inputs, lane).split();
    if let Some(result) = F::Output::VALUE {
        low[lane] = value as u32;
        if result.bits == 64 {
            high[lane] = (value >> 32) as u32;
        }
    }
    flag
}

/// An operation on single values, with up to three sources.
fn single<Args, F: LaneFn<Args>>(function: F) -> ScalarOp {
    let run = move |a, b, c| function.on_bits([a, b, c, 0]).split();
    let wire = move |wiring: ScalarWiring| -> Wired {
        Box::new(move |sgprs, _, _| wiring.run(F::SIGNATURE, sgprs, |[a, b, c]| run(a, b, c)))
    };
    ScalarOp {
        signature: F::SIGNATURE,
        run: Box::new(run),
        wire: Box::new(wire),
    }
}
