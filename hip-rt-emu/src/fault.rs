//! Reports of kernels that went wrong.

use std::fmt;
use std::time::Duration;

/// What a kernel did wrong, and where.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Fault {
    /// What went wrong.
    pub kind: FaultKind,
    /// The kernel's name, demangled.
    pub kernel: String,
    /// The index of the workgroup.
    pub block: [u32; 3],
    /// The index of the work-item in it. Where a whole wave is at fault, its first active one.
    pub thread: [u32; 3],
    /// The instruction's address in the code object, as `llvm-objdump` shows it.
    pub code_address: u64,
    /// `file:line`, if the code object has line tables.
    pub source: Option<String>,
}

/// The kinds of [`Fault`].
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum FaultKind {
    /// An access outside the slices that were passed, or outside every allocation.
    #[error("out-of-bounds {0}")]
    OutOfBounds(Access),
    /// A write to a read-only slice, or to code or constants.
    #[error("{0}, which is read-only")]
    ReadOnly(Access),
    /// An access to memory that has been freed.
    #[error("{0}, which has been freed")]
    UseAfterFree(Access),
    /// An access to the memory of a device that the kernel's does not reach.
    #[error("{0}, which is another device's; enable peer access")]
    OtherDevice(Access),
    /// A read of device memory that nothing has written.
    #[error("{0}, which was never written; upload to it or zero it first")]
    NeverWritten(Access),
    /// An atomic operation on an address that is not a multiple of its size.
    #[error("misaligned atomic {0}")]
    Misaligned(Access),
    /// An access past the workgroup's LDS (`__shared__` memory).
    #[error("out-of-bounds {0}; check the index, and the launch's dynamic shared memory")]
    LdsOutOfRange(Access),
    /// An access past the work-item's stack.
    #[error("out-of-bounds {0}; check indices into local arrays, and the depth of recursion")]
    ScratchOutOfRange(Access),
    /// An access to a live allocation, by a confined kernel that was given no part of it.
    #[error("{0}, which is a live buffer that the launch was not given")]
    NotGiven(Access),
    /// Two waves touch the same bytes, one of them writing, with nothing to order them.
    #[error("data race: nothing orders this {access} and the {rival}; {}", rival.remedy())]
    #[non_exhaustive]
    Race {
        /// The access that ran later.
        access: Access,
        /// The other one.
        rival: Box<Rival>,
    },
    /// Two lanes of one store write different values to the same bytes.
    #[error("data race: this {access} and the {rival} are one store, of different values")]
    #[non_exhaustive]
    LanesDisagree {
        /// The higher lane's access.
        access: Access,
        /// The lower one's.
        rival: Box<Rival>,
    },
    /// A value, an address or a branch depends on LDS that nothing has written.
    #[error("the result depends on LDS that was never written, through the {access} by {reader}")]
    #[non_exhaustive]
    UnwrittenLds {
        /// The read that gave it.
        access: Access,
        /// Who made that read.
        reader: Box<Site>,
    },
    /// A register is used while a load may still be filling it.
    #[error("`{register}` is used before the wait for its load by {load}")]
    #[non_exhaustive]
    MissingWait {
        /// Its name, such as `v3`.
        register: String,
        /// That load.
        load: Box<Site>,
    },
    /// LDS is used while a load straight into it may still be under way.
    #[error("this {access} comes before the wait for the load into it by {load}")]
    #[non_exhaustive]
    LdsBeforeWait {
        /// That use.
        access: Access,
        /// That load.
        load: Box<Site>,
    },
    /// Waves wait at barriers that can never all be passed.
    #[error("a barrier can never complete: {reason}")]
    Deadlock {
        /// What the waves are waiting for.
        reason: String,
    },
    /// The kernel ran past its time limit.
    #[error(
        "still running after {limit:?}, so probably in an endless loop; raise the time limit if not"
    )]
    Timeout {
        /// That limit.
        limit: Duration,
    },
    /// The kernel aborted itself, as a failed `assert` does.
    #[error("the kernel aborted{}{message}", if message.is_empty() { "" } else { ": " })]
    Trap {
        /// What it last wrote to standard error, if the emulator served that.
        message: String,
    },
    /// A jump to an address that holds none of the module's code.
    #[error("jump to {address:#x}, which is not code of this module")]
    BadJump {
        /// That address.
        address: u64,
    },
    /// An instruction, modifier, mode or service that is unknown or not modelled.
    #[error("the emulator does not support {what}")]
    Unsupported {
        /// Its name.
        what: String,
    },
}

