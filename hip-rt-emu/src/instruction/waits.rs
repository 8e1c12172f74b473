//! The registers of a wave whose loads it has not yet waited for.

use std::collections::VecDeque;
use std::ops::Range;

use super::usage::{Counter, Register, Registers, Usage};

/// Hardware holds a wave back until no more than this many accesses of a kind are under way.
const MOST_UNDER_WAY: usize = 64;

#[derive(Default)]
pub(crate) struct Waits {
    /// For each counter, oldest first.
    under_way: [VecDeque<UnderWay>; Counter::COUNT],
    pending: Registers,
    /// Loads straight into LDS are numbered as they are issued, and these are under way.
    pub direct: Range<u64>,
}

#[derive(Default)]
struct UnderWay {
    registers: Range<Register>,
    code_address: u64,
    direct: bool,
}

impl Waits {
    #[inline(always)]
    pub fn is_idle(&self) -> bool {
        self.under_way.iter().all(VecDeque::is_empty)
    }

    pub fn clear(&mut self) {
        self.under_way.iter_mut().for_each(VecDeque::clear);
        (self.pending, self.direct) = Default::default();
    }

    /// Takes note of an instruction. Fails with a register that it needs too early, and the
    /// address of that register's load.
    #[inline(always)]
    pub fn issue(&mut self, usage: &Usage, address: u64) -> Result<(), (Register, u64)> {
        if self.pending.meets(&usage.needed)
            && let Some(early) = self.find(&usage.needed)
        {
            return Err(early);
        }
        if let Some(counter) = usage.counter {
            let access = UnderWay {
                registers: usage.loaded.clone(),
                code_address: address,
                direct: usage.direct,
            };
            self.raise(counter, access);
            if usage.flat {
                self.raise(Counter::Lds, UnderWay::default());
            }
        } else if usage.waits != [None; Counter::COUNT] {
            for (counter, count) in usage.waits.into_iter().enumerate() {
                count.inspect(|&count| self.lower(counter, count.into()));
            }
        }
        Ok(())
    }

    #[inline]
    fn raise(&mut self, counter: Counter, access: UnderWay) {
        self.lower(counter as usize, MOST_UNDER_WAY - 1);
        let under_way = &mut self.under_way[counter as usize];
        // With nothing ahead of it, an access that loads nothing changes no wait's meaning.
        if !(under_way.is_empty() && access.registers.is_empty()) || access.direct {
            self.pending.extend(access.registers.clone());
            self.direct.end += u64::from(access.direct);
            under_way.push_back(access);
        }
    }

    /// A register with two loads under way counts as ready after the first.
    #[inline]
    fn lower(&mut self, counter: usize, count: usize) {
        let under_way = &mut self.under_way[counter];
        while under_way.len() > count
            && let Some(access) = under_way.pop_front()
        {
            (access.registers).for_each(|register| self.pending.set(register, false));
            self.direct.start += u64::from(access.direct);
        }
    }

    #[cold]
    fn find(&self, needed: &Registers) -> Option<(Register, u64)> {
        let mut loads = self.under_way.iter().flatten();
        loads.find_map(|load| {
            let early = (load.registers.clone()).find(|&register| needed.has(register));
            Some((early?, load.code_address))
        })
    }
}
