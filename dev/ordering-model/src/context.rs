//! hip-rt's way to a driver, over the model. Other threads may run before and after every call.

use std::cell::Cell;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use shuttle::rand::{Rng, thread_rng};

use crate::driver::{Clock, EventKind, Gpu, RawStream, join};
use crate::{Error, Result};

shuttle::thread_local! {
    static LAUNCH_FAILS: Cell<bool> = Cell::new(false);
}

/// Whether this thread's next launch is going to fail.
pub fn launch_fails() -> bool {
    LAUNCH_FAILS.with(Cell::get)
}

pub fn set_launch_fails(fails: bool) {
    LAUNCH_FAILS.with(|cell| cell.set(fails));
}

/// Its lock is std's, which shuttle does not see: a driver call is one step.
#[derive(Debug, Default)]
pub struct Context(Mutex<Gpu>);

impl Context {
    pub fn call<T>(&self, call: impl FnOnce(&mut Gpu) -> T) -> Result<T> {
        shuttle::thread::sleep(Duration::ZERO);
        let result = call(&mut self.0.lock().unwrap());
        shuttle::thread::sleep(Duration::ZERO);
        Ok(result)
    }

    pub fn check(&self) -> Result<()> {
        Ok(())
    }

    pub fn poison(&self, cause: Error) -> Error {
        unreachable!("only launches fail here, but a wait failed with {cause:?}")
    }

    pub fn event(self: &Arc<Self>, kind: EventKind) -> Result<PooledEvent> {
        Ok(PooledEvent {
            context: Arc::clone(self),
            recorded: Mutex::default(),
            kind,
        })
    }

    pub fn wait_event(&self, stream: &RawStream, event: &PooledEvent) -> Result<()> {
        self.call(|gpu| join(&mut gpu.streams[stream.0], event.clock()))
    }

    pub fn synchronize_stream(&self, stream: &RawStream) -> Result<()> {
        self.call(|gpu| join(&mut gpu.finished, gpu.streams[stream.0]))
    }
}

#[derive(Debug)]
pub struct PooledEvent {
    context: Arc<Context>,
    recorded: Mutex<Clock>,
    kind: EventKind,
}

impl PooledEvent {
    fn clock(&self) -> Clock {
        *self.recorded.lock().unwrap()
    }

    pub fn kind(&self) -> EventKind {
        self.kind
    }

    pub fn is_reusable(&self) -> bool {
        true
    }

    pub fn record(&self, stream: &RawStream) -> Result<()> {
        (self.context).call(|gpu| *self.recorded.lock().unwrap() = gpu.streams[stream.0])
    }

    pub fn record_in_submission(&self, stream: &RawStream) -> Result<()> {
        self.record(stream)
    }

    pub fn query(&self) -> Result<bool> {
        match thread_rng().gen_ratio(1, 3) {
            true => self.synchronize().map(|()| true),
            false => Ok(false),
        }
    }

    pub fn synchronize(&self) -> Result<()> {
        (self.context).call(|gpu| join(&mut gpu.finished, self.clock()))
    }
}
