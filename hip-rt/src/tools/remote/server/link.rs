//! The server's end of the connection, which all its threads share.

use std::collections::{HashMap, HashSet};
use std::io::{BufReader, Read, Write};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::mpsc::{self, Receiver, Sender};
use std::sync::{Arc, Weak};
use std::thread;
use std::time::Duration;

use crate::base::sync::Mutex;
use crate::driver::remote::frame::{self, Side};
use crate::driver::remote::protocol::{Notice, Request, WINDOW_BYTES};
use crate::driver::remote::spawn;
use crate::types::{Error, Result};

/// Often enough for a client that gives up after a second.
const PING_INTERVAL: Duration = Duration::from_millis(250);

/// A client may overshoot its window by one message.
const MAX_UNCONSUMED_BYTES: usize = 4 * WINDOW_BYTES;

type Payload = Result<Vec<u8>, String>;

pub(super) struct Link {
    /// `None` once the connection is over.
    output: Mutex<Option<Box<dyn Write + Send>>>,
    /// Dropping a sender lets its callback's stream go on. `None` once no `Resume` can come.
    held_streams: Mutex<Option<HashMap<u64, Sender<()>>>>,
    failed_devices: Mutex<HashSet<usize>>,
    unconsumed_bytes: AtomicUsize,
}

impl Link {
    /// Greets the client, and gives the requests that are not urgent.
    pub(super) fn open(
        input: Box<dyn Read + Send>,
        output: Box<dyn Write + Send>,
    ) -> Result<(Arc<Self>, Receiver<Payload>)> {
        let link = Arc::new(Self {
            output: Mutex::new(Some(output)),
            held_streams: Mutex::new(Some(HashMap::new())),
            failed_devices: Mutex::default(),
            unconsumed_bytes: AtomicUsize::new(0),
        });
        link.write(&Side::Server.greeting());
        let (sender, requests) = mpsc::channel();
        let (reader, pinger) = (Arc::clone(&link), Arc::downgrade(&link));
        spawn("hip-rt-serve-in", move || {
            if let Err(reason) = reader.read_requests(BufReader::new(input), &sender) {
                _ = sender.send(Err(reason));
            }
            reader.held_streams.lock().take();
        })?;
        spawn("hip-rt-serve-ping", move || ping(&pinger))?;
        Ok((link, requests))
    }

    fn read_requests(
        &self,
        mut input: BufReader<impl Read>,
        requests: &Sender<Payload>,
    ) -> Result<(), String> {
        if !Side::Client.expect_greeting(&mut input)? {
            return Ok(());
        }
        while let Some(payload) = frame::read(&mut input)? {
            match frame::decode(&payload)? {
                Request::Resume { callback } => {
                    self.held_streams
                        .lock()
                        .as_mut()
                        .map(|held| held.remove(&callback));
                }
                request if request.is_urgent() => {}
                _ => {
                    let size = frame::HEADER_BYTES + payload.len();
                    if self.unconsumed_bytes.fetch_add(size, Relaxed) > MAX_UNCONSUMED_BYTES {
                        return Err("the client sent more than its window".to_owned());
                    }
                    if requests.send(Ok(payload)).is_err() {
                        break;
                    }
                }
            }
        }
        Ok(())
    }

    /// Returns the size that the client counted for it.
    pub(super) fn count_consumed(&self, payload: &[u8]) -> usize {
        let size = frame::HEADER_BYTES + payload.len();
        self.unconsumed_bytes.fetch_sub(size, Relaxed);
        size
    }

    /// Returns whether the connection is still open.
    pub(super) fn send(&self, notice: &Notice<'_>) -> bool {
        let mut bytes = Vec::new();
        frame::encode(notice, &mut bytes);
        self.write(&bytes)
    }

    /// If the client is gone, the end of its requests will say so.
    fn write(&self, bytes: &[u8]) -> bool {
        let mut output = self.output.lock();
        output.take_if(|output| {
            output
                .write_all(bytes)
                .and_then(|()| output.flush())
                .is_err()
        });
        output.is_some()
    }

    pub(super) fn fail_device(&self, device: usize, failure: &Error) {
        // Held while sending, so that nothing which follows from the failure is said before it.
        let mut failed = self.failed_devices.lock();
        if failed.insert(device) {
            let cause = match failure {
                Error::DeviceFailed { cause, .. } => cause,
                other => other,
            };
            self.send(&Notice::Failed {
                device,
                reason: &cause.to_string(),
            });
        }
    }

    /// What a stream runs in place of one of the client's callbacks.
    pub(super) fn callback(self: &Arc<Self>, callback: u64) -> impl FnOnce() + Send + use<> {
        let link = Arc::clone(self);
        move || {
            let (sender, resumed) = mpsc::channel();
            link.held_streams
                .lock()
                .as_mut()
                .map(|held| held.insert(callback, sender));
            if link.send(&Notice::Callback { callback }) {
                _ = resumed.recv();
            }
        }
    }

    pub(super) fn close(&self, failure: Option<&Error>) {
        if let Some(failure) = failure {
            let reason = match failure {
                Error::Remote { reason } => reason.clone(),
                other => other.to_string(),
            };
            self.send(&Notice::Goodbye { reason: &reason });
        }
        self.output.lock().take();
        self.held_streams.lock().take();
    }
}

fn ping(link: &Weak<Link>) {
    loop {
        thread::sleep(PING_INTERVAL);
        if !link.upgrade().is_some_and(|link| link.send(&Notice::Ping)) {
            return;
        }
    }
}
