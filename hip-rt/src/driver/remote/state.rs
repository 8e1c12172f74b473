//! What the client knows of the server, and how each notice changes that.

use std::collections::HashMap;

use super::mirrors::Mirrors;
use super::protocol::{Answer, KernelInfo, Notice, Refusal, Request};
use super::{error, frame};
use crate::driver::Callback;
use crate::types::{Error, Properties, Result};

#[derive(Default)]
pub(super) struct State {
    /// Frames that have not been written yet.
    pub outbox: Vec<u8>,
    pub unconsumed_bytes: usize,
    /// Why the connection is over.
    pub ended: Option<Error>,
    last_id: u64,

    pub hello: Option<(String, Vec<Properties>)>,
    /// By ticket, the questions that have been asked.
    pub answers: HashMap<u64, Option<Result<Answer, Refusal>>>,
    failed_devices: HashMap<usize, Error>,
    pub peer_paths: HashMap<(usize, usize), bool>,

    /// By open stream, the serial of the newest mark that it has reached.
    pub reached: HashMap<u64, u64>,
    pub events: HashMap<u64, Event>,
    /// By serial, the timed events that wait for their time.
    pub timers: HashMap<u64, u64>,
    pub callbacks: HashMap<u64, Callback>,
    pub mirrors: Mirrors,

    /// By module, each kernel's name and handle, or why it cannot be launched.
    pub modules: HashMap<u64, HashMap<String, Result<u64, String>>>,
    pub functions: HashMap<u64, Function>,
}

#[derive(Clone, Copy, Default)]
pub(super) struct Event {
    pub is_timed: bool,
    pub stream: u64,
    pub serial: u64,
    pub device_nanos: i64,
}

#[derive(Clone, Copy)]
pub(super) struct Function {
    pub module: u64,
    pub index: usize,
    pub info: KernelInfo,
}

impl State {
    /// Ids of every kind come from one ascending series.
    pub(super) fn new_id(&mut self) -> u64 {
        self.last_id += 1;
        self.last_id
    }

    pub(super) fn push(&mut self, request: &Request<'_>) {
        let size = frame::encode(request, &mut self.outbox);
        if !request.is_urgent() {
            self.unconsumed_bytes += size;
        }
    }

    pub(super) fn check_open(&self) -> Result<()> {
        self.ended.clone().map_or(Ok(()), Err)
    }

    pub(super) fn check_device(&self, device: usize) -> Result<()> {
        self.failed_devices
            .get(&device)
            .cloned()
            .map_or_else(|| self.check_open(), Err)
    }

    /// A stream is closed only once it has finished.
    pub(super) fn has_reached(&self, stream: u64, serial: u64) -> bool {
        self.reached
            .get(&stream)
            .is_none_or(|&reached| reached >= serial)
    }

    /// Returns a callback that is due. An error ends the connection.
    pub(super) fn apply(&mut self, notice: Notice<'_>) -> Result<Option<(u64, Callback)>, String> {
        let unasked = || "the server sent something that was not asked for".to_owned();
        match notice {
            Notice::Ping => {}
            Notice::Hello { devices, .. } if devices.is_empty() => {
                return Err("the server has no device".to_owned());
            }
            Notice::Hello {
                description,
                devices,
            } => {
                self.hello = Some((
                    description.to_owned(),
                    devices.into_iter().map(|info| info.0).collect(),
                ));
            }
            Notice::Goodbye { reason } => return Err(reason.to_owned()),
            Notice::Answer { ticket, answer } => {
                *self.answers.get_mut(&ticket).ok_or_else(unasked)? = Some(answer)
            }
            Notice::Data { serial, bytes } => {
                self.mirrors.receive(serial, bytes).ok_or_else(unasked)?
            }
            Notice::Reached {
                stream,
                serial,
                device_nanos,
            } => {
                if self.mirrors.awaits_data_before(stream, serial) {
                    return Err("the server left out data that was asked for".to_owned());
                }
                if let Some(reached) = self.reached.get_mut(&stream) {
                    *reached = serial.max(*reached);
                }
                let timer = self
                    .timers
                    .remove(&serial)
                    .and_then(|event| self.events.get_mut(&event));
                if let Some(event) = timer.filter(|event| event.serial == serial) {
                    event.device_nanos = device_nanos;
                }
            }
            Notice::Callback { callback } => {
                return self
                    .callbacks
                    .remove_entry(&callback)
                    .map(Some)
                    .ok_or_else(unasked);
            }
            Notice::Failed { device, reason } => {
                _ = self
                    .failed_devices
                    .entry(device)
                    .or_insert_with(|| error(reason))
            }
            Notice::Consumed { bytes } => {
                self.unconsumed_bytes = self.unconsumed_bytes.saturating_sub(bytes)
            }
        }
        Ok(None)
    }
}
