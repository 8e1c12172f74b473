//! The grammar of expressions. They are skipped, but the types in them count for substitution.

use super::parser::{Id, Node, Parser};

const UNARY: &[&str] = &[
    "ps", "ng", "ad", "de", "co", "nt", "sz", "az", "nx", "sZ", "pp_", "mm_", "pp", "mm",
];
const BINARY: &[&str] = &[
    "pl", "mi", "ml", "dv", "rm", "an", "or", "eo", "aS", "pL", "mI", "mL", "dV", "rM", "aN", "oR",
    "eO", "ls", "rs", "lS", "rS", "eq", "ne", "lt", "gt", "le", "ge", "ss", "aa", "oo", "cm", "pm",
    "ix", "ds", "dt", "pt", "di",
];
const CASTS: &[&str] = &["sc", "dc", "rc", "cc"];

impl Parser<'_> {
    pub fn expression(&mut self) -> Option<Id> {
        self.nested(|parser| {
            parser.eat("gs");
            if parser.eat("L") {
                parser.literal()
            } else if parser.at_any(&["T"]) {
                parser.template_parameter()
            } else if parser.eat("sp") {
                let pattern = parser.expression()?;
                Some(parser.add(Node::Expansion(pattern)))
            } else {
                parser.skip_operation()?;
                Some(parser.add(Node::Other("'expression'")))
            }
        })
    }

    /// What follows the `L` of a literal.
    pub fn literal(&mut self) -> Option<Id> {
        if self.eat("_Z") {
            return self.enclosed_entity();
        }
        let ty = self.ty()?;
        let value = self.take_while(|c| c.is_ascii_digit() || c.is_ascii_lowercase());
        self.expect("E")?;
        Some(self.add(Node::Literal { ty, value }))
    }

    fn skip_operation(&mut self) -> Option<()> {
        let operands = if self.at_digit() {
            self.simple_name().map(|()| 0)?
        } else if self.eat("sr") {
            self.qualified_name().map(|()| 0)?
        } else if self.eat("fp") {
            self.function_parameter().map(|()| 0)?
        } else if self.eat("fL") {
            self.digits();
            self.expect("p")
                .and_then(|()| self.function_parameter())
                .map(|()| 0)?
        } else if self.eat_any(&["fl", "fr"]) {
            self.take(2).map(|_| 1)?
        } else if self.eat_any(&["st", "at"]) {
            self.ty().map(|_| 0)?
        } else if self.eat_any(CASTS) {
            self.ty().map(|_| 1)?
        } else if self.eat_any(&["cl", "il"]) {
            self.until_end(Self::expression).map(|_| 0)?
        } else if self.eat("sP") {
            self.until_end(Self::template_arg).map(|_| 0)?
        } else if self.eat("tl") {
            self.ty()
                .and_then(|_| self.until_end(Self::expression))
                .map(|_| 0)?
        } else if self.eat("cv") {
            self.ty()?;
            if self.eat("_") {
                self.until_end(Self::expression).map(|_| 0)?
            } else {
                1
            }
        } else if self.eat_any(UNARY) {
            1
        } else if self.eat_any(BINARY) {
            2
        } else {
            self.expect("qu").map(|()| 3)?
        };
        (0..operands).try_for_each(|_| self.expression().map(drop))
    }

    fn function_parameter(&mut self) -> Option<()> {
        self.take_while(|c| matches!(c, 'r' | 'V' | 'K'));
        self.index(10).map(drop)
    }

    /// A member of a dependent scope, such as `Traits<T>::value`.
    fn qualified_name(&mut self) -> Option<()> {
        let has_levels = self.eat("N") || self.at_digit();
        if !self.at_digit() {
            self.ty()?;
        }
        while has_levels && !self.eat("E") {
            self.simple_name()?;
        }
        self.simple_name()
    }

    fn simple_name(&mut self) -> Option<()> {
        let name = self.identifier()?;
        let name = self.add(Node::Name(name));
        self.with_template_args(name).map(drop)
    }
}
