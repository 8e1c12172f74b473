//! Turns records into a file, on a thread of its own.

use std::collections::HashMap;
use std::fs::File;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Instant;

use super::chrome::Chrome;
use super::clock::{Clocks, Label};
use super::file;
use super::record::{Call, Record, Timer, What};
use crate::types::{Error, Result};

/// With this many pieces of work unfinished, later ones get no device times.
const MAX_TIMERS: usize = 1 << 16;

/// Text is written out in pieces of about this size.
const WRITE_BYTES: usize = 256 << 10;

pub(super) struct Writer {
    path: PathBuf,
    file: File,
    chrome: Chrome,
    /// By call, the timers whose call has not returned yet.
    unnamed: HashMap<u64, Vec<Timer>>,
    clocks: Clocks,
    timers: usize,
}

impl Writer {
    pub(super) fn create(path: &Path) -> Result<Self> {
        let mut writer = Self {
            file: file::create(path).map_err(|cause| Error::io("write the trace", path, cause))?,
            path: path.to_owned(),
            chrome: Chrome::new(Instant::now()),
            unnamed: HashMap::new(),
            clocks: Clocks::default(),
            timers: 0,
        };
        writer.flush()?;
        Ok(writer)
    }

    pub(super) fn has_room_for_timers(&self) -> bool {
        self.timers < MAX_TIMERS
    }

    /// Writes `records`, and the device times that have become known.
    pub(super) fn write(
        &mut self,
        records: impl Iterator<Item = Record>,
        is_last: bool,
    ) -> Result<()> {
        for record in records {
            match record {
                Record::Thread { number, name } => self.chrome.thread(number, &name),
                Record::Timer(timer) => {
                    self.timers += 1;
                    self.unnamed.entry(timer.call).or_default().push(timer);
                }
                Record::Call(call) => self.call(&call),
            }
            if self.chrome.text().len() >= WRITE_BYTES {
                self.flush()?;
            }
        }
        self.timers -= self.clocks.take_finished(|piece| self.chrome.piece(piece));
        if is_last {
            self.chrome.close();
        }
        self.flush()
    }

    fn call(&mut self, call: &Call) {
        let name = call.what.name();
        self.chrome.call(call, &name);
        if let Some(timers) = self.unnamed.remove(&call.id) {
            let moves_bytes = matches!(call.what, What::Copy { .. } | What::Fill { .. });
            let label = Arc::new(Label { name, moves_bytes });
            timers
                .into_iter()
                .for_each(|timer| self.clocks.watch(timer, Arc::clone(&label)));
        }
    }

    fn flush(&mut self) -> Result<()> {
        let written = self.file.write_all(self.chrome.text().as_bytes());
        self.chrome.text().clear();
        written.map_err(|cause| Error::io("write the trace", &self.path, cause))
    }
}
