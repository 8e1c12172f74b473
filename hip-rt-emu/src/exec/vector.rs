//! Vector arithmetic: fetching sources, running the operation and storing its results.

use super::{Step, Wave, unsupported};
use crate::instruction::{
    Destination, Dpp, EXEC, FIRST_AGPR, Field, FlagDestination, M0, Modifiers, Operand, Rest, SCC,
    Source, Vector, Vgpr,
};
use crate::mode;
use crate::ops::{Float, Half, Inputs, Kind, MAX_VALUES, Spare, Type};
use crate::simd::{Row, lanes_in, low_bits};

/// Runs one operation, or two that both read before either writes.
#[inline(never)]
pub(super) fn run(spare: &mut Spare, operations: &[Vector], wave: &mut Wave) -> Step {
    if wave.indexing | operations[0].relative != 0 {
        return run_relative(spare, operations, wave);
    }
    let mut masks = [Masks::default(); 2];
    for ((operation, results), masks) in operations.iter().zip(&mut spare.results).zip(&mut masks) {
        *masks = compute(operation, wave, &mut spare.sources, results)?;
    }
    for ((operation, results), masks) in operations.iter().zip(&mut spare.results).zip(masks) {
        commit(operation, wave, results, masks);
    }
    Ok(())
}

/// Runs an operation whose registers are offset by M0. Out of range, hardware reads `v0` and
/// writes nothing.
#[cold]
fn run_relative(spare: &mut Spare, operations: &[Vector], wave: &mut Wave) -> Step {
    let [operation] = operations else {
        return Err(unsupported("register indexing on a packed instruction"));
    };
    let mut operation = operation.clone();
    let indexing = std::mem::take(&mut wave.indexing);
    let selected = indexing | std::mem::take(&mut operation.relative);
    let by = wave.sgprs[usize::from(M0)] & if indexing == 0 { u32::MAX } else { 0xff };
    let mut offset = |register: Vgpr| {
        let index = Vgpr::try_from(by.saturating_add(register.into()))
            .ok()
            .filter(|&index| index < FIRST_AGPR)?;
        wave.reserve_vgprs(usize::from(index) + 2);
        Some(index)
    };
    for (index, source) in operation.sources.iter_mut().enumerate() {
        if let (Operand::Vector(register), 1) = (&mut source.operand, selected >> index & 1) {
            *register = offset(*register).unwrap_or(0);
        }
    }
    if let (Destination::Vector(register) | Destination::Part { register, .. }, 8) =
        (&mut operation.destination, selected & 8)
    {
        match offset(*register) {
            Some(index) => *register = index,
            None => operation.destination = Destination::None,
        }
    }
    let result = run(spare, &[operation], wave);
    wave.indexing = indexing;
    result
}

#[derive(Clone, Copy, Default)]
struct Masks {
    /// The lanes to be written.
    active: u64,
    /// Those of them whose carry or comparison is true.
    flags: u64,
}

fn compute(
    operation: &Vector,
    wave: &Wave,
    spare: &mut [[Row; 2]; MAX_VALUES],
    results: &mut [Row; 2],
) -> Step<Masks> {
    let once = matches!(operation.destination, Destination::Scalar(_))
        || operation.flag == FlagDestination::Scc;
    let mut active = if once { 1 } else { wave.exec() };
    let unusual_mode = wave.departures() != 0;

    let flag = operation
        .sources
        .last()
        .filter(|source| source.ty.kind == Kind::Flag);
    let mut inputs = Inputs {
        words: [[&Row::ZERO; 2]; MAX_VALUES],
        mask: flag.map_or(0, |flag| wave.uniform(flag.operand)),
    };
    let mut dpp = operation.dpp.as_deref();
    for ((source, spare), input) in operation.sources.iter().zip(spare).zip(&mut inputs.words) {
        let flush = unusual_mode
            && source.ty.kind == Kind::Float
            && wave.denormal_mode(source.ty.bits) & 1 == 0
            && !operation.op.keeps_denormals;
        let last = source.ty.words() - 1;
        let modified = source.modifiers != Modifiers::NONE;
        match (source.operand, dpp.take()) {
            (Operand::Vector(register), None) if !modified && !flush => {
                *input = [wave.row(register), wave.row(register + last)];
                continue;
            }
            (Operand::Vector(register), Some(dpp)) => {
                active = permute(dpp, wave, register, &mut spare[..=last.into()])
            }
            _ => fetch(source, wave, active, spare),
        }
        if modified {
            modify(source.modifiers, active, &mut spare[usize::from(last)]);
        }
        if flush {
            adjust(source.ty, Adjustment::FLUSH, active, spare);
        }
        *input = [&spare[0], &spare[1]];
    }

    let flags = operation.op.in_mode(wave.departures())(&inputs, active, results) & active;
    if unusual_mode || operation.clamp || operation.output_scale != 0 {
        finish_floats(operation, wave, &inputs, active, results)?;
    }
    Ok(Masks { active, flags })
}

