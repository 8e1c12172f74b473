//! Observes and steers the HSA stand-in that is loaded in this process.
#![allow(unsafe_code)]

#[doc(hidden)]
pub mod abi;

use std::ffi::c_void;

/// The stand-in's controls. They act on the whole process, so a test that uses them should have a
/// process to itself: see [`on_each_stack`](crate::on_each_stack).
#[derive(Clone, Copy, Debug)]
pub struct Standin(&'static abi::Controls);

impl Standin {
    /// The stand-in, if it is loaded.
    pub fn get() -> Option<Self> {
        #[cfg(unix)]
        {
            let process = libloading::os::unix::Library::this();
            // SAFETY: the stand-in exports this function with this signature, and stays loaded.
            let controls = unsafe { process.get::<abi::Entry>(b"hsa_standin_controls") };
            controls.ok().map(|controls| Self(controls()))
        }
        #[cfg(not(unix))]
        None
    }

    /// Whether libamdhip64 has started on the stand-in rather than on another HSA library. That
    /// happens at the first HIP call.
    pub fn is_answering(self) -> bool {
        (self.0.is_answering)()
    }

    /// Turns the log on or off. It starts off, so that memory stays flat.
    pub fn set_logging(self, on: bool) {
        (self.0.set_logging)(on);
    }

    /// Empties the log. Work is logged as it executes, so synchronise first.
    pub fn take_log(self) -> Vec<Event> {
        unsafe extern "C" fn push(events: *mut c_void, record: &abi::Record<'_>) {
            // SAFETY: this is the pointer given below, and nothing else uses the vector meanwhile.
            let events = unsafe { &mut *events.cast::<Vec<Event>>() };
            events.push(record.to_event());
        }
        let mut events = Vec::new();
        // SAFETY: `push` expects a `Vec<Event>`, and is called only until this call returns.
        unsafe { (self.0.take_log)(push, (&raw mut events).cast()) };
        events
    }

    /// Empties the log, and returns its dispatches.
    pub fn take_dispatches(self) -> Vec<Dispatch> {
        let dispatch = |event| match event {
            Event::Dispatch(dispatch) => Some(dispatch),
            _ => None,
        };
        self.take_log().into_iter().filter_map(dispatch).collect()
    }

    /// Chooses what becomes of the program's kernels from now on.
    pub fn set_mode(self, mode: Mode) {
        (self.0.set_mode)(mode);
    }

    /// The device memory that libamdhip64 holds now, on all GPUs together.
    pub fn device_bytes(self) -> u64 {
        (self.0.device_bytes)()
    }
}

/// What becomes of the program's kernels. The runtime's own copies and fills always execute.
#[repr(u8)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mode {
    /// They execute in the emulator. This is the default.
    Execute,
    /// They complete without executing, which leaves the cost of launching them.
    Retire,
    /// They wait, with all that is queued behind them, until the mode changes.
    Hold,
}

/// An entry of the log.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Event {
    /// One of the program's kernels started.
    Dispatch(Dispatch),
    /// Memory was copied, by a copy engine or by one of the runtime's kernels.
    Copy {
        /// How much.
        bytes: u64,
        /// From where.
        from: Location,
        /// To where.
        to: Location,
    },
    /// Memory was filled with a pattern.
    Fill {
        /// How much.
        bytes: u64,
    },
    /// One of the program's code objects was loaded.
    Load {
        /// The GPU's ordinal.
        device: usize,
        /// The ELF file.
        image: Vec<u8>,
    },
}

/// Which memory an address is in.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Location {
    /// The host's.
    Host,
    /// That of the GPU with this ordinal.
    Device(usize),
}

/// A kernel dispatch packet.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Dispatch {
    /// The GPU's ordinal.
    pub device: usize,
    /// The kernel's symbol, without `.kd`.
    pub kernel: String,
    /// The grid in work-items, not in blocks.
    pub work_items: [u32; 3],
    /// The size of a block.
    pub block: [u32; 3],
    /// Static and dynamic shared memory together.
    pub shared_bytes: u32,
    /// Whether it came through a cooperative queue.
    pub cooperative: bool,
    /// The whole kernarg segment. Under 6.3 its padding is stale memory, so compare by field.
    pub kernarg: Vec<u8>,
}
