//! The parser's state, and the tree that it builds.
//!
//! Each rule of the grammar is a method that returns `None` on input that it does not know.

use crate::limits;

/// An index into [`Parser::nodes`].
pub(super) type Id = usize;

#[derive(Clone)]
pub(super) enum Node<'a> {
    Builtin(&'a str),
    Name(&'a str),
    /// A type or value that is not modelled, with a word to show for it.
    Other(&'a str),
    Nested {
        scope: Id,
        name: Id,
    },
    Template {
        name: Id,
        args: Vec<Id>,
    },
    Const(Id),
    Pointer {
        pointee: Id,
        sign: &'static str,
    },
    /// The length is a [`Node::Other`] of digits, or an expression.
    Array {
        element: Id,
        len: Id,
    },
    Vector {
        element: Id,
        len: Id,
    },
    Literal {
        ty: Id,
        value: &'a str,
    },
    /// One of the kernel's template parameters.
    Parameter(usize),
    Pack(Vec<Id>),
    Expansion(Id),
}

pub(super) struct Parser<'a> {
    pub rest: &'a str,
    pub nodes: Vec<Node<'a>>,
    /// The components that `S_`, `S0_` and so on refer back to.
    pub substitutions: Vec<Id>,
    pub is_internal: bool,
    depth: u64,
}

impl<'a> Parser<'a> {
    pub fn new(text: &'a str) -> Self {
        Self {
            rest: text,
            nodes: Vec::new(),
            substitutions: Vec::new(),
            is_internal: false,
            depth: 0,
        }
    }

    pub fn add(&mut self, node: Node<'a>) -> Id {
        self.nodes.push(node);
        self.nodes.len() - 1
    }

    /// Makes `id` the next candidate for substitution.
    pub fn remember(&mut self, id: Id) -> Id {
        self.substitutions.push(id);
        id
    }

    /// Runs a rule that may lead back to itself.
    pub fn nested<T>(&mut self, rule: impl FnOnce(&mut Self) -> Option<T>) -> Option<T> {
        if self.depth == limits::NESTING {
            return None;
        }
        self.depth += 1;
        let result = rule(self);
        self.depth -= 1;
        result
    }

    pub fn peek(&self) -> Option<u8> {
        self.rest.bytes().next()
    }

    pub fn at_digit(&self) -> bool {
        self.peek().is_some_and(|byte| byte.is_ascii_digit())
    }

    pub fn at_any(&self, prefixes: &[&str]) -> bool {
        prefixes.iter().any(|prefix| self.rest.starts_with(prefix))
    }

    pub fn eat(&mut self, prefix: &str) -> bool {
        self.rest
            .strip_prefix(prefix)
            .map(|rest| self.rest = rest)
            .is_some()
    }

    pub fn eat_any(&mut self, prefixes: &[&str]) -> bool {
        prefixes.iter().any(|prefix| self.eat(prefix))
    }

    pub fn expect(&mut self, prefix: &str) -> Option<()> {
        self.eat(prefix).then_some(())
    }

    pub fn take(&mut self, len: usize) -> Option<&'a str> {
        let (taken, rest) = self.rest.split_at_checked(len)?;
        self.rest = rest;
        Some(taken)
    }

    pub fn take_while(&mut self, wanted: impl Fn(char) -> bool) -> &'a str {
        let (taken, rest) = self
            .rest
            .split_at(self.rest.find(|c| !wanted(c)).unwrap_or(self.rest.len()));
        self.rest = rest;
        taken
    }

    pub fn digits(&mut self) -> &'a str {
        self.take_while(|c| c.is_ascii_digit())
    }

    /// Reads `_` as 0, and a number before `_` as one more than that number.
    pub fn index(&mut self, radix: u32) -> Option<usize> {
        let digits = self.take_while(|c| c.is_digit(radix) && !c.is_ascii_lowercase());
        self.expect("_")?;
        match digits {
            "" => Some(0),
            _ => usize::from_str_radix(digits, radix).ok()?.checked_add(1),
        }
    }

    /// Repeats `rule` up to a closing `E`.
    pub fn until_end(&mut self, rule: fn(&mut Self) -> Option<Id>) -> Option<Vec<Id>> {
        let mut items = Vec::new();
        while !self.eat("E") {
            items.push(rule(self)?);
        }
        Some(items)
    }
}
