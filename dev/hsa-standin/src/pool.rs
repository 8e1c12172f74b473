//! Memory pools, and who can reach them.

use crate::abi::{Answer, Status, UserData, Visitor, iterate, reply};
use crate::agent::Agent;

/// The size of each GPU's memory, and the largest host allocation. Pages are committed on use.
pub const CAPACITY: u64 = 8 << 30;

/// `hsa_amd_memory_pool_t`: the owner's handle, then a byte of `GLOBAL_FLAGS` that is 0 for LDS.
#[repr(transparent)]
#[derive(Clone, Copy)]
pub struct Pool(u64);

const LDS: u8 = 0;
const KERNARG: u8 = 1;
const FINE_GRAINED: u8 = 2;
const COARSE_GRAINED: u8 = 4;

impl Pool {
    fn new(owner: Agent, flags: u8) -> Self {
        Self(owner.0 << 8 | u64::from(flags))
    }

    /// An agent's ordinary memory.
    pub fn of(owner: Agent) -> Self {
        Self::new(owner, COARSE_GRAINED)
    }

    pub fn owner(self) -> Agent {
        Agent(self.0 >> 8)
    }

    pub fn flags(self) -> u32 {
        u32::from(self.0 as u8)
    }
}

#[unsafe(no_mangle)]
extern "C" fn hsa_amd_agent_iterate_memory_pools(
    agent: Agent,
    visit: Visitor<Pool>,
    data: UserData,
) -> Status {
    let special = match agent {
        Agent::CPU => FINE_GRAINED | KERNARG,
        _ => LDS,
    };
    iterate([FINE_GRAINED, COARSE_GRAINED, special], |flags| {
        visit(Pool::new(agent, flags), data)
    })
}

#[unsafe(no_mangle)]
unsafe extern "C" fn hsa_amd_memory_pool_get_info(
    pool: Pool,
    attribute: u32,
    out: *mut u8,
) -> Status {
    const SEGMENT: u32 = 0;
    const GLOBAL_FLAGS: u32 = 1;
    const SIZE: u32 = 2;
    const ALLOCATION_GRANULE: u32 = 6;
    const GLOBAL_SEGMENT: u32 = 0;
    const GROUP_SEGMENT: u32 = 3;

    let (segment, size) = match pool.owner().device() {
        Some(device) if pool.flags() == LDS.into() => (GROUP_SEGMENT, device.gpu.lds_size.into()),
        _ => (GLOBAL_SEGMENT, CAPACITY),
    };
    let answer = match attribute {
        SEGMENT => Some(Answer::of(segment)),
        GLOBAL_FLAGS => Some(Answer::of(pool.flags())),
        SIZE => Some(Answer::of(size)),
        ALLOCATION_GRANULE => Some(Answer::of(4096u64)),
        _ => None,
    };
    // SAFETY: HSA's caller provides room for the attribute.
    unsafe { reply("pool", attribute, answer, out) }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn hsa_amd_agent_memory_pool_get_info(
    agent: Agent,
    pool: Pool,
    attribute: u32,
    out: *mut u8,
) -> Status {
    const ACCESS: u32 = 0;
    const LINK_HOPS: u32 = 1;
    const LINK_INFO: u32 = 2;
    const NEVER: u32 = 0;
    const BY_DEFAULT: u32 = 1;
    const ON_REQUEST: u32 = 2;

    let is_own = pool.owner() == agent;
    let answer = match attribute {
        ACCESS if is_own => Some(Answer::of(BY_DEFAULT)),
        // As on a card without a large BAR, so that libamdhip64 never touches device memory.
        ACCESS if agent == Agent::CPU => Some(Answer::of(NEVER)),
        ACCESS => Some(Answer::of(ON_REQUEST)),
        LINK_HOPS => Some(Answer::of(u32::from(!is_own))),
        LINK_INFO => {
            // Without 32- and 64-bit atomics, kernels that make hostcalls are refused.
            let atomics = u32::from_ne_bytes([1, 1, 0, 0]);
            let (pcie, numa_distance) = (2, 20);
            Some(Answer::of([0, 0, 0, 0, atomics, pcie, numa_distance]))
        }
        _ => None,
    };
    // SAFETY: HSA's caller provides room for the attribute.
    unsafe { reply("link", attribute, answer, out) }
}
