//! Just enough of a JSON writer for traces, which the default build would not carry serde for.

use std::fmt::{self, Display, Write};

/// Appends the members of one object, whose braces are the caller's.
pub(super) struct Object<'a> {
    text: &'a mut String,
    is_empty: bool,
}

impl Object<'_> {
    /// Adds a member, whose value `value` appends. Keys may be any text.
    pub(super) fn member(&mut self, key: &str, value: impl FnOnce(&mut String)) -> &mut Self {
        if !self.is_empty {
            self.text.push(',');
        }
        self.is_empty = false;
        string(self.text, key);
        self.text.push(':');
        value(self.text);
        self
    }

    /// `value` must display as JSON: a finite number or a boolean.
    pub(super) fn plain(&mut self, key: &str, value: impl Display) -> &mut Self {
        self.member(key, |text| plain(text, value))
    }

    pub(super) fn string(&mut self, key: &str, value: impl Display) -> &mut Self {
        self.member(key, |text| string(text, value))
    }

    pub(super) fn object(&mut self, key: &str, members: impl FnOnce(&mut Object<'_>)) -> &mut Self {
        self.member(key, |text| object(text, members))
    }
}

pub(super) fn object(text: &mut String, members: impl FnOnce(&mut Object<'_>)) {
    text.push('{');
    members(&mut Object {
        text,
        is_empty: true,
    });
    text.push('}');
}

pub(super) fn array<T>(
    text: &mut String,
    items: impl IntoIterator<Item = T>,
    mut item: impl FnMut(&mut String, T),
) {
    text.push('[');
    for (index, value) in items.into_iter().enumerate() {
        if index != 0 {
            text.push(',');
        }
        item(text, value);
    }
    text.push(']');
}

pub(super) fn plain(text: &mut String, value: impl Display) {
    // Writing to a `String` cannot fail.
    _ = write!(text, "{value}");
}

pub(super) fn string(text: &mut String, value: impl Display) {
    text.push('"');
    _ = write!(Escaped(text), "{value}");
    text.push('"');
}

struct Escaped<'a>(&'a mut String);

impl Write for Escaped<'_> {
    fn write_str(&mut self, mut rest: &str) -> fmt::Result {
        while let Some(at) = rest
            .bytes()
            .position(|byte| matches!(byte, ..b' ' | b'"' | b'\\'))
        {
            self.0.push_str(&rest[..at]);
            write!(self.0, "\\u{:04x}", rest.as_bytes()[at])?;
            rest = &rest[at + 1..];
        }
        self.0.push_str(rest);
        Ok(())
    }
}
