//! Splits PTX into words and signs, without its comments.

use crate::Result;
use crate::error::{ensure, invalid};

/// PTX, which must be ASCII outside its comments and strings.
#[derive(Clone)]
pub(super) struct Tokens<'a> {
    rest: &'a [u8],
}

fn is_word(byte: &u8) -> bool {
    byte.is_ascii_alphanumeric() || b"_$%".contains(byte)
}

impl<'a> Tokens<'a> {
    pub fn new(text: &'a [u8]) -> Self {
        Self { rest: text }
    }

    pub fn remaining(&self) -> usize {
        self.rest.len()
    }

    pub fn peek(&self) -> Option<&'a str> {
        self.clone().next()
    }

    pub fn eat(&mut self, token: &str) -> bool {
        let mut after = self.clone();
        let is_next = after.next() == Some(token);
        if is_next {
            *self = after;
        }
        is_next
    }

    pub fn any(&mut self) -> Result<&'a str> {
        self.next().ok_or_else(|| invalid!("the text is cut off"))
    }

    pub fn expect(&mut self, token: &str) -> Result<()> {
        let found = self.any()?;
        ensure!(found == token, "expected `{token}`, found `{found}`");
        Ok(())
    }

    pub fn number(&mut self) -> Result<u64> {
        let token = self.any()?;
        let digits = token.trim_end_matches('U');
        let (radix, digits) = match digits.split_at_checked(2) {
            Some(("0x" | "0X", digits)) => (16, digits),
            Some(("0b" | "0B", digits)) => (2, digits),
            _ => (if digits.starts_with('0') { 8 } else { 10 }, digits),
        };
        u64::from_str_radix(digits, radix)
            .map_err(|_| invalid!("expected a number, found `{token}`"))
    }

    /// Skips to the end of a group whose opening bracket has been read.
    pub fn close_group(&mut self) -> Result<()> {
        let mut depth = 1_usize;
        while depth > 0 {
            match self.any()? {
                "{" | "(" => depth += 1,
                "}" | ")" => depth -= 1,
                _ => {}
            }
        }
        Ok(())
    }

    fn skip_blanks(&mut self) {
        loop {
            self.rest = self.rest.trim_ascii_start();
            let len = match self.rest {
                [b'/', b'/', ..] => self.rest.iter().position(|byte| b"\n\r".contains(byte)),
                [b'/', b'*', body @ ..] => body
                    .windows(2)
                    .position(|end| end == b"*/")
                    .map(|at| at + 4),
                _ => return,
            };
            self.rest = &self.rest[len.unwrap_or(self.rest.len())..];
        }
    }
}

impl<'a> Iterator for Tokens<'a> {
    type Item = &'a str;

    /// A directive comes with its dot, and a string with its quotes.
    fn next(&mut self) -> Option<&'a str> {
        self.skip_blanks();
        let (first, tail) = self.rest.split_first()?;
        let tail_len = match first {
            b'"' => tail
                .iter()
                .position(|&byte| byte == b'"')
                .map_or(tail.len(), |end| end + 1),
            _ if is_word(first) || *first == b'.' => {
                tail.iter().take_while(|byte| is_word(byte)).count()
            }
            _ => 0,
        };
        let (token, rest) = self.rest.split_at(1 + tail_len);
        self.rest = rest;
        Some(str::from_utf8(token).unwrap_or("?"))
    }
}
