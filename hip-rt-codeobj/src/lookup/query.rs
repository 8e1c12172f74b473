//! A name as a user writes it: `ns::triad<float>(float*, int)`, of which only `triad` is needed.

use super::spelling::{Tolerance, normalize};
use crate::mangling::Demangled;

pub(super) struct Query<'a> {
    /// With any namespaces that were given.
    pub name: &'a str,
    /// Whether it began with `::`, and so gives all its namespaces.
    is_absolute: bool,
    template_args: Option<Vec<&'a str>>,
    parameters: Option<Vec<&'a str>>,
}

impl<'a> Query<'a> {
    pub fn parse(text: &'a str) -> Self {
        let text = text.trim();
        let (rest, parameters) = split_list(text.strip_prefix("void ").unwrap_or(text), '(', ')');
        let (name, template_args) = split_list(rest, '<', '>');
        let name = name.trim_end_matches("::");
        let relative = name.strip_prefix("::");
        Self {
            name: relative.unwrap_or(name),
            is_absolute: relative.is_some(),
            template_args,
            parameters,
        }
    }

    /// Whether `name` is the queried one inside further namespaces.
    pub fn is_suffix_of(&self, name: &str) -> bool {
        !self.is_absolute
            && name
                .strip_suffix(self.name)
                .is_some_and(|scope| scope.ends_with("::"))
    }

    pub fn has_template_args(&self) -> bool {
        self.template_args.is_some()
    }

    /// Whether the template arguments and the parameters, where given, are those of `item`.
    pub fn selects(&self, item: &Demangled, tolerance: Tolerance) -> bool {
        let matches = |asked: &[&str], real: Option<&[String]>, may_be_short: bool| {
            real.is_some_and(|real| {
                let same = |(asked, real): (&&str, &String)| {
                    normalize(asked, tolerance) == normalize(real, tolerance)
                };
                (asked.len() == real.len() || may_be_short && asked.len() < real.len())
                    && asked.iter().zip(real).all(same)
            })
        };
        let is_loose = tolerance == Tolerance::Loose;
        (self.template_args.as_ref())
            .is_none_or(|asked| matches(asked, item.template_args.as_deref(), is_loose))
            && (self.parameters.as_ref())
                .is_none_or(|asked| matches(asked, item.parameter_names().as_deref(), false))
    }
}

/// Takes a bracketed list off the end of `text`, and splits it at its own commas.
fn split_list(text: &str, open: char, close: char) -> (&str, Option<Vec<&str>>) {
    let Some(inner) = text.strip_suffix(close) else {
        return (text, None);
    };
    let (mut items, mut end, mut depth) = (Vec::new(), inner.len(), 0);
    for (at, c) in inner.char_indices().rev() {
        match c {
            _ if depth == 0 && (c == ',' || c == open) => {
                items.push(inner[at + 1..end].trim());
                end = at;
                if c == open {
                    items.retain(|item| !item.is_empty());
                    items.reverse();
                    return (inner[..at].trim_end(), Some(items));
                }
            }
            ')' | '>' | ']' => depth += 1,
            '(' | '<' | '[' => depth -= 1,
            _ => {}
        }
    }
    (text, None)
}

/// A name without its namespaces.
pub(super) fn unqualified(name: &str) -> &str {
    name.rsplit_once("::").map_or(name, |(_, last)| last)
}
