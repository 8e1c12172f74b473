//! Agents: one CPU, and a GPU for each entry of `HSA_STANDIN_DEVICES`.

use std::env;
use std::sync::LazyLock;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU32, AtomicU64};

use hip_rt_emu::Gpu;

use crate::abi::{Answer, Status, UserData, Visitor, iterate, reply};
use crate::{image, pool};

pub struct Device {
    pub ordinal: usize,
    pub gpu: Gpu,
    /// As in `amdgcn-amd-amdhsa--gfx90a:sramecc+:xnack-`.
    isa: String,
    pub used_bytes: AtomicU64,
}

pub static DEVICES: LazyLock<hip_rt_emu::Result<Vec<Device>>> = LazyLock::new(|| {
    let list = env::var("HSA_STANDIN_DEVICES").unwrap_or_else(|_| "gfx90a".to_owned());
    let targets = list.split(',').map(str::trim).filter(|t| !t.is_empty());
    targets.enumerate().map(Device::new).collect()
});

pub fn devices() -> &'static [Device] {
    DEVICES.as_deref().unwrap_or_default()
}

impl Device {
    fn new((ordinal, target): (usize, &str)) -> hip_rt_emu::Result<Self> {
        // A real gfx9 device always states both features.
        let needs_features = target.starts_with("gfx9") && !target.contains(':');
        let features = if needs_features {
            ":sramecc+:xnack-"
        } else {
            ""
        };
        Ok(Self {
            ordinal,
            gpu: Gpu::new(target)?,
            isa: format!("amdgcn-amd-amdhsa--{target}{features}"),
            used_bytes: AtomicU64::new(0),
        })
    }
}

/// `hsa_agent_t`, which also serves as the `hsa_isa_t` of a GPU.
#[repr(transparent)]
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Agent(pub u64);

impl Agent {
    pub const CPU: Self = Self(1);
    const FIRST_GPU: u64 = 2;

    pub fn device(self) -> Option<&'static Device> {
        devices().get(self.0.checked_sub(Self::FIRST_GPU)? as usize)
    }
}

/// The numbers of `hsa_agent_info_t` and `hsa_amd_agent_info_t`.
mod attribute {
    pub const NAME: u32 = 0;
    pub const PROFILE: u32 = 4;
    pub const WAVEFRONT_SIZE: u32 = 6;
    pub const WORKGROUP_MAX_DIM: u32 = 7;
    pub const WORKGROUP_MAX_SIZE: u32 = 8;
    pub const QUEUE_MAX_SIZE: u32 = 14;
    pub const DEVICE: u32 = 17;
    pub const CACHE_SIZE: u32 = 18;
    pub const EXTENSIONS: u32 = 20;
    pub const VERSION_MAJOR: u32 = 21;
    pub const VERSION_MINOR: u32 = 22;
    pub const IMAGE_1D_LIMITS: u32 = 0x3000;
    pub const IMAGE_2D_LIMITS: u32 = 0x3003;
    pub const IMAGE_3D_LIMIT: u32 = 0x3007;
    pub const IMAGE_ROW_PITCH_ALIGNMENT: u32 = 0x300C;
    pub const CHIP_ID: u32 = 0xA000;
    pub const CACHELINE_SIZE: u32 = 0xA001;
    pub const COMPUTE_UNIT_COUNT: u32 = 0xA002;
    pub const MAX_CLOCK_FREQUENCY: u32 = 0xA003;
    pub const DRIVER_NODE_ID: u32 = 0xA004;
    pub const BDFID: u32 = 0xA006;
    pub const MEMORY_WIDTH: u32 = 0xA007;
    pub const MEMORY_MAX_FREQUENCY: u32 = 0xA008;
    pub const PRODUCT_NAME: u32 = 0xA009;
    pub const MAX_WAVES_PER_CU: u32 = 0xA00A;
    pub const NUM_SIMDS_PER_CU: u32 = 0xA00B;
    pub const HDP_FLUSH: u32 = 0xA00E;
    pub const DOMAIN: u32 = 0xA00F;
    pub const COOPERATIVE_QUEUES: u32 = 0xA010;
    pub const UUID: u32 = 0xA011;
    pub const ASIC_REVISION: u32 = 0xA012;
    pub const SVM_DIRECT_HOST_ACCESS: u32 = 0xA013;
    pub const COOPERATIVE_COMPUTE_UNIT_COUNT: u32 = 0xA014;
    pub const MEMORY_AVAIL: u32 = 0xA015;
    pub const TIMESTAMP_FREQUENCY: u32 = 0xA016;
    pub const NUM_SDMA_ENG: u32 = 0xA10A;
    pub const NUM_XCC: u32 = 0xA111;
    pub const MEMORY_PROPERTIES: u32 = 0xA114;
    pub const SCRATCH_LIMIT_MAX: u32 = 0xA116;
    pub const SCRATCH_LIMIT_CURRENT: u32 = 0xA117;
}

