//! Parses the attribute's arguments and the block's items.

use proc_macro2::TokenStream;
use quote::format_ident;
use syn::parse::{Parse, ParseStream, Parser};
use syn::punctuated::Punctuated;
use syn::{
    Attribute, Expr, ExprLit, Generics, Ident, Lit, LitStr, Token, Type, Visibility, bracketed,
    parenthesized,
};

use super::contract::Contract;
use super::syntax::{RawBlock, RawItem};
use super::templates;
use super::tree::{Block, Global, Header, Item, Kernel, Param, Source};
use crate::errors::{Errors, refuse};
use crate::types::ParamType;

syn::custom_keyword!(safe);

/// Attributes that mean the same on a generated item as on a declared one.
const FORWARDED: [&str; 8] = [
    "doc",
    "allow",
    "expect",
    "warn",
    "deny",
    "forbid",
    "deprecated",
    "rustfmt",
];

impl Parse for Header {
    fn parse(input: ParseStream) -> syn::Result<Self> {
        let vis = input.parse()?;
        if !input.peek(Ident) || input.peek2(Token![=]) {
            return Err(input.error(
                "name the type to generate, as in `#[kernels(pub Blas, image = \"blas.co\")]`",
            ));
        }
        let name = input.parse()?;
        let mut source = None;
        while !input.is_empty() {
            input.parse::<Token![,]>()?;
            if input.is_empty() {
                break;
            }
            let key: Ident = input.parse()?;
            if source.replace(parse_source(&key, input)?).is_some() {
                return refuse(
                    key,
                    "give `image` or `built` once; for several files write `image = [\"a.co\", \"a.ptx\"]`",
                );
            }
        }
        Ok(Self { vis, name, source })
    }
}

fn parse_source(key: &Ident, input: ParseStream) -> syn::Result<Source> {
    if key != "image" && key != "built" {
        return refuse(key, "expected `image = \"PATH\"` or `built = \"NAME\"`");
    }
    input.parse::<Token![=]>()?;
    if key == "built" {
        return input.parse().map(Source::Built);
    }
    if !input.peek(syn::token::Bracket) {
        return Ok(Source::Images(vec![input.parse()?]));
    }
    let list;
    bracketed!(list in input);
    let paths = Punctuated::<LitStr, Token![,]>::parse_terminated(&list)?;
    if paths.is_empty() {
        return refuse(
            key,
            "list at least one file, or leave `image` out and use `bind`",
        );
    }
    Ok(Source::Images(paths.into_iter().collect()))
}

/// Parses every item that it can, and reports the others.
pub fn block(header: Header, mut raw: RawBlock, errors: &mut Errors) -> Block {
    if raw.unsafety.is_none() {
        errors.report(
            &raw.abi,
            "write `unsafe extern`: the block promises that each kernel stays within its arguments",
        );
        raw.unsafety = Some(Default::default());
    }
    if let Some(abi) = raw.abi.name.as_ref().filter(|abi| abi.value() != "C") {
        errors.report(abi, "write `extern \"C\"`; it finds C++ kernels too");
    }
    let (docs, others): (Vec<_>, Vec<_>) = raw.attrs.iter().partition(|a| a.path().is_ident("doc"));
    let mut block = Block {
        header,
        docs: docs.into_iter().cloned().collect(),
        allowed_lints: raw
            .attrs
            .iter()
            .filter(|a| a.path().is_ident("allow"))
            .cloned()
            .collect(),
        promise: raw.rebuild(others, TokenStream::new()),
        kernels: Vec::new(),
        globals: Vec::new(),
    };
    for RawItem { attrs, tokens } in raw.items {
        let parser = |input: ParseStream| parse_item(attrs, input, &mut block, errors);
        let parsed = parser.parse2(tokens);
        errors.keep(parsed);
    }
    block
}

fn parse_item(
    attrs: Vec<Attribute>,
    input: ParseStream,
    block: &mut Block,
    errors: &mut Errors,
) -> syn::Result<()> {
    let vis = input.parse()?;
    let is_safe = input.parse::<Option<safe>>()?.is_some();
    let is_unsafe = !is_safe && input.parse::<Option<Token![unsafe]>>()?.is_some();
    if input.parse::<Option<Token![fn]>>()?.is_some() {
        let kernel = parse_kernel(attrs, vis, is_safe, input, errors)?;
        block.kernels.push(kernel);
    } else if input.parse::<Option<Token![static]>>()?.is_some() {
        let mutable = input.parse::<Option<Token![mut]>>()?.is_some();
        let item = parse_common(attrs, vis, input.parse()?, errors);
        input.parse::<Token![:]>()?;
        let ty = input.parse()?;
        block.globals.push(Global {
            item,
            mutable,
            is_unsafe,
            ty,
        });
    } else {
        return Err(input.error("expected a kernel (`fn`) or a module global (`static`)"));
    }
    input.parse::<Token![;]>().map(drop)
}

