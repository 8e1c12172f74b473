//! The ways in which a declaration can differ from the code.

use std::fmt;

/// One difference between a declared argument and the kernel's parameter.
///
/// It displays as a sentence that names both and the remedy, but not the kernel.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Mismatch {
    /// The argument's position, from 0. For a wrong count, the first that is missing or extra.
    pub index: usize,
    /// What differs.
    pub kind: MismatchKind,
    /// What to call the argument, such as ``argument 2 (`out`)``.
    pub(super) subject: String,
    /// The declared type, as Rust.
    pub given: String,
    /// The real type, as C++, or empty if the file does not name it.
    pub expected: String,
}

/// What differs in a [`Mismatch`].
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum MismatchKind {
    /// The number of arguments.
    Count {
        /// How many are declared.
        given: usize,
        /// How many the kernel takes.
        expected: usize,
    },
    /// The size.
    Size {
        /// Bytes declared.
        given: u64,
        /// Bytes in the code.
        expected: u64,
    },
    /// The place in the argument block, because the alignment differs.
    Offset {
        /// Where the declaration puts it.
        given: u64,
        /// Where the kernel reads it.
        expected: u64,
    },
    /// A value is declared, but the kernel takes a pointer.
    NeedsPointer,
    /// A pointer is declared, but the kernel takes a value.
    NeedsValue,
    /// The type of the value.
    Type,
    /// The type that a pointer points to.
    Pointee,
    /// The pointer is declared read-only, but the kernel may write through it.
    Const,
    /// A field of a struct, or of the struct pointed to.
    Field {
        /// The C++ field, such as `origin.x`.
        path: String,
        /// Its offset in bytes.
        offset: u64,
        /// The Rust type at that offset, or `None` if none starts there.
        given: Option<String>,
        /// Its C++ type.
        expected: String,
    },
    /// The kernel takes something that only OpenCL can pass.
    Unlaunchable(crate::ArgKind),
}

impl fmt::Display for Mismatch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self {
            subject,
            given,
            expected,
            ..
        } = self;
        let real = |otherwise: &str| {
            if expected.is_empty() {
                otherwise.to_owned()
            } else {
                format!("`{expected}`")
            }
        };
        match &self.kind {
            MismatchKind::Count { given, expected } => {
                let plural = if *expected == 1 { "" } else { "s" };
                let verb = if *given == 1 { "is" } else { "are" };
                write!(
                    f,
                    "the kernel takes {expected} argument{plural}, but {given} {verb} given"
                )
            }
            MismatchKind::Size {
                given: size,
                expected: real_size,
            } => write!(
                f,
                "{subject} is `{given}` of {}, but the code has {} of {}; use a type of that size",
                Bytes(*size),
                real("a value"),
                Bytes(*real_size)
            ),
            MismatchKind::Offset {
                given: offset,
                expected,
            } => write!(
                f,
                "{subject} is `{given}`, which goes at offset {offset}, but the kernel reads it at \
                 offset {expected}; give it the alignment of the C++ type"
            ),
            MismatchKind::NeedsPointer => write!(
                f,
                "{subject} is the value `{given}`, but the kernel takes a pointer{}; pass a slice",
                if expected.is_empty() {
                    String::new()
                } else {
                    format!(", `{expected}`")
                }
            ),
            MismatchKind::NeedsValue => write!(
                f,
                "{subject} is the pointer `{given}`, but the kernel takes {} by value",
                real("it")
            ),
            MismatchKind::Type => {
                write!(
                    f,
                    "{subject} is `{given}`, but the code has {}; use that type",
                    real("an integer")
                )
            }
            MismatchKind::Pointee => {
                write!(
                    f,
                    "{subject} is `{given}`, but the code has `{expected}`; use that element type"
                )
            }
            MismatchKind::Const => write!(
                f,
                "{subject} is the read-only `{given}`, but the kernel may write through {}; \
                 make it `mut`, or `const` in the kernel",
                real("it")
            ),
            MismatchKind::Field {
                path,
                offset,
                given: field,
                expected: real_field,
            } => write!(
                f,
                "{subject} is `{given}`, which has {} at offset {offset}, but `{expected}` has \
                 `{real_field} {path}` there; declare the same fields in the same order",
                field
                    .as_ref()
                    .map_or("no field".to_owned(), |field| format!("`{field}`"))
            ),
            MismatchKind::Unlaunchable(kind) => {
                write!(
                    f,
                    "{subject} is an OpenCL `{}`, which HIP cannot pass",
                    kind.as_str()
                )
            }
        }
    }
}

impl std::error::Error for Mismatch {}

struct Bytes(u64);

impl fmt::Display for Bytes {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} byte{}", self.0, if self.0 == 1 { "" } else { "s" })
    }
}
