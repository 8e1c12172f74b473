//! A kernel's argument as it is written on the command line.

use std::ffi::{OsStr, OsString};
use std::path::PathBuf;

use clap_lex::OsStrExt;
use hip_rt::codeobj::Scalar;

pub const HELP: &str = "\
Each ARG is one of:
  u32:1000        an integer: i8 to i128 or u8 to u128, in decimal or as 0x...
  f32:0.5         a float: f16, bf16, f32 or f64
  bool:true       true or false
  hex:0000803f    a struct or a vector, as its bytes in memory
  in:PATH         a read-only buffer with the file's contents
  out:PATH:BYTES  a zeroed buffer, saved to the file afterwards
  inout:PATH      a buffer with the file's contents, saved back afterwards
  null            a null pointer";

#[derive(Clone)]
pub enum Argument {
    /// The type, and the value's bits.
    Scalar(Scalar, u128),
    Bytes(Vec<u8>),
    In(PathBuf),
    Out(PathBuf, usize),
    InOut(PathBuf),
    Null,
}

impl Argument {
    pub fn parse(text: OsString) -> Result<Self, String> {
        if text == "null" {
            return Ok(Self::Null);
        }
        let unknown = || format!("expected KIND:VALUE\n\n{HELP}");
        let (kind, value) = text.split_once(":").ok_or_else(unknown)?;
        match &*kind.to_string_lossy() {
            "in" => path(value).map(Self::In),
            "inout" => path(value).map(Self::InOut),
            "out" => output(value),
            "hex" => hex(&value.to_string_lossy())
                .map(Self::Bytes)
                .ok_or_else(|| "expected pairs of hexadecimal digits".to_owned()),
            kind => {
                let scalar = Scalar::from_name(kind).ok_or_else(unknown)?;
                let value = value.to_string_lossy();
                let bits = bits(scalar, value.trim())
                    .ok_or_else(|| format!("`{value}` is not a value of `{scalar}`"))?;
                Ok(Self::Scalar(scalar, bits))
            }
        }
    }

    /// The file that gets the buffer's final contents.
    pub fn destination(&self) -> Option<&PathBuf> {
        match self {
            Self::Out(path, _) | Self::InOut(path) => Some(path),
            _ => None,
        }
    }
}

fn path(text: &OsStr) -> Result<PathBuf, String> {
    if text.is_empty() {
        Err("the path is empty".to_owned())
    } else {
        Ok(text.into())
    }
}

/// The size follows the last colon, so that the path may have others.
fn output(text: &OsStr) -> Result<Argument, String> {
    let mut parts: Vec<_> = text.split(":").collect();
    let size = parts
        .pop()
        .and_then(|size| size.to_str()?.parse().ok())
        .filter(|_| !parts.is_empty());
    let size = size.ok_or("expected out:PATH:BYTES")?;
    Ok(Argument::Out(path(&parts.join(OsStr::new(":")))?, size))
}

fn hex(digits: &str) -> Option<Vec<u8>> {
    let digits: Vec<_> = digits
        .chars()
        .map(|digit| digit.to_digit(16))
        .collect::<Option<_>>()?;
    digits
        .chunks(2)
        .map(|pair| Some((pair[0] << 4 | pair.get(1)?) as u8))
        .collect()
}

fn bits(scalar: Scalar, text: &str) -> Option<u128> {
    // A number too large for its type is a slip, unlike `inf` itself.
    let finite = |is_infinite: bool, bits: u128| {
        (!is_infinite || text.to_lowercase().contains("inf")).then_some(bits)
    };
    match scalar {
        Scalar::Bool => match text {
            "true" | "1" => Some(1),
            "false" | "0" => Some(0),
            _ => None,
        },
        Scalar::F16 => text
            .parse()
            .ok()
            .map(half::f16::from_f64)
            .and_then(|x| finite(x.is_infinite(), x.to_bits().into())),
        Scalar::Bf16 => text
            .parse()
            .ok()
            .map(half::bf16::from_f64)
            .and_then(|x| finite(x.is_infinite(), x.to_bits().into())),
        Scalar::F32 => text
            .parse()
            .ok()
            .and_then(|x: f32| finite(x.is_infinite(), x.to_bits().into())),
        Scalar::F64 => text
            .parse()
            .ok()
            .and_then(|x: f64| finite(x.is_infinite(), x.to_bits().into())),
        _ => integer(scalar, text),
    }
}

fn integer(scalar: Scalar, text: &str) -> Option<u128> {
    let text = text.replace('_', "");
    let (is_negative, digits) = text
        .strip_prefix('-')
        .map_or((false, &*text), |digits| (true, digits));
    let (radix, digits) = digits
        .strip_prefix("0x")
        .map_or((10, digits), |digits| (16, digits));
    let magnitude = u128::from_str_radix(digits, radix).ok()?;
    let all_ones = u128::MAX >> (128 - 8 * scalar.size());
    let most = match (scalar.rust_name().starts_with('i'), is_negative) {
        (true, true) => all_ones / 2 + 1,
        (true, false) => all_ones / 2,
        (false, true) => 0,
        (false, false) => all_ones,
    };
    (magnitude <= most).then(|| {
        if is_negative {
            magnitude.wrapping_neg()
        } else {
            magnitude
        }
    })
}
