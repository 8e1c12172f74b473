//! Turns shapes into what `hip_rt_codeobj` checks against a kernel.

use std::any::TypeId;
use std::cell::OnceCell;
use std::ffi::c_void;

use hip_rt_codeobj::{Constness, Declared};

use super::{Derived, values, vector};
use crate::types::{Field, Kind, Pointee, Shape};

/// Calls `then` with a description of each of `shapes`.
pub(crate) fn with_declared<'s, R>(
    shapes: impl ExactSizeIterator<Item = &'s Shape>,
    then: impl FnOnce(&[Declared<'_>]) -> R,
) -> R {
    let arenas: Vec<_> = (0..shapes.len()).map(|_| Arena::default()).collect();
    let declared: Vec<_> = shapes
        .zip(&arenas)
        .map(|(shape, arena)| arena.describe(shape))
        .collect();
    then(&declared)
}

/// Calls `then` with a description of `pointee`.
pub(crate) fn with_declared_pointee<R>(
    pointee: &Pointee,
    then: impl FnOnce(&Declared<'_>) -> R,
) -> R {
    then(&Arena::default().describe_pointee(pointee))
}

impl Pointee {
    pub(crate) const fn of<T: 'static>(constness: Constness) -> Self {
        Self {
            size: size_of::<T>(),
            align: align_of::<T>(),
            shape: None,
            id: TypeId::of::<T>,
            lookup: |id| values::shape_of(id).or_else(|| vector::shape_of(id)),
            constness,
        }
    }
}

/// Owns what the description of one type borrows.
#[derive(Default)]
struct Arena<'a> {
    parts: OnceCell<Vec<(u32, Declared<'a>)>>,
    inner: OnceCell<Vec<Arena<'a>>>,
}

impl<'a> Arena<'a> {
    fn describe(&'a self, shape: &Shape) -> Declared<'a> {
        let (size, align) = (narrow(shape.size), narrow(shape.align));
        match shape.kind {
            Kind::Scalar(scalar) => Declared::scalar(scalar).aligned(align).named(shape.name),
            Kind::Vector(scalar, fields) => {
                Declared::vector(scalar, narrow(fields.len()), align).named(shape.name)
            }
            Kind::Array(element, len) => {
                Declared::array(self.only(|inner| inner.describe(element)), narrow(len))
                    .aligned(align)
            }
            Kind::Struct(fields) => {
                Declared::structure(size, align, self.fields(fields)).named(shape.name)
            }
            Kind::Handle => Declared::HANDLE.named(shape.name),
            Kind::Slice(pointee) | Kind::Pointer(pointee) => Declared::pointer(
                self.only(|inner| inner.describe_pointee(&pointee)),
                pointee.constness,
            ),
        }
    }

    fn describe_pointee(&'a self, pointee: &Pointee) -> Declared<'a> {
        match pointee.known_shape().or_else(|| Derived::shape_of(pointee)) {
            Some(shape) => self.describe(shape),
            None if (pointee.id)() == TypeId::of::<c_void>() => Declared::UNKNOWN,
            None => Declared::bytes(narrow(pointee.size), narrow(pointee.align)),
        }
    }

    fn only(&'a self, describe: impl FnOnce(&'a Self) -> Declared<'a>) -> &'a Declared<'a> {
        &self
            .parts
            .get_or_init(|| vec![(0, describe(&self.inner(1)[0]))])[0]
            .1
    }

    fn fields(&'a self, fields: &[Field]) -> &'a [(u32, Declared<'a>)] {
        self.parts.get_or_init(|| {
            (fields.iter().zip(self.inner(fields.len())))
                .filter(|(field, _)| field.shape.size != 0)
                .map(|(field, inner)| (narrow(field.offset), inner.describe(field.shape)))
                .collect()
        })
    }

    fn inner(&'a self, count: usize) -> &'a [Self] {
        self.inner
            .get_or_init(|| (0..count).map(|_| Self::default()).collect())
    }
}

/// Nothing in a code object is as large as the limit, so a clamped size still fails its check.
fn narrow(size: usize) -> u32 {
    size.try_into().unwrap_or(u32::MAX)
}

/// `<Probe<T>>::SHAPE` is the shape of a concrete `T` that is a `KernelArg`, and otherwise `None`:
/// an inherent constant is preferred to that of [`NoShape`], where its bounds hold.
#[derive(Debug)]
pub struct Probe<T>(T);

#[allow(missing_docs, reason = "public only for the macros, and hidden")]
impl<T: super::KernelArg> Probe<T> {
    pub const SHAPE: Option<&'static Shape> = Some(T::SHAPE);
    pub const FIELDS: () = ();
}

#[allow(missing_docs, reason = "public only for the macros, and hidden")]
pub trait NoShape {
    const SHAPE: Option<&'static Shape> = None;

    /// Named where the image has the fields of a struct, to warn if Rust's cannot be seen.
    #[deprecated = "hip-rt checks only this type's size against the kernel's struct; add \
                    `#[derive(hip_rt::KernelArg)]` to it, and its fields are checked too"]
    const FIELDS: () = ();
}

impl<T> NoShape for Probe<T> {}
