//! A kernel's parameter, as its source declares it.

use std::fmt;

use crate::{Type, TypeKind};

/// A kernel's parameter.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Parameter {
    /// Its name, if the file has it.
    pub name: Option<String>,
    /// Its type, which always has a size.
    pub ty: Type,
}

impl fmt::Display for Parameter {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self.ty.name(), self.ty.kind(), self.ty.size().unwrap_or(0)) {
            ("", TypeKind::Pointer(_), _) => f.write_str("<pointer>")?,
            ("", _, 1) => f.write_str("<1 byte>")?,
            ("", _, size) => write!(f, "<{size} bytes>")?,
            _ => self.ty.fmt(f)?,
        }
        self.name.iter().try_for_each(|name| write!(f, " {name}"))
    }
}
