//! Where a contract's operands are found. All of this runs while compiling.

use hip_rt_codeobj::Scalar;

use super::message::{Message, same_text};
use super::term::Integer;
use crate::types::{Field, Kind, Parameter, Shape};

#[derive(Debug)]
pub struct Operand {
    pub text: &'static str,
    pub source: Source,
}

#[derive(Clone, Copy, Debug)]
pub enum Source {
    /// Bytes of the kernarg block.
    Bytes {
        offset: usize,
        size: usize,
        signed: bool,
    },
    /// The slice with this place among the launch's uses.
    Length {
        slot: usize,
        element_size: usize,
    },
    /// The bound with this place among those that the launcher passes.
    Bound(usize),
    Grid(usize),
    Block(usize),
    Threads(usize),
    SharedBytes,
    WarpSize,
    Cooperative,
    Constant {
        value: i128,
        signed: bool,
    },
}

/// One step from a value to a part of it.
#[derive(Clone, Copy, Debug)]
pub enum Step {
    Field(&'static str),
    Index(usize),
}

impl Source {
    #[track_caller]
    pub const fn integer(parameters: &[Parameter], index: usize, steps: &[Step]) -> Self {
        let place = Place::find(parameters, index, steps);
        match place.shape.kind {
            Kind::Scalar(scalar) if !scalar.is_float() => {
                use Scalar::{I8, I16, I32, I64, I128};
                place.bytes(matches!(scalar, I8 | I16 | I32 | I64 | I128))
            }
            Kind::Slice(_) => place.refuse("; a contract can use its `len()`"),
            _ => place.refuse(", and a contract computes with integers only"),
        }
    }

    #[track_caller]
    pub const fn flag(parameters: &[Parameter], index: usize, steps: &[Step]) -> Self {
        let place = Place::find(parameters, index, steps);
        match place.shape.kind {
            Kind::Scalar(Scalar::Bool) => place.bytes(false),
            _ => place.refuse(", but a condition is expected here"),
        }
    }

    #[track_caller]
    pub const fn length(parameters: &[Parameter], index: usize, steps: &[Step]) -> Self {
        let place = Place::find(parameters, index, steps);
        match place.shape.kind {
            Kind::Slice(pointee) => Self::Length {
                slot: place.slot,
                element_size: pointee.size,
            },
            Kind::Array(_, len) => Self::constant(len, len as i128),
            _ => place.refuse(", which has no length"),
        }
    }

    #[track_caller]
    pub const fn address(parameters: &[Parameter], index: usize, steps: &[Step]) -> Self {
        let place = Place::find(parameters, index, steps);
        match place.shape.kind {
            Kind::Slice(_) | Kind::Pointer(_) => place.bytes(false),
            _ => place.refuse(", but `aligned` takes a slice or a pointer"),
        }
    }

    /// The same constant twice, since a `const fn` cannot convert a generic one.
    #[track_caller]
    pub const fn constant<T: Integer>(_: T, value: i128) -> Self {
        assert!(
            T::SIGNED || value >= 0,
            "this constant does not fit a contract's `i128`"
        );
        Self::Constant {
            value,
            signed: T::SIGNED,
        }
    }
}

/// Stops the compilation unless a `safe fn` may take the parameter `index`.
#[track_caller]
pub const fn check_safe(parameters: &[Parameter], index: usize, operands: &[Operand]) {
    let parameter = Place::find(parameters, index, &[]);
    let mut slot = parameter.slot;
    while slot < parameter.slot + parameter.shape.uses {
        let place = parameter.descend_to(slot);
        if let Kind::Pointer(_) = place.shape.kind {
            place.refuse(", which no contract can bound; use a slice, or remove `safe`");
        }
        // The hardware keeps a texture or a surface within its memory.
        if !matches!(place.shape.kind, Kind::Handle) && !reads_length(operands, slot) {
            Message::new(&[
                "nothing says how long `",
                place.path.as_str(),
                "` must be, so this ",
            ])
            .text(&["`safe fn` could overrun it; add a clause such as `#[requires(threads.x <= "])
            .text(&[place.path.as_str(), ".len())]`, or remove `safe`"])
            .fail();
        }
        slot += 1;
    }
}

const fn reads_length(mut operands: &[Operand], wanted: usize) -> bool {
    while let [operand, rest @ ..] = operands {
        if matches!(operand.source, Source::Length { slot, .. } if slot == wanted) {
            return true;
        }
        operands = rest;
    }
    false
}

/// A parameter, or a part of one.
#[derive(Clone, Copy)]
pub(super) struct Place {
    pub(super) shape: &'static Shape,
    /// From the start of the kernarg block.
    pub(super) offset: usize,
    /// How many slices and pointers come before it.
    slot: usize,
    /// As the user would write it.
    pub(super) path: Message,
}

impl Place {
    #[track_caller]
    pub(super) const fn find(parameters: &[Parameter], index: usize, mut steps: &[Step]) -> Self {
        let (mut end, mut slot) = (0, 0);
        let mut earlier = parameters.split_at(index).0;
        while let [Parameter { shape, .. }, rest @ ..] = earlier {
            end = shape.offset_after(end) + shape.size;
            slot += shape.uses;
            earlier = rest;
        }
        let Parameter { name, shape, .. } = parameters[index];
        let mut place = Self {
            shape,
            offset: shape.offset_after(end),
            slot,
            path: Message::new(&[name]),
        };
        while let [step, rest @ ..] = steps {
            place = place.step(*step);
            steps = rest;
        }
        place
    }

