//! What a runtime does for a running kernel: `printf`, `assert`, `malloc` and grid-wide barriers.
//!
//! The device libraries reach the host by a *hostcall*: a wave takes a packet from a shared
//! buffer, fills it, and rings a doorbell. Here the buffer has a single packet, which is served
//! at once when the doorbell interrupts.

mod printf;

use std::collections::HashMap;
use std::io::{self, Write};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use crate::memory::Region;
use crate::simd::{LANES, lanes_in};
use crate::{Dispatch, FaultKind, Memory, MemoryKind, OutputStream, Result};

/// Where the shared structures lie: above all device memory.
const BASE: u64 = 0xFFFF_F100_0000_0000;

pub(crate) const HOSTCALL_BUFFER: u64 = BASE;
const FREE_STACK: u64 = HOSTCALL_BUFFER + 24;
const READY_STACK: u64 = HOSTCALL_BUFFER + 32;
const DOORBELL: u64 = BASE + 64;
const MAILBOX: u64 = BASE + 128;
/// The packet's header: the next packet, the mask of lanes, then the service and a busy flag.
const HEADER: u64 = BASE + 192;
/// The state of `grid.sync()` where that is done with atomics.
pub(crate) const GRID_INFO: u64 = BASE + 256;
pub(crate) const WORKGROUP_COUNT_OFFSET: u64 = 40;
const PAYLOAD: u64 = BASE + 320;
const PAYLOAD_WORDS: u64 = 8;
const SIZE: u64 = PAYLOAD - BASE + LANES as u64 * PAYLOAD_WORDS * 8;

const PRINTF_SERVICE: u32 = 2;
const MEMORY_SERVICE: u32 = 3;

/// Bounds on unfinished `printf` calls, far above what a correct kernel has.
const MAX_MESSAGE: usize = 16 << 20;
const MAX_MESSAGES: usize = 1 << 20;

#[derive(Default)]
pub(crate) struct Host {
    /// Absent if a runtime serves the kernel, or the kernel needs nothing.
    memory: Option<Arc<Region>>,
    messages: Mutex<Messages>,
}

#[derive(Default)]
struct Messages {
    unfinished: HashMap<u64, Vec<u8>>,
    begun: u64,
    last_error_output: Vec<u8>,
}

impl Host {
    /// Services for a grid of `workgroups` and `work_items`.
    pub fn new(workgroups: u64, work_items: u64) -> Result<Self> {
        let memory = Region::detached(BASE, SIZE as usize)?;
        // The word after the two stacks stays 0. Old libraries take it as a number of index
        // bits and new ones as a mask, and either way every tag names the one packet.
        for (address, value) in [
            (HOSTCALL_BUFFER, HEADER),
            (HOSTCALL_BUFFER + 8, PAYLOAD),
            (HOSTCALL_BUFFER + 16, DOORBELL),
            (FREE_STACK, 1),
            (DOORBELL + 16, MAILBOX),
            (DOORBELL + 24, 1),
            // This is grid 0 of 1.
            (GRID_INFO + 8, 1 << 32),
            (GRID_INFO + 24, work_items),
            (GRID_INFO + WORKGROUP_COUNT_OFFSET, workgroups),
        ] {
            memory.write_u64(address, value);
        }
        Ok(Self {
            memory: Some(Arc::new(memory)),
            ..Self::default()
        })
    }

    pub fn memory(&self) -> Option<&Arc<Region>> {
        self.memory.as_ref()
    }

    #[inline]
    pub fn owns(&self, address: u64) -> bool {
        (BASE..BASE + SIZE).contains(&address)
    }

    /// Whether a wave holds the packet, and so must run on before another can print.
    pub fn packet_is_taken(&self) -> bool {
        self.memory()
            .is_some_and(|shared| shared.read_u64(FREE_STACK) == 0)
    }

    pub fn last_error_output(&self) -> String {
        String::from_utf8_lossy(&self.messages().last_error_output)
            .trim_end()
            .to_owned()
    }

