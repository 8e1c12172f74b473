//! Scalar arithmetic, loads and hardware state.

use std::sync::LazyLock;
use std::time::Instant;

use super::{Executor, Step, Wave, trouble, unsupported};
use crate::Gpu;
use crate::instruction::{
    EXEC, ExecUpdate, Hardware, M0, Operand, SCC, Scalar, ScalarLoad, Sgpr, State, VCC,
};
use crate::mode;
use crate::simd::low_bits;

#[inline(never)]
pub(super) fn compute(instruction: &Scalar, wave: &mut Wave) {
    let Scalar {
        op,
        sources: [a, b, c],
        destination,
        exec,
    } = instruction;
    let (a, b, c) = (wave.uniform(*a), wave.uniform(*b), wave.uniform(*c));
    let (value, flag) = (op.run)(a, b, c);
    if op.signature.flag {
        wave.set(SCC, false, flag.into());
    }
    let wide = op.signature.result.is_some_and(|ty| ty.bits == 64);
    // The second source of an operation that saves EXEC is the old EXEC.
    wave.set(
        *destination,
        wide,
        if *exec == ExecUpdate::Save { b } else { value },
    );
    if *exec != ExecUpdate::None {
        wave.set(EXEC, wide, value);
    }
}

impl Executor<'_> {
    #[inline(always)]
    pub(super) fn scalar_load(&mut self, at: u64, load: &ScalarLoad, wave: &mut Wave) -> Step {
        let base = match (load.base, load.index) {
            (Operand::ScalarPair(first), Operand::Constant(0)) => wave.pair(first),
            (base, index) => wave.uniform(base).wrapping_add(wave.uniform(index)),
        };
        let address = base.wrapping_add_signed(load.offset);
        let size = usize::from(load.format.bytes);
        // Most are of arguments, and a copy of a known size is a single move.
        if let Some(bytes) = self.launch.arguments.constant(address & !3, size) {
            let registers = bytemuck::cast_slice_mut(&mut wave.sgprs[load.destination.into()..]);
            let mut copy = |size: usize| {
                registers[..size].copy_from_slice(&bytes[..size]);
                Ok(())
            };
            match size {
                4 => return copy(4),
                8 => return copy(8),
                16 => return copy(16),
                _ => {}
            }
        }
        self.checker.code_address = at;
        self.load_scalars(address, load, wave)
    }

    #[inline(never)]
    fn load_scalars(&mut self, address: u64, load: &ScalarLoad, wave: &mut Wave) -> Step {
        let (format, lanes) = (load.format, wave.exec());
        // Hardware ignores the bits that would misalign it.
        let address = address & !(u64::from(format.bytes.min(4)) - 1);
        let registers = &mut wave.sgprs[load.destination.into()..][..format.words().into()];
        let bytes = &mut bytemuck::cast_slice_mut(registers)[..format.bytes.into()];
        if self.watch.is_some() {
            self.read_watched(address, bytes, lanes)?;
        } else {
            (self.checker.access(address, bytes, false)).map_err(|kind| trouble(*kind, None))?;
        }
        if format.bytes < 4 {
            registers[0] = super::staging::extend(registers[0], format);
        }
        Ok(())
    }
}

#[inline(never)]
pub(super) fn state(instruction: State, wave: &mut Wave, module_base: u64) -> Step {
    match instruction {
        State::Read {
            register,
            field,
            destination,
        } => {
            let value = match register {
                Hardware::Constant(value) => value,
                Hardware::Mode => wave.mode.into(),
                Hardware::Address(address) => module_base.wrapping_add(address),
                Hardware::Cycles => nanoseconds(),
                Hardware::WallClock => nanoseconds() / (1_000_000_000 / Gpu::WALL_CLOCK_RATE),
            };
            wave.set(
                destination,
                field.width == 64,
                value >> field.offset & low_bits(field.width.into()),
            );
        }
        State::WriteMode { field, value } => {
            let mask = (low_bits(field.width.into()) as u32) << field.offset;
            let changed = (wave.mode ^ (wave.uniform(value) as u32) << field.offset) & mask;
            if changed & !mode::modelled(wave.usual_mode) != 0 {
                return Err(unsupported(
                    "changing the mode register beyond how floats are computed",
                ));
            }
            wave.mode ^= changed;
        }
        State::Indexing { operands: 0, .. } => wave.indexing = 0,
        State::Indexing { operands, index } => {
            wave.indexing = operands;
            let kept = wave.sgprs[usize::from(M0)] & !0xf0ff;
            wave.sgprs[usize::from(M0)] =
                kept | u32::from(operands) << 12 | wave.uniform(index) as u32 & 0xff;
        }
        State::MoveRelative {
            source,
            destination,
            words,
            offset_source,
        } => {
            // Out of range, hardware reads `s0` and writes nothing.
            let offset = |register: Sgpr| {
                let index = u64::from(register) + wave.uniform(Operand::Scalar(M0));
                (index + u64::from(words) <= VCC.into()).then_some(index as Sgpr)
            };
            let (value, destination) = match source {
                Operand::Scalar(first) | Operand::ScalarPair(first) if offset_source => {
                    (wave.pair(offset(first).unwrap_or(0)), Some(destination))
                }
                _ if offset_source => return Err(unsupported("`s_movrels` of a constant")),
                _ => (wave.uniform(source), offset(destination)),
            };
            if let Some(destination) = destination {
                wave.set(destination, words == 2, value);
            }
        }
    }
    Ok(())
}

/// Real time, so that kernels which wait for a while do. It is the cycle count too.
fn nanoseconds() -> u64 {
    static START: LazyLock<Instant> = LazyLock::new(Instant::now);
    START.elapsed().as_nanos() as u64
}
