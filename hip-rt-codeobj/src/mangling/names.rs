//! The grammar of names and template arguments.

use super::parser::{Id, Node, Parser};

impl<'a> Parser<'a> {
    pub fn name(&mut self) -> Option<Id> {
        self.nested(|parser| {
            if parser.eat("N") {
                parser.nested_name()
            } else if parser.eat("Z") {
                parser.local_name()
            } else {
                parser.unscoped_name()
            }
        })
    }

    /// Separates a name from its template arguments.
    pub fn split_template(&self, id: Id) -> (Id, Option<Vec<Id>>) {
        match &self.nodes[id] {
            Node::Template { name, args } => (*name, Some(args.clone())),
            _ => (id, None),
        }
    }

    /// The parameter types after a function's name. A template's start with its result.
    pub fn function_types(&mut self, is_template: bool) -> Option<Vec<Id>> {
        let mut types = Vec::new();
        // What follows a dot or two underscores was added to make a static kernel's name unique.
        while !self.rest.is_empty() && !self.at_any(&["E", ".", "__"]) {
            if self.eat("Q") {
                self.expression()?;
            } else {
                types.push(self.ty()?);
            }
        }
        match types.get(usize::from(is_template)..)? {
            [] => None,
            [only] if matches!(self.nodes[*only], Node::Builtin("void")) => Some(Vec::new()),
            parameters => Some(parameters.to_vec()),
        }
    }

    /// Reads a function or variable and the `E` after it, and returns its bare name.
    pub fn enclosed_entity(&mut self) -> Option<Id> {
        let name = self.name()?;
        self.until_end(Self::ty)?;
        Some(self.split_template(name).0)
    }

    fn unscoped_name(&mut self) -> Option<Id> {
        let name = if self.eat("St") {
            let scope = self.add(Node::Name("std"));
            self.member_of(Some(scope))?
        } else {
            self.member_of(None)?
        };
        if self.peek() == Some(b'I') {
            self.remember(name);
        }
        self.with_template_args(name)
    }

    fn nested_name(&mut self) -> Option<Id> {
        self.take_while(|c| matches!(c, 'r' | 'V' | 'K' | 'R' | 'O'));
        let mut name = None;
        loop {
            let next = match (self.peek()?, name) {
                (b'S', None) => {
                    name = Some(if self.eat("St") {
                        self.add(Node::Name("std"))
                    } else {
                        self.substitution()?
                    });
                    continue;
                }
                (b'M', Some(_)) => {
                    self.take(1);
                    continue;
                }
                (b'T', None) => self.template_parameter()?,
                (b'D', None) => self.decltype()?,
                (b'I', Some(template)) => self.with_template_args(template)?,
                _ => self.member_of(name)?,
            };
            // The whole name is a candidate only if it is a type, which the caller knows.
            if self.eat("E") {
                return Some(next);
            }
            name = Some(self.remember(next));
        }
    }

    /// Something declared inside a function, such as a lambda.
    fn local_name(&mut self) -> Option<Id> {
        let scope = self.enclosed_entity()?;
        let name = self.name()?;
        if self.eat("__") {
            self.index(10)?;
        } else if self
            .rest
            .strip_prefix('_')
            .is_some_and(|rest| rest.starts_with(|c: char| c.is_ascii_digit()))
        {
            self.take(2);
        }
        Some(self.add(Node::Nested { scope, name }))
    }

    fn member_of(&mut self, scope: Option<Id>) -> Option<Id> {
        let name = self.unqualified_name()?;
        let name = self.add(Node::Name(name));
        Some(scope.map_or(name, |scope| self.add(Node::Nested { scope, name })))
    }

    fn unqualified_name(&mut self) -> Option<&'a str> {
        self.is_internal |= self.eat("L");
        let name = if self.at_digit() {
            self.identifier()?
        } else if self.eat("Ut") {
            self.index(10).map(|_| "'unnamed'")?
        } else if self.eat("Ul") {
            while self.parameter_declaration()? {}
            self.until_end(Self::ty)?;
            self.index(10).map(|_| "'lambda'")?
        } else if self.eat_any(&["C1", "C2", "D0", "D1", "D2"]) {
            "'structor'"
        } else {
            let is_operator =
                |code: &&str| code.starts_with(|c: char| c.is_ascii_lowercase()) && *code != "cv";
            self.take(2).filter(is_operator).map(|_| "'operator'")?
        };
        while self.eat("B") {
            self.identifier()?;
        }
        Some(name)
    }

    pub fn identifier(&mut self) -> Option<&'a str> {
        let len = self.digits().parse().ok()?;
        let name = self.take(len)?;
        let is_anonymous = name.starts_with("_GLOBAL__N");
        self.is_internal |= is_anonymous;
        Some(if is_anonymous {
            "(anonymous namespace)"
        } else {
            name
        })
    }

    pub fn substitution(&mut self) -> Option<Id> {
        const STANDARD: [(&str, &str); 6] = [
            ("Sa", "std::allocator"),
            ("Sb", "std::basic_string"),
            ("Ss", "std::string"),
            ("Si", "std::istream"),
            ("So", "std::ostream"),
            ("Sd", "std::iostream"),
        ];
        if let Some((_, name)) = STANDARD.iter().find(|(code, _)| self.eat(code)) {
            return Some(self.add(Node::Name(name)));
        }
        self.expect("S")?;
        let index = self.index(36)?;
        self.substitutions.get(index).copied()
    }

    pub fn template_parameter(&mut self) -> Option<Id> {
        self.expect("T")?;
        let index = self.index(10)?;
        Some(self.add(Node::Parameter(index)))
    }

    /// Applies template arguments to `name`, if any follow.
    pub fn with_template_args(&mut self, name: Id) -> Option<Id> {
        if !self.eat("I") {
            return Some(name);
        }
        let mut args = Vec::new();
        while !self.eat("E") {
            if self.eat("Q") {
                self.expression()?;
            } else {
                args.push(self.template_arg()?);
            }
        }
        Some(self.add(Node::Template { name, args }))
    }

    pub fn template_arg(&mut self) -> Option<Id> {
        self.nested(|parser| {
            parser.parameter_declaration()?;
            if parser.eat("X") {
                let value = parser.expression()?;
                parser.expect("E").map(|()| value)
            } else if parser.eat("J") {
                let items = parser.until_end(Self::template_arg)?;
                Some(parser.add(Node::Pack(items)))
            } else if parser.eat("L") {
                parser.literal()
            } else {
                parser.ty()
            }
        })
    }

    /// Skips the declaration of a template parameter, and tells whether there was one.
    fn parameter_declaration(&mut self) -> Option<bool> {
        self.nested(|parser| {
            if parser.eat("Tn") {
                parser.ty()?;
            } else if parser.eat("Tk") {
                parser.name()?;
            } else if parser.eat("Tp") {
                parser.parameter_declaration()?;
            } else if parser.eat("Tt") {
                while parser.parameter_declaration()? {}
                parser.expect("E")?;
            } else {
                return Some(parser.eat("Ty"));
            }
            Some(true)
        })
    }
}
