//! Puts C++ and Rust spellings of a type or a value into one form, so that they can be compared.

use crate::Scalar;
use crate::types::short_vector;

/// How much two spellings may differ and still match. A stricter match wins.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Tolerance {
    /// In spaces, in where `const` stands and in how a number is written.
    Spelling,
    /// And in the names of the same scalar: `long`, `int64_t`, `i64`.
    Synonyms,
    /// And in namespaces, in `char` against `i8`, and in trailing template arguments left out.
    Loose,
}

impl Tolerance {
    pub const ALL: [Self; 3] = [Self::Spelling, Self::Synonyms, Self::Loose];
}

pub(super) fn normalize(text: &str, tolerance: Tolerance) -> String {
    let mut out: Vec<String> = Vec::new();
    // For each open bracket, whether a leading `const` still has to be put after its type.
    let mut deferred = vec![false];
    for token in tokens(without_cast(text)).chain([","]) {
        let ends_type = matches!(token, "*" | "&" | "," | ">" | ")");
        if ends_type && deferred.last_mut().is_some_and(std::mem::take) {
            out.push("const".to_owned());
        }
        let starts_type = out
            .last()
            .is_none_or(|last| matches!(&**last, "<" | "(" | ","));
        match (token, deferred.last_mut()) {
            ("const", Some(is_deferred)) if starts_type => *is_deferred = true,
            ("::", _) if tolerance == Tolerance::Loose => drop(out.pop_if(|_| !starts_type)),
            _ => out.push(word(token, tolerance)),
        }
        match token {
            "<" | "(" => deferred.push(false),
            ">" | ")" => drop(deferred.pop()),
            _ => {}
        }
    }
    out.join(" ")
}

/// Demanglers write a value of an enum or a small integer as `(short)3`.
fn without_cast(text: &str) -> &str {
    let value = text
        .trim()
        .strip_prefix('(')
        .and_then(|cast| cast.rsplit_once(')'));
    value
        .map(|(_, value)| value)
        .filter(|value| value.parse::<i128>().is_ok())
        .unwrap_or(text)
}

fn word(token: &str, tolerance: Tolerance) -> String {
    if token.starts_with(|c: char| c.is_ascii_digit()) {
        let end = token.find(['u', 'U', 'l', 'L', 'i']).unwrap_or(token.len());
        return token[..end].replace('_', "");
    }
    let scalar = |scalar: Scalar| match scalar {
        Scalar::Char if tolerance < Tolerance::Loose => "char",
        _ => scalar.rust_name(),
    };
    match (
        token,
        Scalar::from_name(token),
        short_vector(&token.to_ascii_lowercase()),
    ) {
        ("true", ..) => "1".to_owned(),
        ("false", ..) => "0".to_owned(),
        ("unsigned", ..) if tolerance == Tolerance::Spelling => "unsigned int".to_owned(),
        _ if tolerance == Tolerance::Spelling => token.to_owned(),
        (_, Some(known), _) => scalar(known).to_owned(),
        (_, _, Some((element, len))) => format!("HIP_vector_type < {} , {len} >", scalar(element)),
        _ => token.to_owned(),
    }
}

/// Words and signs. A type of several words, such as `unsigned long`, is one token.
fn tokens(text: &str) -> impl Iterator<Item = &str> {
    let word_len = |text: &str| {
        text.find(|c: char| !c.is_alphanumeric() && c != '_')
            .unwrap_or(text.len())
    };
    let mut rest = text;
    std::iter::from_fn(move || {
        rest = rest.trim_start();
        let mut len = match word_len(rest) {
            0 if rest.starts_with("::") => 2,
            0 => rest.chars().next()?.len_utf8(),
            len => len,
        };
        while let Some(next) = rest[len..].strip_prefix(' ')
            && let longer = len + 1 + word_len(next)
            && Scalar::from_name(&rest[..longer]).is_some()
        {
            len = longer;
        }
        let token;
        (token, rest) = rest.split_at(len);
        Some(token)
    })
}
