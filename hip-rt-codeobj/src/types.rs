//! C++ types, as far as a code object reveals them.

use std::fmt;
use std::sync::Arc;

use crate::{Scalar, limits};

/// The type of a parameter, a field or a variable. It displays as C++.
#[derive(Clone)]
pub struct Type {
    /// Without the outermost `const`.
    name: Arc<str>,
    is_const: bool,
    size: Option<u64>,
    align: Option<u64>,
    kind: Arc<TypeKind>,
    depth: u64,
}

/// What a type is made of.
#[derive(Debug)]
#[non_exhaustive]
pub enum TypeKind {
    /// The file does not say, or the type depends on a template in a way that its name hides.
    Unknown,
    /// `void`.
    Void,
    /// A number or a boolean. HIP's `__half` and `__hip_bfloat16` count as numbers.
    Scalar(Scalar),
    /// An integer of either sign or a pointer, which is all that PTX may tell.
    Word,
    /// A vector such as `float4`: its element and its length.
    Vector(Scalar, u32),
    /// An array: its element and its length.
    Array(Type, u64),
    /// A pointer or a reference, and what it points to.
    Pointer(Type),
    /// An enum, and the integer that it is stored as.
    Enum(Scalar),
    /// A struct or class, and its fields and bases.
    Struct(Vec<Field>),
    /// A struct, union or enum of which only the name is known, and perhaps the size.
    Opaque,
}

/// A field of a struct, or one of its bases.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Field {
    /// Its name. A base and an anonymous member have none.
    pub name: Option<String>,
    /// Its offset in bytes.
    pub offset: u64,
    /// Its type.
    pub ty: Type,
}

impl Type {
    pub(crate) fn new(name: &str, mut kind: TypeKind) -> Self {
        let (size, align) = kind.natural_layout();
        let mut depth = 1 + match &kind {
            TypeKind::Array(inner, _) | TypeKind::Pointer(inner) => inner.depth,
            TypeKind::Struct(fields) => {
                fields.iter().map(|field| field.ty.depth).max().unwrap_or(0)
            }
            _ => 0,
        };
        // Walking and dropping a type both recurse.
        if depth > limits::NESTING {
            (kind, depth) = (TypeKind::Unknown, 1);
        }
        Self {
            name: name.into(),
            is_const: false,
            size,
            align,
            kind: Arc::new(kind),
            depth,
        }
    }

    pub(crate) fn unknown() -> Self {
        Self::new("", TypeKind::Unknown)
    }

    /// One of the language's own types.
    pub(crate) fn builtin(name: &str) -> Self {
        let kind = match Scalar::from_name(name) {
            Some(scalar) => TypeKind::Scalar(scalar),
            None if name == "void" => TypeKind::Void,
            None => TypeKind::Unknown,
        };
        Self::new(name, kind)
    }

    /// A struct or enum, which may be one that HIP's or CUDA's headers define.
    pub(crate) fn named(name: &str) -> Self {
        let kind = match name {
            "__half" => Some(TypeKind::Scalar(Scalar::F16)),
            "__hip_bfloat16" | "hip_bfloat16" | "__nv_bfloat16" => {
                Some(TypeKind::Scalar(Scalar::Bf16))
            }
            "__half2" => Some(TypeKind::Vector(Scalar::F16, 2)),
            "__hip_bfloat162" | "__nv_bfloat162" => Some(TypeKind::Vector(Scalar::Bf16, 2)),
            _ => hip_vector(name)
                .or_else(|| short_vector(name))
                .map(|(element, len)| TypeKind::Vector(element, len)),
        };
        Self::new(name, kind.unwrap_or(TypeKind::Opaque))
    }

    /// One of the compiler's own vectors, whose size is a power of two.
    pub(crate) fn native_vector(name: &str, element: Scalar, len: u32) -> Self {
        let size = u64::from(element.size()) * u64::from(len).next_power_of_two();
        // Booleans are packed into bits.
        match element {
            Scalar::Bool => Self::new(name, TypeKind::Unknown),
            _ => {
                Self::new(name, TypeKind::Vector(element, len)).with_layout(Some(size), Some(size))
            }
        }
    }

    pub(crate) fn pointer_to(pointee: Type, sign: &str) -> Self {
        let spelled = pointee.spelled();
        let name = match (pointee.kind(), spelled.find('[')) {
            (TypeKind::Array(..), Some(at)) => {
                format!("{} ({sign}){}", &spelled[..at], &spelled[at..])
            }
            _ => spelled + sign,
        };
        Self::new(&name, TypeKind::Pointer(pointee))
    }

