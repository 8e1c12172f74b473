//! What happens to a clause's tokens before they are parsed: named conditions are written out, and
//! each `if` becomes a call, since syn parses blocks only with a feature that is slow to build.

use std::iter::Peekable;

use proc_macro2::{Delimiter, Group, Ident, Span, TokenStream, TokenTree, token_stream};
use quote::quote;
use syn::parse::{ParseStream, Parser};
use syn::punctuated::Punctuated;
use syn::{Attribute, Expr, Token, parenthesized};

use super::operands::names_the_launch;
use crate::errors::{Errors, OrSay, refuse};
use crate::{text, types};

pub const IF_FORM: &str = "write `if test { a } else { b }`, with one expression in each branch";

/// Conditions that use earlier ones can double in length each time.
const MOST_TOKENS: usize = 10_000;

type Tokens = Peekable<token_stream::IntoIter>;

/// A block's `#[condition(name(a, b) = ...)]`s.
#[derive(Default)]
pub struct Conditions(Vec<Condition>);

struct Condition {
    name: Ident,
    params: Vec<Ident>,
    /// Already rewritten.
    body: TokenStream,
}

impl Conditions {
    pub fn parse(attrs: &[Attribute], errors: &mut Errors) -> Self {
        let mut conditions = Self::default();
        for attr in attrs {
            let condition = conditions.define(attr);
            conditions.0.extend(errors.keep(condition));
        }
        conditions
    }

    fn define(&self, attr: &Attribute) -> syn::Result<Condition> {
        const FORM: &str = "write one condition, as in `#[condition(fits(x, n) = n <= x.len())]`";
        let parts = attr.parse_args_with(|input: ParseStream| {
            let (name, list): (Ident, _);
            name = input.parse()?;
            parenthesized!(list in input);
            let params = Punctuated::<Ident, Token![,]>::parse_terminated(&list)?;
            input.parse::<Token![=]>()?;
            Ok((name, Vec::from_iter(params), input.parse::<TokenStream>()?))
        });
        let (name, params, body) = parts.or_say(FORM)?;
        let is_built_in = ["aligned", "size_of", "align_of"]
            .iter()
            .any(|taken| name == taken);
        if is_built_in || self.find(&name).is_some() {
            return refuse(
                &name,
                format!("`{name}` already has a meaning; choose another name"),
            );
        }
        for (index, param) in params.iter().enumerate() {
            if names_the_launch(param) || params[..index].contains(param) {
                return refuse(
                    param,
                    format!("`{param}` already has a meaning; choose another name"),
                );
            }
        }
        let body = self.rewrite(body)?;
        if body.is_empty() {
            return refuse(attr, FORM);
        }
        syn::parse2::<Expr>(body.clone()).or_say(FORM)?;
        // A name that is not its own would take on a meaning from wherever it is used.
        replace_variables(body.clone(), &mut |variable| {
            let is_constant = text::name(variable).contains(char::is_uppercase);
            if is_constant || params.contains(variable) || names_the_launch(variable) {
                return Ok(None);
            }
            refuse(
                variable,
                format!("`{variable}` is not a parameter of `{name}`; add it to the list"),
            )
        })?;
        Ok(Condition { name, params, body })
    }

    fn find(&self, name: &Ident) -> Option<&Condition> {
        self.0.iter().find(|condition| condition.name == *name)
    }

    /// The clauses of a `#[requires]`.
    pub fn clauses(&self, attr: &Attribute) -> syn::Result<Vec<Expr>> {
        const FORM: &str =
            "write whole conditions with commas between, as in `#[requires(n <= x.len(), n > 0)]`";
        let list = attr.meta.require_list().or_say(FORM)?;
        let tokens = self.rewrite(list.tokens.clone())?;
        parse_list(tokens, list.delimiter.span().close()).or_say(FORM)
    }

