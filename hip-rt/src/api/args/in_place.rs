//! Inputs that may be their kernel's output.

use std::ops::Deref;

use crate::api::DeviceSlice;

/// Stands for the output, in place of an input that the output's `#[may_alias]` names.
///
/// ```no_run
/// use hip_rt::{DeviceSlice, InPlace, LaunchConfig, Result, Stream};
///
/// #[hip_rt::kernels(Layers)]
/// unsafe extern "C" {
///     safe fn add(a: &[f32], b: &[f32], #[may_alias(a, b)] sum: &mut [f32], #[len_of(a, b, sum)] n: u32);
/// }
///
/// /// `x += y`
/// fn residual(layers: &Layers, stream: &Stream, x: &mut DeviceSlice<f32>, y: &DeviceSlice<f32>) -> Result<()> {
///     layers.add(stream, LaunchConfig::cover(x.len(), 256), InPlace, y, x)
/// }
/// ```
#[derive(Clone, Copy, Debug)]
pub struct InPlace;

/// What a launcher takes for an input that `#[may_alias]` names: [`InPlace`], or a reference to
/// anything that dereferences to a [`DeviceSlice<T>`]. This trait is sealed.
#[diagnostic::on_unimplemented(
    message = "this input takes `InPlace` or a `&DeviceSlice<{T}>`, and not `{Self}`"
)]
pub trait Input<T>: sealed::Source<T> {}

impl<T> Input<T> for InPlace {}

impl<T, S: sealed::Leads<T> + ?Sized> Input<T> for &S {}

impl<T, S: sealed::Leads<T> + ?Sized> Input<T> for &mut S {}

mod sealed {
    use super::{Deref, DeviceSlice, InPlace};

    pub trait Source<T> {
        /// `None` for the output.
        fn own_slice(&self) -> Option<&DeviceSlice<T>>;
    }

    impl<T> Source<T> for InPlace {
        #[inline(always)]
        fn own_slice(&self) -> Option<&DeviceSlice<T>> {
            None
        }
    }

    impl<T, S: Leads<T> + ?Sized> Source<T> for &S {
        #[inline(always)]
        fn own_slice(&self) -> Option<&DeviceSlice<T>> {
            Some(S::to_slice(self))
        }
    }

    impl<T, S: Leads<T> + ?Sized> Source<T> for &mut S {
        #[inline(always)]
        fn own_slice(&self) -> Option<&DeviceSlice<T>> {
            Some(S::to_slice(self))
        }
    }

    /// Does what deref coercion does for a parameter that is not generic.
    pub trait Leads<T> {
        fn to_slice(&self) -> &DeviceSlice<T>;
    }

    impl<T> Leads<T> for DeviceSlice<T> {
        #[inline(always)]
        fn to_slice(&self) -> &Self {
            self
        }
    }

    impl<T, S: Deref<Target: Leads<T>>> Leads<T> for S {
        #[inline(always)]
        fn to_slice(&self) -> &DeviceSlice<T> {
            S::Target::to_slice(self)
        }
    }
}

/// An exclusive borrow that one launch may also be given as its inputs.
#[derive(Debug)]
pub struct Aliased<'a, T>(&'a DeviceSlice<T>);

#[allow(missing_docs, reason = "public only for the macros, and hidden")]
impl<'a, T> Aliased<'a, T> {
    #[inline(always)]
    pub fn new(output: &'a mut DeviceSlice<T>) -> Self {
        Self(output)
    }

    #[inline(always)]
    pub fn input<'i>(&self, input: &'i impl Input<T>) -> &'i DeviceSlice<T>
    where
        'a: 'i,
    {
        input.own_slice().unwrap_or(self.0)
    }
}

impl<T> Deref for Aliased<'_, T> {
    type Target = DeviceSlice<T>;

    #[inline(always)]
    fn deref(&self) -> &DeviceSlice<T> {
        self.0
    }
}
