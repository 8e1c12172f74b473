//! Loads whose data goes on to LDS or to other lanes. It passes through spare registers, so each
//! access is an ordinary [`Transfer`].

use super::packed::word_at;
use super::{Executor, Step, Wave, unsupported};
use crate::instruction::{
    Action, Address, EXEC, Format, M0, Onward, Operand, Relay, Transfer, Transposition, Vgpr,
};
use crate::simd::{LANES, Row, low_bits};

/// The most that a lane loads, and one more for addresses in LDS.
pub(super) const SPARE_REGISTERS: usize = 5;

impl Executor<'_> {
    #[inline(never)]
    pub(super) fn relay(&mut self, relay: &Relay, wave: &mut Wave, lds: &mut [u8]) -> Step {
        let (named, exec) = (wave.vgprs.len(), wave.pair(EXEC));
        if wave.exec() == 0 {
            return Ok(());
        }
        wave.reserve_vgprs(named + SPARE_REGISTERS);
        let outcome = self.relay_through(named as Vgpr, relay, wave, lds);
        wave.vgprs.truncate(named);
        wave.set(EXEC, true, exec);
        outcome
    }

    fn relay_through(
        &mut self,
        spare: Vgpr,
        relay: &Relay,
        wave: &mut Wave,
        lds: &mut [u8],
    ) -> Step {
        if let Onward::Transposed(transposition) = relay.onward {
            if wave.exec() != wave.lanes {
                return Err(unsupported("a transposing load with inactive lanes"));
            }
            wave.set_mask(EXEC, low_bits(transposition.loading_lanes as u32));
        }
        let load = Action::Load {
            destination: spare,
            format: relay.format,
        };
        self.transfer_apart(relay.address, relay.offset, load, wave, lds)?;
        match relay.onward {
            Onward::Transposed(transposition) => {
                transpose(&transposition, relay.format, spare, wave);
                Ok(())
            }
            Onward::Lds { base_mask } => {
                // Less than a word is extended to one, and three take the room of four.
                let bytes = relay.format.bytes.max(4);
                let stride = u32::from(bytes.next_power_of_two());
                let base = wave.uniform(Operand::Scalar(M0)) as u32 & base_mask;
                let addresses = spare + relay.format.words();
                *wave.row_mut(addresses) = Row(Row::LANE_IDS.map(|lane| base + lane * stride));
                let store = Action::Store {
                    source: spare,
                    format: Format::plain(bytes),
                };
                self.transfer_apart(Address::Lds(addresses), relay.offset, store, wave, lds)
            }
        }
    }

    #[inline(never)]
    fn transfer_apart(
        &mut self,
        address: Address,
        offset: i64,
        action: Action,
        wave: &mut Wave,
        lds: &mut [u8],
    ) -> Step {
        let transfer = Transfer {
            address,
            offset,
            action,
            second: None,
        };
        self.transfer(&transfer, wave, lds)
    }
}

pub(super) fn transpose(
    transposition: &Transposition,
    format: Format,
    spare: Vgpr,
    wave: &mut Wave,
) {
    let Transposition {
        destination,
        bits,
        span,
        run,
        loading_lanes,
    } = *transposition;
    let lanes = wave.lanes.count_ones() as usize;
    let loaded = usize::from(format.bytes) * 8 / bits;
    // Where only half of the lanes load, each lane keeps half as much.
    let (kept, step) = (loaded * loading_lanes / lanes, span / loaded);
    let (named, rows) = wave.vgprs.split_at_mut(spare.into());
    let results = &mut named[destination.into()..][..kept * bits / 32];
    for lane in 0..lanes.min(LANES) {
        let (group, column) = (lane % loading_lanes / span, lane % span);
        let first_row = lane / loading_lanes * kept;
        let from = |row| group * span + (row / run * step + column / loaded) * run + row % run;
        let (bit, mask) = (column % loaded * bits, low_bits(bits as u32) as u32);
        let gathered = (0..kept).fold(0u128, |gathered, item| {
            let element = word_at(rows, bit, from(first_row + item)) & mask;
            gathered | u128::from(element) << (item * bits)
        });
        for (word, result) in results.iter_mut().enumerate() {
            result[lane] = (gathered >> (word * 32)) as u32;
        }
    }
}
