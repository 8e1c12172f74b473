//! Streams, events and callbacks on a remote device. An event is a name for its latest mark.

use std::time::Duration;

use super::Remote;
use super::protocol::{Request, Work};
use super::state::{Event, State};
use crate::driver::{Callback, EventKind, RawEvent, RawStream, StreamDriver};
use crate::types::{Priority, Result};

impl Remote {
    pub(super) fn queue(&self, stream: &RawStream, work: Work<'_>) -> Result<()> {
        self.connection.send(&Request::Queue {
            stream: stream.0 as u64,
            work,
        })
    }

    /// Fails instead if the device or the connection does.
    pub(super) fn wait_until(&self, is_ready: impl Fn(&State) -> bool) -> Result<()> {
        self.connection.wait_for(|state| {
            state
                .check_device(self.ordinal)
                .map(|()| is_ready(state).then_some(()))
        })
    }
}

impl State {
    fn mark(&mut self, stream: u64) -> u64 {
        let serial = self.new_id();
        self.push(&Request::Queue {
            stream,
            work: Work::Mark { serial },
        });
        serial
    }

    fn event(&self, event: &RawEvent) -> Event {
        self.events
            .get(&(event.0 as u64))
            .copied()
            .unwrap_or_default()
    }

    fn has_finished(&self, event: &RawEvent) -> bool {
        let Event { stream, serial, .. } = self.event(event);
        self.has_reached(stream, serial)
    }
}

impl StreamDriver for Remote {
    fn create_stream(&self, priority: Priority) -> Result<RawStream> {
        self.connection.send_with(|state| {
            let stream = state.new_id();
            state.reached.insert(stream, 0);
            state.push(&Request::OpenStream {
                stream,
                device: self.ordinal,
                priority,
            });
            RawStream(stream as usize)
        })
    }

    fn destroy_stream(&self, stream: RawStream) -> Result<()> {
        let stream = stream.0 as u64;
        self.connection.send_with(|state| {
            state.reached.remove(&stream);
            state.push(&Request::CloseStream { stream });
        })
    }

    fn synchronize_stream(&self, stream: &RawStream) -> Result<()> {
        let stream = stream.0 as u64;
        let serial = self.connection.send_with(|state| state.mark(stream))?;
        self.wait_until(|state| state.has_reached(stream, serial))
    }

    fn create_event(&self, kind: EventKind) -> Result<RawEvent> {
        let mut state = self.connection.lock();
        let id = state.new_id();
        state.events.insert(
            id,
            Event {
                is_timed: kind == EventKind::Timed,
                ..Event::default()
            },
        );
        Ok(RawEvent(id as usize))
    }

    fn destroy_event(&self, event: RawEvent) -> Result<()> {
        self.connection.lock().events.remove(&(event.0 as u64));
        Ok(())
    }

    fn record_event(&self, event: &RawEvent, stream: &RawStream) -> Result<()> {
        let (id, stream) = (event.0 as u64, stream.0 as u64);
        self.connection.send_with(|state| {
            let recorded = Event {
                stream,
                serial: state.mark(stream),
                ..state.event(event)
            };
            state.events.insert(id, recorded);
            if recorded.is_timed {
                state.timers.insert(recorded.serial, id);
            }
        })
    }

    fn wait_event(&self, stream: &RawStream, event: &RawEvent) -> Result<()> {
        let Event {
            stream: other,
            serial,
            ..
        } = self.connection.lock().event(event);
        self.queue(
            stream,
            Work::Wait {
                stream: other,
                serial,
            },
        )
    }

    fn query_event(&self, event: &RawEvent) -> Result<bool> {
        let state = self.connection.lock();
        state
            .check_device(self.ordinal)
            .map(|()| state.has_finished(event))
    }

    fn synchronize_event(&self, event: &RawEvent) -> Result<()> {
        self.wait_until(|state| state.has_finished(event))
    }

    fn elapsed(&self, start: &RawEvent, end: &RawEvent) -> Result<Duration> {
        // The caller may know that they have finished only from a later mark.
        self.wait_until(|state| state.has_finished(start) && state.has_finished(end))?;
        let state = self.connection.lock();
        let nanos = state
            .event(end)
            .device_nanos
            .saturating_sub(state.event(start).device_nanos);
        Ok(Duration::from_nanos(nanos.try_into().unwrap_or(0)))
    }

    fn add_callback(&self, stream: &RawStream, callback: Callback) -> Result<()> {
        self.connection.send_with(|state| {
            let id = state.new_id();
            state.callbacks.insert(id, callback);
            state.push(&Request::Queue {
                stream: stream.0 as u64,
                work: Work::Callback { callback: id },
            });
        })
    }

    /// Host memory is sent when later work is submitted, so the function must have run by then.
    /// The wait also brings back what earlier work wrote.
    fn add_callback_on_memory(&self, stream: &RawStream, callback: Callback) -> Result<()> {
        self.synchronize_stream(stream).map(|()| callback())
    }
}
