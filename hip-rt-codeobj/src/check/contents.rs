//! Compares the contents of a declared value with a C++ type.
//!
//! Every number and pointer in the C++ type must have its like at the same offset in Rust. How
//! they are grouped does not matter, so `[f32; 2]` matches `struct { float x, y; }`, and a Rust
//! struct may spell out its padding.

use super::{Constness, Declared, MismatchKind, Shape};
use crate::{Scalar, Type, TypeKind};

/// How many parts of one argument are compared. Only a vast struct behind a pointer has more.
const MOST_PARTS: u32 = 1 << 17;

/// `in_memory` tells the contents of device memory from an argument.
pub(super) fn compare(declared: &Declared, ty: &Type, in_memory: bool) -> Result<(), MismatchKind> {
    Comparison {
        parts_left: MOST_PARTS,
        in_memory,
    }
    .value(declared, ty)
}

struct Comparison {
    parts_left: u32,
    in_memory: bool,
}

/// A part of the C++ type that has no like in Rust.
struct Difference {
    kind: MismatchKind,
    /// The fields that lead to it, innermost first.
    path: Vec<String>,
    offset: u64,
    given: Option<String>,
    expected: String,
}

impl Comparison {
    fn value(&mut self, declared: &Declared, ty: &Type) -> Result<(), MismatchKind> {
        // Without debug information a struct cannot be told from an enum, but a float is neither.
        let is_numeric = |shape| match shape {
            Shape::Scalar(scalar) => Scalar::is_float(scalar),
            shape => matches!(shape, Shape::Vector(..)),
        };
        if matches!(ty.kind(), TypeKind::Opaque)
            && ty.align().is_none()
            && is_numeric(declared.shape())
        {
            return Err(MismatchKind::Type);
        }
        self.part(declared, ty, 0).map_err(|difference| {
            let Difference {
                kind,
                mut path,
                offset,
                given,
                expected,
            } = *difference;
            path.reverse();
            match path.concat().strip_prefix('.') {
                Some(path) => MismatchKind::Field {
                    path: path.to_owned(),
                    offset,
                    given,
                    expected,
                },
                None => kind,
            }
        })
    }

    /// Compares `ty` with what `whole` has at `offset`.
    fn part(&mut self, whole: &Declared, ty: &Type, offset: u64) -> Result<(), Box<Difference>> {
        let Some(parts_left) = self.parts_left.checked_sub(1) else {
            return Ok(());
        };
        self.parts_left = parts_left;
        let inside = |step: String| {
            move |mut difference: Box<Difference>| {
                difference.path.push(step);
                difference
            }
        };
        match ty.kind() {
            TypeKind::Struct(fields) => fields.iter().try_for_each(|field| {
                self.part(whole, &field.ty, offset.saturating_add(field.offset))
                    .map_err(|difference| match &field.name {
                        Some(name) => inside(format!(".{name}"))(difference),
                        None => difference,
                    })
            }),
            TypeKind::Array(element, len) => {
                (0..self.clamped(*len, element)).try_for_each(|index| {
                    let start =
                        offset.saturating_add(element.size().unwrap_or(0).saturating_mul(index));
                    self.part(whole, element, start)
                        .map_err(|difference| inside(format!("[{index}]"))(difference))
                })
            }
            TypeKind::Vector(element, len) => (0..u64::from(*len).min(64)).try_for_each(|index| {
                let start = offset.saturating_add(u64::from(element.size()) * index);
                self.leaf(whole, &TypeKind::Scalar(*element), ty, start)
            }),
            TypeKind::Unknown | TypeKind::Void | TypeKind::Opaque => Ok(()),
            kind => self.leaf(whole, kind, ty, offset),
        }
    }

    /// How many elements of an array to visit.
    fn clamped(&self, len: u64, element: &Type) -> u64 {
        if element.size().is_some() {
            len.min(self.parts_left.into())
        } else {
            0
        }
    }

    fn leaf(
        &mut self,
        whole: &Declared,
        kind: &TypeKind,
        ty: &Type,
        offset: u64,
    ) -> Result<(), Box<Difference>> {
        let found = u32::try_from(offset)
            .ok()
            .and_then(|offset| whole.part_at(offset));
        let result = match found {
            Some((part, _)) if matches!(part.shape(), Shape::Unknown | Shape::Bytes) => Ok(()),
            Some((part, 0)) => self.like(&part, kind),
            _ => Err(MismatchKind::Type),
        };
        result.map_err(|kind| {
            let given = found
                .filter(|(_, within)| *within == 0)
                .map(|(part, _)| part.to_string());
            Box::new(Difference {
                kind,
                path: Vec::new(),
                offset,
                given,
                expected: ty.to_string(),
            })
        })
    }

    fn like(&mut self, declared: &Declared, kind: &TypeKind) -> Result<(), MismatchKind> {
        let is_integer = |scalar: Scalar| !scalar.is_float() && scalar != Scalar::Bool;
        let is_like = match (declared.shape(), kind) {
            (Shape::Pointer(pointee, constness), TypeKind::Pointer(real)) => {
                return self.pointer(pointee, constness, real);
            }
            // Device memory holds only plain data, in which an address is an integer.
            (Shape::Scalar(Scalar::U64), TypeKind::Pointer(_)) => self.in_memory,
            (Shape::Scalar(given), TypeKind::Scalar(real)) => real.accepts(given, self.in_memory),
            // The sign of a plain enum's integer is the compiler's choice.
            (Shape::Scalar(given), TypeKind::Enum(real)) => {
                given == *real || is_integer(given) && given.size() == real.size()
            }
            (Shape::Scalar(given), TypeKind::Word) => !given.is_float(),
            (Shape::Pointer(..) | Shape::Handle, TypeKind::Word) => true,
            (Shape::Handle, TypeKind::Scalar(real)) => *real == Scalar::U64,
            (Shape::Handle, TypeKind::Pointer(real)) => {
                matches!(real.kind(), TypeKind::Unknown) || real.name().starts_with("__hip_")
            }
            _ => false,
        };
        if is_like {
            Ok(())
        } else {
            Err(MismatchKind::Type)
        }
    }

    fn pointer(
        &mut self,
        pointee: &Declared,
        constness: Constness,
        real: &Type,
    ) -> Result<(), MismatchKind> {
        if pointee.shape() != Shape::Unknown {
            if real
                .size()
                .is_some_and(|size| size != u64::from(pointee.size()))
            {
                return Err(MismatchKind::Pointee);
            }
            let outer = std::mem::replace(&mut self.in_memory, true);
            let result = self.value(pointee, real);
            self.in_memory = outer;
            result.map_err(|kind| match kind {
                MismatchKind::Field { .. } => kind,
                _ => MismatchKind::Pointee,
            })?;
        }
        // A dependent type may hide a `const`.
        let is_mutable = !real.is_const() && !matches!(real.kind(), TypeKind::Unknown);
        if constness == Constness::Const && is_mutable {
            Err(MismatchKind::Const)
        } else {
            Ok(())
        }
    }
}
