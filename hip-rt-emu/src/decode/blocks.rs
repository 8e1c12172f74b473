//! A module's code, decoded a block at a time when it is first run.

use std::fmt;
use std::ops::Range;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use rustc_hash::FxHashMap;

use super::listing::Listed;
use super::origins::{Entry, Origins};
use super::usage::{is_volatile, usage};
use super::{Decoded, Dialect, MAX_WORDS, decode};
use crate::instruction::usage::{Marking, Transcript, Written};
use crate::instruction::{Flow, Instruction, Lowering, Operand, Waits};
use crate::memory::{Region, contains};
use crate::ops::Wire;

/// Words of code for each lazily made page of the cache.
const PAGE_WORDS: usize = 256;
const LONGEST_BLOCK: u64 = 512;

type Page = [OnceLock<Box<Block>>; PAGE_WORDS];

/// Instructions that run one after another. Only the last may branch or wait.
pub(crate) struct Block {
    /// Each with its address in the code object.
    pub instructions: Vec<(u64, Instruction)>,
    /// The last, if it is a plain branch.
    pub branch: Option<Branch>,
    /// How many there were, before any were joined or left out.
    pub count: u64,
    /// The address after the last.
    pub end: u64,
    /// One more than the highest vector register that any of them names.
    pub vgprs: usize,
    start: u64,
    /// The same instructions, decoded again if the race detector needs them.
    transcript: OnceLock<Transcript>,
}

pub(crate) struct Branch {
    pub test: [Wire; 2],
    /// Where to go on if that is not zero, and if it is.
    pub targets: [u64; 2],
}

pub(crate) struct Blocks {
    pub(super) dialect: Dialect,
    image: Arc<Region>,
    segments: Vec<Segment>,
    origins: Mutex<FxHashMap<Entry, Arc<Origins>>>,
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
            origins: Mutex::default(),
        }
    }

    /// The block that starts at `address` in the code object, if there is code there.
    pub fn at(&self, address: u64) -> Option<&Block> {
        let Segment { range, pages } = self.segment(address)?;
        let word = (address - range.start) as usize / 4;
        let page = pages[word / PAGE_WORDS]
            .get_or_init(|| Box::new([const { OnceLock::new() }; PAGE_WORDS]));
        Some(page[word % PAGE_WORDS].get_or_init(|| Box::new(self.block(address))))
    }

    /// The instructions of `block`, as they were written.
    #[inline]
    pub fn transcript<'a>(&self, block: &'a Block) -> &'a Transcript {
        block.transcript.get_or_init(|| self.transcribe(block))
    }

    /// Where the pointers of a kernel come from.
    pub fn origins(&self, entry: Entry) -> Arc<Origins> {
        /// Far more than launches differ in which of their arguments are slices.
        const MOST_KEPT: usize = 4096;
        let kept = || self.origins.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(origins) = kept().get(&entry) {
            return Arc::clone(origins);
        }
        let origins = Arc::new(Origins::trace(self, &entry));
        let mut kept = kept();
        if kept.len() == MOST_KEPT {
            kept.clear();
        }
        kept.insert(entry, Arc::clone(&origins));
        origins
    }

    fn segment(&self, address: u64) -> Option<&Segment> {
        let mut segments = self.segments.iter();
        (segments.find(|segment| contains(&segment.range, address, 4)))
            .filter(|_| address.is_multiple_of(4))
    }

    /// The instruction at `address` and its words, if there is code there.
    pub(super) fn instruction(&self, address: u64) -> Option<(Decoded, [u32; MAX_WORDS])> {
        let mut bytes = [0; MAX_WORDS * 4];
        let available = (self.segment(address)?.range.end - address).min(bytes.len() as u64);
        self.image.read(
            self.image.allocation.address + address,
            &mut bytes[..available as usize],
        );
        let words = bytemuck::cast::<_, [[u8; 4]; MAX_WORDS]>(bytes).map(u32::from_le_bytes);
        Some((decode(self.dialect, address, words), words))
    }

    #[cold]
    fn block(&self, start: u64) -> Block {
        let mut lowering = Lowering::new(self.dialect.wave64);
        let (mut end, mut count, mut vgprs, mut branch) = (start, 0, 0, None);
        let mut last_sum = None;
        while count < LONGEST_BLOCK
            && let Some((decoded, _)) = self.instruction(end)
        {
            let (address, last) = (end, decoded.instruction.ends_block());
            end += decoded.size;
            count += 1;
            vgprs = vgprs.max(vgprs_needed(&decoded));
            if let Instruction::Flow(Flow::Branch { test, when, target }) = decoded.instruction
                && let Some(wires) = lowering.wires(test)
                // Otherwise the branch is to be blamed for where it leads.
                && [target, end].iter().all(|&next| self.segment(next).is_some())
            {
                let if_zero = when == matches!(test, Operand::MaskIsZero(_));
                branch = Some(Branch {
                    test: wires,
                    targets: if if_zero {
                        [end, target]
                    } else {
                        [target, end]
                    },
                });
            } else {
                lowering.push(address, decoded.instruction);
            }
            match (decoded.mnemonic, last_sum) {
                ("v_add_co_u32", _) => last_sum = Some(address),
                ("v_addc_co_u32" | "v_add_co_ci_u32", Some(low)) => {
                    lowering.join_halves([low, address]);
                }
                _ => {}
            }
            if last {
                break;
            }
        }
        Block {
            instructions: lowering.instructions,
            branch,
            count,
            end,
            vgprs,
            start,
            transcript: OnceLock::new(),
        }
    }

    #[cold]
    fn transcribe(&self, block: &Block) -> Transcript {
        let (mut all, mut address) = (Vec::<Written>::new(), block.start);
        let (mut waits, mut in_time) = (Waits::default(), true);
        while address < block.end
            && let Some((decoded, words)) = self.instruction(address)
        {
            let usage = usage(self.dialect, words, &decoded);
            in_time &= waits.issue(&usage, address).is_ok() && !usage.direct;
            if let Some(last) = all.last_mut().filter(|last| is_volatile(last, &usage)) {
                last.usage.marking = Marking::Volatile;
            }
            let mut lowering = Lowering::new(self.dialect.wave64);
            lowering.push(address, decoded.instruction);
            all.push(Written {
                address,
                usage,
                lowered: lowering.instructions.pop().map(|(_, lowered)| lowered),
            });
            address += decoded.size;
        }
        Transcript {
            instructions: all,
            self_contained: in_time && waits.is_idle(),
        }
    }
}

pub(super) fn vgprs_needed(decoded: &Decoded) -> usize {
    let ends = decoded.operands.iter().map(|operand| match operand {
        Listed::Vector(first, count) => usize::from(first + count),
        _ => 0,
    });
    ends.max().unwrap_or(0)
}

impl fmt::Debug for Blocks {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Blocks").finish_non_exhaustive()
    }
}
