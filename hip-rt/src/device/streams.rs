//! A device's streams. Destroying one waits for its work, so a dropped stream is kept, and reused
//! with its counters running on.

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;

use crate::context::Context;
use crate::ordering::{Point, Queue, Timeline};
use crate::sync::Mutex;
use crate::{Priority, Result};

/// How many dropped streams outlast a `synchronize`.
const KEPT_SPARES: usize = 8;

/// With this many dropped streams, one is reused even though it is busy, which only adds waiting.
const MAX_BUSY_SPARES: usize = 64;

#[derive(Default)]
pub(crate) struct Streams(Mutex<State>);

#[derive(Default)]
struct State {
    /// Every stream that has not been destroyed, by id.
    all: BTreeMap<u64, Arc<Timeline>>,
    /// The dropped ones, oldest first.
    spares: VecDeque<(Priority, Arc<Queue>)>,
}

impl Streams {
    pub(super) fn take(&self, context: &Arc<Context>, priority: Priority) -> Result<Arc<Queue>> {
        context.check()?;
        if let Some((queue, crowded)) = self.pop_spare(priority) {
            if crowded || queue.timeline().latest().poll()? {
                return Ok(queue);
            }
            self.put_back(priority, queue);
        }
        let stream = context.call(|driver| driver.create_stream(priority))?;
        let queue = Queue::new(Arc::clone(context), stream);
        let timeline = Arc::clone(queue.timeline());
        self.0.lock().all.insert(timeline.id(), timeline);
        Ok(Arc::new(queue))
    }

    fn pop_spare(&self, priority: Priority) -> Option<(Arc<Queue>, bool)> {
        let spares = &mut self.0.lock().spares;
        let crowded = spares.len() >= MAX_BUSY_SPARES;
        let index = spares.iter().position(|spare| spare.0 == priority)?;
        Some((spares.remove(index)?.1, crowded))
    }

    pub(crate) fn put_back(&self, priority: Priority, queue: Arc<Queue>) {
        self.0.lock().spares.push_back((priority, queue));
    }

    /// The newest submission of each stream that may still have work.
    pub(crate) fn latest(&self) -> Vec<Point> {
        let state = self.0.lock();
        let points = state.all.values().map(Timeline::latest);
        points.filter(|point| !point.is_known_finished()).collect()
    }

    /// Destroys the idle spares beyond those that are kept.
    pub(super) fn destroy_spares(&self, context: &Context) -> Result<()> {
        let excess = self.0.lock().spares.len().saturating_sub(KEPT_SPARES);
        for _ in 0..excess {
            let Some((priority, queue)) = self.0.lock().spares.pop_front() else {
                break;
            };
            if !queue.timeline().latest().poll()? {
                self.put_back(priority, queue);
                continue;
            }
            let id = queue.timeline().id();
            match Arc::try_unwrap(queue).and_then(|queue| queue.into_stream().map_err(Arc::new)) {
                Ok(stream) => {
                    let _timeline = self.0.lock().all.remove(&id);
                    context.call(|driver| driver.destroy_stream(stream))?;
                }
                Err(still_in_sight) => self.put_back(priority, still_in_sight),
            }
        }
        Ok(())
    }
}
