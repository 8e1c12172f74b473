//! Accesses that hardware checks itself: to buffers, and to LDS. Out of range, loads give zeros
//! and stores do nothing.

use super::address::{Group, Space};
use super::scratch::{ADD_LANE_ID, SCRATCH_DESCRIPTOR};
use super::{Executor, Step, Wave, unsupported};
use crate::gpu::Family;
use crate::instruction::{Action, Buffer, Format, Sgpr, Transfer};
use crate::simd::{Row, each_lane, lanes_in, select_lanes};

/// A limit that no 32-bit index reaches.
const UNLIMITED: u64 = u64::MAX;

/// The four scalar registers that describe a buffer.
pub(super) struct Descriptor {
    pub start: u64,
    /// `None` where a whole pointer was copied over the field. On hardware that leaves it zero,
    /// but the emulator's addresses have those bits set.
    stride: Option<u32>,
    swizzled: bool,
    /// In bytes or in records, depending on the access.
    pub size: u32,
    flags: u32,
}

/// What an access to a buffer must stay within.
enum Bounds {
    /// The buffer's size, in bytes.
    Bytes,
    /// Its size in records, and so many bytes of one.
    Records(u64),
    Nothing,
    Everything,
}

impl Descriptor {
    #[inline(always)]
    pub fn read(wave: &Wave, first: Sgpr) -> Self {
        let (pointer, rest) = (wave.pair(first), wave.pair(first + 2));
        let fields = Some((pointer >> 48) as u32).filter(|_| pointer as i64 >> 47 != -1);
        Self {
            // Of the 48 bits of an address, the top one extends.
            start: ((pointer << 16) as i64 >> 16) as u64,
            stride: fields.map(|fields| fields & 0x3fff),
            swizzled: fields.is_some_and(|fields| fields >> 15 != 0),
            size: rest as u32,
            flags: (rest >> 32) as u32,
        }
    }

    fn bounds(&self, family: Family, by_record: bool) -> Bounds {
        let stride = self.stride.unwrap_or(0);
        // A descriptor with no data format describes no memory.
        let format = match family {
            Family::Cdna2 | Family::Cdna3 | Family::Cdna4 => self.flags >> 15 & 0xf,
            Family::Rdna2 => self.flags >> 12 & 0x7f,
            _ => self.flags >> 12 & 0x3f,
        };
        match self.flags >> 28 & 3 {
            _ if format == 0 || self.size == 0 => Bounds::Nothing,
            _ if family.is_cdna() && by_record && stride != 0 => Bounds::Records(UNLIMITED),
            _ if family.is_cdna() => Bounds::Bytes,
            0 if family == Family::Rdna2 && stride == 0 => Bounds::Bytes,
            0 => Bounds::Records(stride.into()),
            1 => Bounds::Records(UNLIMITED),
            2 => Bounds::Everything,
            _ => Bounds::Bytes,
        }
    }
}

