//! Collects errors, so that one mistake does not hide the next.

use std::fmt::Display;

use proc_macro2::{Ident, Span, TokenStream};
use quote::{ToTokens, quote_spanned};
use syn::parse::ParseStream;

#[derive(Default)]
pub struct Errors(Vec<syn::Error>);

impl Errors {
    /// Reports `message` with `tokens` underlined.
    pub fn report(&mut self, tokens: impl ToTokens, message: impl Display) {
        self.0.push(syn::Error::new_spanned(tokens, message));
    }

    pub fn report_at(&mut self, span: Span, message: impl Display) {
        self.0.push(syn::Error::new(span, message));
    }

    /// Reports the error of `result`, if it is one.
    pub fn keep<T>(&mut self, result: syn::Result<T>) -> Option<T> {
        result.map_err(|error| self.0.push(error)).ok()
    }

    pub fn count(&self) -> usize {
        self.0.len()
    }
}

impl ToTokens for Errors {
    fn to_tokens(&self, tokens: &mut TokenStream) {
        tokens.extend(self.0.iter().map(syn::Error::to_compile_error));
    }
}

/// Fails with `message` and `tokens` underlined.
pub fn refuse<T>(tokens: impl ToTokens, message: impl Display) -> syn::Result<T> {
    Err(syn::Error::new_spanned(tokens, message))
}

/// Replaces syn's errors, which say what is missing but not what to write.
pub trait OrSay<T> {
    fn or_say(self, message: impl Display) -> syn::Result<T>;
}

impl<T> OrSay<T> for syn::Result<T> {
    fn or_say(self, message: impl Display) -> Self {
        self.map_err(|error| syn::Error::new(error.span(), message))
    }
}

/// Fails with `message` at the next token, or at the end of the input.
pub fn refuse_next<T>(input: ParseStream, message: impl Display) -> syn::Result<T> {
    Err(input.error("")).or_say(message)
}

/// The tokens that an error from the compiler should underline.
#[derive(Clone, Copy)]
pub struct Blame {
    first: Span,
    last: Span,
}

impl Blame {
    pub fn on(written: impl ToTokens) -> Self {
        let mut spans = written
            .into_token_stream()
            .into_iter()
            .map(|token| token.span());
        let first = spans.next().unwrap_or_else(Span::call_site);
        let last = spans.last().unwrap_or(first);
        Self { first, last }
    }

    /// A call of `function` in `hip_rt::__private`. Spans cannot be joined on stable Rust, but a
    /// call reaches from its path to its parentheses.
    pub fn call(self, function: &str, arguments: TokenStream) -> TokenStream {
        let segments = function
            .split("::")
            .map(|name| Ident::new(name, self.first));
        let path = quote_spanned!(self.first=> ::hip_rt::__private #(::#segments)*);
        quote_spanned!(self.last=> #path(#arguments))
    }
}
