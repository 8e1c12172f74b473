//! Allocating and freeing a device's memory.

use hip_rt::placement::Coherence;
use hip_rt::{DeviceBuffer, Feature, Stream};
use hip_sys::{hipExtent, hipPitchedPtr};

use super::properties::PITCH_ALIGNMENT;
use crate::boundary::{Address, Out, Release, exports};
use crate::error::{Error, Result, require};
use crate::runtime::allocations::{self, Allocation, Kind, Temporary};
use crate::runtime::capture;
use crate::runtime::gpu::Gpu;
use crate::runtime::queue::Queue;
use crate::runtime::table::Handle;
use crate::runtime::work::Work;

exports!(
    fn hipMalloc(out: Out<Address>, bytes: usize) -> Result {
        capture::forbid_unsafe_call()?;
        allocate(out, Gpu::current()?, bytes)
    }

    fn hipExtMallocWithFlags(out: Out<Address>, bytes: usize, flags: u32) -> Result {
        let gpu = Gpu::current()?;
        let (coherence, feature) = match flags {
            hip_sys::hipDeviceMallocDefault => return allocate(out, gpu, bytes),
            hip_sys::hipDeviceMallocFinegrained => {
                (Coherence::FineGrained, Feature::FineGrainedMemory)
            }
            hip_sys::hipDeviceMallocUncached => (Coherence::Uncached, Feature::UncachedMemory),
            _ => return Err(Error::InvalidValue),
        };
        // Nothing can watch a server's memory change, so any will do there.
        allocate_by(out, gpu, bytes, flags, |stream| {
            match gpu.device.supports(feature) {
                true => stream.zeros_coherent(bytes, coherence),
                false => stream.alloc(bytes),
            }
        })
    }

    #[also(hipMemAllocPitch)]
    fn hipMallocPitch(out: Out<Address>, pitch: Out<usize>, width: usize, height: usize) -> Result {
        capture::forbid_unsafe_call()?;
        let padded = padded(width)?;
        pitch.write(padded)?;
        allocate(out, Gpu::current()?, padded.saturating_mul(height))
    }

    fn hipMalloc3D(out: Out<hipPitchedPtr>, extent: hipExtent) -> Result {
        capture::forbid_unsafe_call()?;
        let (pitch, xsize, ysize) = (padded(extent.width)?, extent.width, extent.height);
        out.write(hipPitchedPtr {
            ptr: Address::NULL.as_ptr(),
            pitch,
            xsize,
            ysize,
        })?;
        let bytes = pitch.saturating_mul(ysize).saturating_mul(extent.depth);
        // The pointer is the first field.
        allocate(out.cast(), Gpu::current()?, bytes)
    }

    fn hipMallocAsync(out: Out<Address>, bytes: usize, stream: Handle) -> Result {
        allocate_on(stream, out, bytes)
    }

    fn hipMallocFromPoolAsync(
        out: Out<Address>,
        bytes: usize,
        pool: Handle,
        stream: Handle,
    ) -> Result {
        require(!pool.is_null(), Error::InvalidValue)?;
        allocate_on(stream, out, bytes)
    }

    /// AMD's runtime too takes either kind of memory under each name.
    #[also(hipHostFree, hipFreeHost)]
    fn hipFree(address: Address) -> Result {
        capture::forbid_unsafe_call()?;
        // Programs free null to get the runtime started.
        Gpu::all()?;
        match address {
            Address::NULL => Ok(()),
            _ => allocations::free(allocations::freeable(address)?),
        }
    }

    fn hipFreeAsync(address: Address, stream: Handle) -> Result {
        let queue = Queue::get_or(stream, Error::InvalidHandle)?;
        if address.is_null() && Release::get() == Release::Hip7 {
            return Ok(());
        }
        let allocation = allocations::freeable(address)?;
        if capture::is_capturing(&queue) {
            return queue.submit(Work::Free {
                _memory: Temporary(allocation).into(),
            });
        }
        match queue.run(|stream| Ok(stream.record()?)) {
            Ok(event) => allocations::free_after(event, allocation),
            Err(Error::Deinitialized) => {}
            Err(error) => return Err(error),
        }
        Ok(())
    }

    /// What hip-rt keeps for reuse is free, as far as the program is concerned.
    fn hipMemGetInfo(free: Out<usize>, total: Out<usize>) -> Result {
        let device = &Gpu::current()?.device;
        allocations::collect(false);
        free.offer(device.free_memory()? as usize + device.memory_stats().device.cached_bytes);
        total.offer(device.properties().total_memory as usize);
        Ok(())
    }
);

fn padded(width: usize) -> Result<usize> {
    (width.checked_next_multiple_of(PITCH_ALIGNMENT)).ok_or(Error::InvalidValue)
}

/// The memory is there at once, which is no later than the stream needs it.
fn allocate_on(stream: Handle, out: Out<Address>, bytes: usize) -> Result {
    let queue = Queue::get_or(stream, Error::InvalidHandle)?;
    allocate(out, queue.gpu, bytes)?;
    capture::keep(&queue, Work::Allocate).map(drop)
}

fn allocate(out: Out<Address>, gpu: &'static Gpu, bytes: usize) -> Result {
    allocate_by(out, gpu, bytes, 0, |stream| stream.alloc(bytes))
}

fn allocate_by(
    out: Out<Address>,
    gpu: &'static Gpu,
    bytes: usize,
    flags: u32,
    make: impl Fn(&Stream) -> hip_rt::Result<DeviceBuffer<u8>>,
) -> Result {
    out.write(Address::NULL)?;
    if bytes == 0 {
        return Ok(());
    }
    let stream = gpu.side_stream()?;
    allocations::collect(false);
    let buffer = make(stream).or_else(|_| {
        allocations::collect(true);
        make(stream)
    })?;
    out.write(Allocation::add(Kind::Device, flags, &buffer, None)?.address())
}
