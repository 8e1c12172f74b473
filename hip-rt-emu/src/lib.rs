//! Executes AMDGPU machine code on the CPU, and checks what it does.
//!
//! An [`Emulator`] is one address space. Load a code object into it for a [`Gpu`], then run a
//! [`Dispatch`]. The emulator interprets the file's real instructions; one that it does not
//! model is an error that names it. Queues and streams are left to the caller.
//!
//! ```no_run
//! use hip_rt_codeobj::Image;
//! use hip_rt_emu::{Arguments, Dispatch, Emulator, Gpu};
//!
//! # let path = concat!(env!("CARGO_MANIFEST_DIR"), "/../fixtures/code-objects/axpy_v6_generic.co");
//! let program = Image::open(path)?.select(&"gfx1100".parse()?)?;
//! let emulator = Emulator::new();
//! let module = emulator.load(&Gpu::new("gfx1100")?, &program.code_objects()[0])?;
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod dispatch;
mod emulator;
mod error;
mod fault;
mod gpu;
mod memory;
mod module;

pub use dispatch::{Arguments, Dispatch, Footprint, OutputSink, OutputStream, Slice};
pub use emulator::Emulator;
pub use error::{Error, Result};
pub use fault::{Access, Fault, FaultKind, Place};
pub use gpu::Gpu;
pub use memory::{Allocation, Memory, MemoryKind};
pub use module::Module;
