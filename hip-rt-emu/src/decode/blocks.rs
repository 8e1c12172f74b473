//! A module's code, decoded a block at a time when it is first run.

use std::fmt;
use std::ops::Range;
use std::sync::{Arc, OnceLock};

use super::listing::Listed;
use super::{Dialect, MAX_WORDS, decode};
use crate::instruction::{Instruction, Plain};
use crate::memory::{Region, contains};

/// Words of code for each lazily made page of the cache.
const PAGE_WORDS: usize = 256;
const LONGEST_BLOCK: usize = 512;

type Page = [OnceLock<Box<Block>>; PAGE_WORDS];

/// Instructions that run one after another. Only the last may branch or wait.
pub(crate) struct Block {
    /// Each with its address in the code object.
    pub instructions: Vec<(u64, Instruction)>,
    /// The address after the last.
    pub end: u64,
    /// One more than the highest vector register that any of them names.
    pub vgprs: usize,
}

pub(crate) struct Blocks {
    dialect: Dialect,
    image: Arc<Region>,
    segments: Vec<Segment>,
}

/// An executable segment.
struct Segment {
    /// Its addresses in the code object.
    range: Range<u64>,
    pages: Vec<OnceLock<Box<Page>>>,
}

impl Blocks {
    pub fn new(
        dialect: Dialect,
        image: Arc<Region>,
        code: impl Iterator<Item = Range<u64>>,
    ) -> Self {
        let with_pages = |range: Range<u64>| {
            let pages = (range.end - range.start).div_ceil(PAGE_WORDS as u64 * 4);
            Segment {
                range,
                pages: (0..pages).map(|_| OnceLock::new()).collect(),
            }
        };
        Self {
            dialect,
            image,
            segments: code.map(with_pages).collect(),
        }
    }

    /// The block that starts at `address` in the code object, if there is code there.
    #[inline]
    pub fn at(&self, address: u64) -> Option<&Block> {
        let Segment { range, pages } = self
            .segments
            .iter()
            .find(|segment| contains(&segment.range, address, 4))?;
        if !address.is_multiple_of(4) {
            return None;
        }
        let word = (address - range.start) as usize / 4;
        let page = pages[word / PAGE_WORDS]
            .get_or_init(|| Box::new([const { OnceLock::new() }; PAGE_WORDS]));
        Some(page[word % PAGE_WORDS].get_or_init(|| Box::new(self.decode(address..range.end))))
    }

    #[cold]
    fn decode(&self, code: Range<u64>) -> Block {
        let mut block = Block {
            instructions: Vec::new(),
            end: code.start,
            vgprs: 0,
        };
        while contains(&code, block.end, 4) && block.instructions.len() < LONGEST_BLOCK {
            let address = block.end;
            let mut bytes = [0; MAX_WORDS * 4];
            let available = (code.end - address).min(bytes.len() as u64) as usize;
            self.image.read(
                self.image.allocation.address + address,
                &mut bytes[..available],
            );
            let words = bytemuck::cast::<_, [[u8; 4]; MAX_WORDS]>(bytes).map(u32::from_le_bytes);

            let decoded = decode(self.dialect, address, words);
            block.end += decoded.size;
            for operand in decoded.operands {
                if let Listed::Vector(first, count) = operand {
                    block.vgprs = block.vgprs.max((first + count).into());
                }
            }
            let last = matches!(
                decoded.instruction,
                Instruction::Flow(_) | Instruction::Unsupported(_)
            );
            if !matches!(decoded.instruction, Instruction::Nothing) {
                Plain::lower(decoded.instruction, |instruction| {
                    block.instructions.push((address, instruction))
                });
            }
            if last {
                break;
            }
        }
        block
    }
}

impl fmt::Debug for Blocks {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Blocks").finish_non_exhaustive()
    }
}
