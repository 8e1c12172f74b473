//! Text that comes from a user's file.

use std::fmt::Display;

/// Escapes whatever could end a line or a comment, or steer a terminal.
pub fn printable(text: impl Display) -> String {
    let text = text.to_string();
    if text.bytes().all(|byte| matches!(byte, b' '..=b'~')) {
        return text;
    }
    let escape = |c: char| match c {
        '"' | '\'' | '\\' => c.to_string(),
        _ => c.escape_debug().to_string(),
    };
    text.chars().map(escape).collect()
}

/// A count and its noun: `1 kernel`, `2 kernels`.
pub fn counted(count: impl Display, noun: &str) -> String {
    let count = count.to_string();
    format!("{count} {noun}{}", if count == "1" { "" } else { "s" })
}
