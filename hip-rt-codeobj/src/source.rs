//! Bytes in memory or in a file, read on demand so that a library of gigabytes costs little.

use std::borrow::Cow;
use std::fmt;
use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

use crate::bytes::{self, AlignedBytes};
use crate::error::ensure;
use crate::{Error, Result, limits};

/// Where an image's bytes are.
pub(crate) enum Source<'a> {
    Memory(Cow<'a, [u8]>),
    File(OpenFile),
}

pub(crate) struct OpenFile {
    file: Mutex<File>,
    path: PathBuf,
    size: u64,
}

impl Source<'_> {
    pub fn open(path: &Path) -> Result<Self> {
        let failed = |cause| io_error(path, cause);
        let file = File::open(path).map_err(failed)?;
        let metadata = file.metadata().map_err(failed)?;
        if metadata.is_file() {
            let (path, size) = (path.to_owned(), metadata.len());
            return Ok(Self::File(OpenFile {
                file: Mutex::new(file),
                path,
                size,
            }));
        }
        // A pipe cannot seek, so it is read whole.
        let mut bytes = Vec::new();
        file.take(limits::PIPED_SIZE + 1)
            .read_to_end(&mut bytes)
            .map_err(failed)?;
        limits::check(
            "the size of piped input",
            bytes.len() as u64,
            limits::PIPED_SIZE,
        )?;
        Ok(Self::Memory(bytes.into()))
    }

    pub fn region(&self) -> Region<'_> {
        match self {
            Self::Memory(bytes) => Region::of(bytes),
            Self::File(file) => Region {
                store: Store::File(file),
                start: 0,
                size: file.size,
            },
        }
    }
}

impl fmt::Debug for Source<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Memory(bytes) => write!(f, "[{} bytes]", bytes.len()),
            Self::File(file) => file.path.fmt(f),
        }
    }
}

fn io_error(path: &Path, cause: io::Error) -> Error {
    Error::Io {
        path: path.to_owned(),
        cause: Arc::new(cause),
    }
}

/// A range of a source, known to lie inside it.
#[derive(Clone, Copy)]
pub(crate) struct Region<'a> {
    store: Store<'a>,
    start: u64,
    size: u64,
}

#[derive(Clone, Copy)]
enum Store<'a> {
    Memory(&'a [u8]),
    File(&'a OpenFile),
}

impl<'a> Region<'a> {
    pub fn of(bytes: &'a [u8]) -> Self {
        Self {
            store: Store::Memory(bytes),
            start: 0,
            size: bytes.len() as u64,
        }
    }

    /// Where the region starts in its source.
    pub fn start(self) -> u64 {
        self.start
    }

    pub fn size(self) -> u64 {
        self.size
    }

    /// A part of the region. `what` names it in the error if it does not fit.
    pub fn part(self, offset: u64, size: u64, what: impl fmt::Display) -> Result<Self> {
        ensure!(
            bytes::lies_within(offset, size, 0, self.size),
            "{what} is cut off: it takes {size} bytes at offset {offset}, and the data ends at {}",
            self.size
        );
        Ok(Self {
            start: self.start + offset,
            size,
            ..self
        })
    }

    /// What follows the first `offset` bytes, which may be nothing.
    pub fn skip(self, offset: u64) -> Self {
        let offset = offset.min(self.size);
        Self {
            start: self.start + offset,
            size: self.size - offset,
            ..self
        }
    }

    /// The first `size` bytes, or all if there are fewer.
    pub fn prefix(self, size: u64) -> Result<Cow<'a, [u8]>> {
        Self {
            size: size.min(self.size),
            ..self
        }
        .read()
    }

    pub fn read(self) -> Result<Cow<'a, [u8]>> {
        if let Store::Memory(bytes) = self.store {
            return Ok(bytes[self.start as usize..][..self.size as usize].into());
        }
        let mut bytes = bytes::zeroed(self.size)?;
        self.read_into(&mut bytes)?;
        Ok(bytes.into())
    }

    /// Copies out the region as the bytes of one code object.
    pub fn read_code_object(self) -> Result<AlignedBytes> {
        limits::check(
            "the size of a code object",
            self.size,
            limits::CODE_OBJECT_SIZE,
        )?;
        AlignedBytes::filled(self.size, |bytes| self.read_into(bytes))
    }

    fn read_into(self, out: &mut [u8]) -> Result<()> {
        match self.store {
            Store::Memory(bytes) => {
                out.copy_from_slice(&bytes[self.start as usize..][..out.len()]);
                Ok(())
            }
            Store::File(OpenFile { file, path, .. }) => {
                let mut file = file.lock().unwrap_or_else(PoisonError::into_inner);
                file.seek(SeekFrom::Start(self.start))
                    .and_then(|_| file.read_exact(out))
                    .map_err(|cause| io_error(path, cause))
            }
        }
    }
}