/// An instruction, and a work-item that ran it.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Site {
    /// The index of the workgroup.
    pub block: [u32; 3],
    /// The index of the work-item in it.
    pub thread: [u32; 3],
    /// The instruction's address in the code object.
    pub code_address: u64,
    /// `file:line`, if the code object has line tables.
    pub source: Option<String>,
}

/// The earlier of two accesses that race.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Rival {
    /// Who made it.
    pub site: Site,
    /// Whether it changes memory.
    pub write: bool,
    /// Whether it is atomic.
    pub atomic: bool,
    /// Whether both accesses are by one workgroup.
    pub same_block: bool,
}

impl Rival {
    fn remedy(&self) -> &'static str {
        if self.same_block {
            "put `__syncthreads()` between them, or make both atomic"
        } else {
            "make both atomic, or order them with `__threadfence()` and an atomic"
        }
    }
}

/// One work-item's access to memory.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Access {
    /// The address, or for LDS and scratch the offset.
    pub address: u64,
    /// The number of bytes.
    pub size: u64,
    /// Whether it changes memory.
    pub write: bool,
    /// The memory that it hit or most likely meant.
    pub place: Option<Place>,
}

/// Where an [`Access`] lies, relative to an argument or an allocation.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Place {
    /// A description, such as ``argument 2 (`y`)``.
    pub name: String,
    /// The index of the kernel's argument, if it is one.
    pub argument: Option<usize>,
    /// The access's offset in bytes from the start of this memory.
    pub offset: i64,
    /// The size of this memory in bytes.
    pub size: u64,
}

impl Access {
    /// An access at a 32-bit `offset` into LDS or scratch, which is `total` bytes long.
    #[cold]
    pub(crate) fn within(name: &str, total: u64, offset: u64, size: usize, write: bool) -> Self {
        let place = Place {
            name: name.to_owned(),
            argument: None,
            offset: (offset as i32).into(),
            size: total,
        };
        Self {
            address: offset,
            size: size as u64,
            write,
            place: Some(place),
        }
    }
}

impl fmt::Display for Access {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let verb = if self.write { "write" } else { "read" };
        let unit = if self.size == 1 { "byte" } else { "bytes" };
        write!(f, "{verb} of {} {unit} at ", self.size)?;
        match &self.place {
            Some(Place {
                name, offset, size, ..
            }) => write!(f, "byte offset {offset} of {name} ({size} bytes long)"),
            None => write!(f, "address {:#x}", self.address),
        }
    }
}

impl fmt::Display for Site {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let ([bx, by, bz], [x, y, z]) = (self.block, self.thread);
        write!(f, "block ({bx}, {by}, {bz}), thread ({x}, {y}, {z}), at ")?;
        match &self.source {
            Some(source) => f.write_str(source),
            None => write!(f, "code address {:#x}", self.code_address),
        }
    }
}

impl fmt::Display for Rival {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let atomic = if self.atomic { "atomic " } else { "" };
        let verb = if self.write { "write" } else { "read" };
        write!(f, "{atomic}{verb} by {}", self.site)
    }
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let site = Site {
            block: self.block,
            thread: self.thread,
            code_address: self.code_address,
            source: self.source.clone(),
        };
        write!(f, "kernel `{}`, {site}: {}", self.kernel, self.kind)
    }
}

impl std::error::Error for Fault {}
