//! Finds results that depend on unwritten LDS.
//!
//! Correct code reads such bytes and then masks them away. So when a wave does, two *twins* read
//! other garbage, and run each instruction that touches a register in which they differ. Only a
//! difference that reaches global memory, an address or a branch is a fault.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::Watch;
use crate::exec::relay::{SPARE_REGISTERS, transpose};
use crate::exec::{Executor, Step, Trouble, Wave, trouble};
use crate::instruction::usage::{FIRST_VECTOR, Register, Registers, Usage, Written, vectors};
use crate::instruction::{EXEC, Flow, Instruction, M0, Onward, SCC, State, VCC, Vgpr};
use crate::launch::Launch;
use crate::simd::{Row, lanes_in, select_lanes};
use crate::{Access, FaultKind};

pub(super) const TWINS: usize = 2;

/// Beside the wave's own, which is negative, these are zero and a large positive number.
pub(super) const TWIN_GARBAGE: [u8; TWINS] = [0, 0x72];

/// Registers that instructions use without naming them.
const IMPLICIT: [u8; 6] = [VCC, VCC + 1, M0, SCC, EXEC, EXEC + 1];

/// A read of LDS that gave garbage.
pub(super) struct Cause {
    pub code_address: u64,
    pub lanes: u64,
    pub offsets: Row,
    pub size: usize,
}

#[derive(Default)]
pub(super) struct Taint {
    /// Their other registers are brought up to date when needed.
    pub twins: [Wave; TWINS],
    registers: Registers,
    causes: FxHashMap<Register, Arc<Cause>>,
    /// That of the instruction which is running, or of the last that had one.
    pub cause: Option<Arc<Cause>>,
    /// Whether any [`IMPLICIT`] register is tainted.
    implicit: bool,
    /// Whether the twins keep scratch of their own.
    pub scratch: bool,
}

impl Taint {
    pub fn clear(&mut self) {
        if self.cause.take().is_some() {
            self.registers = Registers::default();
            self.causes.clear();
            (self.implicit, self.scratch) = Default::default();
        }
    }

    #[inline(always)]
    pub fn concerns(&self, usage: &Usage) -> bool {
        self.cause.is_some() && (self.implicit || self.registers.meets(&usage.named))
    }

    #[inline(always)]
    pub fn has_any(&self, mut registers: impl Iterator<Item = Register>) -> bool {
        self.cause.is_some() && registers.any(|register| self.registers.has(register))
    }

    /// Gives the twins the wave's state, and its values of those `registers` that are untainted.
    pub fn adopt(&mut self, wave: &Wave, registers: impl Iterator<Item = Register>) {
        for twin in &mut self.twins {
            twin.reserve_vgprs(wave.vgprs.len());
            (twin.pc, twin.lanes) = (wave.pc, wave.lanes);
            (twin.mode, twin.usual_mode) = (wave.mode, wave.usual_mode);
        }
        let mut cause = None;
        for register in registers.chain(IMPLICIT.map(Register::from)) {
            if self.registers.has(register) {
                cause = cause.or(Some(register));
                continue;
            }
            for twin in &mut self.twins {
                match register.checked_sub(FIRST_VECTOR) {
                    Some(index) => *twin.row_mut(index) = *wave.row(index),
                    None => twin.sgprs[usize::from(register)] = wave.sgprs[usize::from(register)],
                }
            }
        }
        cause.inspect(|&register| self.blame(register));
    }

    pub fn blame(&mut self, register: Register) {
        if let Some(cause) = self.causes.get(&register) {
            self.cause = Some(Arc::clone(cause));
        }
    }

    /// The lanes in which a twin's register differs.
    pub fn difference(&self, wave: &Wave, register: Register) -> u64 {
        let differences = self.twins.iter().map(|twin| {
            let Some(index) = register.checked_sub(FIRST_VECTOR) else {
                let index = usize::from(register);
                return wave.lanes * u64::from(twin.sgprs[index] != wave.sgprs[index]);
            };
            let (own, other) = (wave.row(index), twin.row(index));
            select_lanes(wave.lanes, |lane| own[lane] != other[lane])
        });
        differences.fold(0, |all, lanes| all | lanes)
    }

    /// The wave and its twins have each run an instruction on these `registers`.
    pub fn compare(&mut self, wave: &Wave, registers: impl Iterator<Item = Register>) {
        for register in registers.chain(IMPLICIT.map(Register::from)) {
            let differs = self.difference(wave, register) != 0;
            if let Some(cause) = &self.cause
                && differs
                && !self.registers.has(register)
            {
                self.causes.insert(register, Arc::clone(cause));
            }
            self.registers.set(register, differs);
        }
        self.implicit = self.has_any(IMPLICIT.map(Register::from).into_iter());
    }

    pub fn forget(&mut self, registers: impl Iterator<Item = Register>) {
        registers.for_each(|register| self.registers.set(register, false));
    }
}

