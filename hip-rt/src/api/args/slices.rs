//! Device memory as an argument: one pointer, and a use for streams to order.

use bytemuck::Pod;
use hip_rt_codeobj::Constness;

use super::{Aliased, KernelArg, Writer};
use crate::api::{
    DeviceBuffer, DeviceSlice, DeviceView, DeviceViewMut, GrowableBuffer, IndexBuffer, IndexView,
    ManagedBuffer, PinnedBuffer, SharedView,
};
use crate::order::Use;
use crate::types::{Kind, Pointee, Shape};

/// A borrow of device memory. Other crates cannot name this trait.
pub trait Borrowed {
    type Element: Pod;
    const WRITES: bool;

    fn slice(&self) -> &DeviceSlice<Self::Element>;
}

macro_rules! borrowed {
    ($writes:literal: $($ty:ty),*) => {
        borrowed!($writes, |this| this => $($ty),*);
    };
    ($writes:literal, |$this:ident| $slice:expr => $($ty:ty),*) => {$(
        impl<T: Pod> Borrowed for $ty {
            type Element = T;
            const WRITES: bool = $writes;

            #[inline(always)]
            fn slice(&self) -> &DeviceSlice<T> {
                let $this = self;
                $slice
            }
        }

        // SAFETY: it writes one pointer and one use, as its shape says. The borrow is exclusive
        // wherever the use is a write.
        unsafe impl<T: Pod> KernelArg for $ty {
            type Twin = u64;
            type Uses = Use<'static>;

            const SHAPE: &'static Shape = &shape::<Self>();

            #[inline(always)]
            fn write<'a>(&'a self, offset: usize, writer: &mut Writer<'a, '_>) {
                write(self, offset, writer);
            }
        }
    )*};
}

borrowed!(false: &DeviceSlice<T>, &DeviceBuffer<T>, &PinnedBuffer<T>, &ManagedBuffer<T>);
borrowed!(false: DeviceView<'_, T>, &DeviceView<'_, T>, &mut DeviceView<'_, T>, &DeviceViewMut<'_, T>);
borrowed!(true: &mut DeviceSlice<T>, &mut DeviceBuffer<T>, &mut PinnedBuffer<T>, &mut ManagedBuffer<T>);
borrowed!(false: &GrowableBuffer<T>, &SharedView<T>);
borrowed!(true: &mut GrowableBuffer<T>, DeviceViewMut<'_, T>, &mut DeviceViewMut<'_, T>);
borrowed!(false, |indices| indices.values() => &IndexBuffer<T>, &IndexView<'_, T>);
borrowed!(true: Aliased<'_, T>);

/// Null for `None`, and for an empty slice too: a kernel that tests the pointer and a contract
/// that tests the length then agree.
// SAFETY: as for the slice itself; the block is already zeroed.
unsafe impl<S: Borrowed> KernelArg for Option<S> {
    type Twin = u64;
    type Uses = Use<'static>;

    const SHAPE: &'static Shape = &shape::<S>();

    #[inline(always)]
    fn write<'a>(&'a self, offset: usize, writer: &mut Writer<'a, '_>) {
        match self {
            Some(borrowed) if borrowed.slice().byte_len() != 0 => write(borrowed, offset, writer),
            _ => writer.pointer(offset, 0, Use::NONE),
        }
    }
}

const fn shape<S: Borrowed>() -> Shape {
    let (name, constness) = match S::WRITES {
        true => ("&mut DeviceSlice<_>", Constness::Mut),
        false => ("&DeviceSlice<_>", Constness::Const),
    };
    Shape::new::<u64>(name, Kind::Slice(Pointee::of::<S::Element>(constness)))
}

#[inline(always)]
fn write<'a, S: Borrowed>(borrowed: &'a S, offset: usize, writer: &mut Writer<'a, '_>) {
    let slice = borrowed.slice();
    let memory = if S::WRITES {
        Use::write(slice)
    } else {
        Use::read(slice)
    };
    writer.pointer(offset, slice.address(), memory);
}
