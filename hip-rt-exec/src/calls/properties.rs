//! What a device is, in both of HIP's layouts.

use std::array;
use std::ffi::{c_char, c_int};
use std::sync::OnceLock;

use hip_rt::Attribute;
use hip_sys::{hipDeviceArch_t, hipDeviceProp_t, hipDeviceProp_tR0000, hipUUID};

use crate::boundary::{Out, Text, exports};
use crate::error::{Error, Result, require};
use crate::runtime::gpu::Gpu;

/// What AMD's runtime aligns pitches to.
pub const PITCH_ALIGNMENT: usize = 256;

exports!(
    fn hipGetDevicePropertiesR0600(out: Out<hipDeviceProp_t>, device: c_int) -> Result {
        out.make(|| Ok(properties(Gpu::at(device)?)))
    }

    #[also(hipGetDevicePropertiesR0000)]
    fn hipGetDeviceProperties(out: Out<hipDeviceProp_tR0000>, device: c_int) -> Result {
        out.make(|| Ok(in_old_layout(Gpu::at(device)?)))
    }

    fn hipDeviceGetName(name: Out<u8>, room: c_int, device: c_int) -> Result {
        write_text(name, room, &Gpu::at(device)?.device.properties().name)
    }

    fn hipDeviceGetPCIBusId(address: Out<u8>, room: c_int, device: c_int) -> Result {
        let [domain, bus, slot] = Facts::of(Gpu::at(device)?).pci;
        write_text(
            address,
            room,
            &format!("{domain:04x}:{bus:02x}:{slot:02x}.0"),
        )
    }

    fn hipDeviceGetByPCIBusId(device: Out<c_int>, address: Text) -> Result {
        let wanted = pci_numbers(&address.name()?);
        let found = (Gpu::all()?.iter()).find(|gpu| Some(Facts::of(gpu).pci) == wanted);
        device.write(found.ok_or(Error::InvalidValue)?.ordinal() as c_int)
    }

    fn hipDeviceGetUuid(uuid: Out<hipUUID>, device: c_int) -> Result {
        uuid.write(properties(Gpu::at(device)?).uuid)
    }

    fn hipDeviceTotalMem(bytes: Out<usize>, device: c_int) -> Result {
        bytes.write(Gpu::at(device)?.device.properties().total_memory as usize)
    }

    fn hipDeviceComputeCapability(major: Out<c_int>, minor: Out<c_int>, device: c_int) -> Result {
        let properties = properties(Gpu::at(device)?);
        major.write(properties.major)?;
        minor.write(properties.minor)
    }
);

/// What takes a call to the driver. A backend that does not tell gives zeros.
pub struct Facts {
    uuid: [u8; 16],
    /// A device with no bus gets its ordinal for one, since programs tell devices apart by it.
    pci: [c_int; 3],
    attributes: [u64; Self::ASKED.len()],
}

impl Facts {
    const ASKED: [Attribute; 10] = [
        Attribute::L2CacheBytes,
        Attribute::MemoryClockKhz,
        Attribute::MemoryBusBits,
        Attribute::SharedBytesPerComputeUnit,
        Attribute::WallClockKhz,
        Attribute::Integrated,
        Attribute::Ecc,
        Attribute::KernelTimeout,
        Attribute::ConcurrentManagedAccess,
        Attribute::PageableMemoryAccess,
    ];

    pub fn of(gpu: &Gpu) -> &'static Self {
        static ALL: OnceLock<Vec<OnceLock<Facts>>> = OnceLock::new();
        let empty = || {
            Gpu::all()
                .into_iter()
                .flatten()
                .map(|_| OnceLock::new())
                .collect()
        };
        ALL.get_or_init(empty)[gpu.ordinal()].get_or_init(|| {
            let (device, ordinal) = (&gpu.device, gpu.ordinal() as c_int);
            let address = device.pci_address().unwrap_or_default();
            Self {
                uuid: (device.uuid())
                    .map_or((ordinal as u128).to_be_bytes(), |uuid| *uuid.as_bytes()),
                pci: pci_numbers(&address).unwrap_or([0, ordinal, 0]),
                attributes: Self::ASKED.map(|attribute| device.attribute(attribute).unwrap_or(0)),
            }
        })
    }

    pub fn get(&self, attribute: Attribute) -> c_int {
        let index = Self::ASKED.iter().position(|&asked| asked == attribute);
        index.map_or(0, |index| narrow(self.attributes[index]))
    }
}

/// The domain, bus and slot of `0000:c1:00.0`.
fn pci_numbers(address: &str) -> Option<[c_int; 3]> {
    let mut parts = address.split([':', '.']);
    let mut number = || c_int::from_str_radix(parts.next()?, 16).ok();
    Some([number()?, number()?, number()?])
}

