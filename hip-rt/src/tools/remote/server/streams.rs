//! The client's streams. Each has a thread that tells the client of its progress, in order.

use std::collections::{BTreeMap, HashMap};
use std::sync::mpsc::{self, Receiver, Sender};
use std::sync::{Arc, Condvar, PoisonError};
use std::time::Duration;

use super::invalid;
use super::link::Link;
use super::modules::unknown;
use crate::api::{Device, Event, PinnedBuffer, Stream};
use crate::base::sync::Mutex;
use crate::driver::remote::protocol::Notice;
use crate::driver::remote::spawn;
use crate::order::Use;
use crate::types::{Priority, Result};

const MAX_STREAMS: usize = 4096;

/// With this much read back and not yet sent, the server takes no more requests.
const MAX_UNSENT_BYTES: usize = 256 << 20;

/// Drivers give times as `f32` milliseconds, which are too coarse over longer spans.
const ANCHOR_LIFE: Duration = Duration::from_secs(1);

pub(super) struct Streams {
    link: Arc<Link>,
    open: HashMap<u64, Served>,
    /// By device.
    clocks: Vec<Arc<Clock>>,
    unsent_bytes: Arc<Watched<usize>>,
}

struct Served {
    device: usize,
    /// `None` if its device failed to make it.
    stream: Option<(Stream, Sender<Report>)>,
    /// By serial, the marks that the client has not been told of.
    marks: Arc<Watched<BTreeMap<u64, Event>>>,
}

enum Report {
    Data {
        serial: u64,
        staged: PinnedBuffer<u8>,
        bytes: usize,
        copied: Event,
    },
    Reached {
        serial: u64,
        event: Event,
    },
    /// Holds back later reports until another stream's mark has been reported.
    After {
        marks: Arc<Watched<BTreeMap<u64, Event>>>,
        serial: u64,
    },
}

impl Streams {
    pub(super) fn new(link: &Arc<Link>, devices: usize) -> Self {
        let clocks = (0..devices).map(|_| Arc::default()).collect();
        Self {
            link: Arc::clone(link),
            open: HashMap::new(),
            clocks,
            unsent_bytes: Arc::default(),
        }
    }

    pub(super) fn open(
        &mut self,
        id: u64,
        ordinal: usize,
        device: &Device,
        priority: Priority,
    ) -> Result<()> {
        if self.open.len() == MAX_STREAMS || self.open.contains_key(&id) {
            return Err(invalid(format_args!(
                "stream {id} is open already, or {MAX_STREAMS} others are"
            )));
        }
        let served = self.open.entry(id).or_insert(Served {
            device: ordinal,
            stream: None,
            marks: Arc::default(),
        });
        let (stream, (reports, received)) =
            (device.stream_with_priority(priority)?, mpsc::channel());
        let reporter = Reporter {
            link: Arc::clone(&self.link),
            device: ordinal,
            stream: id,
            marks: Arc::clone(&served.marks),
            clock: Arc::clone(&self.clocks[ordinal]),
            unsent_bytes: Arc::clone(&self.unsent_bytes),
        };
        spawn("hip-rt-serve-out", move || reporter.run(received))?;
        served.stream = Some((stream, reports));
        Ok(())
    }

    pub(super) fn close(&mut self, id: u64) -> Result<()> {
        self.open
            .remove(&id)
            .map(drop)
            .ok_or_else(|| unknown("stream", id))
    }

    pub(super) fn device_of(&self, id: u64) -> Result<usize> {
        Ok(self.served(id)?.device)
    }

    pub(super) fn get(&self, id: u64) -> Result<&Stream> {
        Ok(&self.parts(id)?.0)
    }

    pub(super) fn read_back(&self, id: u64, serial: u64, from: Use<'_>) -> Result<()> {
        let (stream, reports) = self.parts(id)?;
        self.unsent_bytes
            .wait_until(|&bytes| bytes < MAX_UNSENT_BYTES);
        let (staged, bytes) = (stream.stage_out(from)?, from.byte_len());
        let report = Report::Data {
            serial,
            staged,
            bytes,
            copied: stream.record()?,
        };
        self.unsent_bytes.change(|unsent| *unsent += bytes);
        _ = reports.send(report);
        Ok(())
    }

