//! Scalars and arrays as arguments.
#![allow(unsafe_code)]

use std::any::TypeId;
use std::marker::PhantomData;

use hip_rt_codeobj::Scalar;

use super::{KernelArg, Writer};
use crate::types::{Kind, Shape};

macro_rules! scalars {
    ($($(#[$attr:meta])* $ty:ident as $twin:ty: $scalar:ident,)*) => {
        $(
            $(#[$attr])*
            // SAFETY: the twin is the device's type, and `write` writes one.
            unsafe impl KernelArg for $ty {
                type Twin = $twin;
                type Uses = ();

                const SHAPE: &'static Shape =
                    &Shape::new::<$twin>(stringify!($ty), Kind::Scalar(Scalar::$scalar));

                #[inline(always)]
                fn write(&self, offset: usize, writer: &mut Writer<'_, '_>) {
                    writer.bytes(offset, &(*self as $twin).to_le_bytes());
                }
            }
        )*

        /// The shape of the first Rust type that is `scalar` on the device.
        pub(super) fn shape_of_scalar(scalar: Scalar) -> Option<&'static Shape> {
            $(
                $(#[$attr])*
                if scalar == Scalar::$scalar {
                    return Some(<$ty>::SHAPE);
                }
            )*
            None
        }

        /// The shape of the type `id`, if that is a scalar.
        pub(super) fn shape_of(id: TypeId) -> Option<&'static Shape> {
            $(
                $(#[$attr])*
                if id == TypeId::of::<$ty>() {
                    return Some(<$ty>::SHAPE);
                }
            )*
            None
        }
    };
}

#[cfg(feature = "half")]
use half::{bf16, f16};

scalars! {
    bool as u8: Bool,
    i8 as i8: I8,
    u8 as u8: U8,
    i16 as i16: I16,
    u16 as u16: U16,
    i32 as i32: I32,
    u32 as u32: U32,
    i64 as i64: I64,
    u64 as u64: U64,
    i128 as i128: I128,
    u128 as u128: U128,
    isize as i64: I64,
    usize as u64: U64,
    f32 as f32: F32,
    f64 as f64: F64,
    #[cfg(feature = "half")]
    f16 as f16: F16,
    #[cfg(feature = "half")]
    bf16 as bf16: Bf16,
}

/// Stands for an array in a struct, or for a struct such as `std::array`. A C++ parameter that is
/// written as an array is a pointer.
// SAFETY: the twin and the shape are those of `N` elements in a row, and each is written once.
unsafe impl<T: KernelArg, const N: usize> KernelArg for [T; N] {
    type Twin = [T::Twin; N];
    type Uses = [T::Uses; N];

    const SHAPE: &'static Shape = &Shape::new::<Self::Twin>("array", Kind::Array(T::SHAPE, N));

    #[inline]
    fn write<'a>(&'a self, offset: usize, writer: &mut Writer<'a, '_>) {
        for (index, element) in self.iter().enumerate() {
            element.write(offset + index * size_of::<T::Twin>(), writer);
        }
    }
}

/// Takes no space in a struct.
// SAFETY: it has no bytes and writes none.
unsafe impl<T: ?Sized> KernelArg for PhantomData<T> {
    type Twin = ();
    type Uses = ();

    const SHAPE: &'static Shape = &Shape::of_struct::<()>("PhantomData", &[]);

    #[inline(always)]
    fn write(&self, _: usize, _: &mut Writer<'_, '_>) {}
}