    fn rewrite(&self, tokens: TokenStream) -> syn::Result<TokenStream> {
        let mut tokens = tokens.into_iter().peekable();
        let (mut rewritten, mut is_member) = (TokenStream::new(), false);
        while let Some(token) = tokens.next() {
            let was_member = std::mem::replace(&mut is_member, starts_a_member(&token));
            rewritten.extend(match token {
                TokenTree::Ident(word) if word == "if" => self.rewrite_if(&word, &mut tokens)?,
                TokenTree::Ident(word) if !was_member => match (self.find(&word), tokens.peek()) {
                    (Some(condition), Some(TokenTree::Group(list)))
                        if list.delimiter() == Delimiter::Parenthesis =>
                    {
                        let applied = self.apply(condition, &word, list)?;
                        tokens.next();
                        applied
                    }
                    _ => quote!(#word),
                },
                TokenTree::Group(inner) => group(
                    inner.delimiter(),
                    self.rewrite(inner.stream())?,
                    inner.span(),
                ),
                other => other.into(),
            });
        }
        Ok(rewritten)
    }

    fn rewrite_if(&self, keyword: &Ident, tokens: &mut Tokens) -> syn::Result<TokenStream> {
        let test: TokenStream =
            std::iter::from_fn(|| tokens.next_if(|next| !is_block(next))).collect();
        let branch = |token: Option<TokenTree>| match token {
            Some(TokenTree::Group(block)) if block.delimiter() == Delimiter::Brace => {
                let body = self.rewrite(block.stream())?;
                match syn::parse2::<Expr>(body.clone()) {
                    Ok(_) => Ok((body, block.span())),
                    Err(_) => refuse(block, IF_FORM),
                }
            }
            _ => refuse(keyword, IF_FORM),
        };
        let (test, (then, mut end)) = (self.rewrite(test)?, branch(tokens.next())?);
        let mut parts = quote!(#test, #then);
        if tokens
            .next_if(|next| matches!(next, TokenTree::Ident(word) if word == "else"))
            .is_some()
        {
            let otherwise;
            (otherwise, end) = match tokens.next() {
                Some(TokenTree::Ident(word)) if word == "if" => {
                    (self.rewrite_if(&word, tokens)?, end)
                }
                other => branch(other)?,
            };
            parts.extend(quote!(, #otherwise));
        }
        let name = Ident::new_raw("if", keyword.span());
        let parts = group(Delimiter::Parenthesis, parts, end);
        Ok(quote!(#name #parts))
    }

    fn apply(&self, condition: &Condition, name: &Ident, list: &Group) -> syn::Result<TokenStream> {
        let params: Vec<_> = condition.params.iter().map(text::name).collect();
        let form = format!("write `{name}({})`", params.join(", "));
        let arguments =
            parse_list(self.rewrite(list.stream())?, list.span_close()).or_say(&form)?;
        if arguments.len() != params.len() {
            return refuse(quote!(#name #list), form);
        }
        let body = replace_variables(condition.body.clone(), &mut |variable| {
            let position = condition.params.iter().position(|param| param == variable);
            Ok(position.map(|position| match &arguments[position] {
                argument @ (Expr::Binary(_) | Expr::Unary(_) | Expr::Cast(_)) => {
                    group(Delimiter::Parenthesis, quote!(#argument), list.span())
                }
                argument => quote!(#argument),
            }))
        })?;
        if count(body.clone()) > MOST_TOKENS {
            let message = format!("`{name}` comes to more than {MOST_TOKENS} tokens; simplify it");
            return refuse(name, message);
        }
        Ok(group(Delimiter::Parenthesis, body, list.span()))
    }
}

/// Parses expressions with commas between them. A missing end is blamed on `end`.
fn parse_list(tokens: TokenStream, end: Span) -> syn::Result<Vec<Expr>> {
    let parser = |input: ParseStream| {
        let list;
        parenthesized!(list in input);
        Punctuated::<Expr, Token![,]>::parse_terminated(&list).map(Vec::from_iter)
    };
    parser.parse2(group(Delimiter::Parenthesis, tokens, end))
}

/// Lets `replace` replace each name that stands for a value.
fn replace_variables(
    tokens: TokenStream,
    replace: &mut impl FnMut(&Ident) -> syn::Result<Option<TokenStream>>,
) -> syn::Result<TokenStream> {
    let mut tokens = tokens.into_iter().peekable();
    let (mut replaced, mut is_member) = (TokenStream::new(), false);
    while let Some(token) = tokens.next() {
        let was_member = std::mem::replace(&mut is_member, starts_a_member(&token));
        let goes_on = match tokens.peek() {
            Some(TokenTree::Group(next)) => next.delimiter() == Delimiter::Parenthesis,
            Some(TokenTree::Punct(next)) => next.as_char() == ':',
            _ => false,
        };
        replaced.extend(match &token {
            TokenTree::Ident(word) if !was_member && !goes_on && !is_reserved(word) => {
                replace(word)?.unwrap_or(token.into())
            }
            TokenTree::Group(inner) => group(
                inner.delimiter(),
                replace_variables(inner.stream(), replace)?,
                inner.span(),
            ),
            _ => token.into(),
        });
    }
    Ok(replaced)
}

fn is_reserved(word: &Ident) -> bool {
    types::is_primitive(word)
        || ["as", "true", "false"]
            .iter()
            .any(|keyword| word == keyword)
}

/// Whether the name after it is a field, a method or the rest of a path.
fn starts_a_member(token: &TokenTree) -> bool {
    matches!(token, TokenTree::Punct(punct) if matches!(punct.as_char(), '.' | ':'))
}

fn is_block(token: &TokenTree) -> bool {
    matches!(token, TokenTree::Group(group) if group.delimiter() == Delimiter::Brace)
}

fn group(delimiter: Delimiter, tokens: TokenStream, span: Span) -> TokenStream {
    let mut group = Group::new(delimiter, tokens);
    group.set_span(span);
    TokenTree::from(group).into()
}

fn count(tokens: TokenStream) -> usize {
    let size = |token| match token {
        TokenTree::Group(group) => 1 + count(group.stream()),
        _ => 1,
    };
    tokens.into_iter().map(size).sum()
}