    pub(super) fn mark(&self, id: u64, serial: u64) -> Result<()> {
        let (stream, reports) = self.parts(id)?;
        let event = stream.record()?;
        self.served(id)?
            .marks
            .change(|marks| marks.insert(serial, event.clone()));
        _ = reports.send(Report::Reached { serial, event });
        Ok(())
    }

    pub(super) fn wait(&self, id: u64, other: u64, serial: u64) -> Result<()> {
        let (stream, reports) = self.parts(id)?;
        // A stream that is closed has finished, as has a mark that was reported.
        let Some(marks) = self.open.get(&other).map(|other| Arc::clone(&other.marks)) else {
            return Ok(());
        };
        let Some(event) = marks.change(|marks| marks.get(&serial).cloned()) else {
            return Ok(());
        };
        _ = reports.send(Report::After { marks, serial });
        stream.wait(&event)
    }

    fn served(&self, id: u64) -> Result<&Served> {
        self.open.get(&id).ok_or_else(|| unknown("stream", id))
    }

    fn parts(&self, id: u64) -> Result<&(Stream, Sender<Report>)> {
        // Its device's failure has been reported, and only the first is.
        self.served(id)?
            .stream
            .as_ref()
            .ok_or(crate::types::Error::OutOfMemory { bytes: None })
    }
}

struct Reporter {
    link: Arc<Link>,
    device: usize,
    stream: u64,
    marks: Arc<Watched<BTreeMap<u64, Event>>>,
    clock: Arc<Clock>,
    unsent_bytes: Arc<Watched<usize>>,
}

impl Reporter {
    fn run(self, reports: Receiver<Report>) {
        for report in reports {
            match report {
                Report::Data {
                    serial,
                    staged,
                    bytes,
                    copied,
                } => {
                    self.send_or_fail(|| {
                        copied.synchronize()?;
                        Ok(self.link.send(&Notice::Data {
                            serial,
                            bytes: &staged.read()?[..bytes],
                        }))
                    });
                    self.unsent_bytes.change(|unsent| *unsent -= bytes);
                }
                Report::Reached { serial, event } => {
                    self.send_or_fail(|| {
                        event.synchronize()?;
                        let device_nanos = self.clock.nanos_at(event)?;
                        Ok(self.link.send(&Notice::Reached {
                            stream: self.stream,
                            serial,
                            device_nanos,
                        }))
                    });
                    self.marks.change(|marks| marks.remove(&serial));
                }
                Report::After { marks, serial } => {
                    marks.wait_until(|marks| !marks.contains_key(&serial))
                }
            }
        }
    }

    fn send_or_fail(&self, send: impl FnOnce() -> Result<bool>) {
        if let Err(failure) = send() {
            self.link.fail_device(self.device, &failure);
        }
    }
}

/// A device's time, counted from its first mark: a recent event, and the time of that.
#[derive(Default)]
struct Clock(Mutex<Option<(Event, i64)>>);

impl Clock {
    /// `event` has finished.
    fn nanos_at(&self, event: Event) -> Result<i64> {
        let mut clock = self.0.lock();
        let (anchor, anchor_nanos) = clock.get_or_insert_with(|| (event.clone(), 0));
        let after = event.elapsed_since(anchor)?;
        let before = if after.is_zero() {
            anchor.elapsed_since(&event)?
        } else {
            Duration::ZERO
        };
        let nanos = *anchor_nanos + after.as_nanos() as i64 - before.as_nanos() as i64;
        if after > ANCHOR_LIFE {
            *clock = Some((event, nanos));
        }
        Ok(nanos)
    }
}

/// A value whose changes can be waited for.
#[derive(Default)]
struct Watched<T> {
    value: Mutex<T>,
    changed: Condvar,
}

impl<T> Watched<T> {
    fn change<R>(&self, change: impl FnOnce(&mut T) -> R) -> R {
        let result = change(&mut self.value.lock());
        self.changed.notify_all();
        result
    }

    fn wait_until(&self, is_ready: impl Fn(&T) -> bool) {
        let waited = self
            .changed
            .wait_while(self.value.lock(), |value| !is_ready(value));
        drop(waited.unwrap_or_else(PoisonError::into_inner));
    }
}
