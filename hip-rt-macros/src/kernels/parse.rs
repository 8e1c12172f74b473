//! Parses the attribute's arguments and the block's items.

use proc_macro2::TokenStream;
use syn::parse::{Parse, ParseStream, Parser};
use syn::punctuated::Punctuated;
use syn::{
    Attribute, Expr, ExprLit, Generics, Ident, Lit, LitStr, Token, Visibility, bracketed,
    parenthesized,
};

use super::contract::{Conditions, Contract};
use super::syntax::{RawBlock, RawItem};
use super::tree::{Block, Global, Header, Item, Kernel, Source};
use super::{params, templates};
use crate::errors::{Errors, OrSay, refuse, refuse_next};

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

const SOURCES: &str = "expected `image = \"PATH\"` or `built = \"NAME\"`";

impl Parse for Header {
    fn parse(input: ParseStream) -> syn::Result<Self> {
        let vis = input.parse()?;
        if !input.peek(Ident) || input.peek2(Token![=]) {
            return refuse_next(
                input,
                "name the type to generate, as in `#[kernels(pub Blas, image = \"blas.co\")]`",
            );
        }
        let name = input.parse()?;
        let mut source = None;
        while !input.is_empty() {
            input
                .parse::<Token![,]>()
                .or_say("put a comma here, as in `#[kernels(pub Blas, image = \"blas.co\")]`")?;
            if input.is_empty() {
                break;
            }
            let key: Ident = input.parse().or_say(SOURCES)?;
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
        return refuse(key, SOURCES);
    }
    let example = match key == "built" {
        true => "write the name that the build script gives it in quotes, as in `built = \"blas\"`",
        false => "write the path in quotes, as in `image = \"gpu/blas.co\"`",
    };
    input.parse::<Token![=]>().or_say(example)?;
    if key == "built" {
        return input.parse().or_say(example).map(Source::Built);
    }
    if !input.peek(syn::token::Bracket) {
        return Ok(Source::Images(vec![input.parse().or_say(example)?]));
    }
    let list;
    bracketed!(list in input);
    let paths = Punctuated::<LitStr, Token![,]>::parse_terminated(&list).or_say(
        "write each path in quotes, with commas between, as in `image = [\"a.co\", \"a.ptx\"]`",
    )?;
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
    let definitions;
    (definitions, raw.attrs) = take_attributes(raw.attrs, "condition");
    let conditions = Conditions::parse(&definitions, errors);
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
        let parser = |input: ParseStream| parse_item(attrs, input, &conditions, &mut block, errors);
        let parsed = parser.parse2(tokens);
        errors.keep(parsed);
    }
    block
}

fn parse_item(
    attrs: Vec<Attribute>,
    input: ParseStream,
    conditions: &Conditions,
    block: &mut Block,
    errors: &mut Errors,
) -> syn::Result<()> {
    let vis = input.parse()?;
    let is_safe = input.parse::<Option<safe>>()?.is_some();
    let is_unsafe = !is_safe && input.parse::<Option<Token![unsafe]>>()?.is_some();
    if input.parse::<Option<Token![fn]>>()?.is_some() {
        let kernel = parse_kernel(attrs, vis, is_safe, input, conditions, errors)?;
        block.kernels.push(kernel);
    } else if input.parse::<Option<Token![static]>>()?.is_some() {
        let mutable = input.parse::<Option<Token![mut]>>()?.is_some();
        const FORM: &str = "write a module global as `static NAME: Type;`";
        let item = parse_common(attrs, vis, input.parse().or_say(FORM)?, errors);
        input.parse::<Token![:]>().or_say(FORM)?;
        let ty = input.parse().or_say(FORM)?;
        if input.peek(Token![=]) {
            return refuse_next(
                input,
                "a global's first value is in the image; remove this one",
            );
        }
        block.globals.push(Global {
            item,
            mutable,
            is_unsafe,
            ty,
        });
    } else {
        return refuse_next(
            input,
            "expected a kernel (`fn`) or a module global (`static`)",
        );
    }
    let end = input.parse::<Token![;]>();
    end.map(drop).or_say("end the declaration here, with `;`")
}

fn parse_kernel(
    attrs: Vec<Attribute>,
    vis: Visibility,
    is_safe: bool,
    input: ParseStream,
    conditions: &Conditions,
    errors: &mut Errors,
) -> syn::Result<Kernel> {
    let (requires, attrs) = take_attributes(attrs, "requires");
    let (instantiate, attrs) = take_attributes(attrs, "instantiate");
    const FORM: &str = "write a kernel as `fn name(n: u32, x: &[f32]);`";
    let item = parse_common(attrs, vis, input.parse().or_say(FORM)?, errors);
    let generics: Generics = (input.parse())
        .or_say("write the parameters of a template as in `fn scan<T, const N: u32>(...)`")?;
    let list;
    let params_span = parenthesized!(list in input).span.join();
    let params = params::parse(&list)?;
    let mut clauses = params::length_clauses(&params)?;
    if input.peek(Token![->]) {
        return refuse_next(
            input,
            "a kernel returns nothing; write results through a `&mut [T]`",
        );
    }
    if input.peek(Token![where]) {
        return refuse_next(
            input,
            "`#[instantiate]` gives the bounds; remove the `where` clause",
        );
    }
    if input.peek(syn::token::Brace) {
        return refuse_next(
            input,
            "a kernel's code is in the image; end the declaration with `;`",
        );
    }

    let templates = templates::parse(&generics, &instantiate)?;
    for attr in requires {
        clauses.extend(conditions.clauses(&attr)?);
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
    const FORM: &str = "expected a string, as in `#[link_name = \"ns::triad\"]`";
    match super::contract::ungroup(&attr.meta.require_name_value().or_say(FORM)?.value) {
        Expr::Lit(ExprLit {
            lit: Lit::Str(name),
            ..
        }) => Ok(name.clone()),
        other => refuse(other, FORM),
    }
}

/// Splits off the attributes called `name`.
pub fn take_attributes(attrs: Vec<Attribute>, name: &str) -> (Vec<Attribute>, Vec<Attribute>) {
    attrs
        .into_iter()
        .partition(|attr| attr.path().is_ident(name))
}
