//! Typed access to the keys of a metadata map.

use super::msgpack::{Map, Value};
use crate::error::invalid;
use crate::{Access, AddressSpace, ArgKind, KernelKind, Result};

/// A type that a key can have.
pub(super) trait Field<'v, 'a>: Sized {
    const EXPECTED: &'static str;

    fn from_value(value: &'v Value<'a>) -> Option<Self>;
}

impl<'a> Map<'a> {
    pub fn optional<'v, T: Field<'v, 'a>>(&'v self, key: &str) -> Result<Option<T>> {
        let typed =
            |value| T::from_value(value).ok_or_else(|| invalid!("`{key}` is not {}", T::EXPECTED));
        self.get(key)?.map(typed).transpose()
    }

    /// A key that only informs, and so is no reason to refuse anything.
    pub fn hint<'v, T: Field<'v, 'a>>(&'v self, key: &str) -> Option<T> {
        self.optional(key).ok().flatten()
    }

    pub fn required<'v, T: Field<'v, 'a>>(&'v self, key: &str) -> Result<T> {
        self.optional(key)?
            .ok_or_else(|| invalid!("`{key}` is missing"))
    }
}

macro_rules! fields {
    ($($type:ty, $expected:literal, $($pattern:pat => $result:expr),+;)*) => {$(
        impl<'v, 'a> Field<'v, 'a> for $type {
            const EXPECTED: &'static str = $expected;

            fn from_value(value: &'v Value<'a>) -> Option<Self> {
                match value {
                    $($pattern => $result,)+
                    _ => None,
                }
            }
        }
    )*};
}

fields! {
    // HIP reads numbers with `atoi`, which wraps larger ones.
    u32, "an integer from 0 to 2^31 - 1", Value::Unsigned(number @ ..0x8000_0000) => Some(*number as u32);
    // Some tools write flags as numbers.
    bool, "a boolean", Value::Bool(flag) => Some(*flag), Value::Unsigned(number @ ..2) => Some(*number == 1);
    &'a str, "a UTF-8 string without NUL", Value::Text(text) => Some(text);
    String, "a UTF-8 string without NUL", Value::Text(text) => Some((*text).to_owned());
    &'v [Value<'a>], "a list", Value::List(items) => Some(items);
    [u32; 2], "a list of 2 integers", Value::List(items) => all(items)?.try_into().ok();
    [u32; 3], "a list of 3 integers", Value::List(items) => all(items)?.try_into().ok();
    Vec<&'a str>, "a list of strings", Value::List(items) => all(items);
    KernelKind, "`normal`, `init` or `fini`", Value::Text(text) => KernelKind::from_metadata(text);
    ArgKind, "a known kind of argument", Value::Text(text) => ArgKind::from_metadata(text);
    AddressSpace, "a known address space", Value::Text(text) => AddressSpace::from_metadata(text);
    Access, "a known access", Value::Text(text) => Access::from_metadata(text);
}

fn all<'v, 'a, T: Field<'v, 'a>>(items: &'v [Value<'a>]) -> Option<Vec<T>> {
    items.iter().map(T::from_value).collect()
}
