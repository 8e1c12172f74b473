//! Compares a Rust type with the C++ type in the image, while compiling.
//!
//! The macro does this itself for primitives, but cannot see through a struct or an alias. For
//! those it writes the C++ type as a [`Real`] and calls these functions in a constant. They only
//! bring errors forward: `load` still makes the full check of `hip_rt_codeobj`, so where they
//! cannot tell, they accept.

use hip_rt_codeobj::{Constness, Scalar};

use super::Variable;
use super::message::Message;
use crate::types::{Kind, Parameter, Pointee, Shape};

/// How many elements of an array are compared, since constant evaluation is slow.
const MOST_ELEMENTS: usize = 4;

/// A C++ type.
#[derive(Debug)]
pub struct Real {
    /// Empty if unknown.
    pub name: &'static str,
    /// Zero if unknown.
    pub size: usize,
    pub kind: RealKind,
}

#[derive(Clone, Copy, Debug)]
pub enum RealKind {
    Other,
    /// And whether an integer of its size and the other sign will do.
    Number(Scalar, bool),
    /// And whether the kernel may write through it.
    Pointer(&'static Real, bool),
    Array(&'static Real, usize),
    /// The name, offset and type of each field.
    Struct(&'static [(&'static str, usize, Real)]),
}

/// Stops the compilation unless `parameter` matches the kernel's, which is at `offset`.
#[track_caller]
pub const fn check_parameter(
    parameter: &Parameter,
    previous_end: usize,
    offset: usize,
    by_value: bool,
    real: &Real,
    context: &'static str,
) {
    let shape = parameter.shape;
    let subject = Subject::new(parameter.name, context);
    if by_value && shape.is_pointer() {
        subject.fail(subject.is(shape).text(&[", but the kernel takes a value"]));
    }
    subject.compare_whole(shape, real);
    let given = shape.offset_after(previous_end);
    // A launch moves these to wherever the kernel takes them.
    let can_move = shape.is_pointer() || matches!(shape.kind, Kind::Scalar(_) | Kind::Handle);
    if given != offset && !can_move {
        let message = subject
            .is(shape)
            .text(&[", which goes at offset "])
            .number(given);
        let message = message
            .text(&[", but the kernel reads it at offset "])
            .number(offset);
        subject.fail(message.text(&["; give it the alignment of the C++ type"]));
    }
}

/// Stops the compilation unless `variable` matches the global in the image.
#[track_caller]
pub const fn check_global(variable: &Variable, real: &Real, context: &'static str) {
    Subject::new(variable.source_name, context).compare_pointee(&variable.ty, real);
}

/// What is being compared.
#[derive(Clone, Copy)]
struct Subject {
    /// The way to it, with the names of the C++ fields.
    path: Message,
    /// Ends every message.
    context: &'static str,
    /// Whether it lies in device memory, and not in the argument block.
    in_memory: bool,
}

impl Subject {
    const fn new(name: &str, context: &'static str) -> Self {
        let path = Message::new(&[name]);
        Self {
            path,
            context,
            in_memory: false,
        }
    }

    #[track_caller]
    const fn compare_whole(&self, shape: &Shape, real: &Real) {
        self.compare_size(self.is(shape), shape.size, real);
        self.compare_part(shape, 0, real);
    }

    #[track_caller]
    const fn compare_pointee(&self, pointee: &Pointee, real: &Real) {
        match pointee.shape {
            Some(shape) => Self {
                in_memory: true,
                ..*self
            }
            .compare_whole(shape, real),
            None => {
                let given = Message::new(&["`", self.path.as_str(), "` is a value"]);
                self.compare_size(given, pointee.size, real);
            }
        }
    }

    #[track_caller]
    const fn compare_size(&self, given: Message, size: usize, real: &Real) {
        if real.size != 0 && real.size != size {
            let message = given.text(&[" of size "]).number(size);
            let message = real.named_in(message.text(&[", but the code has "]));
            let message = message.text(&[" of size "]).number(real.size);
            self.fail(message.text(&["; use a type of that size"]));
        }
    }

