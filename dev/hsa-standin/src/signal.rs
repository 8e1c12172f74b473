//! Signals: 64-bit counters that hosts, queues and kernels wait on.

use std::ffi::c_void;
use std::mem::offset_of;
use std::ptr::{self, NonNull};
use std::sync::Mutex;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicI64, AtomicU64};
use std::time::Duration;

use crate::abi::{Out, Status, UserData, give};
use crate::memory;
use crate::sync::{Notifier, lock, now};
use crate::worker::{Job, Worker};

/// Notified when any signal but a doorbell changes, and when a kernel interrupts the host.
pub static CHANGES: Notifier = Notifier::new();

/// Runs handlers, and through them users' callbacks, which may block.
pub static HANDLERS: Worker = Worker::new("hsa handlers");

/// Signals are reused rather than freed: a waiter may destroy one that its completer still holds.
static SPARE: Mutex<Vec<&'static Signal>> = Mutex::new(Vec::new());

/// What an `hsa_signal_t` points to. It starts with an `amd_signal_t`, which kernels use directly
/// for hostcalls.
#[repr(C, align(64))]
pub struct Signal {
    kind: AtomicI64,
    value: AtomicI64,
    /// A kernel interrupts the host after a change only if this points somewhere.
    mailbox_address: AtomicU64,
    event_id: AtomicU64,
    start_time: AtomicU64,
    end_time: AtomicU64,
    reserved: [AtomicU64; 2],
    mailbox: AtomicU64,

    is_doorbell: AtomicBool,
    /// Notified in place of [`CHANGES`] for a doorbell, so that a launch wakes only its queue.
    pub rung: Notifier,
}

impl Signal {
    pub fn create(value: i64, is_doorbell: bool) -> &'static Self {
        let spare = lock(&SPARE).pop();
        let signal = spare.unwrap_or_else(Self::allocate);
        signal.value.store(value, SeqCst);
        signal.is_doorbell.store(is_doorbell, Relaxed);
        signal
    }

    fn allocate() -> &'static Self {
        const USER_KIND: i64 = 1;
        let signal: &Self = Box::leak(Box::new(Self {
            kind: USER_KIND.into(),
            value: 0.into(),
            mailbox_address: 0.into(),
            event_id: 0.into(),
            start_time: 0.into(),
            end_time: 0.into(),
            reserved: Default::default(),
            mailbox: 0.into(),
            is_doorbell: false.into(),
            rung: Notifier::new(),
        }));
        (signal.mailbox_address).store(signal.mailbox.as_ptr() as u64, Relaxed);
        // SAFETY: the signal is never freed, and these fields are all atomic words.
        unsafe { memory::share(NonNull::from(signal).cast(), offset_of!(Self, is_doorbell)) };
        signal
    }

    pub fn destroy(&'static self) {
        lock(&SPARE).push(self);
    }

    /// # Safety
    /// `handle` must be zero or come from [`create`](Self::create).
    pub unsafe fn from_handle(handle: u64) -> Option<&'static Self> {
        // SAFETY: signals are never freed.
        unsafe { ptr::with_exposed_provenance::<Self>(handle as usize).as_ref() }
    }

    pub fn load(&self) -> i64 {
        self.value.load(SeqCst)
    }

    fn add(&self, amount: i64) {
        self.value.fetch_add(amount, SeqCst);
        CHANGES.notify();
    }

    /// Marks the end of work that began at `start_time`.
    pub fn complete(&self, start_time: u64) {
        self.start_time.store(start_time, Relaxed);
        self.end_time.store(now(), Relaxed);
        self.add(-1);
    }

    fn times(&self) -> [u64; 2] {
        [self.start_time.load(Relaxed), self.end_time.load(Relaxed)]
    }
}

/// `hsa_signal_condition_t`.
#[repr(transparent)]
#[derive(Clone, Copy)]
pub struct Condition(pub u32);

impl Condition {
    pub fn holds(self, value: i64, reference: i64) -> bool {
        match self.0 {
            0 => value == reference,
            1 => value != reference,
            2 => value < reference,
            _ => value >= reference,
        }
    }
}

#[unsafe(no_mangle)]
extern "C" fn hsa_signal_create(
    value: i64,
    _consumer_count: u32,
    _consumers: *const c_void,
    out: Out<&'static Signal>,
) -> Status {
    give(out, Signal::create(value, false))
}

