//! Compares what Rust declares with what the code object says.
//!
//! The macros run this while compiling, and the runtime when it binds or launches.

mod contents;
mod declared;
mod mismatch;

pub use declared::{Constness, Declared, Shape};
pub use mismatch::{Mismatch, MismatchKind};

use crate::{Access, Arg, ArgKind, Global, Kernel, Type, TypeKind};

impl Kernel {
    /// Checks a list of arguments against this kernel, and returns the size of the block to pass.
    ///
    /// Count, size, offset, and pointer or value are always checked. Types, pointees, `const` and
    /// fields are checked as far as the [`signature`](Self::signature) knows them. Triton's two
    /// trailing pointers may be left out; the size then covers them, and they must be zeroed.
    ///
    /// # Errors
    /// Returns at most one mismatch for each argument, in order. A mismatch in the number of
    /// arguments comes first.
    pub fn check(&self, declared: &[Declared]) -> Result<u32, Vec<Mismatch>> {
        self.check_with(declared, |_| true)
    }

    /// Like [`check`](Self::check), for a caller that puts each argument at its [`Arg::offset`].
    ///
    /// A kernel written in assembly may take a number or a pointer where C would not put it. For
    /// anything else, another offset still shows another alignment, and so another type.
    ///
    /// # Errors
    /// Returns what `check` does, but for the offsets of numbers and pointers.
    pub fn check_placed(&self, declared: &[Declared]) -> Result<u32, Vec<Mismatch>> {
        self.check_with(declared, |shape| {
            !matches!(shape, Shape::Scalar(_) | Shape::Pointer(..) | Shape::Handle)
        })
    }

    fn check_with(
        &self,
        declared: &[Declared],
        has_fixed_place: fn(Shape) -> bool,
    ) -> Result<u32, Vec<Mismatch>> {
        let signature = self.signature();
        let mut mismatches = Vec::new();
        let (given, expected) = (
            declared.len(),
            self.args.len() - signature.implicit_pointers,
        );
        if given != expected && given != self.args.len() {
            let kind = MismatchKind::Count { given, expected };
            let (subject, given_type, expected_type) = Default::default();
            let index = given.min(expected);
            mismatches.push(Mismatch {
                index,
                kind,
                subject,
                given: given_type,
                expected: expected_type,
            });
        }

        // Each offset follows from the kernel's previous argument, so one fault is reported once.
        let mut previous_end = 0;
        for (index, (declared, arg)) in declared.iter().zip(&self.args).enumerate() {
            let parameter = &signature.parameters[index];
            let follows = has_fixed_place(declared.shape()).then_some(previous_end);
            if let Err(kind) = self.check_arg(declared, arg, &parameter.ty, follows) {
                let name = parameter.name.as_ref().map(|name| format!(" (`{name}`)"));
                let subject = format!("argument {index}{}", name.unwrap_or_default());
                mismatches.push(Mismatch::new(index, kind, subject, declared, &parameter.ty));
            }
            previous_end = arg.offset + arg.size;
        }
        if mismatches.is_empty() {
            Ok(self.explicit_size())
        } else {
            Err(mismatches)
        }
    }

    /// `follows` is where the argument before it ends, if this one's offset must follow from that.
    fn check_arg(
        &self,
        declared: &Declared,
        arg: &Arg,
        ty: &Type,
        follows: Option<u32>,
    ) -> Result<(), MismatchKind> {
        if !arg.kind.is_launchable() {
            return Err(MismatchKind::Unlaunchable(arg.kind));
        }
        if declared.shape() == Shape::Unknown {
            return Ok(());
        }
        self.check_passing(declared, arg, ty)?;
        check_size(declared, arg.size.into())?;
        contents::compare(declared, ty, false)?;
        let Some(previous_end) = follows else {
            return Ok(());
        };
        let given = u64::from(previous_end).next_multiple_of(declared.align().max(1).into());
        if given != u64::from(arg.offset) {
            return Err(MismatchKind::Offset {
                given,
                expected: arg.offset.into(),
            });
        }
        Ok(())
    }

    /// Checks pointer against value, and a read-only pointer against what the compiler inferred.
    fn check_passing(&self, declared: &Declared, arg: &Arg, ty: &Type) -> Result<(), MismatchKind> {
        let is_written = [arg.access, arg.actual_access].contains(&Some(Access::WriteOnly));
        let takes_pointer =
            arg.kind == ArgKind::GlobalBuffer || matches!(ty.kind(), TypeKind::Pointer(_));
        if takes_pointer {
            // A struct whose only field is a pointer is passed as that pointer.
            return match declared.part_at(0).map(|(first, _)| first.shape()) {
                Some(Shape::Pointer(_, Constness::Const)) if is_written => Err(MismatchKind::Const),
                Some(Shape::Pointer(..) | Shape::Handle | Shape::Unknown) => Ok(()),
                _ => Err(MismatchKind::NeedsPointer),
            };
        }
        let may_be_pointer =
            self.hides_pointers && arg.size == 8 && !matches!(ty.kind(), TypeKind::Scalar(_));
        match declared.shape() {
            Shape::Pointer(..) if !may_be_pointer => Err(MismatchKind::NeedsValue),
            _ => Ok(()),
        }
    }
}

impl Global {
    /// Checks a declared type against this variable: its size, and its contents if the code
    /// object has debug information.
    ///
    /// # Errors
    /// Returns the first difference, with index 0.
    pub fn check(&self, declared: &Declared) -> Result<(), Box<Mismatch>> {
        if declared.shape() == Shape::Unknown {
            return Ok(());
        }
        let ty = self.ty().cloned().unwrap_or_else(Type::unknown);
        check_size(declared, self.size)
            .and_then(|()| contents::compare(declared, &ty, true))
            .map_err(|kind| {
                let subject = format!("global `{}`", self.source_name());
                Box::new(Mismatch::new(0, kind, subject, declared, &ty))
            })
    }
}

fn check_size(declared: &Declared, expected: u64) -> Result<(), MismatchKind> {
    let given = declared.size().into();
    if given == expected {
        Ok(())
    } else {
        Err(MismatchKind::Size { given, expected })
    }
}

impl Mismatch {
    fn new(
        index: usize,
        kind: MismatchKind,
        subject: String,
        declared: &Declared,
        ty: &Type,
    ) -> Self {
        let expected = if ty.name().is_empty() {
            String::new()
        } else {
            ty.to_string()
        };
        Self {
            index,
            kind,
            subject,
            given: declared.to_string(),
            expected,
        }
    }
}
