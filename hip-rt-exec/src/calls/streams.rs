//! Streams, and host functions in them.

use std::ffi::c_int;
use std::sync::Arc;

use hip_rt::Priority;

use crate::boundary::{Address, Out, exports, exports_without_status};
use crate::error::{Error, Result, require};
use crate::runtime::capture;
use crate::runtime::gpu::Gpu;
use crate::runtime::queue::{LEGACY, PER_THREAD, QUEUES, Queue, Role};
use crate::runtime::table::Handle;
use crate::runtime::work::Work;

type StreamCallback = extern "C" fn(stream: Handle, status: u32, data: Address);
type HostFunction = extern "C" fn(data: Address);

exports!(
    fn hipStreamCreate(stream: Out<Handle>) -> Result {
        stream.make(|| create(hip_sys::hipStreamDefault, 0))
    }

    fn hipStreamCreateWithFlags(stream: Out<Handle>, flags: u32) -> Result {
        stream.make(|| create(flags, 0))
    }

    fn hipStreamCreateWithPriority(stream: Out<Handle>, flags: u32, priority: c_int) -> Result {
        stream.make(|| create(flags, priority))
    }

    fn hipStreamDestroy(stream: Handle) -> Result {
        require(
            !matches!(stream, Handle::NULL | LEGACY | PER_THREAD),
            Error::InvalidHandle,
        )?;
        let queue = QUEUES.remove(stream).ok_or(Error::ContextIsDestroyed)?;
        capture::abandon(&queue);
        queue.synchronize()
    }

    #[also(hipStreamSynchronize_spt)]
    fn hipStreamSynchronize(stream: Handle) -> Result {
        let queue = Queue::get(stream)?;
        capture::forbid_waiting(Some(&queue))?;
        queue.synchronize()
    }

    #[also(hipStreamQuery_spt)]
    fn hipStreamQuery(stream: Handle) -> Result {
        let queue = Queue::get(stream)?;
        capture::forbid_waiting(Some(&queue))?;
        require(queue.is_idle()?, Error::NotReady)
    }

    fn hipDeviceGetStreamPriorityRange(least: Out<c_int>, greatest: Out<c_int>) -> Result {
        least.offer(1);
        greatest.offer(-1);
        Ok(())
    }

    #[also(hipStreamGetPriority_spt)]
    fn hipStreamGetPriority(stream: Handle, priority: Out<c_int>) -> Result {
        priority.write(match Queue::get(stream)?.priority() {
            Priority::High => -1,
            Priority::Low => 1,
            _ => 0,
        })
    }

    #[also(hipStreamGetFlags_spt)]
    fn hipStreamGetFlags(stream: Handle, flags: Out<u32>) -> Result {
        flags.write(match Queue::get(stream)?.role {
            Role::Null => return Err(Error::InvalidValue),
            Role::Blocking => hip_sys::hipStreamDefault,
            Role::NonBlocking => hip_sys::hipStreamNonBlocking,
        })
    }

    fn hipStreamGetDevice(stream: Handle, device: Out<c_int>) -> Result {
        device.write(Queue::get(stream)?.gpu.ordinal() as c_int)
    }

    fn hipStreamGetId(stream: Handle, id: Out<u64>) -> Result {
        id.write(Queue::get_or(stream, Error::InvalidHandle)?.handle.0)
    }

    #[also(hipStreamAddCallback_spt)]
    fn hipStreamAddCallback(
        stream: Handle,
        callback: Option<StreamCallback>,
        data: Address,
        flags: u32,
    ) -> Result {
        let callback = callback.filter(|_| flags == 0).ok_or(Error::InvalidValue)?;
        Queue::get(stream)?.submit(Work::Callback(Arc::new(move || callback(stream, 0, data))))
    }

    #[also(hipLaunchHostFunc_spt)]
    fn hipLaunchHostFunc(stream: Handle, function: Option<HostFunction>, data: Address) -> Result {
        let function = function.ok_or(Error::InvalidValue)?;
        Queue::get(stream)?.submit(Work::Callback(Arc::new(move || function(data))))
    }
);

exports_without_status!(
    fn hipGetStreamDeviceId(stream: Handle) -> c_int {
        Queue::get(stream).map_or(-1, |queue| queue.gpu.ordinal() as c_int)
    }
);

fn create(flags: u32, priority: c_int) -> Result<Handle> {
    let role = match flags {
        hip_sys::hipStreamDefault => Role::Blocking,
        hip_sys::hipStreamNonBlocking => Role::NonBlocking,
        _ => return Err(Error::InvalidValue),
    };
    let priority = match priority {
        ..0 => Priority::High,
        0 => Priority::Normal,
        1.. => Priority::Low,
    };
    let queue = Queue::new(Gpu::current()?, role, priority)?;
    let handle = queue.handle;
    QUEUES.add_at(handle, queue);
    Ok(handle)
}
