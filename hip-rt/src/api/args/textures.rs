//! Textures and surfaces as arguments: one handle, and two uses for streams to order.

use super::{KernelArg, Writer};
use crate::api::texture::{Object, Surface, Texel, Texture};
use crate::order::Use;
use crate::types::{Kind, Mode, Shape};

macro_rules! objects {
    ($($ty:ty, $name:literal, $mode:ident;)*) => {$(
        // SAFETY: it writes one handle and two uses, as its shape says.
        unsafe impl<T: Texel> KernelArg for $ty {
            type Twin = u64;
            type Uses = [Use<'static>; 2];

            const SHAPE: &'static Shape = &Shape::new::<u64>($name, Kind::Handle);

            #[inline]
            fn write<'a>(&'a self, offset: usize, writer: &mut Writer<'a, '_>) {
                write(&self.object, Mode::$mode, offset, writer);
            }
        }
    )*};
}

objects! {
    &Texture<T>, "&Texture<_>", Read;
    &Surface<T>, "&Surface<_>", Read;
    &mut Surface<T>, "&mut Surface<_>", Write;
}

#[inline]
fn write<'a>(object: &'a Object, mode: Mode, offset: usize, writer: &mut Writer<'a, '_>) {
    for memory in object.uses(mode) {
        writer.pointer(offset, object.raw, memory);
    }
}
