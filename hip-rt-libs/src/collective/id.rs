//! The name by which ranks find each other.

use std::fmt;

use hip_rt::{Backend, Device, Error, Result};

use super::nccl;
use crate::engine::unsupported;

const TAGS: [(Backend, [u8; 4]); 3] = [
    (Backend::Rocm, *b"RCCL"),
    (Backend::Cuda, *b"NCCL"),
    (Backend::Emulator, *b"HOST"),
];

/// Names one group of ranks. One process makes it, and gives its bytes to the others in any way,
/// such as by MPI or in a file.
///
/// It holds an address on which the library listens in that process, until all have joined.
/// `NCCL_SOCKET_IFNAME` chooses the network. The libraries neither authenticate nor encrypt, so
/// use one that you trust.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
#[doc(alias = "ncclUniqueId")]
pub struct Id {
    pub(super) backend: Backend,
    pub(super) inner: [u8; 128],
}

impl Id {
    /// The length of [`to_bytes`](Self::to_bytes).
    pub const BYTES: usize = 132;

    /// A new one, for devices of the same backend as `device`.
    ///
    /// # Errors
    /// Fails if the library is missing or finds no network, or if the device is remote.
    #[doc(alias = "ncclGetUniqueId")]
    pub fn new(device: &Device) -> Result<Self> {
        let backend = device.backend();
        let inner = match backend {
            Backend::Rocm | Backend::Cuda => nccl::new_id(device)?,
            #[cfg(feature = "emulator")]
            Backend::Emulator => super::host::new_id(),
            _ => return Err(unsupported(device, "collectives")),
        };
        Ok(Self { backend, inner })
    }

    /// What to give to the other processes.
    pub fn to_bytes(&self) -> [u8; Self::BYTES] {
        let mut bytes = [0; Self::BYTES];
        let tag = TAGS.iter().find(|(backend, _)| *backend == self.backend);
        bytes[..4].copy_from_slice(&tag.map_or([0; 4], |&(_, tag)| tag));
        bytes[4..].copy_from_slice(&self.inner);
        bytes
    }

    /// The one that gave `bytes`.
    ///
    /// # Errors
    /// Fails if they have the wrong length or start.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        let read = |(backend, tag): (Backend, [u8; 4])| {
            let inner = bytes.strip_prefix(&tag)?.try_into().ok()?;
            Some(Self { backend, inner })
        };
        TAGS.into_iter().find_map(read).ok_or_else(|| {
            let (given, len) = (bytes.len(), Self::BYTES);
            let reason = format!("these {given} bytes are no id; pass the {len} of `to_bytes`");
            Error::invalid("Id::from_bytes", reason)
        })
    }
}

impl fmt::Debug for Id {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        (f.debug_struct("Id").field("backend", &self.backend)).finish_non_exhaustive()
    }
}
