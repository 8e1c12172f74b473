//! Sorts more records than memory holds.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::fs::File;
use std::io::{self, BufReader, BufWriter, Cursor, Read, Seek, SeekFrom, Write};
use std::ops::Range;
use std::rc::Rc;

use crate::blame_temporary_file;

/// Orders records by key, and those with the same key as they were added.
///
/// Each time that memory is full, its records go to a temporary file as one sorted *run*.
pub struct Sorter {
    memory: usize,
    bytes: Vec<u8>,
    /// Each record's key and its place in `bytes`.
    records: Vec<(u128, Range<usize>)>,
    file: Option<File>,
    runs: Vec<Range<u64>>,
}

impl Sorter {
    pub fn new(memory: usize) -> Self {
        Self {
            memory,
            bytes: Vec::new(),
            records: Vec::new(),
            file: None,
            runs: Vec::new(),
        }
    }

    /// Adds the record that `write` appends.
    pub fn add(
        &mut self,
        key: u128,
        write: impl FnOnce(&mut Vec<u8>) -> io::Result<()>,
    ) -> io::Result<()> {
        let start = self.bytes.len();
        write(&mut self.bytes)?;
        self.records.push((key, start..self.bytes.len()));
        if self.bytes.len() + size_of_val(&*self.records) > self.memory {
            self.spill().map_err(blame_temporary_file)?;
        }
        Ok(())
    }

    fn spill(&mut self) -> io::Result<()> {
        let mut file = self.file.take().map_or_else(tempfile::tempfile, Ok)?;
        let start = file.stream_position()?;
        self.write_run(BufWriter::with_capacity(1 << 16, &file))?;
        self.runs.push(start..file.stream_position()?);
        self.file = Some(file);
        Ok(())
    }

    fn write_run(&mut self, mut out: impl Write) -> io::Result<()> {
        self.records
            .sort_unstable_by_key(|(key, place)| (*key, place.start));
        for (key, place) in self.records.drain(..) {
            out.write_all(&key.to_le_bytes())?;
            out.write_all(&place.len().to_le_bytes())?;
            out.write_all(&self.bytes[place])?;
        }
        self.bytes.clear();
        out.flush()
    }

    pub fn finish(mut self) -> io::Result<Sorted> {
        let mut last = Vec::new();
        self.write_run(&mut last)?;
        drop((self.bytes, self.records));

        let mut runs: Vec<Box<dyn Read>> = Vec::new();
        if let Some(file) = self.file.map(Rc::new) {
            let buffer = (self.memory / self.runs.len()).clamp(1 << 10, 1 << 16);
            for rest in self.runs {
                let file = Rc::clone(&file);
                runs.push(Box::new(BufReader::with_capacity(
                    buffer,
                    Run { file, rest },
                )));
            }
        }
        runs.push(Box::new(Cursor::new(last)));
        let mut sorted = Sorted {
            runs,
            next: BinaryHeap::new(),
            record: Vec::new(),
        };
        (0..sorted.runs.len()).try_for_each(|run| sorted.read_key(run))?;
        Ok(sorted)
    }
}

/// A part of the temporary file.
struct Run {
    file: Rc<File>,
    rest: Range<u64>,
}

impl Read for Run {
    fn read(&mut self, bytes: &mut [u8]) -> io::Result<usize> {
        let mut file = &*self.file;
        file.seek(SeekFrom::Start(self.rest.start))?;
        let len = file.take(self.rest.end - self.rest.start).read(bytes)?;
        self.rest.start += len as u64;
        Ok(len)
    }
}

/// The runs, merged.
pub struct Sorted {
    runs: Vec<Box<dyn Read>>,
    /// The key of each run's next record, and the run's index.
    next: BinaryHeap<Reverse<(u128, usize)>>,
    record: Vec<u8>,
}

impl Sorted {
    pub fn next(&mut self) -> io::Result<Option<(u128, &[u8])>> {
        let Some(Reverse((key, run))) = self.next.pop() else {
            return Ok(None);
        };
        let mut len = [0; size_of::<usize>()];
        self.runs[run].read_exact(&mut len)?;
        self.record.resize(usize::from_le_bytes(len), 0);
        self.runs[run].read_exact(&mut self.record)?;
        self.read_key(run)?;
        Ok(Some((key, &self.record)))
    }

    fn read_key(&mut self, run: usize) -> io::Result<()> {
        let mut key = [0; size_of::<u128>()];
        match self.runs[run].read_exact(&mut key) {
            Ok(()) => self.next.push(Reverse((u128::from_le_bytes(key), run))),
            Err(error) if error.kind() == io::ErrorKind::UnexpectedEof => {}
            Err(error) => return Err(error),
        }
        Ok(())
    }
}
