//! The Rust types of a launch's arguments, for whoever observes it.

use std::sync::Arc;

use super::{Kind, Pointee, Shape};

#[derive(Clone, Debug)]
pub(crate) enum Parameters {
    Declared(&'static [Parameter]),
    /// Those of a tuple.
    Unnamed(&'static [&'static Shape]),
    /// Those of a list made at run time.
    Dynamic(Arc<[&'static Shape]>),
    /// There are none: the code object tells what it can, and any eight bytes may be a pointer.
    Raw,
}

impl Parameters {
    /// For a launch from bytes alone.
    pub(crate) const UNKNOWN: Self = Self::Unnamed(&[]);

    pub(crate) fn iter(&self) -> impl Iterator<Item = (Option<&'static str>, &'static Shape)> {
        let (declared, unnamed): (&[Parameter], &[&Shape]) = match self {
            Self::Declared(declared) => (declared, &[]),
            Self::Unnamed(unnamed) => (&[], unnamed),
            Self::Dynamic(unnamed) => (&[], unnamed),
            Self::Raw => (&[], &[]),
        };
        let declared = declared
            .iter()
            .map(|parameter| (Some(parameter.name), parameter.shape));
        declared.chain(unnamed.iter().map(|&shape| (None, shape)))
    }
}

impl Shape {
    /// Visits each slice and pointer with its offset, in the order of a launch's uses.
    pub(crate) fn for_each_pointer(&self, offset: usize, visit: &mut dyn FnMut(usize, &Pointee)) {
        match &self.kind {
            _ if self.uses == 0 => {}
            Kind::Slice(pointee) | Kind::Pointer(pointee) => visit(offset, pointee),
            Kind::Array(element, len) => {
                (0..*len).for_each(|index| {
                    element.for_each_pointer(offset + index * element.size, visit)
                });
            }
            Kind::Struct(fields) | Kind::Vector(_, fields) => {
                fields
                    .iter()
                    .for_each(|field| field.shape.for_each_pointer(offset + field.offset, visit));
            }
            Kind::Scalar(_) | Kind::Handle => {}
        }
    }

    /// Whether it is or holds a texture or a surface.
    pub(crate) fn has_handle(&self) -> bool {
        match self.kind {
            Kind::Handle => true,
            Kind::Array(element, _) => element.has_handle(),
            Kind::Struct(fields) => fields.iter().any(|field| field.shape.has_handle()),
            _ => false,
        }
    }
}

/// One parameter of a declared kernel.
#[allow(missing_docs, reason = "public only for the macros, and hidden")]
#[derive(Clone, Copy, Debug)]
pub struct Parameter {
    pub name: &'static str,
    pub shape: &'static Shape,
}
