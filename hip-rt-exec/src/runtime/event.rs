//! HIP's events, which unlike hip-rt's can be recorded again.

use std::sync::{Arc, Mutex};

use super::capture::{self, Moment};
use super::gpu::Gpu;
use super::queue::Queue;
use super::table::{Handle, Table, lock};
use crate::error::{Error, Result, require};

pub static EVENTS: Table<Event> = Table::new();

pub struct Event {
    pub gpu: &'static Gpu,
    pub is_timed: bool,
    latest: Mutex<Recorded>,
}

#[derive(Clone)]
enum Recorded {
    Never,
    OnStream(hip_rt::Event),
    InCapture(Moment),
}

impl Event {
    pub fn new(gpu: &'static Gpu, is_timed: bool) -> Self {
        Self {
            gpu,
            is_timed,
            latest: Mutex::new(Recorded::Never),
        }
    }

    pub fn get(handle: Handle) -> Result<Arc<Self>> {
        EVENTS.get(handle).ok_or(Error::InvalidHandle)
    }

    pub fn record(&self, queue: &Arc<Queue>) -> Result {
        let recorded = match capture::moment(queue)? {
            Some(moment) => Recorded::InCapture(moment),
            None => {
                require(self.gpu.device == queue.gpu.device, Error::InvalidHandle)?;
                Recorded::OnStream(queue.run(|stream| Ok(stream.record()?))?)
            }
        };
        *lock(&self.latest) = recorded;
        Ok(())
    }

    pub fn make_wait(&self, queue: &Arc<Queue>) -> Result {
        let latest = lock(&self.latest).clone();
        match latest {
            Recorded::Never => Ok(()),
            Recorded::OnStream(event) => queue.run(|stream| Ok(stream.wait(&event)?)),
            Recorded::InCapture(moment) => capture::follow(queue, &moment),
        }
    }

    /// What the host can ask about. An event that was never recorded counts as finished.
    pub fn on_stream(&self) -> Result<Option<hip_rt::Event>> {
        let latest = lock(&self.latest).clone();
        match latest {
            Recorded::Never => Ok(None),
            Recorded::OnStream(event) => Ok(Some(event)),
            Recorded::InCapture(moment) => capture::forbid_asking(&moment).map(|()| None),
        }
    }
}
