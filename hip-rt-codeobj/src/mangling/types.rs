//! The grammar of types.

use super::parser::{Id, Node, Parser};

const BUILTINS: [(&str, &str); 31] = [
    ("v", "void"),
    ("b", "bool"),
    ("c", "char"),
    ("a", "signed char"),
    ("h", "unsigned char"),
    ("s", "short"),
    ("t", "unsigned short"),
    ("i", "int"),
    ("j", "unsigned int"),
    ("l", "long"),
    ("m", "unsigned long"),
    ("x", "long long"),
    ("y", "unsigned long long"),
    ("n", "__int128"),
    ("o", "unsigned __int128"),
    ("f", "float"),
    ("d", "double"),
    ("e", "long double"),
    ("g", "__float128"),
    ("w", "wchar_t"),
    ("z", "..."),
    ("Dh", "half"),
    ("DF16_", "_Float16"),
    ("DF16b", "__bf16"),
    ("DF32_", "_Float32"),
    ("DF64_", "_Float64"),
    ("Du", "char8_t"),
    ("Ds", "char16_t"),
    ("Di", "char32_t"),
    ("Dn", "std::nullptr_t"),
    ("Da", "auto"),
];

impl<'a> Parser<'a> {
    pub fn ty(&mut self) -> Option<Id> {
        let first = self.peek()?;
        if let Some((_, name)) = BUILTINS
            .iter()
            .find(|(code, _)| code.as_bytes()[0] == first && self.eat(code))
        {
            return Some(self.add(Node::Builtin(name)));
        }
        let ty = if self.at_any(&["S"]) && !self.at_any(&["St"]) {
            let earlier = self.substitution()?;
            if self.peek() != Some(b'I') {
                return Some(earlier);
            }
            self.with_template_args(earlier)?
        } else {
            self.nested(Self::new_type)?
        };
        Some(self.remember(ty))
    }

    /// A type that is neither built in nor a substitution.
    fn new_type(&mut self) -> Option<Id> {
        let node = match self.peek()? {
            b'r' | b'V' | b'K' | b'U' => return self.qualified_type(),
            b'N' | b'Z' | b'S' | b'0'..=b'9' => return self.name(),
            b'D' if self.at_any(&["Dt", "DT"]) => return self.decltype(),
            b'T' if self.eat_any(&["Ts", "Tu", "Te"]) => return self.name(),
            b'T' => {
                let parameter = self.template_parameter()?;
                if self.peek() == Some(b'I') {
                    self.remember(parameter);
                }
                return self.with_template_args(parameter);
            }
            _ => self.compound_type()?,
        };
        Some(self.add(node))
    }

    fn compound_type(&mut self) -> Option<Node<'a>> {
        Some(if self.eat("P") {
            Node::Pointer {
                pointee: self.ty()?,
                sign: "*",
            }
        } else if self.eat("R") {
            Node::Pointer {
                pointee: self.ty()?,
                sign: "&",
            }
        } else if self.eat("O") {
            Node::Pointer {
                pointee: self.ty()?,
                sign: "&&",
            }
        } else if self.eat("A") {
            Node::Array {
                len: self.length()?,
                element: self.ty()?,
            }
        } else if self.eat("Dv") {
            Node::Vector {
                len: self.length()?,
                element: self.ty()?,
            }
        } else if self.eat("Dp") {
            Node::Expansion(self.ty()?)
        } else if self.eat("u") {
            Node::Builtin(self.identifier()?)
        } else if self.eat_any(&["F", "DoF"]) {
            self.until_end(Self::ty)
                .map(|_| Node::Other("'function'"))?
        } else if self.eat("M") {
            self.ty()
                .and_then(|_| self.ty())
                .map(|_| Node::Other("'member pointer'"))?
        } else if self.eat("C") {
            self.ty().map(|_| Node::Other("_Complex"))?
        } else if self.eat_any(&["DB", "DU"]) {
            self.length().map(|_| Node::Other("_BitInt"))?
        } else {
            return None;
        })
    }

    /// All qualifiers together make one candidate for substitution. Only `const` is kept.
    fn qualified_type(&mut self) -> Option<Id> {
        while self.eat("U") {
            self.identifier()?;
        }
        let is_const = self
            .take_while(|c| matches!(c, 'r' | 'V' | 'K'))
            .contains('K');
        let inner = self.ty()?;
        Some(if is_const {
            self.add(Node::Const(inner))
        } else {
            inner
        })
    }

    fn length(&mut self) -> Option<Id> {
        let len = if self.at_digit() || self.at_any(&["_"]) {
            let digits = self.digits();
            self.add(Node::Other(digits))
        } else {
            self.expression()?
        };
        self.expect("_").map(|()| len)
    }

    pub fn decltype(&mut self) -> Option<Id> {
        self.eat_any(&["Dt", "DT"]).then_some(())?;
        self.expression()?;
        self.expect("E")?;
        Some(self.add(Node::Other("decltype(...)")))
    }
}
