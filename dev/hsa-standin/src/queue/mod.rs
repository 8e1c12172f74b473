//! Queues: a ring of packets, and a thread that plays the GPU's command processor.

mod packet;
mod processor;

use std::mem::offset_of;
use std::process;
use std::ptr::NonNull;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::sync::{Arc, Mutex};
use std::thread::JoinHandle;

use hip_rt_emu::Gpu;

use crate::abi::{Out, Status, UserData, give};
use crate::agent::{Agent, Device};
use crate::memory::{self, memory};
use crate::signal::{CHANGES, Signal};
use crate::sync::{lock, spawn};
use packet::Slot;

const COOPERATIVE: u32 = 2;

type ErrorCallback = extern "C" fn(Status, &Queue, UserData);

/// What an `hsa_queue_t *` points to.
#[repr(C, align(64))]
pub struct Queue {
    public: AmdQueue,
    ring: Vec<Slot>,
    device: &'static Device,
    on_error: Option<(ErrorCallback, UserData)>,
    stopping: AtomicBool,
    /// The processor, and the process that it runs in.
    thread: Mutex<Option<(JoinHandle<()>, u32)>>,
}

/// `amd_queue_t`, which libamdhip64 and kernels read directly.
#[repr(C)]
struct AmdQueue {
    kind: u32,
    features: u32,
    ring_address: u64,
    doorbell: &'static Signal,
    size: u32,
    reserved: u32,
    id: u64,
    unused_before_write: [u64; 2],
    write_index: AtomicU64,
    lds_aperture_high: u32,
    scratch_aperture_high: u32,
    unused_before_read: [u64; 7],
    read_index: AtomicU64,
    unused_after_read: [u64; 15],
}

const _: () = assert!(offset_of!(AmdQueue, lds_aperture_high) == 64);
const _: () = assert!(size_of::<AmdQueue>() == 256);

impl Queue {
    fn address(&self) -> u64 {
        (&raw const self.public) as u64
    }
}

impl Drop for Queue {
    fn drop(&mut self) {
        memory().free(self.address()).expect("the queue is shared");
        self.public.doorbell.destroy();
    }
}

#[unsafe(no_mangle)]
extern "C" fn hsa_queue_create(
    agent: Agent,
    size: u32,
    kind: u32,
    on_error: Option<ErrorCallback>,
    data: UserData,
    _scratch_hint: u32,
    _lds_hint: u32,
    out: Out<*const Queue>,
) -> Status {
    const KERNEL_DISPATCH: u32 = 1;
    static NEXT_ID: AtomicU64 = AtomicU64::new(0);

    let Some(device) = agent.device().filter(|_| size.is_power_of_two()) else {
        return Status::INVALID_ARGUMENT;
    };
    let ring: Vec<Slot> = (0..size).map(|_| Slot::empty()).collect();
    let queue = Arc::new(Queue {
        public: AmdQueue {
            kind,
            features: KERNEL_DISPATCH,
            ring_address: ring.as_ptr() as u64,
            doorbell: Signal::create(-1, true),
            size,
            reserved: 0,
            id: NEXT_ID.fetch_add(1, Relaxed),
            unused_before_write: [0; 2],
            write_index: AtomicU64::new(0),
            lds_aperture_high: (Gpu::LDS_APERTURE >> 32) as u32,
            scratch_aperture_high: (Gpu::SCRATCH_APERTURE >> 32) as u32,
            unused_before_read: [0; 7],
            read_index: AtomicU64::new(0),
            unused_after_read: [0; 15],
        },
        ring,
        device,
        on_error: on_error.map(|callback| (callback, data)),
        stopping: AtomicBool::new(false),
        thread: Mutex::new(None),
    });
    // SAFETY: dropping the queue unshares it, and only its atomic fields change until then.
    unsafe { memory::share(NonNull::from(&queue.public).cast(), size_of::<AmdQueue>()) };

    let processor = Arc::clone(&queue);
    let thread = spawn("hsa queue", move || processor.process());
    *lock(&queue.thread) = Some((thread, process::id()));
    give(out, Arc::into_raw(queue))
}

/// Abandons the packets that have not started.
#[unsafe(no_mangle)]
unsafe extern "C" fn hsa_queue_destroy(queue: *const Queue) -> Status {
    // SAFETY: HSA's caller gives back what `hsa_queue_create` returned, once.
    let queue = unsafe { Arc::from_raw(queue) };
    let thread = lock(&queue.thread).take();
    match thread {
        Some((thread, owner)) if owner == process::id() => {
            queue.stopping.store(true, SeqCst);
            queue.public.doorbell.rung.notify();
            CHANGES.notify();
            thread.join().map_or(Status::ERROR, |()| Status::SUCCESS)
        }
        // After a fork there is no thread to wait for.
        _ => Status::SUCCESS,
    }
}

#[unsafe(no_mangle)]
extern "C" fn hsa_queue_add_write_index_screlease(queue: &Queue, count: u64) -> u64 {
    queue.public.write_index.fetch_add(count, AcqRel)
}

#[unsafe(no_mangle)]
extern "C" fn hsa_queue_load_write_index_relaxed(queue: &Queue) -> u64 {
    queue.public.write_index.load(Relaxed)
}

#[unsafe(no_mangle)]
extern "C" fn hsa_queue_load_read_index_relaxed(queue: &Queue) -> u64 {
    queue.public.read_index.load(Relaxed)
}

#[unsafe(no_mangle)]
extern "C" fn hsa_queue_load_read_index_scacquire(queue: &Queue) -> u64 {
    queue.public.read_index.load(Acquire)
}
