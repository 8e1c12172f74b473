//! Conversions among narrow floats, the mode's bits, and the other arithmetic of gfx950.

use fastrand::Rng;
use hip_rt_oracle::numbers::Number;
use hip_rt_oracle::snippets::{Registers, get_bits, put_bits};

use crate::snippets;

/// A conversion with a scale, from `v0` (and `v16`) to `v32`, by `v63`.
struct Scaled {
    text: String,
    from: Number,
    to: Number,
    /// The bits at which each source and its result start.
    places: Vec<(usize, usize)>,
}

fn scaled(count: usize, to_name: &str, from_name: &str, selector: usize) -> Scaled {
    let [to, from] = [to_name, from_name].map(|name| Number::named(name, "gfx950").unwrap());
    let run = |first: usize, bits: usize| format!("v[{first}:{}]", first + bits.div_ceil(32) - 1);
    let two_sources = from.bits == 32;
    let (stem, sources) = match (count, two_sources) {
        (1, _) => ("", run(0, 32)),
        (2, false) => ("pk_", run(0, 32)),
        (2, true) => ("pk_", "v0, v16".to_owned()),
        (_, false) => ("pk32_", run(0, count * from.bits)),
        (_, true) => ("2xpk16_", "v[0:15], v[16:31]".to_owned()),
    };
    let (low, high) = (selector & 1, selector >> 1);
    let (op_sel, read_at, write_at) = match (count * from.bits, count * to.bits) {
        (8, 16) => (format!("{low},{high},{low}"), selector * 8, low * 16),
        (8, _) => (format!("{low},{high},0"), selector * 8, 0),
        (16, _) => (format!("{low},0,0"), low * 16, 0),
        (_, 8) => (format!("0,0,{low},{high}"), 0, selector * 8),
        (32, 16) => (format!("0,0,{low}"), 0, low * 16),
        (64, 16) => (format!("0,0,0,{low}"), 0, low * 16),
        _ => (String::new(), 0, 0),
    };
    let op_sel = Some(op_sel).filter(|it| !it.is_empty());
    let source_bit = |index: usize| match two_sources {
        true => (index % 2 * 16 + index / 2) * 32,
        false => read_at + index * from.bits,
    };
    Scaled {
        text: format!(
            "v_cvt_scalef32_{stem}{to_name}_{from_name} {}, {sources}, v62 {}",
            run(32, (count * to.bits).min(1024)),
            op_sel.map_or(String::new(), |it| format!("op_sel:[{it}]")),
        ),
        from,
        to,
        places: (0..count)
            .map(|index| (source_bit(index), 32 * 32 + write_at + index * to.bits))
            .collect(),
    }
}

#[test]
fn every_conversion_with_a_scale_that_rounds_to_nearest() {
    let mut cases = Vec::new();
    for (index, wide) in ["f32", "f16", "bf16"].into_iter().enumerate() {
        let narrow = [("fp8", 2), ("bf8", 2), ("fp4", 2), ("fp6", 32), ("bf6", 32)];
        for (selector, (narrow, count)) in (index..).zip(narrow) {
            cases.push(scaled(count, wide, narrow, selector % 4));
            cases.push(scaled(count, narrow, wide, selector % 4));
            if narrow.ends_with('8') && wide != "bf16" {
                cases.push(scaled(1, wide, narrow, selector % 4));
            }
        }
    }
    // Where the result takes the last registers, the scale moves to one that the sources leave.
    let scale_at = |case: &Scaled| if case.to.bits == 32 { 30 } else { 62 };
    let texts: Vec<String> = (cases.iter())
        .map(|case| case.text.replace("v62", &format!("v{}", scale_at(case))))
        .collect();
    let Some(snippets) = snippets("gfx950", 64, &texts) else {
        return;
    };
    let mut rng = Rng::with_seed(2);
    for (index, case) in cases.iter().enumerate() {
        let mut registers: Registers = [[0xa5a5_a5a5; 64]; 64];
        let mut expected = registers;
        for (lane, expected) in registers.iter_mut().zip(&mut expected) {
            let power = 2f32.powi(rng.i32(-3..4));
            // Only the exponent of the scale counts.
            lane[scale_at(case)] = (power * -1.75).to_bits();
            let widens = case.to.bits > case.from.bits;
            let (before, after) = if widens {
                (1.0, power)
            } else {
                (power, power.recip())
            };
            for &(from, to) in &case.places {
                let size = (0.01 + rng.f32() * 5.9) * before * [1.0, -1.0][rng.usize(..2)];
                let code = case.from.code(size.into());
                let sign = code >> (case.from.bits - 1) << (case.to.bits - 1);
                put_bits(lane, from, case.from.bits, code);
                let result = case.to.code(case.from.value(code) * f64::from(after));
                put_bits(expected, to, case.to.bits, result | sign);
            }
            expected[..32].copy_from_slice(&lane[..32]);
            expected[scale_at(case)] = lane[scale_at(case)];
        }
        snippets.run(index, &mut registers, &mut [0]).unwrap();
        for (actual, expected) in registers.iter().zip(expected) {
            assert_eq!(*actual, expected, "{}", texts[index]);
        }
    }
}