fn fetch(source: &Source, wave: &Wave, active: u64, [low, high]: &mut [Row; 2]) {
    let wide = source.ty.bits == 64;
    match source.operand {
        Operand::LaneId => *low = Row::LANE_IDS,
        Operand::Vector(register) => {
            *low = *wave.row(register);
            if wide {
                *high = *wave.row(register + 1);
            }
        }
        operand => {
            let value = wave.uniform(operand);
            low.splat(active, value as u32);
            if wide {
                high.splat(active, (value >> 32) as u32);
            }
        }
    }
}

fn modify(modifiers: Modifiers, active: u64, row: &mut Row) {
    let Modifiers {
        field: Field { offset, width },
        sign_extend,
        widen,
        clear,
        flip,
    } = modifiers;
    let (up, down) = (u32::from(32 - offset - width), u32::from(32 - width));
    let keep = if sign_extend {
        u32::MAX
    } else {
        u32::MAX >> down
    };
    for value in row.iter_mut() {
        *value = (value.wrapping_shl(up) as i32).wrapping_shr(down) as u32 & keep;
    }
    if widen {
        lanes_in(active)
            .for_each(|lane| row[lane] = (Half(row[lane] as u16).get() as f32).to_bits());
    }
    for value in row.iter_mut() {
        *value = *value & !clear ^ flip;
    }
}

/// Fetches `words` of a register through `dpp`, and returns the lanes that stay enabled.
#[inline(never)]
fn permute(dpp: &Dpp, wave: &Wave, register: Vgpr, words: &mut [Row]) -> u64 {
    let readable = if dpp.read_inactive {
        wave.lanes
    } else {
        wave.exec()
    };
    let mut enabled = wave.exec() & dpp.enabled;
    for lane in lanes_in(enabled) {
        let from = dpp.from[lane].filter(|&from| readable >> from & 1 != 0);
        for (register, word) in (register..).zip(&mut *words) {
            word[lane] = from.map_or(0, |from| wave.row(register)[usize::from(from)]);
        }
        if from.is_none() && !dpp.zero_fill {
            enabled &= !(1 << lane);
        }
    }
    enabled
}

/// What is done to a float, in the order of the fields.
#[derive(Clone, Copy)]
struct Adjustment {
    scale: i8,
    clamp: bool,
    /// Whether clamping leaves a NaN alone, in place of taking it to zero.
    keep_nan: bool,
    flush: bool,
}

impl Adjustment {
    const FLUSH: Self = Self {
        scale: 0,
        clamp: false,
        keep_nan: false,
        flush: true,
    };

    fn apply<T: Float>(self, bits: u64) -> u64 {
        let mut value = T::decode(bits);
        if self.scale != 0 {
            // Adding zero takes the sign off a zero, as the output modifier does.
            value = T::new(value.scaled(self.scale.into()).flushed().get() + 0.0);
        }
        if self.clamp && !(self.keep_nan && value.nan()) {
            value = T::new(if value.get() > 0.0 {
                value.get().min(1.0)
            } else {
                0.0
            });
        }
        if self.flush {
            value.flushed().encode()
        } else {
            value.encode()
        }
    }
}

