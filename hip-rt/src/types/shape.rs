//! Constant descriptions of argument types.
//!
//! A macro sees only a type's name. Its [`Shape`] is what lets the compiler check a struct or an
//! alias against a kernel, and find the fields that a contract names.
#![allow(missing_docs, reason = "public only for the macros, and hidden")]

use std::any::TypeId;

use hip_rt_codeobj::{Constness, Scalar};

/// Clang puts even a 128-bit integer argument on a boundary of 8 bytes.
const MAX_SCALAR_ALIGN: usize = 8;

/// The layout and contents of an argument type on the device.
#[derive(Clone, Copy, Debug)]
pub struct Shape {
    /// What messages call it. Arrays are spelt from their element instead.
    pub(crate) name: &'static str,
    pub(crate) size: usize,
    /// Its alignment as a whole argument, which is not always its alignment in a struct.
    pub(crate) align: usize,
    /// How many slices and pointers it holds.
    pub(crate) uses: usize,
    /// Whether it holds a pointer that is not a slice.
    pub(crate) has_raw_pointer: bool,
    pub(crate) kind: Kind,
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Kind {
    /// An enum is its `repr`.
    Scalar(Scalar),
    Vector(Scalar, &'static [Field]),
    Array(&'static Shape, usize),
    Struct(&'static [Field]),
    Slice(Pointee),
    Pointer(Pointee),
    /// A texture or a surface, which has two uses: its memory, and itself.
    Handle,
}

/// A field of a struct, or a component of a vector.
#[derive(Clone, Copy, Debug)]
pub struct Field {
    pub name: &'static str,
    pub offset: usize,
    pub shape: &'static Shape,
}

/// What a slice or a pointer points to. That is any `Pod`, so it need not have a shape.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Pointee {
    pub(crate) size: usize,
    pub(crate) align: usize,
    pub(crate) shape: Option<&'static Shape>,
    pub(crate) id: fn() -> TypeId,
    /// Finds the shape of a scalar or a vector at run time, where generic code gave none.
    pub(crate) lookup: fn(TypeId) -> Option<&'static Shape>,
    pub(crate) constness: Constness,
}

impl Pointee {
    pub(crate) fn known_shape(&self) -> Option<&'static Shape> {
        self.shape.or_else(|| (self.lookup)((self.id)()))
    }
}

impl Shape {
    /// A type with the twin `Twin`.
    pub(crate) const fn new<Twin>(name: &'static str, kind: Kind) -> Self {
        let (mut uses, mut has_raw_pointer) = (0, false);
        match kind {
            Kind::Scalar(_) | Kind::Vector(..) => {}
            Kind::Slice(_) => uses = 1,
            Kind::Handle => uses = 2,
            Kind::Pointer(_) => (uses, has_raw_pointer) = (1, true),
            Kind::Array(element, len) => {
                (uses, has_raw_pointer) = (element.uses * len, element.has_raw_pointer);
            }
            Kind::Struct(mut fields) => {
                while let [field, rest @ ..] = fields {
                    uses += field.shape.uses;
                    has_raw_pointer |= field.shape.has_raw_pointer;
                    fields = rest;
                }
            }
        }
        let mut shape = Self {
            name,
            size: size_of::<Twin>(),
            align: align_of::<Twin>(),
            uses,
            has_raw_pointer,
            kind,
        };
        // Clang passes a struct that is filled by one scalar as that scalar, even a packed one.
        if matches!(shape.leaf_at(0), Some(leaf) if leaf.size == shape.size) {
            shape.align = if shape.size < MAX_SCALAR_ALIGN {
                shape.size
            } else {
                MAX_SCALAR_ALIGN
            };
        }
        shape
    }

    pub const fn of_struct<Twin>(name: &'static str, fields: &'static [Field]) -> Self {
        Self::new::<Twin>(name, Kind::Struct(fields))
    }

    pub(crate) const fn of_vector<Twin>(name: &'static str, fields: &'static [Field]) -> Self {
        let Kind::Scalar(component) = fields[0].shape.kind else {
            unreachable!();
        };
        Self::new::<Twin>(name, Kind::Vector(component, fields))
    }

    /// An enum whose `repr` is this integer.
    pub const fn as_enum(&self, name: &'static str) -> Self {
        Self { name, ..*self }
    }

    /// This slice or pointer, with the shape of its element.
    pub const fn pointing_to(&self, element: Option<&'static Self>) -> Self {
        let mut shape = *self;
        if let Kind::Slice(pointee) | Kind::Pointer(pointee) = &mut shape.kind {
            pointee.shape = element;
        }
        shape
    }

    pub(crate) const fn is_pointer(&self) -> bool {
        matches!(self.kind, Kind::Slice(_) | Kind::Pointer(_))
    }

    /// The scalar or pointer that starts at `offset`.
    pub(crate) const fn leaf_at(&self, offset: usize) -> Option<&Self> {
        match self.kind {
            _ if offset >= self.size => None,
            Kind::Array(element, _) => element.leaf_at(offset % element.size),
            Kind::Struct(mut fields) | Kind::Vector(_, mut fields) => {
                while let [field, rest @ ..] = fields {
                    if field.offset <= offset && offset - field.offset < field.shape.size {
                        return field.shape.leaf_at(offset - field.offset);
                    }
                    fields = rest;
                }
                None
            }
            _ if offset == 0 => Some(self),
            _ => None,
        }
    }

    /// Its offset as an argument, if the one before it ends at `end`.
    #[inline(always)]
    pub(crate) const fn offset_after(&self, end: usize) -> usize {
        end.next_multiple_of(self.align)
    }
}
