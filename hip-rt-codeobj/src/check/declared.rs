//! The Rust side of a check: what a caller means to pass.

use std::fmt;

use crate::Scalar;

/// The layout of an argument as Rust declares it, for [`Kernel::check`](crate::Kernel::check).
///
/// It is plain data that can be built in a constant. An enum is declared as its integer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Declared<'a> {
    size: u32,
    align: u32,
    shape: Shape<'a>,
    name: &'a str,
}

/// What a [`Declared`] value is made of.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Shape<'a> {
    /// Anything at all, of any size.
    Unknown,
    /// A value of which only the size and the alignment are known.
    Bytes,
    /// A number or a boolean.
    Scalar(Scalar),
    /// A vector such as `float4`: its element and its length.
    Vector(Scalar, u32),
    /// An array: its element and its length.
    Array(&'a Declared<'a>, u32),
    /// A struct: the offset and the layout of each field, in ascending order.
    Struct(&'a [(u32, Declared<'a>)]),
    /// A pointer: what it points to, and whether the kernel may write there.
    Pointer(&'a Declared<'a>, Constness),
    /// A texture or a surface object: a pointer to a struct for AMD, and an integer for NVIDIA.
    Handle,
}

/// Whether a kernel may write through a pointer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Constness {
    /// The kernel may not write, so its parameter must be a pointer to `const`.
    Const,
    /// It may.
    Mut,
    /// The declaration does not say.
    Unknown,
}

impl<'a> Declared<'a> {
    /// Something that matches any argument, such as a type that a macro cannot see into.
    pub const UNKNOWN: Self = Self::new(0, 1, Shape::Unknown);

    /// A texture or a surface object.
    pub const HANDLE: Self = Self::new(8, 8, Shape::Handle);

    const fn new(size: u32, align: u32, shape: Shape<'a>) -> Self {
        Self {
            size,
            align,
            shape,
            name: "",
        }
    }

    /// A value of which only the size and the alignment are known.
    pub const fn bytes(size: u32, align: u32) -> Self {
        Self::new(size, align, Shape::Bytes)
    }

    /// A number or a boolean, aligned to its size.
    pub const fn scalar(scalar: Scalar) -> Self {
        Self::new(scalar.size(), scalar.size(), Shape::Scalar(scalar))
    }

    /// A vector of `len` numbers with no padding.
    pub const fn vector(element: Scalar, len: u32, align: u32) -> Self {
        Self::new(
            element.size().saturating_mul(len),
            align,
            Shape::Vector(element, len),
        )
    }

    /// An array. An array of unknown elements is itself unknown.
    pub const fn array(element: &'a Self, len: u32) -> Self {
        match element.shape {
            Shape::Unknown => Self::UNKNOWN,
            _ => Self::new(
                element.size.saturating_mul(len),
                element.align,
                Shape::Array(element, len),
            ),
        }
    }

    /// A struct, with the offset and the layout of each field in ascending order.
    pub const fn structure(size: u32, align: u32, fields: &'a [(u32, Self)]) -> Self {
        Self::new(size, align, Shape::Struct(fields))
    }

    /// A pointer to device memory.
    pub const fn pointer(pointee: &'a Self, constness: Constness) -> Self {
        Self::new(8, 8, Shape::Pointer(pointee, constness))
    }

    /// This layout, with a name to show in errors.
    pub const fn named(self, name: &'a str) -> Self {
        Self { name, ..self }
    }

    /// This layout, with another alignment.
    pub const fn aligned(self, align: u32) -> Self {
        Self { align, ..self }
    }

    /// Its size in bytes, which is 0 if it is unknown.
    pub const fn size(&self) -> u32 {
        self.size
    }

    /// Its alignment.
    pub const fn align(&self) -> u32 {
        self.align
    }

    /// What it is made of.
    pub const fn shape(&self) -> Shape<'a> {
        self.shape
    }

    /// The innermost part that holds the byte at `offset`, and how far into that part it lies.
    pub(super) fn part_at(mut self, mut offset: u32) -> Option<(Self, u32)> {
        loop {
            let (start, inner) = match self.shape {
                Shape::Unknown => return Some((self, offset)),
                _ if offset >= self.size => return None,
                Shape::Bytes | Shape::Scalar(_) | Shape::Pointer(..) | Shape::Handle => {
                    return Some((self, offset));
                }
                Shape::Vector(element, _) => {
                    (offset - offset % element.size(), Self::scalar(element))
                }
                Shape::Array(element, _) => (offset - offset.checked_rem(element.size)?, *element),
                Shape::Struct(fields) => {
                    fields[fields
                        .partition_point(|(start, _)| *start <= offset)
                        .checked_sub(1)?]
                }
            };
            (self, offset) = (inner, offset.checked_sub(start)?);
        }
    }
}

impl fmt::Display for Declared<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.shape {
            _ if !self.name.is_empty() => f.write_str(self.name),
            Shape::Unknown => f.write_str("_"),
            Shape::Bytes | Shape::Struct(_) => write!(f, "<{} bytes>", self.size),
            Shape::Handle => f.write_str("<texture or surface>"),
            Shape::Scalar(scalar) => scalar.fmt(f),
            Shape::Vector(element, len) => write!(f, "{element}x{len}"),
            Shape::Array(element, len) => write!(f, "[{element}; {len}]"),
            Shape::Pointer(pointee, Constness::Const) => write!(f, "&[{pointee}]"),
            Shape::Pointer(pointee, Constness::Mut) => write!(f, "&mut [{pointee}]"),
            Shape::Pointer(pointee, Constness::Unknown) => write!(f, "*mut {pointee}"),
        }
    }
}
