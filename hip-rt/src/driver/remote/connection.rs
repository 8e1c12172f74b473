//! The client's end of a connection: a thread that writes, one that reads, and one that notices
//! when the server has gone silent.

use std::io::{self, BufReader, Read, Write};
use std::ops::Deref;
use std::process::Child;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Condvar, PoisonError};
use std::time::Duration;
use std::{mem, thread};

use hip_rt_codeobj::CodeObject;

use super::frame::{self, Side};
use super::peer::{Peer, reap};
use super::protocol::{Answer, Question, Refusal, Request, WINDOW_BYTES};
use super::state::State;
use super::{error, spawn};
use crate::base::process;
use crate::base::sync::{Mutex, MutexGuard};
use crate::driver::Callback;
use crate::types::{Error, Properties, Result};

/// Silence is counted in these, not on the clock, so that time stopped in a debugger is none.
const TICK: Duration = Duration::from_millis(500);

/// Closes the connection when dropped.
pub(super) struct Connection(Arc<Shared>);

pub(super) struct Shared {
    name: String,
    state: Mutex<State>,
    /// For those who wait for the server.
    changed: Condvar,
    /// For the thread that writes.
    has_output: Condvar,
    heard: AtomicBool,
    child: Mutex<Option<Child>>,
    /// The images that the server holds, least recently used first. Locked while one is loaded.
    pub images: Mutex<Vec<(u64, CodeObject)>>,
}

impl Connection {
    /// Also gives what the server says of itself, and its devices.
    pub(super) fn open(peer: Peer) -> Result<(Arc<Self>, String, Vec<Properties>)> {
        let Peer {
            name,
            input,
            output,
            child,
            patience,
        } = peer;
        let mut state = State::default();
        state.outbox = Side::Client.greeting();
        let connection = Self(Arc::new(Shared {
            name,
            state: Mutex::new(state),
            changed: Condvar::new(),
            has_output: Condvar::new(),
            heard: AtomicBool::new(false),
            child: Mutex::new(child),
            images: Mutex::default(),
        }));
        let [writer, reader, watcher] = [(); 3].map(|()| Arc::clone(&connection.0));
        spawn("hip-rt-remote-out", move || writer.write_requests(output))?;
        spawn("hip-rt-remote-in", move || reader.read_notices(input))?;
        spawn("hip-rt-remote-watch", move || watcher.watch(patience))?;
        let (description, devices) =
            connection.wait_for(|state| state.check_open().map(|()| state.hello.take()))?;
        Ok((Arc::new(connection), description, devices))
    }
}

impl Deref for Connection {
    type Target = Shared;

    fn deref(&self) -> &Shared {
        &self.0
    }
}

impl Drop for Connection {
    fn drop(&mut self) {
        if !process::is_forked() {
            self.end("the connection was closed");
        }
    }
}