/// Each case is some assembly, `v1` to `v3` before it, and `v0` after it. `v0` starts as all ones.
fn check(processor: &'static str, cases: &[(&str, [u32; 3], u32)]) {
    let lanes = if processor.starts_with("gfx9") {
        64
    } else {
        32
    };
    let set = |bit, value| format!("s_setreg_imm32_b32 hwreg(HW_REG_MODE, {bit}), {value}\n");
    let spell = |text: &str| {
        (text.replace("SATURATE ", &set("23, 1", 1)))
            .replace("NO_IEEE ", &set("9, 1", 0))
            .replace("NO_DX10 ", &set("8, 1", 0))
            .replace("FLUSH ", &set("4, 2", 0))
    };
    let texts: Vec<String> = cases.iter().map(|(text, ..)| spell(text)).collect();
    let Some(snippets) = snippets(processor, lanes, &texts) else {
        return;
    };
    for (index, &(text, [a, b, c], expected)) in cases.iter().enumerate() {
        let mut lane = [u32::MAX; 64];
        lane[1..4].copy_from_slice(&[a, b, c]);
        let mut registers = [lane; 64];
        snippets.run(index, &mut registers, &mut [0]).unwrap();
        let actual = get_bits(&registers[7], 0, 32) as u32;
        assert_eq!(actual, expected, "{processor}: {text} gave {actual:#x}");
    }
}

const INFINITY: u32 = 0x7f80_0000;
const HUGE: u32 = 0x7f7f_ffff;
const ONE: u32 = 0x3f80_0000;
const MINUS: u32 = 1 << 31;

#[test]
#[rustfmt::skip]
fn the_modes_bits() {
    let (signalling, quiet) = (INFINITY | 1, INFINITY | 1 << 22 | 1);
    check("gfx942", &[
        ("v_cvt_f16_f32 v0, v1", [HUGE, 0, 0], 0x7c00),
        ("SATURATE v_cvt_f16_f32 v0, v1", [HUGE | MINUS, 0, 0], 0xfbff),
        ("SATURATE v_cvt_f16_f32 v0, v1", [INFINITY, 0, 0], 0x7c00),
        ("SATURATE v_rcp_f16 v0, v1", [0, 0, 0], 0x7c00),
        ("SATURATE v_pk_mul_f16 v0, v1, v2", [0x7c00_7000, 0x7000_7000, 0], 0x7c00_7bff),
        ("v_cvt_pk_fp8_f32 v0, v1, v2", [HUGE, ONE, 0], 0xffff_4080),
        ("SATURATE v_cvt_pk_fp8_f32 v0, v1, v2", [HUGE, HUGE | MINUS, 0], 0xffff_ff7f),
        ("v_max_f32 v0, v1, v2", [signalling, ONE, 0], quiet),
        ("NO_IEEE v_max_f32 v0, v1, v2", [signalling, ONE, 0], ONE),
        ("NO_IEEE FLUSH v_add_f32 v0, v1, v2 mul:4", [ONE, ONE, 0], 8f32.to_bits()),
        ("v_add_f32 v0, v1, v2 clamp", [quiet, ONE, 0], 0),
        ("NO_DX10 v_add_f32 v0, v1, v2 clamp", [quiet, ONE, 0], quiet),
    ]);
    check("gfx1201", &[
        ("SATURATE v_cvt_pk_bf8_f32 v0, v1, v2", [HUGE, INFINITY, 0], 0xffff_7c7b),
        ("v_add_f32 v0, v1, v2 clamp", [quiet, ONE, 0], 0),
    ]);
}

