//! Each lane's private memory.

use super::GARBAGE;
use crate::simd::{LANES, Row};
use crate::{Access, FaultKind};

/// The buffer descriptor for scratch that kernels get on gfx90a and gfx1030. Its base is 0, so
/// that whatever they add to it is an offset, and it swizzles by lane.
pub(crate) const SCRATCH_DESCRIPTOR: [u32; 4] = [0, 1 << 31, u32::MAX, ADD_LANE_ID];

/// The bit of a descriptor's last word that makes it address each lane's own memory.
pub(super) const ADD_LANE_ID: u32 = 1 << 23;

/// A wave's scratch. As in hardware, each word is next to the same word of the other lanes, so
/// that spilling a register is copying a row.
#[derive(Clone, Default, PartialEq)]
pub(crate) struct Scratch {
    /// Grown on demand, since a stack is rarely as deep as it may be.
    rows: Vec<Row>,
    /// Bytes for each lane.
    size: u64,
}

impl Scratch {
    pub fn reset(&mut self, size: u32) {
        self.rows.clear();
        self.size = size.into();
    }

    /// The rows that hold `size` bytes at `offset`.
    #[inline]
    pub(super) fn rows(
        &mut self,
        offset: u64,
        size: usize,
        write: bool,
    ) -> Result<&mut [Row], Box<FaultKind>> {
        let Some(end) = offset
            .checked_add(size as u64)
            .filter(|&end| end <= self.size)
        else {
            let access = Access::within("the thread's stack", self.size, offset, size, write);
            return Err(Box::new(FaultKind::ScratchOutOfRange(access)));
        };
        let end = end.div_ceil(4) as usize;
        if self.rows.len() < end {
            self.rows
                .resize(end, Row([u32::from_le_bytes([GARBAGE; 4]); LANES]));
        }
        Ok(&mut self.rows[offset as usize / 4..end])
    }

    pub(super) fn read(
        &mut self,
        lane: usize,
        offset: u64,
        bytes: &mut [u8],
    ) -> Result<(), Box<FaultKind>> {
        let rows = self.rows(offset, bytes.len(), false)?;
        for (at, byte) in (offset as usize % 4..).zip(bytes) {
            *byte = rows[at / 4][lane].to_le_bytes()[at % 4];
        }
        Ok(())
    }

    pub(super) fn write(
        &mut self,
        lane: usize,
        offset: u64,
        bytes: &[u8],
    ) -> Result<(), Box<FaultKind>> {
        let rows = self.rows(offset, bytes.len(), true)?;
        for (at, &byte) in (offset as usize % 4..).zip(bytes) {
            bytemuck::bytes_of_mut(&mut rows[at / 4][lane])[at % 4] = byte;
        }
        Ok(())
    }
}
