//! A kernel and its arguments, as the code object describes them.

mod signature;

use std::sync::{Arc, OnceLock};

pub use signature::Signature;

use crate::dwarf::DebugInfo;
use crate::mangling::Demangled;

/// A kernel: how to call it, and what it needs to run.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Kernel {
    /// The name that the runtime knows the kernel by, which is mangled for a C++ kernel.
    pub name: String,
    /// The symbol of its descriptor: the name with `.kd` added, as a rule.
    pub symbol: String,
    /// When it runs.
    pub kind: KernelKind,
    /// The source language, if the compiler states one. With its device libraries,
    /// HIP says `OpenCL C`.
    pub language: Option<String>,
    /// The arguments that a caller passes, in order.
    pub args: Vec<Arg>,
    /// The arguments that the runtime adds after those.
    pub hidden_args: Vec<HiddenArg>,
    /// Bytes in the whole argument block, hidden arguments and padding included.
    pub kernarg_size: u32,
    /// Alignment of the argument block.
    pub kernarg_align: u32,
    /// Bytes of static shared memory (LDS) for each workgroup.
    pub group_segment_size: u32,
    /// Bytes of static scratch memory for each thread.
    pub private_segment_size: u32,
    /// Whether it needs a stack beyond `private_segment_size`.
    pub uses_dynamic_stack: bool,
    /// The most threads that a workgroup may have.
    pub max_flat_workgroup_size: u32,
    /// The one workgroup size that it accepts, if it has one. Triton's kernels do.
    pub required_workgroup_size: Option<[u32; 3]>,
    /// Threads in a wave: 32 or 64.
    pub wavefront_size: u32,
    /// Scalar registers used, or 0 if the file does not say.
    pub sgpr_count: u32,
    /// Vector registers used, or 0 if the file does not say.
    pub vgpr_count: u32,
    /// Accumulation registers used, or 0 if the file does not say.
    pub agpr_count: u32,
    /// Address of the 64-byte descriptor, from the start of the loaded code object.
    pub descriptor_address: u64,
    /// Address of the first instruction, from the start of the loaded code object.
    pub entry_address: u64,
    /// Whether a `by_value` argument may be a pointer, as in PTX.
    pub(crate) hides_pointers: bool,
    /// Whether its file looks like one of Triton's, which bear no mark of their own.
    pub(crate) may_be_triton: bool,
    pub(crate) fault: Option<String>,
    pub(crate) debug_info: Option<Arc<DebugInfo>>,
    pub(crate) demangled: OnceLock<Demangled>,
    pub(crate) signature: OnceLock<Signature>,
}

impl Kernel {
    /// The end of the last explicit argument.
    #[inline]
    pub fn explicit_size(&self) -> u32 {
        self.args.last().map_or(0, |arg| arg.offset + arg.size)
    }

    /// Why it cannot be launched, if it is one of
    /// [`CodeObject::unusable_kernels`](crate::CodeObject::unusable_kernels).
    pub fn fault(&self) -> Option<&str> {
        self.fault.as_deref()
    }

    /// Notes its first fault, and forgets the arguments, which cannot be trusted.
    pub(crate) fn set_aside(&mut self, fault: String) {
        self.fault.get_or_insert(fault);
        self.args.clear();
        self.hidden_args.clear();
    }

    /// The hidden argument of a kind such as `hidden_hostcall_buffer`.
    pub fn hidden_arg(&self, kind: &str) -> Option<&HiddenArg> {
        self.hidden_args.iter().find(|arg| arg.kind == kind)
    }
}

/// An argument that the caller passes.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Arg {
    /// Its place in the argument block.
    pub offset: u32,
    /// Its size in bytes.
    pub size: u32,
    /// How it is passed.
    pub kind: ArgKind,
    /// Its name, if the compiler kept it.
    pub name: Option<String>,
    /// Its type, which only OpenCL and PTX state.
    pub type_name: Option<String>,
    /// Where a pointer points.
    pub address_space: Option<AddressSpace>,
    /// The access that the source declares. ROCm 5.2 puts the inferred access here.
    pub access: Option<Access>,
    /// The access that the compiler inferred.
    pub actual_access: Option<Access>,
    /// Whether a pointer is to `const`, which only OpenCL states.
    pub is_const: bool,
}

/// An argument that the runtime fills in.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct HiddenArg {
    /// Its place in the argument block.
    pub offset: u32,
    /// Its size in bytes, which is at most 8 for all but `hidden_none`.
    pub size: u32,
    /// Its kind, such as `hidden_block_count_x`.
    pub kind: String,
}

/// Declares an enum whose variants stand for strings in the metadata.
macro_rules! metadata_enum {
    ($(#[$attr:meta])* $name:ident { $($(#[$variant_attr:meta])* $variant:ident = $text:literal,)* }) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        $(#[$attr])*
        #[non_exhaustive]
        pub enum $name {
            $($(#[$variant_attr])* $variant,)*
        }

        impl $name {
            /// The metadata's spelling.
            pub fn as_str(self) -> &'static str {
                match self {
                    $(Self::$variant => $text,)*
                }
            }

            pub(crate) fn from_metadata(text: &str) -> Option<Self> {
                match text {
                    $($text => Some(Self::$variant),)*
                    _ => None,
                }
            }
        }
    };
}

metadata_enum! {
    /// When a kernel runs.
    #[derive(Default)]
    KernelKind {
        /// When it is launched.
        #[default]
        Normal = "normal",
        /// When its code object is loaded.
        Init = "init",
        /// When its code object is unloaded.
        Fini = "fini",
    }
}

metadata_enum! {
    /// How an argument is passed.
    #[derive(Default)]
    ArgKind {
        /// As its own bytes.
        #[default]
        ByValue = "by_value",
        /// As a pointer to device memory. A struct whose only member is a pointer is passed like
        /// this too.
        GlobalBuffer = "global_buffer",
        /// As an OpenCL `local` pointer.
        DynamicSharedPointer = "dynamic_shared_pointer",
        /// As an OpenCL sampler.
        Sampler = "sampler",
        /// As an OpenCL image.
        Image = "image",
        /// As an OpenCL pipe.
        Pipe = "pipe",
        /// As an OpenCL device queue.
        Queue = "queue",
    }
}

impl ArgKind {
    /// Whether HIP can pass such an argument. HIP takes arguments of the other kinds for objects of
    /// OpenCL's host API, or for sizes.
    pub fn is_launchable(self) -> bool {
        matches!(self, Self::ByValue | Self::GlobalBuffer)
    }
}

metadata_enum! {
    /// The memory that a pointer points into.
    AddressSpace {
        /// A thread's scratch memory.
        Private = "private",
        /// Device memory.
        Global = "global",
        /// Device memory that the kernel cannot write.
        Constant = "constant",
        /// A workgroup's shared memory.
        Local = "local",
        /// Any of the above.
        Generic = "generic",
        /// The global data share.
        Region = "region",
    }
}

metadata_enum! {
    /// What a kernel does through a pointer.
    Access {
        /// It only reads.
        ReadOnly = "read_only",
        /// It only writes.
        WriteOnly = "write_only",
        /// It may do both.
        ReadWrite = "read_write",
    }
}
