//! The kernarg block, the dispatch packet and the queue that a kernel reads.

use std::ops::Range;

use hip_rt_codeobj::Kernel;

use crate::host::{GRID_INFO, HOSTCALL_BUFFER};
use crate::{Arguments, Dispatch, Gpu, Memory, Result};

/// Where they lie when the emulator makes them: above all device memory.
const KERNARG: u64 = 0xFFFF_F000_0010_0000;
const PACKET: u64 = KERNARG - 64;
const QUEUE: u64 = PACKET - 256;

/// Compilers widen loads of arguments, counting on the rest of a cache line being there.
const KERNARG_PADDING: usize = 64;

/// What a kernel gets as the buffer of a `printf` that does not use hostcalls. Nothing is there.
pub(crate) const PRINTF_BUFFER: Range<u64> = 0xFFFF_F200_0000_0000..0xFFFF_F201_0000_0000;

pub(crate) struct ArgumentMemory {
    /// Holds whichever of the three the caller did not provide.
    constants: Vec<u8>,
    pub kernarg: u64,
    pub packet: u64,
    pub queue: u64,
}

impl ArgumentMemory {
    pub fn new(memory: &Memory, kernel: &Kernel, dispatch: &Dispatch<'_>) -> Result<Self> {
        let size = (KERNARG - QUEUE) as usize + kernel.kernarg_size as usize + KERNARG_PADDING;
        let mut constants = vec![0; size];
        let mut write = |address: u64, bytes: &[u8]| {
            constants[(address - QUEUE) as usize..][..bytes.len()].copy_from_slice(bytes)
        };
        let (kernarg, packet, queue) = match dispatch.arguments {
            Arguments::Prepared {
                kernarg,
                packet,
                queue,
            } => (kernarg, packet, queue),
            Arguments::Explicit(bytes) => {
                write(KERNARG, bytes);
                for hidden in &kernel.hidden_args {
                    let value = hidden_value(&hidden.kind, memory, dispatch)?.to_le_bytes();
                    write(
                        KERNARG + u64::from(hidden.offset),
                        &value[..value.len().min(hidden.size as usize)],
                    );
                }
                (KERNARG, 0, 0)
            }
        };
        write(PACKET, &dispatch_packet(kernel, dispatch, kernarg));
        // `group_segment_aperture_base_hi` and `private_segment_aperture_base_hi`.
        write(
            QUEUE + 0x40,
            &(Gpu::LDS_APERTURE >> 32 | Gpu::SCRATCH_APERTURE).to_le_bytes(),
        );
        Ok(Self {
            constants,
            kernarg,
            packet: if packet == 0 { PACKET } else { packet },
            queue: if queue == 0 { QUEUE } else { queue },
        })
    }

    /// The `size` bytes at `address`, if the emulator made them.
    #[inline(always)]
    pub fn constant(&self, address: u64, size: usize) -> Option<&[u8]> {
        self.constants
            .get(usize::try_from(address.wrapping_sub(QUEUE)).ok()?..)?
            .get(..size)
    }

    pub fn pointers(&self) -> [u64; 3] {
        [self.kernarg, self.packet, self.queue]
    }

    /// The eight bytes at `offset` in the kernarg block.
    pub fn read_u64(&self, memory: &Memory, offset: u32) -> Option<u64> {
        let address = self.kernarg.wrapping_add(offset.into());
        if let Some(bytes) = self.constant(address, 8) {
            return Some(bytemuck::pod_read_unaligned(bytes));
        }
        Some(memory.region(address, 8).ok()?.read_u64(address))
    }
}

/// An `hsa_kernel_dispatch_packet_t`, up to its completion signal.
fn dispatch_packet(kernel: &Kernel, dispatch: &Dispatch<'_>, kernarg: u64) -> Vec<u8> {
    const KERNEL_DISPATCH: u16 = 2;
    let [x, y, z] = dispatch.workgroup.map(|size| size as u16);
    let sizes = [
        kernel.private_segment_size,
        kernel.group_segment_size + dispatch.dynamic_lds,
    ];
    let fields: [&[u8]; 4] = [
        &bytemuck::cast::<_, [u8; 12]>([KERNEL_DISPATCH, 3, x, y, z, 0]),
        bytemuck::bytes_of(&dispatch.grid),
        bytemuck::bytes_of(&sizes),
        &bytemuck::cast::<_, [u8; 16]>([dispatch.kernel, kernarg]),
    ];
    fields.concat()
}

fn hidden_value(kind: &str, memory: &Memory, dispatch: &Dispatch<'_>) -> Result<u64> {
    let kind = kind.strip_prefix("hidden_").unwrap_or(kind);
    let (kind, axis) = match kind.rsplit_once('_') {
        Some((kind, "x")) => (kind, 0),
        Some((kind, "y")) => (kind, 1),
        Some((kind, "z")) => (kind, 2),
        _ => (kind, 0),
    };
    let (grid, workgroup) = (
        u64::from(dispatch.grid[axis]),
        u64::from(dispatch.workgroup[axis]),
    );
    Ok(match kind {
        // Only whole workgroups count; a partial one shows in the remainder.
        "block_count" => grid / workgroup,
        "group_size" => workgroup,
        "remainder" => grid % workgroup,
        "grid_dims" => 3,
        "dynamic_lds_size" => dispatch.dynamic_lds.into(),
        "private_base" => Gpu::SCRATCH_APERTURE >> 32,
        "shared_base" => Gpu::LDS_APERTURE >> 32,
        "queue_ptr" => QUEUE,
        "hostcall_buffer" => HOSTCALL_BUFFER,
        "printf_buffer" => PRINTF_BUFFER.start,
        "heap_v1" => memory.heap()?,
        "multigrid_sync_arg" if dispatch.cooperative => GRID_INFO,
        // Global offsets and OpenCL's device queues, which HIP leaves zero too.
        _ => 0,
    })
}
