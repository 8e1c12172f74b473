//! What a kernel can be given, and how it is laid out in the kernarg block.
#![allow(unsafe_code)]

mod block;
mod derived;
mod describe;
mod dynamic;
#[cfg(feature = "fp8")]
pub(super) mod fp8;
mod in_place;
mod launch;
mod list;
mod pointer;
mod raw;
mod slices;
mod textures;
mod values;

use crate::types::Shape;
pub mod vector;

pub use block::{AtLeastOneByte, Writer};
pub(crate) use block::{Packed, Places, pack};
pub use derived::Derived;
pub use describe::{NoShape, Probe};
pub(crate) use describe::{with_declared, with_declared_pointee};
pub use dynamic::DynamicArg;
pub use in_place::{Aliased, InPlace, Input};
pub use list::{Args, Chain, Pack};
pub use pointer::{DevicePtr, RawPointer};

/// A value that a kernel can take as an argument.
///
/// | Rust | C++ |
/// |---|---|
/// | integers, `f32`, `f64`, `bool` | the same; `usize` is `size_t` |
/// | `f16`, `bf16` (feature `half`) | `__half` or `_Float16`, `__hip_bfloat16` or `__bf16` |
/// | `F8E4M3`, `F8E5M2`, and each with `Fnuz` (feature `fp8`) | `__hip_fp8_e4m3` and its kin |
/// | [`vector`] types | `float3`, `int4` and the rest |
/// | `&` of a buffer, a view or a [`DeviceSlice`](crate::DeviceSlice) | `const T*` |
/// | `&mut` of one | `T*` |
/// | `&` of an [`IndexBuffer`](crate::IndexBuffer) | `const T*` |
/// | `Option` of any of those | the same, null if there are no elements |
/// | [`DevicePtr<T>`] | any pointer |
/// | `&` of a [`Texture`](crate::texture::Texture) | `hipTextureObject_t` |
/// | `&` or `&mut` of a [`Surface`](crate::texture::Surface) | `hipSurfaceObject_t` |
/// | `[T; N]` | an array in a struct |
/// | a struct or enum with [`#[derive(KernelArg)]`](macro@crate::KernelArg) | that struct or enum |
///
/// # Safety
/// Derive this trait. Its items are hidden and may change, so it cannot be implemented by hand.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be passed to a kernel",
    label = "not a `KernelArg`",
    note = "derive `KernelArg` for a struct or an enum, and pass it by value",
    note = "kernels cannot read host memory: `Stream::upload` it, and pass a `&DeviceSlice<T>`"
)]
pub unsafe trait KernelArg {
    /// A type with the size and alignment that this one has on the device.
    #[doc(hidden)]
    type Twin;

    /// A type with the size of one `Use` for each slice and pointer inside.
    #[doc(hidden)]
    type Uses;

    #[doc(hidden)]
    const SHAPE: &'static Shape;

    /// Writes exactly what the shape describes, in its order, and no padding.
    #[doc(hidden)]
    fn write<'a>(&'a self, offset: usize, writer: &mut Writer<'a, '_>);
}