    /// Compares `real` with what `whole` has at `offset`. How values are grouped does not matter.
    #[track_caller]
    const fn compare_part(&self, whole: &Shape, offset: usize, real: &Real) {
        match real.kind {
            RealKind::Other => {}
            RealKind::Struct(mut fields) => {
                while let [(name, start, field), rest @ ..] = fields {
                    let dot = if name.is_empty() { "" } else { "." };
                    self.then(&[dot, name])
                        .compare_part(whole, offset + *start, field);
                    fields = rest;
                }
            }
            RealKind::Array(element, len) => {
                let mut index = 0;
                while index < len && index < MOST_ELEMENTS && element.size != 0 {
                    let subject = self.then(&["[", Message::new(&[]).number(index).as_str(), "]"]);
                    subject.compare_part(whole, offset + index * element.size, element);
                    index += 1;
                }
            }
            RealKind::Number(..) | RealKind::Pointer(..) => match whole.leaf_at(offset) {
                Some(leaf) => self.compare_leaf(leaf, real),
                None => {
                    let message = self.real_is(real).text(&[", at offset "]).number(offset);
                    let message = message.text(&[", where `"]).shape(whole);
                    self.fail(
                        message
                            .text(&["` has no field; declare the same fields in the same order"]),
                    );
                }
            },
        }
    }

    #[track_caller]
    const fn compare_leaf(&self, leaf: &Shape, real: &Real) {
        match (leaf.kind, real.kind) {
            (Kind::Scalar(given), RealKind::Number(scalar, either_sign))
                if scalar.accepts(given, self.in_memory)
                    || either_sign && is_integer(given) && given.size() == scalar.size() => {}
            (Kind::Scalar(Scalar::U64), RealKind::Pointer(..)) if self.in_memory => {}
            // It is an integer for NVIDIA, and for AMD a pointer to a struct.
            (Kind::Handle, RealKind::Number(Scalar::U64, _)) => {}
            (Kind::Handle, RealKind::Pointer(target, _))
                if !matches!(target.kind, RealKind::Number(..)) => {}
            (
                Kind::Slice(pointee) | Kind::Pointer(pointee),
                RealKind::Pointer(target, is_mutable),
            ) => {
                // `c_void` matches anything, and cannot be told here from other bytes.
                if pointee.shape.is_some() || pointee.size > 1 {
                    self.then(&["[_]"]).compare_pointee(&pointee, target);
                }
                if is_mutable && matches!(pointee.constness, Constness::Const) {
                    let message = Message::new(&["`", self.path.as_str(), "` is read-only, but "]);
                    let message = real.named_in(message.text(&["the kernel may write through "]));
                    self.fail(message.text(&["; make it `mut`, or `const` in the kernel"]));
                }
            }
            _ => {
                let message = self
                    .real_is(real)
                    .text(&[", but the declaration has `"])
                    .shape(leaf);
                self.fail(message.text(&["` there; use the same types in the same order"]));
            }
        }
    }

    const fn then(&self, step: &[&str]) -> Self {
        let path = self.path.text(step);
        Self { path, ..*self }
    }

    const fn real_is(&self, real: &Real) -> Message {
        real.named_in(Message::new(&[
            "in the code `",
            self.path.as_str(),
            "` is ",
        ]))
    }

    const fn is(&self, shape: &Shape) -> Message {
        Message::new(&["`", self.path.as_str(), "` is `"])
            .shape(shape)
            .text(&["`"])
    }

    #[track_caller]
    const fn fail(&self, message: Message) -> ! {
        message.text(&[self.context]).fail()
    }
}

impl Real {
    const fn named_in(&self, message: Message) -> Message {
        match self.kind {
            _ if !self.name.is_empty() => message.text(&["`", self.name, "`"]),
            RealKind::Pointer(..) => message.text(&["a pointer"]),
            _ => message.text(&["a value"]),
        }
    }
}

const fn is_integer(scalar: Scalar) -> bool {
    !scalar.is_float() && !matches!(scalar, Scalar::Bool)
}
