//! Joins each call with its times on the device, which may lie anywhere else in the file.

use std::io;

use serde::Serialize;

use super::call::{Call, Span};
use super::sort::{Sorted, Sorter};

pub struct Joiner(Sorter);

impl Joiner {
    pub fn new(memory: usize) -> Self {
        Self(Sorter::new(memory))
    }

    /// Adds a piece of the work of the call `id`.
    pub fn add_piece(&mut self, id: u64, piece: Span) -> io::Result<()> {
        self.add(id, false, piece)
    }

    pub fn add_call(&mut self, id: u64, call: Call) -> io::Result<()> {
        self.add(id, true, call)
    }

    /// The key puts a call's pieces directly before it.
    fn add(&mut self, id: u64, is_call: bool, record: impl Serialize) -> io::Result<()> {
        self.0
            .add(u128::from(id) << 1 | u128::from(is_call), |bytes| {
                postcard::to_io(&record, bytes)
                    .map(drop)
                    .map_err(io::Error::other)
            })
    }

    pub fn finish(self) -> io::Result<Calls> {
        self.0.finish().map(Calls)
    }
}

/// A trace's calls, in the order that they began.
pub struct Calls(Sorted);

impl Calls {
    fn read(&mut self) -> io::Result<Option<Call>> {
        let mut work: Option<(u128, Span)> = None;
        while let Some((key, record)) = self.0.next()? {
            let (id, is_call) = (key >> 1, key & 1 != 0);
            let earlier = work.filter(|(of, _)| *of == id).map(|(_, sum)| sum);
            if is_call {
                let call: Call = postcard::from_bytes(record).map_err(io::Error::other)?;
                return Ok(Some(Call {
                    device: earlier,
                    ..call
                }));
            }
            let piece: Span = postcard::from_bytes(record).map_err(io::Error::other)?;
            let sum = earlier.map_or(piece, |sum| Span {
                start: sum.start.min(piece.start),
                duration: sum.duration + piece.duration,
            });
            work = Some((id, sum));
        }
        Ok(None)
    }
}

impl Iterator for Calls {
    type Item = io::Result<Call>;

    fn next(&mut self) -> Option<Self::Item> {
        self.read().transpose()
    }
}