#[unsafe(no_mangle)]
extern "C" fn hsa_amd_signal_create(
    value: i64,
    _consumer_count: u32,
    _consumers: *const c_void,
    _attributes: u64,
    out: Out<&'static Signal>,
) -> Status {
    give(out, Signal::create(value, false))
}

#[unsafe(no_mangle)]
extern "C" fn hsa_signal_destroy(signal: Option<&'static Signal>) -> Status {
    let Some(signal) = signal else {
        return Status::INVALID_ARGUMENT;
    };
    signal.destroy();
    Status::SUCCESS
}

#[unsafe(no_mangle)]
extern "C" fn hsa_signal_load_relaxed(signal: &Signal) -> i64 {
    signal.load()
}

#[unsafe(no_mangle)]
extern "C" fn hsa_signal_store_screlease(signal: &Signal, value: i64) {
    if signal.is_doorbell.load(Relaxed) {
        // Threads that share a queue may ring out of order.
        signal.value.fetch_max(value, SeqCst);
        signal.rung.notify();
    } else {
        signal.value.store(value, SeqCst);
        CHANGES.notify();
    }
}

#[unsafe(no_mangle)]
extern "C" fn hsa_signal_store_relaxed(signal: &Signal, value: i64) {
    hsa_signal_store_screlease(signal, value);
}

#[unsafe(no_mangle)]
extern "C" fn hsa_signal_silent_store_relaxed(signal: &Signal, value: i64) {
    signal.value.store(value, SeqCst);
}

#[unsafe(no_mangle)]
extern "C" fn hsa_signal_add_relaxed(signal: &Signal, amount: i64) {
    signal.add(amount);
}

#[unsafe(no_mangle)]
extern "C" fn hsa_signal_subtract_relaxed(signal: &Signal, amount: i64) {
    signal.add(amount.wrapping_neg());
}

#[unsafe(no_mangle)]
extern "C" fn hsa_amd_signal_value_pointer(signal: &Signal, out: Out<*mut i64>) -> Status {
    give(out, signal.value.as_ptr())
}

/// Returns the last value seen, which the caller checks again. The timeout is in nanoseconds.
#[unsafe(no_mangle)]
extern "C" fn hsa_signal_wait_scacquire(
    signal: &Signal,
    condition: Condition,
    reference: i64,
    timeout: u64,
    _wait_state: u32,
) -> i64 {
    // A silent store, or one through the value's address, notifies nobody.
    const LONGEST_SLEEP: Duration = Duration::from_millis(20);

    let deadline = now().saturating_add(timeout);
    let mut value = 0;
    CHANGES.poll(Duration::from_nanos(timeout).min(LONGEST_SLEEP), || {
        value = signal.load();
        condition.holds(value, reference) || now() >= deadline
    });
    value
}

/// A handler that returns true stays armed.
#[unsafe(no_mangle)]
extern "C" fn hsa_amd_signal_async_handler(
    signal: &'static Signal,
    condition: Condition,
    reference: i64,
    handler: extern "C" fn(i64, UserData) -> bool,
    data: UserData,
) -> Status {
    HANDLERS.add(Job {
        ready: Box::new(move || condition.holds(signal.load(), reference)),
        run: Box::new(move || {
            if handler(signal.load(), data) {
                hsa_amd_signal_async_handler(signal, condition, reference, handler, data);
            }
        }),
    });
    Status::SUCCESS
}

#[unsafe(no_mangle)]
extern "C" fn hsa_amd_async_function(function: extern "C" fn(UserData), data: UserData) -> Status {
    HANDLERS.add(Job {
        ready: Box::new(|| true),
        run: Box::new(move || function(data)),
    });
    Status::SUCCESS
}

#[unsafe(no_mangle)]
extern "C" fn hsa_amd_profiling_get_dispatch_time(
    _agent: u64,
    signal: &Signal,
    out: Out<[u64; 2]>,
) -> Status {
    give(out, signal.times())
}

#[unsafe(no_mangle)]
extern "C" fn hsa_amd_profiling_get_async_copy_time(signal: &Signal, out: Out<[u64; 2]>) -> Status {
    give(out, signal.times())
}
