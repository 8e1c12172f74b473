//! A graph in Graphviz's language.

use std::fmt::{self, Write};

use super::edges;
use super::work::{Kind, Work};

pub(super) struct Dot<'a>(pub &'a [Work]);

impl fmt::Display for Dot<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "digraph {{\n    node [shape=box];")?;
        for (index, work) in self.0.iter().enumerate() {
            let style = if work.enabled { "" } else { ", style=dashed" };
            writeln!(
                f,
                "    {index} [label=\"{}\"{style}];",
                Escaped(&label(work))
            )?;
        }
        let links = edges::derive(self.0.iter().map(Work::reach), usize::MAX);
        for (index, links) in links.iter().enumerate() {
            for earlier in &links.after {
                writeln!(f, "    {earlier} -> {index};")?;
            }
        }
        writeln!(f, "}}")
    }
}

fn label(work: &Work) -> String {
    match &work.kind {
        Kind::Kernel(loaded) => {
            let name = loaded.kernel.signature().instance_name();
            match work.steps.first().and_then(|step| step.as_launch()) {
                Some(launch) => {
                    format!("{name}\ngrid {:?}, block {:?}", launch.grid, launch.block)
                }
                _ => format!("{name}\nno items"),
            }
        }
        Kind::Copy { bytes } => format!("copy\n{bytes} bytes"),
        Kind::Fill { bytes } => format!("fill\n{bytes} bytes"),
        Kind::Upload(_) => "upload".to_owned(),
        Kind::Other(name) => (*name).to_owned(),
        Kind::Barrier => "barrier".to_owned(),
        Kind::Host => "host function".to_owned(),
        Kind::Child { nodes } => format!("child graph\n{nodes} nodes"),
        Kind::Library(label, _) => label.clone(),
        Kind::Captured => "captured work".to_owned(),
    }
}

/// Text as it goes between the quotes of a label, where Graphviz also expands HTML's entities.
struct Escaped<'a>(&'a str);

impl fmt::Display for Escaped<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.chars().try_for_each(|character| match character {
            '"' | '\\' => write!(f, "\\{character}"),
            '\n' => f.write_str("\\n"),
            '&' => f.write_str("&amp;"),
            _ if character.is_control() => f.write_char(char::REPLACEMENT_CHARACTER),
            _ => f.write_char(character),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::Escaped;

    #[test]
    fn a_name_cannot_end_its_label() {
        let escaped = Escaped("a\"];\\N&lt;\n\0é").to_string();
        assert_eq!(escaped, "a\\\"];\\\\N&amp;lt;\\n\u{fffd}é");
    }
}
