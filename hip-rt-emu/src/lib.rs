//! Executes AMDGPU machine code on the CPU, and checks what it does.
//!
//! An [`Emulator`] is one address space. Load a code object into it for a [`Gpu`], then run a
//! [`Dispatch`]. The emulator interprets the file's real instructions; one that it does not
//! model is an error that names it. Queues and streams are left to the caller.
//!
//! ```
//! use hip_rt_codeobj::Image;
//! use hip_rt_emu::{Arguments, Dispatch, Emulator, Gpu};
//!
//! # let path = concat!(env!("CARGO_MANIFEST_DIR"), "/../fixtures/code-objects/axpy_v6_generic.co");
//! let program = Image::open(path)?.select(&"gfx1100".parse()?)?;
//! let emulator = Emulator::new();
//! let module = emulator.load(&Gpu::new("gfx1100")?, &program.code_objects()[0])?;
//!
//! // axpy(float a, const float* x, float* y, unsigned n)
//! let memory = emulator.memory();
//! let (x, y) = (memory.allocate(400)?, memory.allocate(400)?);
//! memory.fill(x, &2f32.to_le_bytes(), 100)?;
//! memory.fill(y, &1f32.to_le_bytes(), 100)?;
//! let arguments = [3f32.to_bits().into(), x, y, 100].map(u64::to_le_bytes).concat();
//! let axpy = module.kernel("axpy").unwrap();
//! emulator.run(&Dispatch::new(axpy, [128, 1, 1], [64, 1, 1], Arguments::Explicit(&arguments)))?;
//!
//! let mut last = [0; 4];
//! memory.read(y + 396, &mut last)?;
//! assert_eq!(f32::from_le_bytes(last), 7.0);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

#[cfg(target_endian = "big")]
compile_error!("hip-rt-emu needs a little-endian host");

mod check;
mod decode;
mod dispatch;
mod emulator;
mod error;
mod exec;
mod fault;
mod gpu;
mod host;
mod instruction;
mod launch;
mod loaded;
mod memory;
mod mode;
mod ops;
mod run;
mod simd;

#[doc(hidden)]
pub use decode::listing::{Listed, Listing};
pub use dispatch::{Arguments, Dispatch, Footprint, OutputSink, OutputStream, Slice, Usable};
pub use emulator::{Emulator, Module};
pub use error::{Error, Result};
pub use fault::{Access, Fault, FaultKind, Place, Rival, Site};
pub use gpu::Gpu;
pub use memory::{Allocation, Memory, MemoryKind};