impl Shared {
    pub(super) fn lock(&self) -> MutexGuard<'_, State> {
        self.state.lock()
    }

    /// Waits until `ready` gives a value or an error.
    pub(super) fn wait_for<T>(
        &self,
        mut ready: impl FnMut(&mut State) -> Result<Option<T>>,
    ) -> Result<T> {
        let mut state = self.lock();
        loop {
            if let Some(value) = ready(&mut state)? {
                return Ok(value);
            }
            process::check()?;
            state = self
                .changed
                .wait_timeout(state, TICK)
                .unwrap_or_else(PoisonError::into_inner)
                .0;
        }
    }

    /// Runs `send`, which pushes requests, once there is room in the window.
    pub(super) fn send_with<T>(&self, send: impl FnOnce(&mut State) -> T) -> Result<T> {
        let mut send = Some(send);
        self.wait_for(|state| {
            state.check_open()?;
            let Some(send) = send.take_if(|_| state.unconsumed_bytes < WINDOW_BYTES) else {
                return Ok(None);
            };
            // With more to write, the writer is awake or has been woken.
            if state.outbox.is_empty() {
                self.has_output.notify_one();
            }
            Ok(Some(send(state)))
        })
    }

    pub(super) fn send(&self, request: &Request<'_>) -> Result<()> {
        self.send_with(|state| state.push(request))
    }

    pub(super) fn ask(&self, device: usize, question: Question<'_>) -> Result<Answer> {
        let ticket = self.send_with(|state| {
            let ticket = state.new_id();
            state.answers.insert(ticket, None);
            state.push(&Request::Ask {
                ticket,
                device,
                question,
            });
            ticket
        })?;
        let answer = self.wait_for(|state| match state.answers.get(&ticket) {
            Some(Some(_)) => Ok(state.answers.remove(&ticket).flatten()),
            _ => state.check_open().map(|()| None),
        })?;
        answer.map_err(|refusal| match refusal {
            Refusal::OutOfMemory => Error::OutOfMemory { bytes: None },
            Refusal::Other(reason) => error(reason),
        })
    }

    fn send_urgently(&self, request: &Request<'_>) {
        self.lock().push(request);
        self.has_output.notify_one();
    }

    /// Only the first reason counts.
    fn end(&self, reason: impl std::fmt::Display) {
        let _never_run = {
            let mut state = self.lock();
            state
                .ended
                .get_or_insert_with(|| error(format_args!("`{}`: {reason}", self.name)));
            mem::take(&mut state.callbacks)
        };
        self.changed.notify_all();
        self.has_output.notify_one();
    }

    /// If writing fails, the reader learns why.
    fn write_requests(&self, mut output: Box<dyn Write + Send>) {
        let mut bytes = Vec::new();
        loop {
            let is_idle = |state: &mut State| state.outbox.is_empty() && state.ended.is_none();
            let mut state = self
                .has_output
                .wait_while(self.lock(), is_idle)
                .unwrap_or_else(PoisonError::into_inner);
            if state.ended.is_some() {
                return;
            }
            mem::swap(&mut bytes, &mut state.outbox);
            drop(state);
            if output
                .write_all(&bytes)
                .and_then(|()| output.flush())
                .is_err()
            {
                drop(output);
                thread::sleep(2 * TICK);
                return self.end("the command no longer reads its input");
            }
            bytes.clear();
        }
    }

    fn read_notices(self: Arc<Self>, input: Box<dyn Read + Send>) {
        let mut input = BufReader::with_capacity(64 << 10, Heard(input, &self.heard));
        let read = Side::Server.expect_greeting(&mut input).and_then(|_| {
            while let Some(payload) = frame::read(&mut input)? {
                let notice = frame::decode(&payload)?;
                let due = self.lock().apply(notice)?;
                self.changed.notify_all();
                due.into_iter()
                    .try_for_each(|(id, callback)| self.call_back(id, callback))?;
            }
            Ok(())
        });
        if let Err(reason) = read {
            return self.end(reason);
        }
        let child = self.child.lock().take();
        let status = child
            .and_then(reap)
            .map(|status| format!(" ({status})"))
            .unwrap_or_default();
        self.end(format_args!(
            "the command ended{status}; its standard error may say why"
        ));
    }

    /// Each on a thread of its own, so that one which blocks holds up only its stream.
    fn call_back(self: &Arc<Self>, id: u64, callback: Callback) -> Result<(), String> {
        let shared = Arc::clone(self);
        let run = move || {
            callback();
            shared.send_urgently(&Request::Resume { callback: id });
        };
        spawn("hip-rt-callback", run).map_err(|error| error.to_string())
    }

    fn watch(&self, patience: Duration) {
        let mut silence = Duration::ZERO;
        while self.lock().ended.is_none() {
            thread::sleep(TICK);
            silence = if self.heard.swap(false, Relaxed) {
                Duration::ZERO
            } else {
                silence + TICK
            };
            if silence >= patience {
                self.end(format_args!(
                    "nothing was heard for {patience:?}; HIP_RT_REMOTE_TIMEOUT sets that time"
                ));
            }
            // Bytes lost from the last message would otherwise leave the server waiting for them.
            self.send_urgently(&Request::Ping);
        }
        let child = self.child.lock().take();
        child.map(reap);
    }
}

/// Notes every byte that arrives, so that a long message on a slow line is not silence.
struct Heard<'a>(Box<dyn Read + Send>, &'a AtomicBool);

impl Read for Heard<'_> {
    fn read(&mut self, bytes: &mut [u8]) -> io::Result<usize> {
        self.0.read(bytes).inspect(|_| self.1.store(true, Relaxed))
    }
}
