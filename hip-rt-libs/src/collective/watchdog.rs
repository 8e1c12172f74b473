//! A thread that stops a collective whose peer has gone, since its kernel would spin for good.

use std::sync::{Arc, Mutex, mpsc};
use std::time::Duration;

use hip_rt::{Event, Result};

use super::nccl::{Connection, spawn};
use super::rank::JOIN;
use crate::engine::lock;

/// Dropping it lets the thread close the connection, which may take as long as the time limit.
pub(super) struct Watchdog {
    queued: mpsc::Sender<(&'static str, Arc<Event>)>,
    /// The end of the last call, which follows all the others.
    last: Mutex<Option<Arc<Event>>>,
}

impl Watchdog {
    pub fn start(connection: &Arc<Connection>) -> Result<Self> {
        let (queued, calls) = mpsc::channel::<(_, Arc<Event>)>();
        let watched = Arc::clone(connection);
        let watch = move || {
            for (name, end) in calls {
                if let Err(cause) = watched.wait(name, &end, Duration::ZERO) {
                    watched.device.abandon(cause);
                    return watched.abort();
                }
            }
            watched.close();
        };
        spawn(JOIN, watch)?;
        Ok(Self {
            queued,
            last: Mutex::default(),
        })
    }

    /// `end` follows the call's work.
    pub fn watch(&self, name: &'static str, end: Event) {
        let end = Arc::new(end);
        *lock(&self.last) = Some(Arc::clone(&end));
        // The thread leaves early only after it has failed the device.
        _ = self.queued.send((name, end));
    }

    /// Waits for the calls that are queued, for as long as the thread lets them run.
    pub fn wait(&self) -> Result<()> {
        let last = lock(&self.last).take();
        last.map_or(Ok(()), |end| end.synchronize())
    }
}
