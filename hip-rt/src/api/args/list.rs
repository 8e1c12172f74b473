//! Lists of arguments.

use super::block::Pair;
use super::{KernelArg, Writer};
use crate::types::Shape;

/// The arguments of an undeclared kernel: a tuple of up to 32 [`KernelArg`]s.
///
/// One argument is written `(x,)`, and none `()`. This trait is sealed.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a tuple of kernel arguments",
    note = "write one argument as `(x,)`; declare a kernel that takes more than 32 with `#[kernels]`"
)]
pub trait Args: Pack {
    /// A thin reference, so that its address can stand for the list.
    #[doc(hidden)]
    const SHAPES: &'static &'static [&'static Shape];
}

/// Arguments that can be laid out in a block. Other crates cannot name this trait.
pub trait Pack {
    /// At least as large and as aligned as the block.
    type Twin;
    /// As large as one `Use` for each slice and pointer.
    type Uses;

    fn pack<'a>(&'a self, writer: &mut Writer<'a, '_>);
}

/// One list after another, for declared kernels with more arguments than a tuple may have.
#[derive(Debug)]
pub struct Chain<A, B>(pub A, pub B);

impl<A: Pack, B: Pack> Pack for Chain<A, B> {
    type Twin = Pair<A::Twin, B::Twin>;
    type Uses = (A::Uses, B::Uses);

    #[inline(always)]
    fn pack<'a>(&'a self, writer: &mut Writer<'a, '_>) {
        self.0.pack(writer);
        self.1.pack(writer);
    }
}

impl Pack for () {
    type Twin = ();
    type Uses = ();

    #[inline(always)]
    fn pack(&self, _: &mut Writer<'_, '_>) {}
}

impl Args for () {
    const SHAPES: &'static &'static [&'static Shape] = &(&[] as &[_]);
}

/// Leaves room for an argument that is more aligned than its twin, as a packed scalar is.
type Aligned<Twin> = Pair<[u64; 0], Twin>;

/// Implements the traits for a tuple of these types, and for all shorter ones.
macro_rules! tuples {
    () => {};
    ($first:ident $($rest:ident)*) => {
        tuples!(@one $first $($rest)*);
        tuples!($($rest)*);
    };
    (@one $($T:ident)*) => {
        const _: () = {
            #[repr(C)]
            #[allow(dead_code, missing_debug_implementations)]
            pub struct Twin<$($T),*>($($T),*);

            impl<$($T: KernelArg),*> Pack for ($($T,)*) {
                type Twin = Twin<$(Aligned<$T::Twin>),*>;
                type Uses = ($($T::Uses,)*);

                #[inline(always)]
                #[allow(non_snake_case)]
                fn pack<'a>(&'a self, writer: &mut Writer<'a, '_>) {
                    let ($($T,)*) = self;
                    $(writer.push($T);)*
                }
            }

            #[doc(hidden)]
            impl<$($T: KernelArg),*> Args for ($($T,)*) {
                const SHAPES: &'static &'static [&'static Shape] = &(&[$($T::SHAPE),*] as &[_]);
            }
        };
    };
}

tuples!(A B C D E F G H I J K L M N O P Q R S T U V W X Y Z Aa Ab Ac Ad Ae Af);
