//! Prints syntax for messages, spaced as rustfmt would space it.

use proc_macro2::{TokenStream, TokenTree};
use quote::ToTokens;
use syn::ext::IdentExt;
use syn::{Expr, Ident};

/// A name without its `r#`.
pub fn name(ident: &Ident) -> String {
    ident.unraw().to_string()
}

/// A type, a path or a literal.
pub fn tokens(syntax: impl ToTokens) -> String {
    let spaced = syntax.to_token_stream().to_string();
    let is_word = |c: char| c.is_alphanumeric() || c == '_';
    let mut text = String::new();
    for piece in spaced.split_whitespace() {
        let between_words = text.ends_with(is_word) && piece.starts_with(is_word);
        if between_words || text.ends_with([',', ';']) || text.ends_with("&mut") {
            text.push(' ');
        }
        text.push_str(piece);
    }
    text
}

/// A type, with `half::f16` shortened to `f16`.
pub fn without_modules(ty: &syn::Type) -> String {
    match crate::types::ungroup(ty) {
        syn::Type::Path(path) => tokens(path.path.segments.last()),
        other => tokens(other),
    }
}

pub fn expression(expr: &Expr) -> String {
    match expr {
        Expr::Binary(e) => {
            let (left, right) = (expression(&e.left), expression(&e.right));
            format!("{left} {} {right}", tokens(e.op))
        }
        Expr::Unary(e) => format!("{}{}", tokens(e.op), expression(&e.expr)),
        Expr::Paren(e) => format!("({})", expression(&e.expr)),
        Expr::Group(e) => expression(&e.expr),
        Expr::Cast(e) => format!("{} as {}", expression(&e.expr), tokens(&e.ty)),
        Expr::MethodCall(e) => {
            let arguments: Vec<_> = e.args.iter().map(expression).collect();
            let receiver = expression(&e.receiver);
            format!("{receiver}.{}({})", e.method, arguments.join(", "))
        }
        Expr::Call(e) if is_if(e) => {
            let words = ["if ", " { ", " } else { "];
            let parts = words.iter().zip(&e.args);
            let text: String = parts
                .map(|(word, part)| format!("{word}{}", expression(part)))
                .collect();
            text + " }"
        }
        other => tokens(other),
    }
}

/// Whether it is `r#if(test, then, otherwise)`, as which a contract's `if` is parsed.
pub fn is_if(call: &syn::ExprCall) -> bool {
    matches!(&*call.func, Expr::Path(path) if path.path.is_ident("r#if"))
}

/// Items in backticks, with commas between.
pub fn list(items: impl IntoIterator<Item = impl std::fmt::Display>) -> String {
    let items: Vec<_> = items.into_iter().map(|item| format!("`{item}`")).collect();
    items.join(", ")
}

/// Whether `ident` occurs anywhere in `tokens`.
pub fn mentions(tokens: TokenStream, ident: &Ident) -> bool {
    tokens.into_iter().any(|token| match token {
        TokenTree::Ident(found) => found.unraw() == ident.unraw(),
        TokenTree::Group(group) => mentions(group.stream(), ident),
        _ => false,
    })
}
