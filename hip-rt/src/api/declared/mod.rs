//! What the expansion of [`kernels`](crate::kernels) calls.
//!
//! A block becomes a constant table of [`Kernel`]s and [`Variable`]s. [`Bound`] finds each row in
//! a module, checks it, and launches by row number.
#![allow(unsafe_code)]
#![allow(missing_docs, reason = "public only for the macros, and hidden")]

mod bound;
mod compare;
mod contract;
mod message;
mod operand;
mod term;

use bound::Bound;
use bytemuck::Pod;
use contract::Clause;
use hip_rt_codeobj::Constness;
use operand::Operand;

use crate::api::{Function, Module};
use crate::types::{Parameter, Pointee, Result, Shape};

/// Everything that the macros name. None of it is part of the API.
pub mod exports {
    pub use bytemuck::Pod;
    pub use hip_rt_codeobj::Scalar;

    pub use super::bound::Bound;
    pub use super::compare::{Real, RealKind, check_global, check_parameter};
    pub use super::contract::Clause;
    pub use super::message::refuse;
    pub use super::operand::{Operand, Source, Step, check_safe};
    pub use super::term::Term;
    pub use super::{Declaration, Kernel, Listed, Variable};
    pub use crate::api::args::{
        Aliased, AtLeastOneByte, Chain, Derived, NoShape, Probe, RawPointer, Writer,
    };
    pub use crate::types::{Field, Parameter, Shape};
}

/// A type that [`kernels`](crate::kernels) generated.
///
/// These are not the type's own methods, so that a kernel may have any name. If a kernel has the
/// name of one of them, write `Declared::module(&blas)`.
pub trait Declared: Declaration {
    /// The module that it is bound to.
    fn module(&self) -> &Module {
        self.bound().module()
    }

    /// The kernel that is declared as `name`: `"saxpy"`, or `"triad<f32>"` for one instance of a
    /// template. Any other name is looked up in the module.
    ///
    /// # Errors
    /// Fails as [`Module::function`] does.
    fn function(&self, name: &str) -> Result<Function> {
        self.bound().function(name)
    }
}

impl<D: Declaration> Declared for D {}

/// The table of a block.
///
/// # Safety
/// Only the macro implements this, on the promise of the block's `unsafe`.
#[doc(hidden)]
pub unsafe trait Declaration: Sized + 'static {
    const KERNELS: &'static [Kernel];
    const GLOBALS: &'static [Variable];

    fn bound(&self) -> &Bound<Self>;
}

/// A type in one of `D`'s `#[instantiate]` lists. Being `unsafe`, it seals the traits made from it.
///
/// # Safety
/// Only the macro implements this.
#[diagnostic::on_unimplemented(message = "`#[instantiate]` does not list `{Self}` for this kernel")]
pub unsafe trait Listed<D, const LIST: usize> {
    const POSITION: usize;
}

/// A declared kernel, or one instance of a template.
#[derive(Debug)]
pub struct Kernel {
    pub name: &'static str,
    /// What to look for in the module.
    pub source_name: &'static str,
    pub parameters: &'static [Parameter],
    pub operands: &'static [Operand],
    pub clauses: &'static [Clause],
}

/// A declared `static`.
#[derive(Debug)]
pub struct Variable {
    source_name: &'static str,
    ty: Pointee,
}

impl Variable {
    pub const fn new<T: Pod>(
        source_name: &'static str,
        mutable: bool,
        shape: Option<&'static Shape>,
    ) -> Self {
        let ty = Pointee::of::<T>(if mutable {
            Constness::Mut
        } else {
            Constness::Const
        });
        Self {
            source_name,
            ty: Pointee { shape, ..ty },
        }
    }
}
