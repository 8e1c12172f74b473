//! HIP's vector types, with HIP's names, sizes and alignments.
//!
//! They are kernel arguments, and elements of device memory. Those of two and four components are
//! aligned to their whole size, and those of one and three to a component, so [`float3`] has
//! 12 bytes and no padding.
//!
//! ```
//! use hip_rt::vector::{float3, float4};
//!
//! let up = float3::new(0.0, 1.0, 0.0);
//! assert_eq!(<[f32; 3]>::from(up), [up.x, up.y, up.z]);
//! assert_eq!((size_of::<float3>(), align_of::<float4>()), (12, 16));
//! ```
#![allow(non_camel_case_types, unsafe_code)]

use std::any::TypeId;
use std::mem::offset_of;

use super::{KernelArg, Writer};
use crate::types::{Field, Shape};

macro_rules! vector {
    ($(#[$attr:meta])* $name:ident, $component:ty, $len:literal, $($field:ident)*) => {
        #[doc = concat!("HIP's `", stringify!($name), "`.")]
        #[derive(Clone, Copy, Debug, Default, PartialEq)]
        #[repr(C)]
        $(#[$attr])*
        pub struct $name {
            $(
                #[doc = concat!("The ", stringify!($field), " component.")]
                pub $field: $component,
            )*
        }

        impl $name {
            /// A vector of these components.
            pub const fn new($($field: $component),*) -> Self {
                Self { $($field),* }
            }
        }

        impl From<[$component; $len]> for $name {
            #[inline]
            fn from([$($field),*]: [$component; $len]) -> Self {
                Self { $($field),* }
            }
        }

        impl From<$name> for [$component; $len] {
            #[inline]
            fn from(vector: $name) -> Self {
                [$(vector.$field),*]
            }
        }

        const _: () = assert!(size_of::<$name>() == size_of::<[$component; $len]>());
        // SAFETY: zero is a value of every component.
        unsafe impl bytemuck::Zeroable for $name {}
        // SAFETY: the components are `Pod`, and the assertion above rules out padding.
        unsafe impl bytemuck::Pod for $name {}

        // SAFETY: the type is its own twin, and the shape has its real offsets.
        unsafe impl KernelArg for $name {
            type Twin = Self;
            type Uses = ();

            const SHAPE: &'static Shape = &Shape::of_vector::<Self>(
                stringify!($name),
                &[$(Field {
                    name: stringify!($field),
                    offset: offset_of!($name, $field),
                    shape: <$component>::SHAPE,
                }),*],
            );

            #[inline]
            fn write(&self, offset: usize, writer: &mut Writer<'_, '_>) {
                writer.bytes(offset, bytemuck::bytes_of(self));
            }
        }
    };
}

macro_rules! vectors {
    ($($component:ty: $one:ident, $two:ident $align2:literal, $three:ident, $four:ident $align4:literal;)*) => {
        $(
            vector!($one, $component, 1, x);
            vector!(#[repr(align($align2))] $two, $component, 2, x y);
            vector!($three, $component, 3, x y z);
            vector!(#[repr(align($align4))] $four, $component, 4, x y z w);
        )*

        /// The shape of the type `id`, if that is one of these vectors.
        pub(super) fn shape_of(id: TypeId) -> Option<&'static Shape> {
            let known = [$(entry::<$one>(), entry::<$two>(), entry::<$three>(), entry::<$four>()),*];
            known.into_iter().find_map(|(known, shape)| (known == id).then_some(shape))
        }
    };
}

fn entry<T: KernelArg + 'static>() -> (TypeId, &'static Shape) {
    (TypeId::of::<T>(), T::SHAPE)
}

vectors! {
    i8: char1, char2 2, char3, char4 4;
    u8: uchar1, uchar2 2, uchar3, uchar4 4;
    i16: short1, short2 4, short3, short4 8;
    u16: ushort1, ushort2 4, ushort3, ushort4 8;
    i32: int1, int2 8, int3, int4 16;
    u32: uint1, uint2 8, uint3, uint4 16;
    i64: longlong1, longlong2 16, longlong3, longlong4 32;
    u64: ulonglong1, ulonglong2 16, ulonglong3, ulonglong4 32;
    f32: float1, float2 8, float3, float4 16;
    f64: double1, double2 16, double3, double4 32;
}

#[cfg(feature = "half")]
vector!(#[repr(align(4))] half2, half::f16, 2, x y);

macro_rules! aliases {
    ($($alias:ident = $name:ident),*) => {$(
        #[doc = concat!("HIP's `", stringify!($alias), "`, where `long` has 64 bits, as on Linux.")]
        pub type $alias = $name;
    )*};
}

aliases!(
    long1 = longlong1,
    long2 = longlong2,
    long3 = longlong3,
    long4 = longlong4
);
aliases!(
    ulong1 = ulonglong1,
    ulong2 = ulonglong2,
    ulong3 = ulonglong3,
    ulong4 = ulonglong4
);
