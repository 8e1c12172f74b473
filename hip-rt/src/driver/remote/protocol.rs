//! The messages, which `docs/remote.md` describes. Any change to them needs a new [`VERSION`].
//!
//! The client numbers streams, modules, images and marks itself, so that none costs a round trip.

use serde::{Deserialize, Serialize};

use crate::types::{HostFlags, Priority, Properties};

pub(crate) const VERSION: u32 = 1;

/// The most data in one message.
pub(crate) const CHUNK_BYTES: usize = 4 << 20;

/// The client stops sending while this many bytes of its requests are [unconsumed](Notice::Consumed).
/// So the server can always go on reading, and hears a [`Request::Resume`] however busy it is.
pub(crate) const WINDOW_BYTES: usize = 32 << 20;

/// From the client.
#[derive(Debug, Deserialize, Serialize)]
pub(crate) enum Request<'a> {
    Ping,
    /// A callback has returned.
    Resume {
        callback: u64,
    },
    /// The only request that is answered.
    Ask {
        ticket: u64,
        device: usize,
        #[serde(borrow)]
        question: Question<'a>,
    },
    Queue {
        stream: u64,
        work: Work<'a>,
    },
    OpenStream {
        stream: u64,
        device: usize,
        #[serde(with = "PriorityFormat")]
        priority: Priority,
    },
    CloseStream {
        stream: u64,
    },
    Free {
        address: u64,
    },
    /// Appends to an image.
    Image {
        image: u64,
        #[serde(with = "serde_bytes")]
        bytes: &'a [u8],
    },
    ForgetImage {
        image: u64,
    },
    Unload {
        module: u64,
    },
}

impl Request<'_> {
    /// Whether it is handled as soon as it is read, outside the window.
    pub(crate) fn is_urgent(&self) -> bool {
        matches!(self, Self::Ping | Self::Resume { .. })
    }
}

#[derive(Debug, Deserialize, Serialize)]
pub(crate) enum Question<'a> {
    FreeMemory,
    CanAccessPeer {
        peer: usize,
    },
    EnablePeerAccess {
        peer: usize,
    },
    Allocate {
        memory: Memory,
        bytes: usize,
    },
    Load {
        module: u64,
        image: u64,
    },
    Variable {
        module: u64,
        name: &'a str,
    },
    /// For a cooperative launch, which the device may refuse. The answer is no if it does not fit.
    Launch {
        stream: u64,
        launch: Launch<'a>,
    },
}

#[derive(Debug, Deserialize, Serialize)]
pub(crate) enum Memory {
    Device,
    Pinned(#[serde(with = "HostFlagsFormat")] HostFlags),
    Managed,
}

#[derive(Debug, Deserialize, Serialize)]
pub(crate) enum Work<'a> {
    Upload {
        to: u64,
        #[serde(with = "serde_bytes")]
        bytes: &'a [u8],
    },
    Copy {
        from: u64,
        to: u64,
        bytes: usize,
    },
    Fill {
        to: u64,
        #[serde(with = "serde_bytes")]
        pattern: &'a [u8],
        bytes: usize,
    },
    Launch(Launch<'a>),
    /// Asks for a [`Notice::Data`].
    ReadBack {
        serial: u64,
        from: u64,
        bytes: usize,
    },
    /// Asks for a [`Notice::Reached`]. Serials ascend within a stream.
    Mark {
        serial: u64,
    },
    /// Waits for another stream's mark.
    Wait {
        stream: u64,
        serial: u64,
    },
    /// Asks for a [`Notice::Callback`], and holds the stream until the [`Request::Resume`].
    Callback {
        callback: u64,
    },
}

#[derive(Debug, Deserialize, Serialize)]
pub(crate) struct Launch<'a> {
    pub module: u64,
    /// Its index in the code object.
    pub kernel: usize,
    pub grid: [u32; 3],
    pub block: [u32; 3],
    pub shared_bytes: u32,
    pub cooperative: bool,
    pub unchecked_pointers: bool,
    #[serde(with = "serde_bytes")]
    pub kernarg: &'a [u8],
    pub slices: Vec<Slice>,
}

#[derive(Debug, Deserialize, Serialize)]
pub(crate) struct Slice {
    pub argument: u16,
    pub address: u64,
    pub bytes: usize,
    pub writable: bool,
}

/// From the server.
#[derive(Debug, Deserialize, Serialize)]
pub(crate) enum Notice<'a> {
    Ping,
    /// Comes first: what answers, and its devices.
    Hello {
        description: &'a str,
        devices: Vec<DeviceInfo>,
    },
    /// Comes last.
    Goodbye {
        reason: &'a str,
    },
    Answer {
        ticket: u64,
        answer: Result<Answer, Refusal>,
    },
    Data {
        serial: u64,
        #[serde(with = "serde_bytes")]
        bytes: &'a [u8],
    },
    /// Follows every notice of the work that the mark follows, on any stream.
    Reached {
        stream: u64,
        serial: u64,
        device_nanos: i64,
    },
    Callback {
        callback: u64,
    },
    /// Queued work failed, which ends the use of that device.
    Failed {
        device: usize,
        reason: &'a str,
    },
    Consumed {
        bytes: usize,
    },
}

#[derive(Debug, Deserialize, Serialize)]
pub(crate) enum Answer {
    /// Bytes, an address, or 1 for yes.
    Number(u64),
    Variable {
        address: u64,
        size: usize,
    },
    /// For each of the module's kernels.
    Kernels(Vec<Result<KernelInfo, String>>),
}

#[derive(Debug, Deserialize, Serialize)]
pub(crate) enum Refusal {
    OutOfMemory,
    Other(String),
}

/// What only loading tells of a kernel.
#[derive(Clone, Copy, Debug, Deserialize, Serialize)]
pub(crate) struct KernelInfo {
    pub max_threads: u32,
    pub shared_bytes: u32,
    pub scratch_bytes: u32,
    pub registers: u32,
}

#[derive(Debug, Deserialize, Serialize)]
pub(crate) struct DeviceInfo(#[serde(with = "PropertiesFormat")] pub Properties);

// These keep serde out of the public types.

#[derive(Deserialize, Serialize)]
#[serde(remote = "Properties")]
struct PropertiesFormat {
    name: String,
    target: String,
    total_memory: u64,
    warp_size: u32,
    compute_units: u32,
    max_threads_per_compute_unit: u32,
    clock_khz: u32,
    max_threads_per_block: u32,
    max_block: [u32; 3],
    max_grid: [u32; 3],
    max_threads_per_axis: u64,
    max_shared_bytes: u32,
    registers_per_block: u32,
    cooperative_launch: bool,
}

#[derive(Deserialize, Serialize)]
#[serde(remote = "Priority")]
enum PriorityFormat {
    Low,
    Normal,
    High,
}

#[derive(Deserialize, Serialize)]
#[serde(remote = "HostFlags")]
enum HostFlagsFormat {
    Default,
    Coherent,
    NonCoherent,
    WriteCombined,
}
