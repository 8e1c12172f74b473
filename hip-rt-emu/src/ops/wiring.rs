//! Operations that work straight on a wave's registers, with no operand left to interpret.

use std::cell::Cell;

use super::lane::{LaneFn, Outcome};
use super::{Inputs, Kind, LaneLoop, MAX_VALUES, Signature};
use crate::simd::{HALF, LANES, Row, sign_bits};

/// A wave's scalar registers.
pub(crate) type Sgprs = [u32; 256];

/// An operation that has been told its registers.
pub(crate) type Wired = Box<dyn Fn(&mut Sgprs, &mut [Row], &mut Spare) + Send + Sync>;

/// A word that is the same in every lane: a scalar register, ORed with a constant.
#[derive(Clone, Copy)]
pub(crate) struct Wire {
    pub register: u8,
    pub constant: u32,
}

impl Wire {
    /// Its register is one that nothing writes.
    pub const ZERO: Self = Self {
        register: u8::MAX,
        constant: 0,
    };

    #[inline(always)]
    fn read(self, sgprs: &Sgprs) -> u32 {
        sgprs[usize::from(self.register)] | self.constant
    }

    #[inline(always)]
    pub fn read_pair([low, high]: [Self; 2], sgprs: &Sgprs) -> u64 {
        u64::from(low.read(sgprs)) | u64::from(high.read(sgprs)) << 32
    }
}

/// Where a vector operation finds its sources and leaves its result.
pub(crate) struct VectorWiring {
    /// The vector register for each word of each source; past the last one where it has a wire.
    pub rows: [[u16; 2]; MAX_VALUES],
    pub wires: [[Wire; 2]; MAX_VALUES],
    pub mask: [Wire; 2],
    pub destination: u16,
    /// The scalar registers with the two words of the active lanes.
    pub exec: [u8; 2],
    /// Those that get the flags, if any do.
    pub flags: Option<[u8; 2]>,
}

/// Rows for the words of sources that are in no vector register, and of results.
#[derive(Default)]
pub(crate) struct Spare {
    pub sources: [[Row; 2]; MAX_VALUES],
    /// For each half of a pair.
    pub results: [[Row; 2]; 2],
}

/// The lanes that are computed at once: as many as the host's vectors hold.
const CHUNK: usize = 8;

type Chunk = [u32; CHUNK];

/// A row that may be a source and the destination at once.
type Shared = [Cell<Chunk>; LANES / CHUNK];

#[inline(always)]
fn share(rows: &mut [Row]) -> &[Shared] {
    let chunks: &mut [Chunk] = bytemuck::cast_slice_mut(rows);
    Cell::from_mut(chunks).as_slice_of_cells().as_chunks().0
}

impl VectorWiring {
    /// Computes `function` straight from register to register, a chunk at a time. Each chunk is
    /// read whole before it is written, which lets the compiler make vectors of it.
    #[inline(always)]
    pub(super) fn run_wide<Args, F: LaneFn<Args>>(
        &self,
        function: &F,
        sgprs: &mut Sgprs,
        vgprs: &mut [Row],
        spare: &mut Spare,
    ) {
        let active = self.active(sgprs);
        let (rows, splats) = (share(vgprs), share(spare.sources.as_flattened_mut()));
        let [results, [flags, _]] = &mut spare.results;
        let mut sources = [[&splats[0]; 2]; MAX_VALUES];
        #[allow(clippy::needless_range_loop, reason = "a fixed count is unrolled")]
        for slot in 0..MAX_VALUES * 2 {
            let (index, word) = (slot / 2, slot % 2);
            if word < value_words(F::SIGNATURE, index) {
                sources[index][word] = match rows.get(usize::from(self.rows[index][word])) {
                    Some(row) => row,
                    None => splat(&splats[slot], self.wires[index][word].read(sgprs), active),
                };
            }
        }
        let words = F::SIGNATURE.result.map_or(0, |ty| usize::from(ty.words()));
        let whole = active == u64::MAX || active == u32::MAX.into();
        let destination = usize::from(self.destination);
        let outputs = if whole {
            &rows[destination..destination + words]
        } else {
            &share(results)[..words]
        };
        let flag_chunks = &share(std::slice::from_mut(flags))[0];
        let mask = Wire::read_pair(self.mask, sgprs);

        for chunk in 0..if active >> HALF == 0 { HALF } else { LANES } / CHUNK {
            // `map` would be shorter, but is not always inlined.
            let mut values = [[[0; CHUNK]; 2]; MAX_VALUES];
            for slot in 0..MAX_VALUES * 2 {
                values[slot / 2][slot % 2] = sources[slot / 2][slot % 2][chunk].get();
            }
            let [low, high, flag] = compute(function, &values, (mask >> (chunk * CHUNK)) as u32);
            for (output, value) in outputs.iter().zip([low, high]) {
                output[chunk].set(value);
            }
            if F::SIGNATURE.flag {
                flag_chunks[chunk].set(flag);
            }
        }

        if !whole {
            self.keep(&results[..words], vgprs, active);
        }
        if let (Some(_), true) = (self.flags, F::SIGNATURE.flag) {
            let [low, high]: &[[u32; HALF]; 2] = bytemuck::cast_ref(&flags.0);
            let high = if active >> HALF == 0 {
                0
            } else {
                sign_bits(*high)
            };
            self.keep_flags(
                (u64::from(sign_bits(*low)) | u64::from(high) << HALF) & active,
                sgprs,
            );
        }
    }

