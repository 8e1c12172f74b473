//! Just enough of a JSON writer for traces, which the default build would not carry serde for.

use std::fmt::{self, Display, Write};
use std::mem;

/// Appends the members of one object, whose braces are the caller's.
pub(super) struct Object<'a> {
    text: &'a mut String,
    is_empty: bool,
}

impl Object<'_> {
    /// Adds a member, whose value `value` appends. `key` is one of ours, and needs no escapes.
    #[inline]
    pub(super) fn member(
        &mut self,
        key: &'static str,
        value: impl FnOnce(&mut String),
    ) -> &mut Self {
        self.separate().extend(["\"", key, "\":"]);
        value(self.text);
        self
    }

    /// Like [`Object::member`], for a key that may be any text.
    pub(super) fn field(&mut self, key: &str, value: impl FnOnce(&mut String)) {
        string(self.separate(), key);
        self.text.push(':');
        value(self.text);
    }

    #[inline]
    pub(super) fn count(&mut self, key: &'static str, value: impl TryInto<u64>) -> &mut Self {
        self.member(key, |text| count(text, value))
    }

    /// `value` must display as JSON: a finite number or a boolean.
    pub(super) fn plain(&mut self, key: &'static str, value: impl Display) -> &mut Self {
        self.member(key, |text| plain(text, value))
    }

    #[inline]
    pub(super) fn string(&mut self, key: &'static str, value: &str) -> &mut Self {
        self.member(key, |text| string(text, value))
    }

    pub(super) fn displayed(&mut self, key: &'static str, value: impl Display) -> &mut Self {
        self.member(key, |text| displayed(text, value))
    }

    pub(super) fn object(
        &mut self,
        key: &'static str,
        members: impl FnOnce(&mut Object<'_>),
    ) -> &mut Self {
        self.member(key, |text| object(text, members))
    }

    #[inline]
    fn separate(&mut self) -> &mut String {
        if !mem::take(&mut self.is_empty) {
            self.text.push(',');
        }
        self.text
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

/// Most values are small counts, which this writes several times faster than `fmt` does.
pub(super) fn count(text: &mut String, value: impl TryInto<u64>) {
    fn digits(text: &mut String, value: u64) {
        if value >= 10 {
            digits(text, value / 10);
        }
        text.push(char::from(b'0' + (value % 10) as u8));
    }
    digits(text, value.try_into().unwrap_or(u64::MAX));
}

pub(super) fn string(text: &mut String, value: &str) {
    text.push('"');
    _ = Escaped(text).write_str(value);
    text.push('"');
}

/// A string of what `value` displays as.
pub(super) fn displayed(text: &mut String, value: impl Display) {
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn counts_read_as_fmt_writes_them() {
        let mut random = fastrand::Rng::with_seed(1);
        let others = (0..64).map(|shift| random.u64(..) >> shift);
        for value in [0, 9, 10, 100, u64::MAX].into_iter().chain(others) {
            let mut text = String::new();
            count(&mut text, value);
            assert_eq!(text, value.to_string());
        }
    }
}
