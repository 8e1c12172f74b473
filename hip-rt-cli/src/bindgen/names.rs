//! Rust names for things that C++, or an assembler, may call anything.

use std::collections::HashMap;

const KEYWORDS: &str = "abstract as async await become box break const continue crate do dyn else \
    enum extern false final fn for gen if impl in let loop macro match mod move mut override priv \
    pub ref return self Self static struct super trait true try type typeof unsafe unsized use \
    virtual where while yield";

/// The names in one scope, each with the last number that was added to it.
#[derive(Default)]
pub struct Scope(HashMap<String, u32>);

impl Scope {
    pub fn reserving(names: &[&str]) -> Self {
        Self(names.iter().map(|&name| (name.to_owned(), 1)).collect())
    }

    /// An unused `snake_case` name like `text`, or like `fallback` if `text` has no letter to start with.
    pub fn value_name(&mut self, text: &str, fallback: &str) -> String {
        let words = words(text, fallback);
        self.claim(words.join("_"), "_")
    }

    /// The same in `CamelCase`.
    pub fn type_name(&mut self, text: &str, fallback: &str) -> String {
        let capitalized = words(text, fallback)
            .into_iter()
            .map(|word| word[..1].to_uppercase() + &word[1..]);
        self.claim(capitalized.collect(), "")
    }

    fn claim(&mut self, mut stem: String, separator: &str) -> String {
        if KEYWORDS.split(' ').any(|keyword| keyword == stem) {
            stem.push('_');
        }
        let mut name = stem.clone();
        while self.0.contains_key(&name) {
            let number = self.0.entry(stem.clone()).or_default();
            *number += 1;
            name = format!("{}{separator}{number}", stem.trim_end_matches('_'));
        }
        self.0.insert(name.clone(), 1);
        name
    }
}

/// The lower-case words of `text`, of which the first starts with a letter.
fn words(text: &str, fallback: &str) -> Vec<String> {
    const MOST_WORDS: usize = 16;
    let mut spaced = String::new();
    let mut previous = ' ';
    for c in text.chars() {
        if c.is_ascii_uppercase() && previous.is_ascii_lowercase() {
            spaced.push(' ');
        }
        spaced.push(if c.is_ascii_alphanumeric() {
            c.to_ascii_lowercase()
        } else {
            ' '
        });
        previous = c;
    }
    let mut words: Vec<_> = spaced
        .split_whitespace()
        .take(MOST_WORDS)
        .map(str::to_owned)
        .collect();
    if !words
        .first()
        .is_some_and(|word| word.starts_with(|c: char| c.is_ascii_lowercase()))
    {
        words.insert(0, fallback.to_owned());
    }
    words
}

/// `text` without the namespaces of any name in it, and with the sign of any number spelt out.
pub fn simplified(text: &str) -> String {
    let text = text
        .replace("(anonymous namespace)::", "")
        .replace(", -", " minus ")
        .replace("<-", " minus ");
    let is_name = |c: char| c.is_alphanumeric() || c == '_';
    let (mut scopes, last) = text
        .rsplit_once("::")
        .map_or((None, &*text), |(scopes, last)| {
            (Some(scopes.split("::")), last)
        });
    scopes
        .iter_mut()
        .flatten()
        .map(|part| part.trim_end_matches(is_name))
        .chain([last])
        .collect()
}
