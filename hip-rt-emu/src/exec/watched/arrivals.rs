//! Loads straight into LDS, which write there at any time from their issue to their wave's wait.

use std::ops::Range;

use super::Watch;
use super::access::refused;
use crate::check::{Attempt, Kind};
use crate::exec::{Step, trouble};
use crate::instruction::usage::Marking;
use crate::launch::Launch;
use crate::simd::{Row, extremes, lanes_in};
use crate::{Access, FaultKind};

/// The bytes of LDS that one instruction touches.
pub(super) struct Touched {
    pub lanes: u64,
    pub offsets: Row,
    pub size: usize,
}

impl Touched {
    fn bytes(&self, lane: usize) -> Range<usize> {
        self.offsets[lane] as usize..self.offsets[lane] as usize + self.size
    }

    #[inline(always)]
    fn span(&self) -> Range<usize> {
        let (least, most) = extremes(self.lanes, &self.offsets);
        least as usize..most as usize + self.size
    }
}

/// A load that has not been waited for.
pub(super) struct Arrival {
    /// Among its wave's loads into LDS.
    number: u64,
    code_address: u64,
    span: Range<usize>,
    touched: Box<Touched>,
}

#[inline(always)]
fn overlap(a: &Range<usize>, b: &Range<usize>) -> bool {
    a.start < b.end && b.start < a.end
}

impl Watch<'_> {
    /// The running instruction is a load into these bytes.
    pub(super) fn expect(&mut self, touched: Touched) {
        let own = &mut self.block.waves[self.wave];
        self.block.arriving += 1;
        own.arrivals.push_back(Arrival {
            number: own.waits.direct.end - 1,
            code_address: self.code_address,
            span: touched.span(),
            touched: Box::new(touched),
        });
    }

    /// Fails if any wave has a load under way into these bytes.
    #[inline(always)]
    pub(super) fn check_arrived(&self, launch: &Launch<'_>, used: &Touched, write: bool) -> Step {
        let span = used.span();
        for (wave, other) in self.block.waves.iter().enumerate() {
            let pending = |it: &&Arrival| other.waits.direct.contains(&it.number);
            let near = other.arrivals.iter().filter(|it| overlap(&it.span, &span));
            for arrival in near.filter(pending) {
                let load = &arrival.touched;
                let mut pairs = lanes_in(used.lanes)
                    .filter(|&lane| overlap(&used.bytes(lane), &arrival.span))
                    .flat_map(|lane| lanes_in(load.lanes).map(move |loader| (lane, loader)));
                let Some((lane, loader)) =
                    pairs.find(|&(lane, loader)| overlap(&used.bytes(lane), &load.bytes(loader)))
                else {
                    continue;
                };
                let (total, offset) = (launch.geometry.lds_size as u64, used.offsets[lane].into());
                let site = launch.site(self.block.position, wave, loader, arrival.code_address);
                let kind = FaultKind::LdsBeforeWait {
                    access: Access::within("LDS", total, offset, used.size, write),
                    load: Box::new(site),
                };
                return Err(trouble(kind, Some(lane)));
            }
        }
        Ok(())
    }

    /// Enters the loads that the wave has now waited for as stores once more, so that other waves
    /// need a barrier after the wait.
    #[inline(never)]
    pub(super) fn land(&mut self, lds: &mut [u8]) -> Step {
        let own = &mut self.block.waves[self.wave];
        let finished = own.waits.direct.start;
        while own.arrivals.front().is_some_and(|it| it.number < finished)
            && let Some(arrival) = own.arrivals.pop_front()
        {
            self.block.arriving -= 1;
            let attempt = Attempt {
                code_address: arrival.code_address,
                kind: Kind::Store,
                marking: Marking::Plain,
                size: arrival.touched.size,
            };
            let place = (arrival.touched.lanes, &arrival.touched.offsets);
            (self.watcher)
                .inspect_lds(&mut self.block.order, &attempt, place, lds, &[])
                .map_err(refused)?;
        }
        Ok(())
    }
}