    #[track_caller]
    const fn step(self, step: Step) -> Self {
        match (self.shape.kind, step) {
            (Kind::Struct(fields) | Kind::Vector(_, fields), Step::Field(name)) => {
                let mut index = 0;
                while index < fields.len() {
                    if same_text(fields[index].name, name) {
                        return self.part(index);
                    }
                    index += 1;
                }
                self.no_such_field(name, fields)
            }
            (Kind::Array(_, len), Step::Index(index)) if index < len => self.part(index),
            (Kind::Array(..), Step::Index(_)) => self.refuse(", so this index is out of range"),
            (Kind::Slice(_) | Kind::Pointer(_), _) => {
                self.refuse(", and a contract cannot read device memory")
            }
            (_, Step::Field(_)) => self.refuse(", which has no fields"),
            (_, Step::Index(_)) => self.refuse(", which cannot be indexed"),
        }
    }

    /// How many fields or elements it has.
    pub(super) const fn parts(&self) -> usize {
        match self.shape.kind {
            Kind::Struct(fields) | Kind::Vector(_, fields) => fields.len(),
            Kind::Array(_, len) => len,
            _ => 0,
        }
    }

    pub(super) const fn part(mut self, index: usize) -> Self {
        match self.shape.kind {
            Kind::Struct(fields) | Kind::Vector(_, fields) => {
                let mut earlier = fields.split_at(index).0;
                while let [field, rest @ ..] = earlier {
                    self.slot += field.shape.uses;
                    earlier = rest;
                }
                self.offset += fields[index].offset;
                self.path = self.path.text(&[".", fields[index].name]);
                self.shape = fields[index].shape;
            }
            Kind::Array(element, _) => {
                self.slot += index * element.uses;
                self.offset += index * element.size;
                self.path = self.path.text(&["["]).number(index).text(&["]"]);
                self.shape = element;
            }
            _ => {}
        }
        self
    }

    /// The slice or pointer inside this place that has `slot`.
    const fn descend_to(self, slot: usize) -> Self {
        let mut index = 0;
        while index < self.parts() {
            let part = self.part(index);
            if slot < part.slot + part.shape.uses {
                return part.descend_to(slot);
            }
            index += 1;
        }
        self
    }

    const fn bytes(self, signed: bool) -> Source {
        Source::Bytes {
            offset: self.offset,
            size: self.shape.size,
            signed,
        }
    }

    /// Begins a message: "`p.n` has type `u32`".
    pub(super) const fn introduce(&self) -> Message {
        Message::new(&["`", self.path.as_str(), "` has type `"])
            .shape(self.shape)
            .text(&["`"])
    }

    #[track_caller]
    const fn refuse(&self, why: &str) -> ! {
        self.introduce().text(&[why]).fail()
    }

    #[track_caller]
    const fn no_such_field(&self, name: &str, mut fields: &[Field]) -> ! {
        let mut message = self
            .introduce()
            .text(&[", which has no field `", name, "`"]);
        let mut separator = "; its fields are `";
        while let [field, rest @ ..] = fields {
            message = message.text(&[separator, field.name, "`"]);
            (separator, fields) = (", `", rest);
        }
        message.fail()
    }
}
