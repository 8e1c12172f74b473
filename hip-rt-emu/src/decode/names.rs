//! One spelling for the instructions that families name differently.

use super::{Decoding, require};
use crate::instruction::{Field, Format, Rest};

/// The shared name of `mnemonic`, without its first word (`v_`, `global_` and so on).
pub(super) fn shared(mnemonic: &str) -> String {
    let renamed = match mnemonic {
        "s_add_co_u32" => "s_add_u32",
        "s_sub_co_u32" => "s_sub_u32",
        "s_add_co_i32" => "s_add_i32",
        "s_sub_co_i32" => "s_sub_i32",
        "s_add_co_ci_u32" => "s_addc_u32",
        "s_sub_co_ci_u32" => "s_subb_u32",
        "s_addk_co_i32" => "s_addk_i32",
        "v_addc_co_u32" => "v_add_co_ci_u32",
        "v_subb_co_u32" => "v_sub_co_ci_u32",
        "v_subbrev_co_u32" => "v_subrev_co_ci_u32",
        "v_mad_co_u64_u32" => "v_mad_u64_u32",
        "v_mad_co_i64_i32" => "v_mad_i64_i32",
        "v_ffbh_u32" => "v_clz_i32_u32",
        "v_ffbl_b32" => "v_ctz_i32_b32",
        "v_ffbh_i32" => "v_cls_i32",
        "v_cvt_flr_i32_f32" => "v_cvt_floor_i32_f32",
        "v_cvt_rpi_i32_f32" => "v_cvt_nearest_i32_f32",
        "v_cvt_pkrtz_f16_f32" => "v_cvt_pk_rtz_f16_f32",
        "v_mul_legacy_f32" => "v_mul_dx9_zero_f32",
        "v_fma_legacy_f32" => "v_fma_dx9_zero_f32",
        "v_fmac_legacy_f32" => "v_fmac_dx9_zero_f32",
        // These differ only in clearing the other half of the destination.
        "v_mad_legacy_f16" => "v_mad_f16",
        "v_mad_legacy_u16" => "v_mad_u16",
        "v_mad_legacy_i16" => "v_mad_i16",
        "v_fma_legacy_f16" => "v_fma_f16",
        "v_div_fixup_legacy_f16" => "v_div_fixup_f16",
        other => other,
    };
    let words = renamed
        .split('_')
        .skip(1)
        .filter(|word| !matches!(*word, "nc" | "num" | "dual"));
    words
        .map(|word| if word == "pknorm" { "pk_norm" } else { word })
        .collect::<Vec<_>>()
        .join("_")
}

/// Where an instruction with two source fields gets the three sources of its operation.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Third {
    /// It has a field for each.
    Field,
    /// The destination is the addend.
    Accumulator,
    /// The literal is the addend.
    LiteralAddend,
    /// The literal is the second factor.
    LiteralFactor,
}

/// Splits a name such as `fmaak_f32` into its plain operation and its source of operands.
pub(super) fn split_third(name: &str) -> (String, Third) {
    let (stem, rest) = name.split_once('_').unwrap_or((name, ""));
    let (stem, third) = match stem {
        "fmac" => ("fma", Third::Accumulator),
        "mac" => ("mad", Third::Accumulator),
        "dot2c" | "dot2acc" => ("dot2", Third::Accumulator),
        "dot4c" => ("dot4", Third::Accumulator),
        "dot8c" => ("dot8", Third::Accumulator),
        "fmaak" => ("fma", Third::LiteralAddend),
        "madak" => ("mad", Third::LiteralAddend),
        "fmamk" => ("fma", Third::LiteralFactor),
        "madmk" => ("mad", Third::LiteralFactor),
        _ => return (name.to_owned(), Third::Field),
    };
    (format!("{stem}_{rest}"), third)
}

/// The format in what follows `load_` or `store_`, as in `sbyte_d16_hi` or `b128`. With `ecc`,
/// registers are only written whole, so a load of one half clears the other.
pub(super) fn format(name: &str, ecc: bool) -> Decoding<Format> {
    let mut format = Format {
        rest: if ecc { Rest::Zero } else { Rest::Keep },
        ..Format::plain(0)
    };
    for word in name.split('_') {
        format.signed |= matches!(word, "sbyte" | "sshort" | "i8" | "i16");
        match word {
            "d16" => format.field = Field::half(false),
            "hi" => format.field = Field::half(true),
            "byte" | "ubyte" | "sbyte" | "b8" | "u8" | "i8" => format.bytes = 1,
            "short" | "ushort" | "sshort" | "b16" | "u16" | "i16" => format.bytes = 2,
            "dword" | "b32" => format.bytes = 4,
            "dwordx2" | "b64" => format.bytes = 8,
            "dwordx3" | "b96" => format.bytes = 12,
            "dwordx4" | "b128" => format.bytes = 16,
            "dwordx8" | "b256" => format.bytes = 32,
            "dwordx16" | "b512" => format.bytes = 64,
            _ => return Err(""),
        }
    }
    require(format.bytes != 0, "")?;
    Ok(format)
}

/// The typed name of what follows `atomic_`, which before gfx11 is spelt like `smin_x2`.
pub(super) fn atomic(name: &str) -> String {
    let (stem, bits) = name
        .strip_suffix("_x2")
        .map_or((name, 32), |stem| (stem, 64));
    match stem {
        _ if stem.contains('_') => name.to_owned(),
        "smin" | "smax" => format!("{}_i{bits}", &stem[1..]),
        "umin" | "umax" | "fmin" | "fmax" | "fcmpswap" => {
            format!("{}_{}{bits}", &stem[1..], &stem[..1])
        }
        _ => format!("{stem}_u{bits}"),
    }
}
