//! Reads and validates GPU code objects, with no runtime and no device.
//!
//! An [`Image`] is a file as a compiler wrote it: a bare ELF, an offload bundle (compressed or
//! not), or a host binary with a `.hip_fatbin` section. [`Image::select`] gives the [`Program`]
//! that suits one device: a validated [`CodeObject`] for each translation unit, with its
//! [`Kernel`]s and [`Global`]s.
//!
//! ```no_run
//! use hip_rt_codeobj::Image;
//!
//! let program = Image::open("blas.co")?.select(&"gfx1100".parse()?)?;
//! let (_, axpy) = program.find_kernel("axpy")?;
//! println!("{}", axpy.signature());
//! # Ok::<(), hip_rt_codeobj::Error>(())
//! ```
//!
//! PTX, cubins and NVIDIA's fat binaries are read through the same types; see [`Format`].
//!
//! No input makes this crate panic, and input past one of the [`limits`] is refused.
#![forbid(unsafe_code)]

mod amd;
mod bytes;
mod check;
mod code_object;
mod container;
mod contents;
mod dwarf;
mod elf;
mod error;
mod global;
mod image;
mod kernel;
mod layout;
pub mod limits;
mod lookup;
mod magic;
mod mangling;
mod nvidia;
mod parameter;
mod program;
mod scalar;
mod source;
mod target;
mod types;

pub use check::{Constness, Declared, Mismatch, MismatchKind, Shape};
pub use code_object::CodeObject;
pub use container::Container;
pub use dwarf::SourceLine;
pub use error::{Error, Result};
pub use global::Global;
pub use image::Image;
pub use kernel::{Access, AddressSpace, Arg, ArgKind, HiddenArg, Kernel, KernelKind, Signature};
pub use layout::{Layout, Relocation, RelocationKind, Segment, Symbol, SymbolKind};
pub use mangling::demangle;
pub use parameter::Parameter;
pub use program::Program;
pub use scalar::Scalar;
pub use target::{Format, Target};
pub use types::{Field, Type, TypeKind};
