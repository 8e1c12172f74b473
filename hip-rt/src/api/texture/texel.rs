//! The element types of arrays and textures.

use bytemuck::Pod;

use crate::api::vector::*;
use crate::types::{Channel, Format};

/// An element of an array or a texture: one, two or four integers of up to 32 bits, or floats of
/// 32 bits or, with the feature `half`, 16.
#[doc(alias("hipChannelFormatDesc", "hipCreateChannelDesc"))]
pub trait Texel: Pod + sealed::Sealed {}

mod sealed {
    pub trait Sealed {
        const FORMAT: super::Format;
    }
}

macro_rules! texels {
    ($($channel:ident $scalar:ty: $($vector:ty),*;)*) => {$(
        texels!($channel, $scalar, $scalar);
        $(texels!($channel, $scalar, $vector);)*
    )*};
    ($channel:ident, $scalar:ty, $texel:ty) => {
        impl Texel for $texel {}

        impl sealed::Sealed for $texel {
            const FORMAT: Format = Format {
                channel: Channel::$channel,
                bits: 8 * size_of::<$scalar>() as u8,
                channels: (size_of::<$texel>() / size_of::<$scalar>()) as u8,
            };
        }
    };
}

texels! {
    Signed i8: char1, char2, char4;
    Signed i16: short1, short2, short4;
    Signed i32: int1, int2, int4;
    Unsigned u8: uchar1, uchar2, uchar4;
    Unsigned u16: ushort1, ushort2, ushort4;
    Unsigned u32: uint1, uint2, uint4;
    Float f32: float1, float2, float4;
}

#[cfg(feature = "half")]
texels! { Float half::f16: half2; }