#[inline(never)]
fn adjust(ty: Type, adjustment: Adjustment, active: u64, [low, high]: &mut [Row; 2]) {
    for lane in lanes_in(active) {
        let bits = u64::from(low[lane]) | u64::from(high[lane]) << 32;
        let bits = match ty.bits {
            16 => adjustment.apply::<Half>(bits),
            32 => adjustment.apply::<f32>(bits),
            _ => adjustment.apply::<f64>(bits),
        };
        (low[lane], high[lane]) = (bits as u32, (bits >> 32) as u32);
    }
}

#[inline(never)]
fn finish_floats(
    operation: &Vector,
    wave: &Wave,
    inputs: &Inputs<'_>,
    active: u64,
    results: &mut [Row; 2],
) -> Step {
    let Some(ty) = operation
        .op
        .signature
        .result
        .filter(|ty| ty.kind == Kind::Float)
    else {
        return Ok(());
    };
    let flush = wave.denormal_mode(ty.bits) & 2 == 0;
    let rounding = wave.rounding_mode(ty.bits);
    let ieee = wave.mode & mode::IEEE != 0;
    if rounding != 0
        && operation
            .op
            .round(rounding, inputs, active, results)
            .is_none()
    {
        return Err(unsupported(
            "this operation in a rounding mode other than to nearest",
        ));
    } else if operation.output_scale != 0 && (ieee || !flush) {
        return Err(unsupported(
            "an output modifier in IEEE mode or with denormals on",
        ));
    } else if flush || operation.clamp {
        let adjustment = Adjustment {
            scale: operation.output_scale,
            clamp: operation.clamp,
            keep_nan: wave.departures() & mode::DX10_CLAMP != 0,
            flush,
        };
        adjust(ty, adjustment, active, results);
    }
    if ty == Type::F16 && wave.mode & mode::SATURATE != 0 {
        operation
            .op
            .saturate_halves(inputs, active, &mut results[0]);
    }
    Ok(())
}

fn commit(
    operation: &Vector,
    wave: &mut Wave,
    results: &mut [Row; 2],
    Masks { active, flags }: Masks,
) {
    match operation.destination {
        Destination::None => {}
        Destination::Scalar(register) => wave.set(register, false, results[0][0].into()),
        Destination::Vector(register) => {
            wave.row_mut(register).blend(active, &results[0]);
            if operation
                .op
                .signature
                .result
                .is_some_and(|ty| ty.bits == 64)
            {
                wave.row_mut(register + 1).blend(active, &results[1]);
            }
        }
        Destination::Part {
            register,
            field,
            rest,
        } => write_part(wave.row_mut(register), field, rest, active, &mut results[0]),
    }
    match operation.flag {
        FlagDestination::None => {}
        FlagDestination::Scc => wave.set(SCC, false, (flags != 0).into()),
        FlagDestination::Mask(register) | FlagDestination::MaskAndExec(register) => {
            wave.set_mask(register, flags);
            if operation.flag == FlagDestination::MaskAndExec(register) {
                wave.set_mask(EXEC, flags);
            }
        }
    }
}

/// Stores the low bits of `values`, which it spoils, in one field of a register.
pub(super) fn write_part(
    register: &mut Row,
    field: Field,
    rest: Rest,
    active: u64,
    values: &mut Row,
) {
    let Field { offset, width } = field;
    let mask = (low_bits(width.into()) as u32) << offset;
    let (up, down) = (u32::from(32 - width), u32::from(32 - width - offset));
    let (from_new, from_old) = match rest {
        Rest::Zero => (mask, 0),
        Rest::SignExtend => (u32::MAX, 0),
        Rest::Keep => (mask, !mask),
    };
    for (value, old) in values.iter_mut().zip(register.iter()) {
        *value =
            (value.wrapping_shl(up) as i32).wrapping_shr(down) as u32 & from_new | old & from_old;
    }
    register.blend(active, values);
}
