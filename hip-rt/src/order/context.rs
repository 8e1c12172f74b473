//! The one way to a device's driver, which closes for good once the device has failed.

use std::collections::VecDeque;
use std::fmt;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use hip_rt_codeobj::Program;

use crate::base::process::{self, DriverCall};
use crate::base::sync::Mutex;
use crate::driver::{Checker, Driver, EventKind, RawEvent, RawStream};
use crate::types::{Error, Feature, Result};

/// How many unused events of each kind are kept.
const POOLED_EVENTS: usize = 256;

pub(crate) struct Context {
    driver: Box<dyn Driver>,
    checker: Option<Arc<dyn Checker>>,
    /// The device as errors name it.
    label: String,
    failure: OnceLock<Arc<Error>>,
    /// Indexed by [`EventKind`], with the longest unused first.
    unused_events: [Mutex<VecDeque<RawEvent>>; 2],
    /// How many of the last of those may not be touched yet.
    resting_events: usize,
    /// How many [`Deferral`]s there are.
    deferrals: AtomicUsize,
    /// The code of modules that were never unloaded. Being after `driver`, it is dropped later.
    loaded_code: Mutex<Vec<Program>>,
}

impl Context {
    pub(crate) fn new(driver: Box<dyn Driver>, label: String) -> Arc<Self> {
        Arc::new(Self {
            checker: driver.checker(),
            resting_events: driver.resting_events(),
            driver,
            label,
            failure: OnceLock::new(),
            unused_events: Default::default(),
            deferrals: AtomicUsize::new(0),
            loaded_code: Mutex::default(),
        })
    }

    pub(crate) fn label(&self) -> &str {
        &self.label
    }

    #[inline]
    pub(crate) fn checker(&self) -> Option<&dyn Checker> {
        self.checker.as_deref()
    }

    /// Fails if the driver may not be called now. Comes before taking any lock.
    #[inline]
    pub(crate) fn check(&self) -> Result<()> {
        process::check()?;
        self.check_health()
    }

    #[inline]
    pub(crate) fn check_health(&self) -> Result<()> {
        match self.failure.get() {
            None => Ok(()),
            Some(cause) => Err(self.failed(cause)),
        }
    }

    #[inline]
    pub(crate) fn call<T>(&self, call: impl FnOnce(&dyn Driver) -> Result<T>) -> Result<T> {
        let _call = DriverCall::begin()?;
        self.check_health()?;
        call(&*self.driver).map_err(|error| self.poison_if_faulted(error))
    }

    /// Like [`Context::call`], within a submission: that has passed [`Context::check`], and exit
    /// waits for its stream's lock. The lock's last holder may have failed to make a wait that this
    /// call relies on, so health is checked again.
    #[inline(always)]
    pub(crate) fn call_in_submission(
        &self,
        call: impl FnOnce(&dyn Driver) -> Result<()>,
    ) -> Result<()> {
        process::check_running()?;
        self.check_health()?;
        call(&*self.driver).map_err(|error| self.poison_if_faulted(error))
    }

    #[cold]
    fn poison_if_faulted(&self, error: Error) -> Error {
        match self.driver.reports_a_fault(&error) {
            true => self.poison(error),
            false => error,
        }
    }

    /// Asks which optional traits the driver has, which calls no runtime and so always works.
    pub(crate) fn offers<T>(&self, ask: impl FnOnce(&dyn Driver) -> T) -> T {
        ask(&*self.driver)
    }

    /// Like [`Context::call`], for a call whose failure leaves unknown what is still in flight.
    #[inline]
    fn call_or_poison<T>(&self, call: impl FnOnce(&dyn Driver) -> Result<T>) -> Result<T> {
        self.call(|driver| call(driver).map_err(|cause| self.poison(cause)))
    }

    /// The error for using a feature that the device lacks.
    #[cold]
    pub(crate) fn lacks(&self, feature: Feature) -> Error {
        Error::Unsupported {
            device: self.label.clone(),
            feature: feature.to_string(),
            missing: Some(feature),
        }
    }

    /// Ends the use of this device. Whatever it still holds leaks, as it may be in use.
    #[cold]
    pub(crate) fn poison(&self, cause: Error) -> Error {
        match cause {
            Error::Exiting => cause,
            cause => self.failed(self.failure.get_or_init(|| Arc::new(cause))),
        }
    }

    #[cold]
    fn failed(&self, cause: &Arc<Error>) -> Error {
        Error::DeviceFailed {
            device: self.label.clone(),
            cause: Arc::clone(cause),
        }
    }

