//! The length of an image, which HIP is given only the start of.

use crate::boundary::{Address, HostBytes};
use crate::error::{Error, Result};

const BUNDLE: &[u8] = b"__CLANG_OFFLOAD_BUNDLE__";

/// What the compiler puts around a fat binary: this, a version, and the binary's address.
const WRAPPER: &[u8] = b"FPIH";

/// The image at `start`, as far as its own tables say that it goes. hip-rt validates the rest.
pub fn at(start: Address) -> Result<HostBytes> {
    let image = Image(start);
    if image.starts_with(WRAPPER) {
        return Image(Address(image.number(8, 8)?)).bytes();
    }
    image.bytes()
}

struct Image(Address);

impl Image {
    fn bytes(&self) -> Result<HostBytes> {
        let len = if self.starts_with(b"\x7fELF") {
            self.elf_len()?
        } else if self.starts_with(b"CCOB") {
            self.compressed_len()?
        } else if self.starts_with(BUNDLE) {
            self.bundle_len()?
        } else {
            return Err(Error::InvalidImage.or_in_hip_5(Error::InvalidKernelFile));
        };
        self.part(0, len)
    }

    /// The end of the table of sections, or of the last section with bytes in the file.
    fn elf_len(&self) -> Result<u64> {
        const NO_BITS: u64 = 8;
        let (table, count) = (self.number(0x28, 8)?, self.number(0x3c, 2)?);
        let header = |index: u64| table.saturating_add(64 * index);
        (0..count).try_fold(header(count), |end, index| {
            let section = Self(self.0.plus(header(index) as usize));
            Ok(match section.number(4, 4)? {
                NO_BITS => end,
                _ => end.max(
                    section
                        .number(24, 8)?
                        .saturating_add(section.number(32, 8)?),
                ),
            })
        })
    }

    /// Version 1 does not say, and no release of HIP writes it any more.
    fn compressed_len(&self) -> Result<u64> {
        match self.number(4, 2)? {
            2 => self.number(8, 4),
            3 => self.number(8, 8),
            _ => Err(Error::InvalidImage),
        }
    }

    /// Each entry is an offset, a size and a counted name.
    fn bundle_len(&self) -> Result<u64> {
        let count = self.number(BUNDLE.len() as u64, 8)?;
        let (mut entry, mut end) = (BUNDLE.len() as u64 + 8, 0);
        for _ in 0..count.min(hip_rt::codeobj::limits::BUNDLE_ENTRIES) {
            let field = |index: u64| self.number(entry.saturating_add(8 * index), 8);
            end = field(0)?.saturating_add(field(1)?).max(end);
            entry = entry.saturating_add(24).saturating_add(field(2)?);
        }
        Ok(end.max(entry))
    }

    fn starts_with(&self, magic: &[u8]) -> bool {
        (self.part(0, magic.len() as u64)).is_ok_and(|start| start.get() == magic)
    }

    fn number(&self, offset: u64, size: u64) -> Result<u64> {
        let bytes = self.part(offset, size)?;
        Ok((bytes.get().iter().rev()).fold(0, |number, &byte| number << 8 | u64::from(byte)))
    }

    fn part(&self, offset: u64, len: u64) -> Result<HostBytes> {
        (self.0.plus(offset as usize).on_host(len as usize)).map_err(|_| Error::InvalidImage)
    }
}
