//! The quick way to run vector instructions that have no modifier of any kind.

use super::Wave;
use super::vector::Workspace;
use crate::instruction::Plain;
use crate::ops::Inputs;

impl Plain {
    #[inline(always)]
    pub(super) fn run(&self, wave: &mut Wave, work: &mut Workspace) {
        let active = wave.exec();
        let spare = work.sources.as_flattened_mut();
        for &(slot, operand) in &self.scalars {
            spare[slot].splat(active, wave.uniform(operand) as u32);
        }
        let row = |slot: usize| {
            wave.vgprs
                .get(usize::from(self.registers[slot]))
                .unwrap_or(&spare[slot])
        };
        let inputs = Inputs {
            words: [[row(0), row(1)], [row(2), row(3)], [row(4), row(5)]],
            mask: wave.uniform(self.mask),
        };
        let results = &mut work.results[0];
        let flags = (self.general.op.run)(&inputs, active, results);
        for (register, result) in (self.destination..).zip(&results[..self.words.into()]) {
            wave.row_mut(register).blend(active, result);
        }
        wave.set_mask(self.flag, flags & active);
    }
}