#[test]
#[rustfmt::skip]
fn the_newer_arithmetic() {
    // 1.0625 lies half way between two floats of eight bits, and this between two of 16.
    let (tie, bfloat_tie) = (1.0625f32.to_bits(), ONE | 0x1_8000);
    check("gfx950", &[
        ("v_bitop3_b32 v0, v1, v2, v3 bitop3:0x2d", [0xf0f0_f0f0, 0xcccc_cccc, 0xaaaa_aaaa], 0x2d2d_2d2d),
        ("v_bitop3_b16 v0, v1, v2, v3 bitop3:0xd2 op_sel:[1,0,0,1]", [0xf0f0 << 16, 0xcccc, 0xaaaa], 0xd2d2_ffff),
        ("v_cvt_pk_f16_f32 v0, v1, -v2", [ONE, HUGE, 0], 0xfc00_3c00),
        ("SATURATE v_cvt_pk_f16_f32 v0, v1, v2", [INFINITY, HUGE, 0], 0x7bff_7c00),
        ("v_cvt_pk_bf16_f32 v0, v1, v2", [bfloat_tie, HUGE, 0], 0x7f80_3f82),
        ("v_cvt_f32_bf16_sdwa v0, -v1 src0_sel:WORD_1", [ONE | 7, 0, 0], ONE | MINUS),
        ("v_dot2_f32_bf16 v0, v1, v2, v3", [0x4000_3f80, 0x4040_4080, ONE], 11f32.to_bits()),
        ("v_ashr_pk_i8_i32 v0, v1, v2, v3", [-40i32 as u32, 4000, 2], 0xffff_7ff6),
        ("v_ashr_pk_u8_i32 v0, v1, v2, v3", [-40i32 as u32, 800, 2], 0xffff_c800),
        ("v_prng_b32 v0, v1", [MINUS | 0x100, 0, 0], 0x200 ^ 197),
        ("v_minimum3_f32 v0, v1, v2, v3", [ONE, MINUS, 0], MINUS),
        ("v_pk_maximum3_f16 v0, v1, v2, v3", [0x3c00_7e00, 0x4000_3c00, 0], 0x4000_7e00),
        ("v_cvt_sr_fp8_f32 v0, v1, v2 op_sel:[0,0,1,0]", [tie, MINUS - 1, 0], 0xffff_38ff),
        ("v_cvt_sr_fp8_f32 v0, v1, v2 op_sel:[0,0,0,1]", [tie, MINUS, 0], 0xff39_ffff),
        ("v_cvt_scalef32_pk_fp4_f32 v0, -v1, v2, 2.0", [HUGE, ONE, 0], 0xffff_ff1f),
    ]);
    check("gfx1201", &[
        ("v_dot4_f32_fp8_bf8 v0, v1, v2, v3 neg_lo:[0,0,1]", [0x3800_4040, 0x4200_3c40, ONE], 8f32.to_bits()),
        // `v_mov_b16 v0.h, v1.l` and `v_swap_b16 v0.l, v1.h`, which clang does not assemble.
        (".long 0x7f003901", [0x1234_5678, 0, 0], 0x5678_ffff),
        (".long 0x7e00cd81", [0x1234_5678, 0, 0], 0xffff_1234),
    ]);
    check("gfx1151", &[
        ("s_mov_b32 s22, -3\ns_cvt_f32_i32 s22, s22\ns_fmac_f32 s22, s22, 2.0\nv_mov_b32 v0, s22", [0; 3], (-9f32).to_bits()),
        ("s_mov_b32 s22, 5\nv_add_nc_u32_e64_dpp v0, v1, s22 quad_perm:[1,0,3,2]", [7, 0, 0], 12),
    ]);
}
