//! Passes what happens to memory above the driver on to the checker and the race detector.

use std::ops::Range;
use std::sync::Arc;

use super::buffers::GAP;
use super::{Machine, Scheduler, fault};
use crate::driver::Checker;
use crate::types::{Mode, Result};

pub(super) struct Witness {
    pub machine: Arc<Machine>,
    pub scheduler: Arc<Scheduler>,
}

impl Witness {
    /// Fails if queued work may still use the allocation. Either way it is forgotten.
    pub(super) fn free(&self, bytes: Range<u64>) -> Result<()> {
        let machine = &self.machine;
        let blocks = machine.blocks.as_ref();
        let verdict = if blocks.is_none_or(|blocks| blocks.remove(bytes.start)) {
            self.host_step("a free", bytes.clone(), Mode::Write)
        } else {
            let fault = fault(format!("memory at {:#x} was freed in use", bytes.start));
            machine.report(&fault);
            Err(fault)
        };
        machine.races.lock().forget(bytes);
        verdict
    }

    fn host_step(&self, name: &'static str, bytes: Range<u64>, mode: Mode) -> Result<()> {
        let Some(stamp) = self.scheduler.host_step() else {
            return Ok(());
        };
        self.machine
            .check_for_races(name.into(), &stamp, &[(bytes, mode)])
            .inspect_err(|race| self.machine.report(race))
    }
}

impl Checker for Witness {
    fn gap(&self) -> usize {
        self.machine.blocks.as_ref().map_or(0, |_| GAP as usize)
    }

    fn lend(&self, address: u64, bytes: u64) {
        if let Some(blocks) = &self.machine.blocks {
            blocks.lend(address, bytes);
        }
    }

    fn take_back(&self, address: u64) {
        if let Some(blocks) = &self.machine.blocks {
            blocks.take_back(address);
        }
    }

    fn host_access(&self, address: u64, bytes: u64, mode: Mode) -> Result<()> {
        self.host_step("the host", address..address + bytes, mode)
    }
}
