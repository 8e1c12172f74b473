//! Error messages put together during constant evaluation, where `format!` is not available.

use crate::types::{Kind, Shape};

const CAPACITY: usize = 2048;

/// Text that grows until it is full. What does not fit is left out.
#[derive(Clone, Copy)]
pub(super) struct Message {
    bytes: [u8; CAPACITY],
    len: usize,
}

impl Message {
    pub(super) const fn new(parts: &[&str]) -> Self {
        let empty = Self {
            bytes: [0; CAPACITY],
            len: 0,
        };
        empty.text(parts)
    }

    pub(super) const fn text(mut self, mut parts: &[&str]) -> Self {
        while let [part, rest @ ..] = parts {
            self = self.bytes(part.as_bytes());
            parts = rest;
        }
        self
    }

    pub(super) const fn number(self, number: usize) -> Self {
        let leading = if number < 10 {
            self
        } else {
            self.number(number / 10)
        };
        leading.bytes(&[b'0' + (number % 10) as u8])
    }

    /// A type, as Rust spells it.
    pub(super) const fn shape(self, shape: &Shape) -> Self {
        match shape.kind {
            Kind::Array(element, len) => self
                .text(&["["])
                .shape(element)
                .text(&["; "])
                .number(len)
                .text(&["]"]),
            _ => self.text(&[shape.name]),
        }
    }

    const fn bytes(mut self, bytes: &[u8]) -> Self {
        let (_, free) = self.bytes.split_at_mut(self.len);
        if let Some((space, _)) = free.split_at_mut_checked(bytes.len()) {
            space.copy_from_slice(bytes);
            self.len += bytes.len();
        }
        self
    }

    pub(super) const fn as_str(&self) -> &str {
        match str::from_utf8(self.bytes.split_at(self.len).0) {
            Ok(text) => text,
            Err(_) => unreachable!(),
        }
    }

    /// Stops the compilation.
    #[track_caller]
    pub(super) const fn fail(self) -> ! {
        refuse(self.as_str())
    }
}

/// Stops the compilation, and blames the caller.
#[track_caller]
pub const fn refuse(message: &str) -> ! {
    panic!("{}", message)
}

pub(super) const fn same_text(a: &str, b: &str) -> bool {
    let (mut a, mut b) = (a.as_bytes(), b.as_bytes());
    while let ([first_a, rest_a @ ..], [first_b, rest_b @ ..]) = (a, b) {
        if *first_a != *first_b {
            return false;
        }
        (a, b) = (rest_a, rest_b);
    }
    a.is_empty() && b.is_empty()
}