    /// Runs any operation's loop over its lanes.
    pub(super) fn run(
        &self,
        (signature, lanes): (Signature, &LaneLoop),
        sgprs: &mut Sgprs,
        vgprs: &mut [Row],
        Spare { sources, results }: &mut Spare,
    ) {
        let active = self.active(sgprs);
        let mut inputs = Inputs {
            words: [[&Row::ZERO; 2]; MAX_VALUES],
            mask: Wire::read_pair(self.mask, sgprs),
        };
        for (index, splats) in sources.iter_mut().enumerate() {
            let words = splats.iter_mut().enumerate();
            for (word, splat) in words.take(value_words(signature, index)) {
                let row = vgprs.get(usize::from(self.rows[index][word]));
                if row.is_none() {
                    splat.splat(active, self.wires[index][word].read(sgprs));
                }
                inputs.words[index][word] = row.unwrap_or(splat);
            }
        }
        let flags = lanes(&inputs, active, &mut results[0]);
        let words = signature.result.map_or(0, |ty| usize::from(ty.words()));
        self.keep(&results[0][..words], vgprs, active);
        self.keep_flags(flags, sgprs);
    }

    #[inline(always)]
    fn active(&self, sgprs: &Sgprs) -> u64 {
        let word = |index: usize| u64::from(sgprs[usize::from(self.exec[index])]);
        word(0) | word(1) << 32
    }

    #[inline(always)]
    fn keep(&self, results: &[Row], vgprs: &mut [Row], active: u64) {
        for (row, result) in vgprs[self.destination.into()..].iter_mut().zip(results) {
            row.blend(active, result);
        }
    }

    #[inline(always)]
    fn keep_flags(&self, flags: u64, sgprs: &mut Sgprs) {
        if let Some([low, high]) = self.flags {
            sgprs[usize::from(low)] = flags as u32;
            sgprs[usize::from(high)] = (flags >> 32) as u32;
        }
    }
}

/// How many registers a source takes: none if it is a flag, or there is no such source.
#[inline(always)]
fn value_words(signature: Signature, index: usize) -> usize {
    match signature.sources.get(index) {
        Some(ty) if ty.kind != Kind::Flag => ty.words().into(),
        _ => 0,
    }
}

#[inline(always)]
fn splat(row: &Shared, value: u32, active: u64) -> &Shared {
    let (low, high) = row.split_at(HALF / CHUNK);
    low.iter().for_each(|chunk| chunk.set([value; CHUNK]));
    if active >> HALF != 0 {
        high.iter().for_each(|chunk| chunk.set([value; CHUNK]));
    }
    row
}

/// The low words, the high words and the flags, as all ones or zeros, of one chunk.
#[inline(always)]
fn compute<Args, F: LaneFn<Args>>(
    function: &F,
    values: &[[Chunk; 2]; MAX_VALUES],
    mask: u32,
) -> [Chunk; 3] {
    let mut outputs = [[0; CHUNK]; 3];
    for lane in 0..CHUNK {
        let source = |index: usize| match value_words(F::SIGNATURE, index) {
            0 => u64::from(mask & 1 << lane != 0),
            1 => u64::from(values[index % MAX_VALUES][0][lane]),
            _ => {
                let [low, high] = &values[index % MAX_VALUES];
                u64::from(low[lane]) | u64::from(high[lane]) << 32
            }
        };
        let sources = [source(0), source(1), source(2), source(3)];
        let (value, flag) = function.on_bits(sources).split();
        outputs[0][lane] = value as u32;
        outputs[1][lane] = (value >> 32) as u32;
        outputs[2][lane] = u32::from(flag).wrapping_neg();
    }
    outputs
}

/// Where a scalar operation finds its sources and leaves its result.
pub(crate) struct ScalarWiring {
    pub wires: [[Wire; 2]; MAX_VALUES],
    pub destination: u8,
    /// Where the second source is copied to first, for an operation that saves EXEC.
    pub saved: Option<u8>,
    pub flag: u8,
}

impl ScalarWiring {
    #[inline(always)]
    pub(super) fn run(
        &self,
        signature: Signature,
        sgprs: &mut Sgprs,
        compute: impl FnOnce([u64; MAX_VALUES]) -> (u64, bool),
    ) {
        let source = |index: usize| match signature.sources.get(index) {
            Some(ty) if ty.bits == 64 => Wire::read_pair(self.wires[index], sgprs),
            Some(_) => self.wires[index][0].read(sgprs).into(),
            None => 0,
        };
        let sources = [source(0), source(1), source(2)];
        let (value, flag) = compute(sources);
        if signature.flag {
            sgprs[usize::from(self.flag)] = flag.into();
        }
        if let Some(ty) = signature.result {
            let mut set = |register: u8, value: u64| {
                sgprs[usize::from(register)] = value as u32;
                if ty.bits == 64 {
                    sgprs[usize::from(register.wrapping_add(1))] = (value >> 32) as u32;
                }
            };
            if let Some(saved) = self.saved {
                set(saved, sources[1]);
            }
            set(self.destination, value);
        }
    }
}