    /// Puts off every release until the result is dropped: freeing waits for the whole device,
    /// which a stream that is capturing does not survive on every runtime.
    pub(crate) fn defer_releases(&self) -> Deferral<'_> {
        self.deferrals.fetch_add(1, SeqCst);
        Deferral(self)
    }

    pub(crate) fn defers_releases(&self) -> bool {
        self.deferrals.load(SeqCst) != 0
    }

    /// Keeps code that the driver may still read, for as long as there is a driver.
    pub(crate) fn keep_code(&self, program: Program) {
        self.loaded_code.lock().push(program);
    }

    pub(crate) fn event(self: &Arc<Self>, kind: EventKind) -> Result<PooledEvent> {
        let raw = match self.take_unused_event(kind, 0) {
            Some(raw) => raw,
            None => self.call_or_poison(|driver| driver.create_event(kind))?,
        };
        Ok(PooledEvent {
            context: Arc::clone(self),
            raw: Some(raw),
            kind,
        })
    }

    /// Destroys the unused events beyond the pool's size.
    pub(crate) fn trim_events(&self) -> Result<()> {
        for kind in [EventKind::Untimed, EventKind::Timed] {
            while let Some(event) = self.take_unused_event(kind, POOLED_EVENTS) {
                self.call(|driver| driver.destroy_event(event))?;
            }
        }
        Ok(())
    }

    fn take_unused_event(&self, kind: EventKind, kept: usize) -> Option<RawEvent> {
        let mut unused = self.unused_events[kind as usize].lock();
        (unused.len() > self.resting_events + kept).then(|| unused.pop_front())?
    }

    /// Only within a submission.
    #[inline]
    pub(super) fn wait_event(&self, stream: &RawStream, event: &PooledEvent) -> Result<()> {
        self.call_in_submission(|driver| driver.wait_event(stream, event.raw()))
            .map_err(|cause| self.poison(cause))
    }

    pub(crate) fn synchronize_stream(&self, stream: &RawStream) -> Result<()> {
        self.observe(|driver| driver.synchronize_stream(stream))
    }

    /// Asks whether work has finished. It also ends if its device is abandoned meanwhile.
    #[inline]
    fn observe<T>(&self, call: impl FnOnce(&dyn Driver) -> Result<T>) -> Result<T> {
        let answer = self.call_or_poison(call)?;
        self.check_health().map(|()| answer)
    }
}

impl fmt::Debug for Context {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.label)
    }
}

pub(crate) struct Deferral<'a>(&'a Context);

impl Drop for Deferral<'_> {
    fn drop(&mut self) {
        self.0.deferrals.fetch_sub(1, SeqCst);
    }
}

/// A driver's event, which goes back to its device's pool when dropped.
#[derive(Debug)]
pub(crate) struct PooledEvent {
    context: Arc<Context>,
    /// `None` only during `drop`.
    raw: Option<RawEvent>,
    kind: EventKind,
}

impl PooledEvent {
    pub(crate) fn raw(&self) -> &RawEvent {
        self.raw.as_ref().expect("taken only when dropped")
    }

    pub(crate) fn kind(&self) -> EventKind {
        self.kind
    }

    /// Whether it may be recorded again without a rest in the pool.
    pub(crate) fn is_reusable(&self) -> bool {
        self.context.resting_events == 0
    }

    pub(crate) fn record(&self, stream: &RawStream) -> Result<()> {
        self.context
            .call_or_poison(|driver| driver.record_event(self.raw(), stream))
    }

    /// As [`PooledEvent::record`], for a caller who holds the stream's lock.
    #[inline]
    pub(super) fn record_in_submission(&self, stream: &RawStream) -> Result<()> {
        let context = &self.context;
        context
            .call_in_submission(|driver| driver.record_event(self.raw(), stream))
            .map_err(|cause| context.poison(cause))
    }

    pub(crate) fn query(&self) -> Result<bool> {
        self.context
            .observe(|driver| driver.query_event(self.raw()))
    }

    pub(crate) fn synchronize(&self) -> Result<()> {
        self.context
            .observe(|driver| driver.synchronize_event(self.raw()))
    }

    pub(crate) fn is_of_same_device(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.context, &other.context)
    }

    /// Both events must be timed, finished and of one device.
    pub(crate) fn elapsed_since(&self, start: &Self) -> Result<Duration> {
        self.context
            .call(|driver| driver.elapsed(start.raw(), self.raw()))
    }
}

impl Drop for PooledEvent {
    fn drop(&mut self) {
        if !process::is_forked() {
            self.context.unused_events[self.kind as usize]
                .lock()
                .extend(self.raw.take());
        }
    }
}