fn parse_kernel(
    attrs: Vec<Attribute>,
    vis: Visibility,
    is_safe: bool,
    input: ParseStream,
    errors: &mut Errors,
) -> syn::Result<Kernel> {
    let (requires, attrs) = take_attributes(attrs, "requires");
    let (instantiate, attrs) = take_attributes(attrs, "instantiate");
    let item = parse_common(attrs, vis, input.parse()?, errors);
    let generics: Generics = input.parse()?;
    let list;
    let params_span = parenthesized!(list in input).span.join();
    let params = parse_params(&list)?;
    if input.peek(Token![->]) {
        return Err(input.error("a kernel returns nothing; write results through a `&mut [T]`"));
    }
    if input.peek(Token![where]) {
        return Err(input.error("`#[instantiate]` gives the bounds; remove the `where` clause"));
    }
    if input.peek(syn::token::Brace) {
        return Err(input.error("a kernel's code is in the image; end the declaration with `;`"));
    }

    let templates = templates::parse(&generics, &instantiate)?;
    let mut clauses = Vec::new();
    for attr in requires {
        clauses.extend(attr.parse_args_with(Punctuated::<Expr, Token![,]>::parse_terminated)?);
    }
    Ok(Kernel {
        contract: Contract::new(&clauses, &params, &templates, is_safe, errors),
        item,
        safe: is_safe,
        lifetimes: generics.lifetimes().cloned().collect(),
        templates,
        params,
        params_span,
    })
}

fn parse_params(input: ParseStream) -> syn::Result<Vec<Param>> {
    let mut params = Vec::new();
    while !input.is_empty() {
        if let Some(attr) = input.call(Attribute::parse_outer)?.first() {
            return refuse(attr, "a kernel's parameter cannot have attributes");
        }
        let name = if let Some(blank) = input.parse::<Option<Token![_]>>()? {
            format_ident!("{}{}", Param::UNNAMED, params.len(), span = blank.span)
        } else if input.peek(Ident) && input.peek2(Token![:]) {
            input.parse()?
        } else {
            return Err(input.error("expected a parameter, written `name: Type`"));
        };
        input.parse::<Token![:]>()?;
        let written: Type = input.parse()?;
        let ty = ParamType::parse(&written)?;
        params.push(Param { name, ty, written });
        if !input.is_empty() {
            input.parse::<Token![,]>()?;
        }
    }
    Ok(params)
}

fn parse_common(attrs: Vec<Attribute>, vis: Visibility, name: Ident, errors: &mut Errors) -> Item {
    let (link_names, mut attrs) = take_attributes(attrs, "link_name");
    if let Some(second) = link_names.get(1) {
        errors.report(second, "an item has one `link_name`");
    }
    let link_name = link_names
        .first()
        .and_then(|attr| errors.keep(parse_link_name(attr)));
    attrs.retain(|attr| {
        let first = attr.path().segments.first();
        let known = first.is_some_and(|first| FORWARDED.iter().any(|name| first.ident == name));
        if !known {
            errors.report(
                attr.path(),
                "this attribute has no meaning here; an item takes `link_name`, `cfg`, lint levels \
                 and documentation, and a kernel also `requires` and `instantiate`",
            );
        }
        known
    });
    Item {
        attrs,
        vis,
        name,
        link_name,
    }
}

fn parse_link_name(attr: &Attribute) -> syn::Result<LitStr> {
    match super::contract::ungroup(&attr.meta.require_name_value()?.value) {
        Expr::Lit(ExprLit {
            lit: Lit::Str(name),
            ..
        }) => Ok(name.clone()),
        other => refuse(
            other,
            "expected a string, as in `#[link_name = \"ns::triad\"]`",
        ),
    }
}

/// Splits off the attributes called `name`.
fn take_attributes(attrs: Vec<Attribute>, name: &str) -> (Vec<Attribute>, Vec<Attribute>) {
    attrs
        .into_iter()
        .partition(|attr| attr.path().is_ident(name))
}