impl Watch<'_> {
    #[inline(always)]
    pub(super) fn taint(&mut self) -> &mut Taint {
        &mut self.block.waves[self.wave].taint
    }

    /// The fault for a result that is wrong in `lanes`.
    #[cold]
    pub(super) fn depends(&mut self, launch: &Launch<'_>, lanes: u64) -> Box<Trouble> {
        let cause = self.taint().cause.clone();
        let (address, read, size) = cause.as_deref().map_or((0, 1, 0), |cause| {
            (cause.code_address, cause.lanes, cause.size)
        });
        let mut readers = lanes_in(read & lanes).chain(lanes_in(read));
        let reader = readers.next().unwrap_or(0);
        let offset = cause.map_or(0, |cause| cause.offsets[reader]);
        let total = launch.geometry.lds_size as u64;
        let kind = FaultKind::UnwrittenLds {
            access: Access::within("LDS", total, offset.into(), size, false),
            reader: Box::new(launch.site(self.block.position, self.wave, reader, address)),
        };
        trouble(kind, lanes_in(lanes).next())
    }
}

impl Executor<'_> {
    /// Runs an instruction on the twins, or if it accesses memory, checks its address.
    #[inline(never)]
    pub(super) fn before_tainted(
        &mut self,
        watch: &mut Watch<'_>,
        written: &Written,
        wave: &Wave,
    ) -> Step {
        let (taint, usage) = (watch.taint(), &written.usage);
        if wave.indexing != 0 || written.lowered.iter().any(picks_registers) {
            taint.clear();
            return Ok(());
        }
        taint.adopt(wave, usage.named.iter());
        let mut wrong = 0;
        let mut addresses = Registers::default();
        match &written.lowered {
            Some(Instruction::Transfer(transfer)) => {
                addresses = usage.needed;
                let second = transfer.second.iter().map(|(_, action)| action);
                for data in second.chain([&transfer.action]).flat_map(|it| it.data()) {
                    vectors(data.start, data.len() as u16)
                        .for_each(|register| addresses.set(register, false));
                }
            }
            Some(Instruction::Relay(_) | Instruction::ScalarLoad(_)) => addresses = usage.needed,
            Some(Instruction::Flow(Flow::Branch { test, .. })) => {
                let taken = |wave: &Wave| wave.uniform(*test) != 0;
                if taint.twins.iter().any(|twin| taken(twin) != taken(wave)) {
                    wrong = wave.lanes;
                }
            }
            Some(Instruction::Flow(_) | Instruction::State(_) | Instruction::Unsupported(_))
            | None => {}
            Some(instruction) => {
                for twin in &mut taint.twins {
                    self.execute_apart(written.address, instruction, twin)?;
                }
            }
        }
        for register in addresses.iter() {
            let lanes = taint.difference(wave, register) & wave.exec();
            if lanes != 0 {
                taint.blame(register);
                wrong |= lanes;
            }
        }
        match wrong {
            0 => Ok(()),
            lanes => Err(watch.depends(self.launch, lanes)),
        }
    }

    #[inline(never)]
    pub(super) fn after_tainted(
        &mut self,
        watch: &mut Watch<'_>,
        written: &Written,
        wave: &Wave,
    ) -> Step {
        let (taint, usage) = (watch.taint(), &written.usage);
        match &written.lowered {
            _ if taint.cause.is_none() => {}
            Some(Instruction::Relay(relay)) => {
                let first = wave.vgprs.len() as Vgpr;
                let spare = vectors(first, SPARE_REGISTERS as u16);
                taint.forget(usage.loaded.clone());
                if let Onward::Transposed(transposition) = &relay.onward
                    && taint.has_any(spare.clone())
                {
                    (taint.twins.iter_mut())
                        .for_each(|twin| transpose(transposition, relay.format, first, twin));
                    taint.compare(wave, usage.loaded.clone());
                }
                taint.forget(spare);
            }
            Some(Instruction::ScalarLoad(_)) => taint.forget(usage.loaded.clone()),
            Some(Instruction::Flow(_) | Instruction::State(_)) => taint.forget(usage.named.iter()),
            Some(Instruction::Transfer(_)) | None => {}
            Some(_) => {
                taint.compare(wave, usage.named.iter());
                let lanes = taint.twins.iter().map(|twin| twin.exec() ^ wave.exec());
                if let lanes @ 1.. = lanes.fold(0, |all, lanes| all | lanes) {
                    return Err(watch.depends(self.launch, lanes));
                }
            }
        }
        Ok(())
    }
}

/// Whether it finds its registers by M0, so that the twins cannot know which it needs.
fn picks_registers(instruction: &Instruction) -> bool {
    match instruction {
        Instruction::Vector(vector) => vector.relative != 0,
        Instruction::State(state) => {
            matches!(state, State::MoveRelative { .. } | State::Indexing { .. })
        }
        _ => false,
    }
}