    pub(crate) fn array_of(element: Type, len: u64) -> Self {
        let spelled = element.spelled();
        let is_array = matches!(element.kind(), TypeKind::Array(..));
        let (base, inner) = spelled.split_at(
            spelled
                .find('[')
                .filter(|_| is_array)
                .unwrap_or(spelled.len()),
        );
        let is_const = element.is_const;
        Self::new(
            &format!("{base}[{len}]{inner}"),
            TypeKind::Array(element, len),
        )
        .with_const(is_const)
    }

    pub(crate) fn with_const(self, is_const: bool) -> Self {
        Self { is_const, ..self }
    }

    pub(crate) fn with_name(self, name: &str) -> Self {
        Self {
            name: name.into(),
            ..self
        }
    }

    /// Replaces the size and the alignment, where they are given.
    pub(crate) fn with_layout(self, size: Option<u64>, align: Option<u64>) -> Self {
        Self {
            size: size.or(self.size),
            align: align.or(self.align),
            ..self
        }
    }

    /// The name with `const` after what it applies to, as demanglers write it.
    pub(crate) fn spelled(&self) -> String {
        let is_in_name = self.name.ends_with(']') && self.name.contains(" const[");
        let suffix = if self.is_const && !is_in_name {
            " const"
        } else {
            ""
        };
        [&*self.name, suffix].concat()
    }

    /// Its name without the outermost `const`, such as `geo::Point`. Empty if there is none.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// What it is made of.
    pub fn kind(&self) -> &TypeKind {
        &self.kind
    }

    /// Whether it is `const`.
    pub fn is_const(&self) -> bool {
        self.is_const
    }

    /// Its size in bytes, if known.
    pub fn size(&self) -> Option<u64> {
        self.size
    }

    /// Its alignment, if known. Debug information does not record that a struct is packed.
    pub fn align(&self) -> Option<u64> {
        self.align
    }
}

impl TypeKind {
    /// The size and the alignment that follow from the kind alone.
    fn natural_layout(&self) -> (Option<u64>, Option<u64>) {
        let both = |size: u64| (Some(size), Some(size));
        match self {
            Self::Scalar(scalar) | Self::Enum(scalar) => both(scalar.size().into()),
            Self::Pointer(_) => both(8),
            Self::Vector(element, 3) => (
                Some(3 * u64::from(element.size())),
                Some(element.size().into()),
            ),
            Self::Vector(element, len) => both(u64::from(element.size()) * u64::from(*len)),
            Self::Array(element, len) => (
                element.size.and_then(|size| size.checked_mul(*len)),
                element.align,
            ),
            Self::Struct(fields) => (
                None,
                fields
                    .iter()
                    .try_fold(1, |align, field| Some(field.ty.align?.max(align))),
            ),
            Self::Unknown | Self::Void | Self::Word | Self::Opaque => (None, None),
        }
    }
}

/// Reads `HIP_vector_type<float, 4u>`.
fn hip_vector(name: &str) -> Option<(Scalar, u32)> {
    let (element, len) = name
        .strip_prefix("HIP_vector_type<")?
        .strip_suffix('>')?
        .split_once(", ")?;
    Some((
        Scalar::from_name(element)?,
        len.trim_end_matches(['u', 'U']).parse().ok()?,
    ))
}

/// Reads `float4`, as CUDA and OpenCL name their vectors.
pub(crate) fn short_vector(name: &str) -> Option<(Scalar, u32)> {
    let (element, len) = name.split_at(name.find(|c: char| c.is_ascii_digit())?);
    let len = len
        .parse()
        .ok()
        .filter(|len| matches!(len, 1..=4 | 8 | 16))?;
    Some((
        Scalar::from_name(element).filter(|element| *element != Scalar::Bool)?,
        len,
    ))
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        // People write `const float*`.
        let spelled = self.spelled();
        match spelled
            .strip_suffix(" const*")
            .filter(|pointee| !pointee.ends_with('*'))
        {
            Some(pointee) => write!(f, "const {pointee}*"),
            None if spelled.is_empty() => f.write_str("?"),
            None => f.write_str(&spelled),
        }
    }
}

// Types share their parts, so a derived `Debug` could print exponentially much.
impl fmt::Debug for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Type({self})")
    }
}
