//! What the source says: which functions exist, which are called, and which items name them.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;

use anyhow::{Context, Result};
use hip_rt_testkit::repository;

const BINDINGS: [&str; 2] = [
    "hip-sys/src/generated/hip.rs",
    "hip-sys/src/generated/hiprtc.rs",
];

/// The ROCm driver, with its compiler and the helpers that it uses.
const DRIVER: [&str; 4] = [
    "hip-rt/src/driver/rocm",
    "hip-rt/src/driver/compile/hiprtc.rs",
    "hip-sys/src/hip.rs",
    "hip-sys/src/properties.rs",
];

pub struct Sources {
    pub functions: BTreeSet<String>,
    pub called: BTreeSet<String>,
    aliases: BTreeMap<String, BTreeSet<String>>,
}

impl Sources {
    pub fn read() -> Result<Self> {
        let calls_in = |paths: &[&str]| {
            Ok::<_, anyhow::Error>(files(paths)?.iter().flat_map(|text| calls(text)).collect())
        };
        let mut aliases = BTreeMap::<_, BTreeSet<_>>::new();
        for (alias, item) in files(&["hip-rt/src"])?
            .iter()
            .flat_map(|text| aliased(text))
        {
            aliases.entry(alias).or_default().insert(item);
        }
        Ok(Self {
            functions: calls_in(&BINDINGS)?,
            called: calls_in(&DRIVER)?,
            aliases,
        })
    }

    /// The headers' macros hide a suffix such as `R0600`, and so do the aliases.
    pub fn rust_names(&self, function: &str) -> Option<&BTreeSet<String>> {
        self.aliases.get(function.split("R0").next()?)
    }
}

fn files(paths: &[&str]) -> Result<Vec<String>> {
    fn read(path: &Path, texts: &mut Vec<String>) -> Result<()> {
        if path.is_dir() {
            return fs::read_dir(path)?.try_for_each(|entry| read(&entry?.path(), texts));
        }
        texts.push(
            fs::read_to_string(path).with_context(|| format!("cannot read {}", path.display()))?,
        );
        Ok(())
    }
    let mut texts = Vec::new();
    paths
        .iter()
        .try_for_each(|path| read(&repository().join(path), &mut texts))?;
    Ok(texts)
}

fn is_in_name(character: char) -> bool {
    character.is_ascii_alphanumeric() || character == '_'
}

/// The names that start with `hip` and come before a parenthesis, outside comments.
fn calls(text: &str) -> Vec<String> {
    let code = text.lines().filter_map(|line| line.split("//").next());
    let heads = code
        .flat_map(|line| line.split_inclusive('('))
        .filter_map(|part| part.strip_suffix('('));
    let names = heads.filter_map(|head| head.rsplit(|character| !is_in_name(character)).next());
    names
        .filter(|name| name.starts_with("hip"))
        .map(str::to_owned)
        .collect()
}

/// Each alias with the item that follows it, in source as rustfmt leaves it.
fn aliased(text: &str) -> Vec<(String, String)> {
    let first_name = |text: &str| {
        text.chars()
            .take_while(|&character| is_in_name(character))
            .collect::<String>()
    };
    let (mut found, mut pending, mut owner, mut is_open) =
        (Vec::new(), Vec::new(), String::new(), false);
    for line in text.lines() {
        let code = line.trim_start();
        if is_open || code.starts_with("#[doc(alias") {
            pending.extend(code.split('"').skip(1).step_by(2).map(str::to_owned));
            is_open = !code.ends_with(']');
            continue;
        }
        if code.starts_with(['#', '/']) {
            continue;
        }
        let keywords = ["fn ", "struct ", "enum ", "trait "];
        let named = keywords.iter().find_map(|keyword| code.split_once(keyword));
        let name = first_name(named.map_or(code, |(_, rest)| rest));
        let is_nested = code != line;
        if line.starts_with("impl") {
            owner = first_name(implementor(line));
        } else if !is_nested && named.is_some() {
            owner.clone_from(&name);
        }
        let item = if is_nested {
            format!("{owner}::{name}")
        } else {
            name
        };
        found.extend(pending.drain(..).map(|alias| (alias, item.clone())));
    }
    found
}

/// What follows the generics and any trait in an `impl` line.
fn implementor(line: &str) -> &str {
    let (rest, mut depth) = (&line["impl".len()..], 0);
    let generics_end = rest.find(|character| {
        depth += i32::from(character == '<') - i32::from(character == '>');
        depth == 0 && character == ' '
    });
    let rest = rest[generics_end.unwrap_or(0)..].trim_start();
    rest.split_once(" for ")
        .map_or(rest, |(_, implementor)| implementor)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn comments_call_nothing() {
        assert_eq!(
            calls("// hipFree(x)\ncall!(hip, hipMalloc(&mut x)) // hipInit(0)"),
            ["hipMalloc"]
        );
    }

    #[test]
    fn an_alias_belongs_to_the_next_item() {
        let text = "#[doc(alias = \"a\")]\n#[must_use]\npub struct A;\nimpl<T: Into<u8>> B<T> {\n    \
                    #[doc(alias(\n        \"b\",\n        \"c\"\n    ))]\n    pub unsafe fn go() {}\n}";
        let expected = [("a", "A"), ("b", "B::go"), ("c", "B::go")];
        assert_eq!(
            aliased(text),
            expected.map(|(alias, item)| (alias.to_owned(), item.to_owned()))
        );
    }
}
