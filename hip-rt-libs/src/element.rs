//! The types of numbers that the libraries know.

use hip_rt::{F8E4M3, F8E4M3Fnuz, F8E5M2, F8E5M2Fnuz, Pod, bf16, f16};
use num_complex::Complex;

/// A number that some library knows. This trait is sealed.
pub trait Element: Pod + Send + Sync + sealed::Typed {}

/// `f32` or `f64`.
pub trait Real: Element + Into<f64> {}

impl Real for f32 {}
impl Real for f64 {}

pub(crate) use sealed::Type;

macro_rules! elements {
    ($($variant:ident: $type:ty,)*) => {
        mod sealed {
            pub trait Typed {
                const TYPE: Type;
            }

            /// An [`Element`](super::Element) as a value, so that little code is generic.
            #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
            pub enum Type {
                $($variant,)*
            }
        }

        $(
            impl sealed::Typed for $type {
                const TYPE: Type = Type::$variant;
            }

            impl Element for $type {}
        )*

        impl Type {
            pub(crate) const ALL: &[Self] = &[$(Self::$variant),*];

            pub(crate) fn size(self) -> usize {
                match self {
                    $(Self::$variant => size_of::<$type>(),)*
                }
            }

            pub(crate) fn name(self) -> &'static str {
                match self {
                    $(Self::$variant => stringify!($type),)*
                }
            }
        }
    };
}

// Ranks compare these by number, so new ones go last.
elements! {
    I8: i8,
    U8: u8,
    I32: i32,
    U32: u32,
    I64: i64,
    U64: u64,
    F16: f16,
    Bf16: bf16,
    F32: f32,
    F64: f64,
    C32: Complex<f32>,
    C64: Complex<f64>,
    E4M3: F8E4M3,
    E5M2: F8E5M2,
    E4M3Fnuz: F8E4M3Fnuz,
    E5M2Fnuz: F8E5M2Fnuz,
}

impl Type {
    pub(crate) fn is_fp8(self) -> bool {
        matches!(
            self,
            Self::E4M3 | Self::E5M2 | Self::E4M3Fnuz | Self::E5M2Fnuz
        )
    }
}

impl std::fmt::Display for Type {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(self.name())
    }
}