fn gpu_info(device: &Device, attribute: u32) -> Option<Answer> {
    use attribute::*;
    /// Stand-ins for the registers that flush a real GPU's host data path.
    static FLUSH_REGISTERS: [AtomicU32; 2] = [const { AtomicU32::new(0) }; 2];
    const IMAGE_EXTENSION: u8 = 1 << 1;
    const IMAGE_SIDE: u32 = 16384;

    let gpu = &device.gpu;
    let node = device.ordinal as u32 + 1;
    Some(match attribute {
        DEVICE => Answer::of(1u32),
        NAME => Answer::c_string(gpu.name),
        PRODUCT_NAME => Answer::c_string(&format!("Stand-in {}", gpu.name)),
        UUID => Answer::c_string(&format!("GPU-{node:016x}")),
        DRIVER_NODE_ID => Answer::of(node),
        BDFID => Answer::of(node << 8),
        CHIP_ID | PROFILE | DOMAIN | ASIC_REVISION => Answer::of(0u32),
        VERSION_MAJOR | VERSION_MINOR => Answer::of(1u16),

        WAVEFRONT_SIZE => Answer::of(gpu.wave_size),
        WORKGROUP_MAX_SIZE => Answer::of(gpu.max_workgroup_size),
        WORKGROUP_MAX_DIM => Answer::of([gpu.max_workgroup_size as u16; 3]),
        COMPUTE_UNIT_COUNT | COOPERATIVE_COMPUTE_UNIT_COUNT => Answer::of(gpu.compute_units),
        MAX_WAVES_PER_CU => Answer::of(gpu.max_waves_per_compute_unit),
        NUM_SIMDS_PER_CU => Answer::of(gpu.simds_per_compute_unit),
        MAX_CLOCK_FREQUENCY | MEMORY_MAX_FREQUENCY => Answer::of(1000u32),
        TIMESTAMP_FREQUENCY => Answer::of(Gpu::WALL_CLOCK_RATE),
        QUEUE_MAX_SIZE => Answer::of(1u32 << 17),
        COOPERATIVE_QUEUES => Answer::of(true),
        NUM_SDMA_ENG => Answer::of(2u32),
        NUM_XCC => Answer::of(1u32),
        SCRATCH_LIMIT_MAX | SCRATCH_LIMIT_CURRENT => Answer::of(pool::CAPACITY / 8),

        MEMORY_AVAIL => Answer::of(pool::CAPACITY - device.used_bytes.load(Relaxed)),
        MEMORY_WIDTH => Answer::of(4096u32),
        MEMORY_PROPERTIES => Answer::of(0u64),
        CACHE_SIZE => Answer::of([16u32 << 10, 8 << 20, 0, 0]),
        CACHELINE_SIZE => Answer::of(64u32),
        SVM_DIRECT_HOST_ACCESS => Answer::of(false),
        HDP_FLUSH => Answer::of(FLUSH_REGISTERS.each_ref().map(|r| r.as_ptr() as u64)),

        EXTENSIONS => {
            let mut mask = [0; 128];
            if image::is_enabled() {
                mask[0] = IMAGE_EXTENSION;
            }
            Answer::bytes(&mask)
        }
        IMAGE_3D_LIMIT => Answer::of([IMAGE_SIDE; 3]),
        IMAGE_2D_LIMITS..IMAGE_3D_LIMIT => Answer::of([IMAGE_SIDE; 2]),
        IMAGE_1D_LIMITS..IMAGE_ROW_PITCH_ALIGNMENT => Answer::of(IMAGE_SIDE),
        _ => return None,
    })
}

#[unsafe(no_mangle)]
extern "C" fn hsa_iterate_agents(visit: Visitor<Agent>, data: UserData) -> Status {
    let agents = (Agent::CPU.0..Agent::FIRST_GPU + devices().len() as u64).map(Agent);
    iterate(agents, |agent| visit(agent, data))
}

#[unsafe(no_mangle)]
unsafe extern "C" fn hsa_agent_get_info(agent: Agent, attribute: u32, out: *mut u8) -> Status {
    let answer = match agent.device() {
        Some(device) => gpu_info(device, attribute),
        None => (attribute == attribute::DEVICE).then(|| Answer::of(0u32)),
    };
    // SAFETY: HSA's caller provides room for the attribute.
    unsafe { reply("agent", attribute, answer, out) }
}

#[unsafe(no_mangle)]
extern "C" fn hsa_agent_iterate_isas(
    agent: Agent,
    visit: Visitor<Agent>,
    data: UserData,
) -> Status {
    iterate(agent.device(), |_| visit(agent, data))
}

#[unsafe(no_mangle)]
unsafe extern "C" fn hsa_isa_get_info_alt(isa: Agent, attribute: u32, out: *mut u8) -> Status {
    const NAME_LENGTH: u32 = 0;
    const NAME: u32 = 1;

    let answer = isa.device().and_then(|device| match attribute {
        NAME_LENGTH => Some(Answer::of(device.isa.len() as u32 + 1)),
        NAME => Some(Answer::c_string(&device.isa)),
        _ => None,
    });
    // SAFETY: HSA's caller provides room for the attribute.
    unsafe { reply("ISA", attribute, answer, out) }
}
