//! Joins a kernel's generic parameters with what `#[instantiate]` lists for them.

use proc_macro2::TokenStream;
use quote::ToTokens;
use syn::parse::{Parse, ParseStream, Parser};
use syn::punctuated::Punctuated;
use syn::{Attribute, Expr, GenericParam, Generics, Ident, Lit, Token, Type, UnOp, bracketed};

use super::contract::ungroup;
use super::tree::{Template, TemplateArgument};
use crate::errors::{OrSay, refuse};
use crate::{text, types};

/// Each instance is checked while compiling, and a few short lists can multiply to very many.
const MAX_INSTANCES: usize = 1024;

/// `T = [f32, f64] as Real`.
struct Listing {
    name: Ident,
    list: TokenStream,
    trait_name: Option<Ident>,
}

impl Parse for Listing {
    fn parse(input: ParseStream) -> syn::Result<Self> {
        let name = input.parse()?;
        input.parse::<Token![=]>()?;
        let list;
        bracketed!(list in input);
        let keyword = input.parse::<Option<Token![as]>>()?;
        Ok(Self {
            name,
            list: list.parse()?,
            trait_name: keyword.map(|_| input.parse()).transpose()?,
        })
    }
}

pub fn parse(generics: &Generics, attrs: &[Attribute]) -> syn::Result<Vec<Template>> {
    let mut listings = Vec::new();
    for attr in attrs {
        let list = attr.parse_args_with(Punctuated::<Listing, Token![,]>::parse_terminated);
        listings.extend(list.or_say(
            "list the instances as in `#[instantiate(T = [f32, f64] as Real, N = [32, 64])]`",
        )?);
    }
    let mut templates = Vec::new();
    for param in &generics.params {
        let (name, value_type, example) = match param {
            GenericParam::Lifetime(_) => continue,
            GenericParam::Type(param) if !param.bounds.is_empty() => {
                let message = "`#[instantiate]` gives the bounds; remove these";
                return refuse(&param.bounds, message);
            }
            GenericParam::Type(param) => (&param.ident, None, "[f32, f64] as Real"),
            GenericParam::Const(param) => (&param.ident, Some(&param.ty), "[32, 64]"),
        };
        let Some(at) = listings.iter().position(|listing| listing.name == *name) else {
            return refuse(
                name,
                format!(
                    "list the instances that the image holds, as in `#[instantiate({name} = {example})]`"
                ),
            );
        };
        templates.push(template(name, value_type, listings.remove(at))?);
    }
    if let Some(Listing { name, .. }) = listings.first() {
        return match templates.iter().any(|template| template.name == *name) {
            true => refuse(name, format!("`{name}` is listed twice")),
            false => refuse(
                name,
                format!("this kernel has no generic parameter `{name}`"),
            ),
        };
    }
    for argument in templates.iter().flat_map(|template| &template.arguments) {
        if let TemplateArgument::Type(ty) = argument
            && let Some(other) = templates
                .iter()
                .find(|t| text::mentions(ty.to_token_stream(), &t.name))
        {
            let name = &other.name;
            return refuse(
                ty,
                format!("`{name}` is a generic parameter of this kernel; list concrete types"),
            );
        }
    }
    let counts = templates.iter().map(|template| template.arguments.len());
    if counts.fold(1, usize::saturating_mul) > MAX_INSTANCES {
        let message = format!("these lists multiply to more than {MAX_INSTANCES} instances");
        return refuse(generics, message);
    }
    Ok(templates)
}

fn template(name: &Ident, value_type: Option<&Type>, listing: Listing) -> syn::Result<Template> {
    if types::is_primitive(name) {
        return refuse(
            name,
            "a generic parameter cannot have the name of a primitive type",
        );
    }
    let parse_argument = match (value_type, &listing.trait_name) {
        (None, _) => parse_type,
        (Some(_), None) => parse_value,
        (Some(_), Some(trait_name)) => {
            return refuse(trait_name, "only a list of types can have a trait");
        }
    };
    let parse_list = |input: ParseStream| input.parse_terminated(parse_argument, Token![,]);
    let arguments = parse_list.parse2(listing.list).or_say(match value_type {
        None => "list types, with commas between, as in `[f32, f64]`",
        Some(_) => {
            "list integer or `bool` literals, as in `[32, 64]`: each is part of a kernel's name"
        }
    })?;
    let arguments: Vec<_> = arguments.into_iter().collect();
    if arguments.is_empty() {
        return refuse(listing.name, "list at least one instance");
    }
    let mut seen = std::collections::HashSet::new();
    if let Some(repeat) = arguments
        .iter()
        .find(|argument| !seen.insert(argument.text()))
    {
        return refuse(listing.name, format!("`{}` is listed twice", repeat.text()));
    }
    Ok(Template {
        name: name.clone(),
        value_type: value_type.cloned(),
        arguments,
        trait_name: listing.trait_name,
    })
}

fn parse_type(input: ParseStream) -> syn::Result<TemplateArgument> {
    input.parse().map(TemplateArgument::Type)
}

fn parse_value(input: ParseStream) -> syn::Result<TemplateArgument> {
    let written = input.parse()?;
    let spelling = spelling(&written)?;
    Ok(TemplateArgument::Value { written, spelling })
}

/// The value in decimal, with no suffix.
fn spelling(expr: &Expr) -> syn::Result<String> {
    match ungroup(expr) {
        Expr::Unary(unary) if matches!(unary.op, UnOp::Neg(_)) => {
            Ok(format!("-{}", spelling(&unary.expr)?))
        }
        Expr::Lit(syn::ExprLit {
            lit: Lit::Int(int), ..
        }) => Ok(int.base10_digits().to_owned()),
        Expr::Lit(syn::ExprLit {
            lit: Lit::Bool(flag),
            ..
        }) => Ok(flag.value.to_string()),
        _ => refuse(expr, "not a literal"),
    }
}
