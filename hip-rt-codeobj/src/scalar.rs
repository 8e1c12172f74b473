//! The number types that Rust and C++ share.

use std::fmt;

/// A number or a boolean. It displays as Rust spells it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Scalar {
    /// `bool`.
    Bool,
    /// C++'s plain `char`, which matches both `i8` and `u8`.
    Char,
    /// `i8`, `signed char`.
    I8,
    /// `u8`, `unsigned char`.
    U8,
    /// `i16`, `short`.
    I16,
    /// `u16`, `unsigned short`.
    U16,
    /// `i32`, `int`.
    I32,
    /// `u32`, `unsigned int`.
    U32,
    /// `i64`, `long`, `long long`.
    I64,
    /// `u64`, `unsigned long`, `unsigned long long`.
    U64,
    /// `i128`, `__int128`.
    I128,
    /// `u128`, `unsigned __int128`.
    U128,
    /// `f16`, `__half`, `_Float16`.
    F16,
    /// `bf16`, `__hip_bfloat16`, `__bf16`.
    Bf16,
    /// `f32`, `float`.
    F32,
    /// `f64`, `double`.
    F64,
}

impl Scalar {
    /// Its size in bytes.
    pub const fn size(self) -> u32 {
        match self {
            Self::Bool | Self::Char | Self::I8 | Self::U8 => 1,
            Self::I16 | Self::U16 | Self::F16 | Self::Bf16 => 2,
            Self::I32 | Self::U32 | Self::F32 => 4,
            Self::I64 | Self::U64 | Self::F64 => 8,
            Self::I128 | Self::U128 => 16,
        }
    }

    /// Whether it is a floating-point type.
    pub const fn is_float(self) -> bool {
        matches!(self, Self::F16 | Self::Bf16 | Self::F32 | Self::F64)
    }

    /// Whether Rust's `given` may stand for this C++ type.
    ///
    /// A 16-bit float may be declared as its bits. `in_memory` is for the contents of buffers and
    /// variables, which cannot be of Rust's `bool`, and so are `u8`.
    pub const fn accepts(self, given: Self, in_memory: bool) -> bool {
        match (self, given) {
            (Self::Char, Self::I8 | Self::U8) | (Self::F16 | Self::Bf16, Self::U16) => true,
            (Self::Bool, Self::U8) => in_memory,
            _ => self as u8 == given as u8,
        }
    }

    /// The Rust type that stands for it.
    pub const fn rust_name(self) -> &'static str {
        match self {
            Self::Bool => "bool",
            Self::Char | Self::I8 => "i8",
            Self::U8 => "u8",
            Self::I16 => "i16",
            Self::U16 => "u16",
            Self::I32 => "i32",
            Self::U32 => "u32",
            Self::I64 => "i64",
            Self::U64 => "u64",
            Self::I128 => "i128",
            Self::U128 => "u128",
            Self::F16 => "f16",
            Self::Bf16 => "bf16",
            Self::F32 => "f32",
            Self::F64 => "f64",
        }
    }

    /// The scalar that a name stands for in Rust, C++ or OpenCL.
    pub fn from_name(name: &str) -> Option<Self> {
        Some(match name {
            "bool" => Self::Bool,
            "char" => Self::Char,
            "i8" | "signed char" | "int8_t" => Self::I8,
            "u8" | "unsigned char" | "uchar" | "uint8_t" | "char8_t" => Self::U8,
            "i16" | "short" | "int16_t" => Self::I16,
            "u16" | "unsigned short" | "ushort" | "uint16_t" | "char16_t" => Self::U16,
            "i32" | "int" | "int32_t" | "wchar_t" => Self::I32,
            "u32" | "unsigned int" | "unsigned" | "uint" | "uint32_t" | "char32_t" => Self::U32,
            "i64" | "isize" | "long" | "long long" | "longlong" | "int64_t" => Self::I64,
            "u64" | "usize" | "unsigned long" | "unsigned long long" => Self::U64,
            "ulong" | "ulonglong" | "uint64_t" | "size_t" => Self::U64,
            "i128" | "__int128" => Self::I128,
            "u128" | "unsigned __int128" => Self::U128,
            "f16" | "half" | "__half" | "_Float16" | "__fp16" => Self::F16,
            "bf16" | "__bf16" | "__hip_bfloat16" | "hip_bfloat16" | "__nv_bfloat16" => Self::Bf16,
            "f32" | "float" => Self::F32,
            "f64" | "double" => Self::F64,
            _ => return None,
        })
    }
}

impl fmt::Display for Scalar {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.rust_name())
    }
}
