//! A device's streams. Destroying one waits for its work, so a dropped stream is kept, and reused
//! with its counters running on.

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;

use super::{Context, Point, Queue, Timeline};
use crate::base::backoff::Backoff;
use crate::base::sync::Mutex;
use crate::driver::RawStream;
use crate::types::{Priority, Result};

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
    /// Those that other libraries own, by handle. They are never reused or destroyed.
    foreign: BTreeMap<usize, Arc<Queue>>,
    /// Those that are unlike any other, and so are destroyed once nothing else holds them.
    single_use: Vec<Arc<Queue>>,
}

impl Streams {
    pub(crate) fn take(&self, context: &Arc<Context>, priority: Priority) -> Result<Arc<Queue>> {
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

    /// One handle has one queue, however often it is asked for.
    pub(crate) fn adopt(&self, context: &Arc<Context>, stream: RawStream) -> Arc<Queue> {
        let State { all, foreign, .. } = &mut *self.0.lock();
        let queue = foreign.entry(stream.as_ptr().addr()).or_insert_with(|| {
            let queue = Queue::new(Arc::clone(context), stream);
            all.insert(queue.timeline().id(), Arc::clone(queue.timeline()));
            Arc::new(queue)
        });
        Arc::clone(queue)
    }

    /// Forgets a stream whose work has finished, or gives its queue back if something else holds it.
    pub(crate) fn forget(&self, queue: Arc<Queue>) -> Result<(), Arc<Queue>> {
        let mut queue = {
            let State {
                all,
                foreign,
                single_use,
                ..
            } = &mut *self.0.lock();
            let handle = queue.stream().as_ptr().addr();
            let is_adopted = (foreign.get(&handle)).is_some_and(|own| Arc::ptr_eq(own, &queue));
            let single = single_use.iter().position(|own| Arc::ptr_eq(own, &queue));
            if Arc::strong_count(&queue) > 1 + usize::from(is_adopted || single.is_some())
                || !queue.timeline().latest().is_known_finished()
            {
                return Err(queue);
            }
            if is_adopted {
                foreign.remove(&handle);
            }
            if let Some(index) = single {
                single_use.swap_remove(index);
            }
            all.remove(&queue.timeline().id());
            Arc::into_inner(queue)
        };
        // Another thread may still be asking whether the last work has finished.
        let mut backoff = Backoff::new();
        while let Some(Err(in_sight)) = queue.map(Queue::into_stream) {
            queue = Some(in_sight);
            backoff.pause();
        }
        Ok(())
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
    pub(crate) fn destroy_spares(&self, context: &Context) -> Result<()> {
        let excess = self.0.lock().spares.len().saturating_sub(KEPT_SPARES);
        for _ in 0..excess {
            let Some((priority, queue)) = self.0.lock().spares.pop_front() else {
                break;
            };
            if let Some(busy) = self.destroy_if_idle(context, queue)? {
                self.put_back(priority, busy);
            }
        }
        Ok(())
    }

    pub(crate) fn add_single_use(&self, context: &Arc<Context>, stream: RawStream) -> Arc<Queue> {
        let queue = Arc::new(Queue::new(Arc::clone(context), stream));
        let state = &mut *self.0.lock();
        state
            .all
            .insert(queue.timeline().id(), Arc::clone(queue.timeline()));
        state.single_use.push(Arc::clone(&queue));
        queue
    }

    /// Destroys the single-use streams that were dropped, and are idle.
    pub(crate) fn destroy_single_use(&self, context: &Context) -> Result<()> {
        if context.defers_releases() {
            return Ok(());
        }
        let is_dropped = |queue: &mut Arc<Queue>| Arc::strong_count(queue) == 1;
        let dropped: Vec<_> = self
            .0
            .lock()
            .single_use
            .extract_if(.., is_dropped)
            .collect();
        for queue in dropped {
            let busy = self.destroy_if_idle(context, queue)?;
            self.0.lock().single_use.extend(busy);
        }
        Ok(())
    }

    /// Gives the queue back if it has work, or another thread is still looking at it.
    fn destroy_if_idle(&self, context: &Context, queue: Arc<Queue>) -> Result<Option<Arc<Queue>>> {
        if !queue.timeline().latest().poll()? {
            return Ok(Some(queue));
        }
        let id = queue.timeline().id();
        match Arc::try_unwrap(queue).and_then(|queue| queue.into_stream().map_err(Arc::new)) {
            Ok(stream) => {
                let _timeline = self.0.lock().all.remove(&id);
                context.call(|driver| driver.destroy_stream(stream))?;
                Ok(None)
            }
            Err(still_in_sight) => Ok(Some(still_in_sight)),
        }
    }
}