/// Textures have limits of zero, since none can be made.
pub fn properties(gpu: &Gpu) -> hipDeviceProp_t {
    let (device, facts) = (gpu.device.properties(), Facts::of(gpu));
    let [major, minor, _] = version(&device.target);
    let shared_bytes = device.max_shared_bytes as usize;
    let shared_per_unit =
        shared_bytes.max(facts.get(Attribute::SharedBytesPerComputeUnit) as usize);
    hipDeviceProp_t {
        name: c_text(&device.name),
        gcnArchName: c_text(&device.target),
        uuid: hipUUID {
            bytes: facts.uuid.map(|byte| byte as c_char),
        },
        major,
        minor,
        arch: arch(),
        pciDomainID: facts.pci[0],
        pciBusID: facts.pci[1],
        pciDeviceID: facts.pci[2],
        integrated: facts.get(Attribute::Integrated),
        ECCEnabled: facts.get(Attribute::Ecc),

        multiProcessorCount: narrow(device.compute_units),
        clockRate: narrow(device.clock_khz),
        clockInstructionRate: narrow(device.clock_khz),
        warpSize: narrow(device.warp_size),
        maxThreadsPerBlock: narrow(device.max_threads_per_block),
        maxThreadsDim: device.max_block.map(narrow),
        maxGridSize: device.max_grid.map(narrow),
        maxThreadsPerMultiProcessor: narrow(device.max_threads_per_compute_unit),
        maxBlocksPerMultiProcessor: narrow(
            device.max_threads_per_compute_unit / device.warp_size.max(1),
        ),
        regsPerBlock: narrow(device.registers_per_block),
        regsPerMultiprocessor: narrow(device.registers_per_block),
        cooperativeLaunch: device.cooperative_launch.into(),
        kernelExecTimeoutEnabled: facts.get(Attribute::KernelTimeout),

        totalGlobalMem: device.total_memory as usize,
        totalConstMem: narrow(device.total_memory) as usize,
        memPitch: narrow(device.total_memory) as usize,
        sharedMemPerBlock: shared_bytes,
        sharedMemPerBlockOptin: shared_bytes,
        sharedMemPerMultiprocessor: shared_per_unit,
        maxSharedMemoryPerMultiProcessor: shared_per_unit,
        l2CacheSize: facts.get(Attribute::L2CacheBytes),
        memoryClockRate: facts.get(Attribute::MemoryClockKhz),
        memoryBusWidth: facts.get(Attribute::MemoryBusBits),
        textureAlignment: PITCH_ALIGNMENT,
        texturePitchAlignment: PITCH_ALIGNMENT,
        surfaceAlignment: PITCH_ALIGNMENT,
        concurrentManagedAccess: facts.get(Attribute::ConcurrentManagedAccess),
        pageableMemoryAccess: facts.get(Attribute::PageableMemoryAccess),

        asyncEngineCount: 1,
        canMapHostMemory: 1,
        concurrentKernels: 1,
        deviceOverlap: 1,
        globalL1CacheSupported: 1,
        hostRegisterSupported: 1,
        localL1CacheSupported: 1,
        managedMemory: 1,
        memoryPoolsSupported: 1,
        streamPrioritiesSupported: 1,
        unifiedAddressing: 1,
        ..Default::default()
    }
}

fn in_old_layout(gpu: &Gpu) -> hipDeviceProp_tR0000 {
    let [major, minor, stepping] = version(&gpu.device.properties().target);
    let (new, gcnArch) = (properties(gpu), major * 100 + minor * 10 + stepping);
    macro_rules! with_fields {
        ($($field:ident)*) => {
            hipDeviceProp_tR0000 { gcnArch, $($field: new.$field,)* ..Default::default() }
        };
    }
    with_fields! {
        name gcnArchName major minor arch pciDomainID pciBusID pciDeviceID integrated ECCEnabled
        multiProcessorCount clockRate clockInstructionRate warpSize maxThreadsPerBlock maxThreadsDim
        maxGridSize maxThreadsPerMultiProcessor regsPerBlock cooperativeLaunch
        kernelExecTimeoutEnabled totalGlobalMem totalConstMem memPitch sharedMemPerBlock
        maxSharedMemoryPerMultiProcessor l2CacheSize memoryClockRate memoryBusWidth textureAlignment
        texturePitchAlignment concurrentManagedAccess pageableMemoryAccess canMapHostMemory
        concurrentKernels managedMemory
    }
}

fn arch() -> hipDeviceArch_t {
    let mut arch = hipDeviceArch_t::default();
    arch.set_hasGlobalInt32Atomics(1);
    arch.set_hasGlobalFloatAtomicExch(1);
    arch.set_hasSharedInt32Atomics(1);
    arch.set_hasSharedFloatAtomicExch(1);
    arch.set_hasFloatAtomicAdd(1);
    arch.set_hasGlobalInt64Atomics(1);
    arch.set_hasSharedInt64Atomics(1);
    arch.set_hasDoubles(1);
    arch.set_hasWarpVote(1);
    arch.set_hasWarpBallot(1);
    arch.set_hasWarpShuffle(1);
    arch.set_hasThreadFenceSystem(1);
    arch.set_has3dGrid(1);
    arch
}

/// The 9, 0 and 10 of `gfx90a:xnack-`.
pub fn version(target: &str) -> [c_int; 3] {
    let digits = target.trim_start_matches("gfx").split(':').next();
    let number = c_int::from_str_radix(digits.unwrap_or(""), 16).unwrap_or(0);
    let digit = |place: u32| number >> (4 * place) & 0xf;
    [digit(3) * 10 + digit(2), digit(1), digit(0)]
}

pub fn narrow(number: impl TryInto<c_int>) -> c_int {
    number.try_into().unwrap_or(c_int::MAX)
}

fn c_text(text: &str) -> [c_char; 256] {
    let mut bytes = text.bytes().take(255);
    array::from_fn(|_| bytes.next().unwrap_or(0) as c_char)
}

fn write_text(out: Out<u8>, room: c_int, text: &str) -> Result {
    require(room > 0, Error::InvalidValue)?;
    out.write_all(text.bytes().take(room as usize - 1).chain([0]))
}
