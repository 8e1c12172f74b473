//! HIP's streams: hip-rt's, which never wait for each other, with the null stream's ordering.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Release};
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::sync::{Arc, Mutex};

use hip_rt::{Priority, Stream};

use super::capture;
use super::gpu::{Gpu, waited};
use super::table::{Handle, Table, lock, new_handle};
use super::work::Work;
use crate::boundary::{Address, thread};
use crate::error::{Error, Result};

pub const LEGACY: Handle = Address(1);
pub const PER_THREAD: Handle = Address(2);

/// Those that the program has created.
pub static QUEUES: Table<Queue> = Table::new();

thread_local! {
    /// By device.
    static OWN_QUEUES: RefCell<BTreeMap<usize, Arc<Queue>>> = RefCell::default();
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Role {
    /// Its work follows that of the blocking streams.
    Null,
    /// Its work follows that of the null stream.
    Blocking,
    NonBlocking,
}

pub struct Queue {
    pub handle: Handle,
    pub gpu: &'static Gpu,
    pub role: Role,
    stream: Stream,
    /// Whether it is among [`NullOrder::ahead`].
    is_ahead: AtomicBool,
    /// How much of [`NullOrder::null_work`] it has waited for.
    followed: AtomicU64,
}

/// Which of a device's streams have work that the other side has not waited for. A program that
/// keeps to one side gets no events.
#[derive(Default)]
pub struct NullOrder {
    null_work: AtomicU64,
    ahead: Mutex<Vec<Arc<Queue>>>,
    is_any_ahead: AtomicBool,
}

impl Queue {
    pub fn new(gpu: &'static Gpu, role: Role, priority: Priority) -> Result<Arc<Self>> {
        if role != Role::Null {
            gpu.null()?;
        }
        Ok(Arc::new(Self {
            handle: new_handle(),
            gpu,
            role,
            stream: gpu.device.stream_with_priority(priority)?,
            is_ahead: AtomicBool::new(false),
            followed: AtomicU64::new(0),
        }))
    }

    pub fn get(handle: Handle) -> Result<Arc<Self>> {
        Self::get_or(handle, Error::ContextIsDestroyed)
    }

    #[inline]
    pub fn get_or(handle: Handle, if_stale: Error) -> Result<Arc<Self>> {
        let is_own = || thread::with(|thread| thread.null_is_per_thread.get());
        match handle {
            Handle::NULL | LEGACY if !is_own() => Gpu::current()?.null().cloned(),
            Handle::NULL | LEGACY | PER_THREAD => Self::of_this_thread(),
            _ => QUEUES.get(handle).ok_or(if_stale),
        }
    }

    fn of_this_thread() -> Result<Arc<Self>> {
        let gpu = Gpu::current()?;
        let new = || Self::new(gpu, Role::Blocking, Priority::Normal);
        let found = OWN_QUEUES.try_with(|queues| match queues.borrow_mut().entry(gpu.ordinal()) {
            Entry::Occupied(queue) => Ok(Arc::clone(queue.get())),
            Entry::Vacant(place) => Ok(Arc::clone(place.insert(new()?))),
        });
        // The thread is ending. The null stream follows all that its own was given.
        found.unwrap_or_else(|_| gpu.null().cloned())
    }

    pub fn priority(&self) -> Priority {
        self.stream.priority()
    }

    /// Queues `work`, or keeps it for a graph if the stream is capturing.
    #[inline]
    pub fn submit(self: &Arc<Self>, work: Work) -> Result {
        match capture::keep(self, work)? {
            Some(work) => self.run(|stream| work.perform(self.gpu, stream)),
            None => Ok(()),
        }
    }

    /// Has `queue_work` use the stream, in its place relative to the null stream.
    #[inline]
    pub fn run<T>(self: &Arc<Self>, queue_work: impl FnOnce(&Stream) -> Result<T>) -> Result<T> {
        let order = &self.gpu.order;
        match self.role {
            Role::Null => self.follow_blocking_streams()?,
            Role::Blocking => self.follow_null_stream()?,
            Role::NonBlocking => {}
        }
        let result = queue_work(&self.stream);
        match self.role {
            Role::Null => _ = order.null_work.fetch_add(1, Release),
            Role::Blocking => self.get_ahead(),
            Role::NonBlocking => {}
        }
        result
    }

    pub fn synchronize(&self) -> Result {
        waited(
            self.follow_if_null()
                .and_then(|()| self.stream.synchronize()),
        )
    }

    pub fn is_idle(&self) -> Result<bool> {
        self.follow_if_null()?;
        Ok(self.stream.is_idle()?)
    }

    fn follow_if_null(&self) -> hip_rt::Result<()> {
        match self.role {
            Role::Null => self.follow_blocking_streams(),
            _ => Ok(()),
        }
    }

    #[inline]
    fn follow_blocking_streams(&self) -> hip_rt::Result<()> {
        let order = &self.gpu.order;
        if !order.is_any_ahead.load(Acquire) {
            return Ok(());
        }
        let mut ahead = lock(&order.ahead);
        for queue in ahead.drain(..) {
            queue.is_ahead.swap(false, AcqRel);
            self.stream.wait(&queue.stream.record()?)?;
        }
        // Only now, so that another thread on the null stream cannot get in before the waits.
        order.is_any_ahead.store(false, Release);
        Ok(())
    }

    #[inline]
    fn follow_null_stream(&self) -> Result {
        let null_work = self.gpu.order.null_work.load(Acquire);
        if self.followed.load(Acquire) < null_work {
            self.stream.wait(&self.gpu.null()?.stream.record()?)?;
            self.followed.fetch_max(null_work, Release);
        }
        Ok(())
    }

    #[inline]
    fn get_ahead(self: &Arc<Self>) {
        let order = &self.gpu.order;
        // An exchange, so that whoever takes it off the list next sees the work before this.
        if self.is_ahead.fetch_or(false, AcqRel) {
            return;
        }
        let mut ahead = lock(&order.ahead);
        order.is_any_ahead.store(true, Release);
        if !self.is_ahead.swap(true, AcqRel) {
            // Those that were destroyed, or whose threads have ended, go once they have finished.
            ahead.retain(|queue| Arc::strong_count(queue) > 1 || queue.is_idle() == Ok(false));
            ahead.push(Arc::clone(self));
        }
    }
}
