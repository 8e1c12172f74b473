//! A kernel's parameters, and the attributes that tie one to others.

use quote::format_ident;
use syn::parse::ParseStream;
use syn::punctuated::Punctuated;
use syn::{Attribute, Expr, Ident, Token, Type, parse_quote};

use super::parse::take_attributes;
use super::tree::Param;
use crate::errors::{OrSay, refuse, refuse_next};
use crate::text;
use crate::types::{self, ParamType};

pub fn parse(input: ParseStream) -> syn::Result<Vec<Param>> {
    let mut params = Vec::new();
    while !input.is_empty() {
        let (lengths, others) = take_attributes(input.call(Attribute::parse_outer)?, "len_of");
        let (aliases, others) = take_attributes(others, "may_alias");
        if let Some(attr) = others.first() {
            return refuse(
                attr,
                "a kernel's parameter can have `#[len_of]` or `#[may_alias]`, and no other attribute",
            );
        }
        let length_of = names(
            &lengths,
            "name the slices of this length, as in `#[len_of(x, y)] n: u32`",
        )?;
        let may_alias = names(
            &aliases,
            "name the inputs that it may be, as in `#[may_alias(x)] y: &mut [f32]`",
        )?;
        let name = if let Some(blank) = input.parse::<Option<Token![_]>>()? {
            format_ident!("{}{}", Param::UNNAMED, params.len(), span = blank.span)
        } else if input.peek(Ident) && input.peek2(Token![:]) {
            input.parse()?
        } else {
            return refuse_next(input, "expected a parameter, written `name: Type`");
        };
        input.parse::<Token![:]>()?;
        let written: Type =
            (input.parse()).or_say("give the parameter a type, such as `u32` or `&[f32]`")?;
        let ty = ParamType::parse(&written)?;
        params.push(Param {
            name,
            ty,
            written,
            length_of,
            may_alias,
        });
        if !input.is_empty() {
            (input.parse::<Token![,]>()).or_say("put a comma between parameters")?;
        }
    }
    check_aliases(&params)?;
    Ok(params)
}

fn names(attrs: &[Attribute], form: &str) -> syn::Result<Vec<Ident>> {
    let mut all = Vec::new();
    for attr in attrs {
        match attr.parse_args_with(Punctuated::<Ident, Token![,]>::parse_terminated) {
            Ok(names) if !names.is_empty() => all.extend(names),
            _ => return refuse(attr, form),
        }
    }
    Ok(all)
}

fn find_slice<'a>(params: &'a [Param], name: &Ident) -> syn::Result<&'a Param> {
    match params.iter().find(|param| param.is_named(name)) {
        Some(param) if matches!(param.ty, ParamType::Slice { .. }) => Ok(param),
        _ => refuse(name, format!("this kernel has no slice named `{name}`")),
    }
}

fn check_aliases(params: &[Param]) -> syn::Result<()> {
    let is_plain = |param: &Param, writes| matches!(param.ty, ParamType::Slice { mutable, optional: false, bounded: false, .. } if mutable == writes);
    let mut named: Vec<&Param> = Vec::new();
    for output in params.iter().filter(|param| !param.may_alias.is_empty()) {
        if !is_plain(output, true) {
            return refuse(
                &output.written,
                "put `#[may_alias]` on the output, which is a `&mut [T]`",
            );
        }
        let element = text::without_modules(output.ty.inner());
        for name in &output.may_alias {
            let input = find_slice(params, name)?;
            if !is_plain(input, false) || text::without_modules(input.ty.inner()) != element {
                let output = output.label();
                let message =
                    format!("`{output}` can stand only for an input that is a `&[{element}]`");
                return refuse(name, message);
            }
            if named.iter().any(|earlier| earlier.is_named(name)) {
                let message =
                    format!("`{name}` is named twice; `InPlace` can stand for only one output");
                return refuse(name, message);
            }
            named.push(input);
        }
    }
    Ok(())
}

/// `n == x.len()` for each `#[len_of(x)] n`. It also refuses a length that `n`'s type cannot hold.
pub fn length_clauses(params: &[Param]) -> syn::Result<Vec<Expr>> {
    let mut clauses = Vec::new();
    for param @ Param { name, .. } in params.iter().filter(|param| param.is_filled_in()) {
        if !types::word(&param.written).is_some_and(types::is_integer) {
            return refuse(
                &param.written,
                "a length needs a primitive integer type, such as `u32`",
            );
        }
        for slice in &param.length_of {
            find_slice(params, slice)?;
            clauses.push(parse_quote!(#name == #slice.len()));
        }
    }
    Ok(clauses)
}