    /// Answers the packet, if one is ready.
    pub fn serve(&self, memory: &Memory, dispatch: &Dispatch<'_>) -> Result<(), FaultKind> {
        let Some(shared) = self
            .memory()
            .filter(|shared| shared.read_u64(READY_STACK) != 0)
        else {
            return Ok(());
        };
        let service = shared.read_u64(HEADER + 16) as u32;
        for lane in lanes_in(shared.read_u64(HEADER + 8)) {
            let payload = PAYLOAD + lane as u64 * PAYLOAD_WORDS * 8;
            let mut arguments = [0; (PAYLOAD_WORDS as usize - 1) * 8];
            shared.read(payload + 8, &mut arguments);
            let first = shared.read_u64(payload);
            let answer = match service {
                PRINTF_SERVICE => self.message(first, &arguments, dispatch)?,
                MEMORY_SERVICE => manage_heap(memory, first, shared.read_u64(payload + 8)),
                _ => {
                    return Err(FaultKind::Unsupported {
                        what: format!("hostcall service {service}"),
                    });
                }
            };
            shared.write_u64(payload, answer);
        }
        shared.write_u64(READY_STACK, 0);
        shared.write_u64(HEADER + 16, 0);
        Ok(())
    }

    /// Takes one part of a `printf`. Bit 0 of `descriptor` begins it and bit 1 ends it, bits 5 to 7
    /// count this part's words, and the rest name the message.
    fn message(
        &self,
        descriptor: u64,
        data: &[u8],
        dispatch: &Dispatch<'_>,
    ) -> Result<u64, FaultKind> {
        let malformed = || FaultKind::Unsupported {
            what: "this malformed or oversized `printf`".to_owned(),
        };
        let mut messages = self.messages();
        let mut id = descriptor >> 8;
        if descriptor & 1 != 0 && messages.unfinished.len() < MAX_MESSAGES {
            messages.begun += 1;
            id = messages.begun;
            messages.unfinished.insert(id, Vec::new());
        }
        let message = messages
            .unfinished
            .get_mut(&id)
            .filter(|message| message.len() < MAX_MESSAGE)
            .ok_or_else(malformed)?;
        message.extend(&data[..(descriptor >> 5 & 7) as usize * 8]);
        if descriptor & 2 == 0 {
            return Ok(id << 8);
        }

        let message = messages.unfinished.remove(&id).unwrap_or_default();
        let (control, call) = message.split_first_chunk::<8>().ok_or_else(malformed)?;
        let text = printf::format(call);
        let stream = if control[0] & 1 == 0 {
            OutputStream::Stdout
        } else {
            OutputStream::Stderr
        };
        if stream == OutputStream::Stderr {
            messages.last_error_output.clone_from(&text);
        }
        let written = match (dispatch.output, stream) {
            (Some(sink), _) => {
                sink(stream, &text);
                Ok(())
            }
            (None, OutputStream::Stdout) => io::stdout()
                .write_all(&text)
                .and_then(|()| io::stdout().flush()),
            (None, OutputStream::Stderr) => io::stderr().write_all(&text),
        };
        Ok(written.map_or(u64::MAX, |()| text.len() as u64))
    }

    fn messages(&self) -> MutexGuard<'_, Messages> {
        self.messages.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// Frees `address`, or if that is 0 allocates `size` bytes. Gives 0 if there is no memory.
fn manage_heap(memory: &Memory, address: u64, size: u64) -> u64 {
    // The device's allocator finds a block's slab by rounding its address down to this.
    const SLAB: u64 = 2 << 20;
    if address == 0 {
        let region = memory.allocate_region(size.saturating_add(SLAB), MemoryKind::Heap);
        return region.map_or(0, |region| region.allocation.address.next_multiple_of(SLAB));
    }
    if let Some(allocation) = memory
        .allocation(address)
        .filter(|allocation| allocation.kind == MemoryKind::Heap)
    {
        // Another kernel may have freed it just now, which serves as well.
        let _ = memory.free(allocation.address);
    }
    0
}