impl Executor<'_> {
    #[inline(always)]
    pub(super) fn buffer(
        &mut self,
        buffer: Buffer,
        transfer: &Transfer,
        wave: &mut Wave,
        lds: &mut [u8],
    ) -> Step {
        let (descriptor, lanes) = (Descriptor::read(wave, buffer.descriptor), wave.exec());
        let scalar_offset = wave.uniform(buffer.base);
        let base = descriptor.start.wrapping_add(scalar_offset);
        let offsets = buffer.index.map_or(&Row::ZERO, |index| wave.row(index));
        let indices = &mut self.transfer.indices;
        each_lane(lanes, |lane| {
            indices[lane] = offsets[lane].wrapping_add(transfer.offset as u32)
        });

        let mut group = Group {
            space: Space::Global,
            lanes,
            base,
        };
        if descriptor.swizzled || descriptor.flags & ADD_LANE_ID != 0 {
            if wave.sgprs[usize::from(buffer.descriptor + 1)] != SCRATCH_DESCRIPTOR[1]
                || descriptor.flags & ADD_LANE_ID == 0
                || buffer.record.is_some()
            {
                return Err(unsupported(
                    "buffers that swizzle or add each lane's number",
                ));
            }
            // The base counts the bytes of all lanes together.
            group.base = (base as u32 >> wave.lanes.trailing_ones().ilog2()).into();
            group.space = Space::Scratch;
            return self.act(&transfer.action, group, wave, lds);
        }

        let bounds = descriptor.bounds(self.launch.family(), buffer.record.is_some());
        let records = buffer.record.map_or(&Row::ZERO, |record| wave.row(record));
        let mut ends = Ends::new(indices, lanes, &transfer.action);
        match bounds {
            Bounds::Bytes => ends.limit(u64::from(descriptor.size).saturating_sub(scalar_offset)),
            Bounds::Records(bytes) => {
                ends.lanes = select_lanes(lanes, |lane| records[lane] < descriptor.size);
                ends.limit(bytes);
            }
            Bounds::Nothing => {}
            Bounds::Everything => ends.limit(UNLIMITED),
        }
        let inside = ends.inside;
        if buffer.record.is_some() {
            let stride = (descriptor.stride)
                .ok_or_else(|| unsupported("records of a buffer whose pointer hides its stride"))?;
            for lane in lanes_in(inside[0]) {
                let index = u64::from(records[lane]) * u64::from(stride) + u64::from(indices[lane]);
                indices[lane] = u32::try_from(index)
                    .map_err(|_| unsupported("records more than 4 GiB into a buffer"))?;
            }
        }
        self.act_inside(&transfer.action, group, inside, wave, lds)
    }

    /// Acts on LDS as hardware does, with no fault for lanes that point past its end.
    #[inline(never)]
    pub(super) fn act_within_lds(
        &mut self,
        action: &Action,
        group: Group,
        wave: &mut Wave,
        lds: &mut [u8],
    ) -> Step {
        let offsets =
            Row((self.transfer.indices).map(|index| index.wrapping_add(group.base as u32)));
        let mut ends = Ends::new(&offsets, group.lanes, action);
        ends.limit(lds.len() as u64);
        self.act_inside(action, group, ends.inside, wave, lds)
    }

    /// `inside` has, for each word of the access, the lanes in which it is in range.
    #[inline(always)]
    fn act_inside(
        &mut self,
        action: &Action,
        group: Group,
        inside: [u64; 4],
        wave: &mut Wave,
        lds: &mut [u8],
    ) -> Step {
        // Each word is in range only where those before it are.
        if inside[3] == group.lanes {
            self.act(action, group, wave, lds)
        } else {
            self.act_partly(action, group, inside, wave, lds)
        }
    }

    #[inline(never)]
    fn act_partly(
        &mut self,
        action: &Action,
        group: Group,
        inside: [u64; 4],
        wave: &mut Wave,
        lds: &mut [u8],
    ) -> Step {
        let mut split = |action: &Action, offset: u64, lanes: u64, inside: u64| {
            let base = group.base.wrapping_add(offset);
            let parts = [(group.space, inside), (Space::Nowhere, !inside)];
            (parts.into_iter())
                .map(|(space, part)| (space, lanes & part))
                .filter(|&(_, lanes)| lanes != 0)
                .try_for_each(|(space, lanes)| {
                    self.act(action, Group { space, lanes, base }, wave, lds)
                })
        };
        let cut = inside[0] & !inside[3];
        split(action, 0, group.lanes & !cut, inside[3])?;
        for (word, inside) in (0..action.size() as u16 / 4).zip(inside) {
            let format = Format::plain(4);
            let action = match *action {
                Action::Load { destination, .. } => Action::Load {
                    destination: destination + word,
                    format,
                },
                Action::Store { source, .. } => Action::Store {
                    source: source + word,
                    format,
                },
                Action::Atomic(_) => break,
            };
            split(&action, u64::from(word) * 4, cut, inside)?;
        }
        Ok(())
    }
}

/// Finds the lanes whose words end within a limit. Until one is given, none do.
struct Ends<'a> {
    starts: &'a Row,
    lanes: u64,
    size: u64,
    /// Whether the access is in range only as a whole.
    whole: bool,
    /// For each word, and past the last the same as for that.
    inside: [u64; 4],
}

impl<'a> Ends<'a> {
    #[inline(always)]
    fn new(starts: &'a Row, lanes: u64, action: &Action) -> Self {
        Self {
            starts,
            lanes,
            size: action.size() as u64,
            whole: matches!(action, Action::Atomic(_)),
            inside: [0; 4],
        }
    }

    #[inline(always)]
    fn limit(&mut self, limit: u64) {
        let within = |end: u64| {
            limit.checked_sub(end).map_or(0, |last| {
                let last = u32::try_from(last).unwrap_or(u32::MAX);
                select_lanes(self.lanes, |lane| self.starts[lane] <= last)
            })
        };
        let mut inside = [within(self.size); 4];
        if inside[3] != self.lanes && !self.whole {
            for (inside, end) in inside.iter_mut().zip((4..self.size).step_by(4)) {
                *inside = within(end);
            }
        }
        self.inside = inside;
    }
}
