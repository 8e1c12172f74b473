//! The constant description of each kernel and global, and the checks that the compiler makes
//! on it for what a macro cannot see.

use proc_macro2::{Group, Ident, TokenStream, TokenTree};
use quote::{format_ident, quote, quote_spanned};
use syn::spanned::Spanned;

use super::launcher::argument_type;
use crate::errors::Blame;
use crate::kernels::contract::{Contract, Operand, Place, Reading, Source, Step};
use crate::kernels::tree::{Global, Instance, Kernel, Param, TemplateArgument, instance_name};
use crate::text;
use crate::types;

/// One instance of a kernel. `deferred` holds further items, which may use `__PARAMETERS`.
pub fn kernel(kernel: &Kernel, instance: &Instance, deferred: Option<TokenStream>) -> TokenStream {
    let name = instance_name(text::name(&kernel.item.name), instance);
    let source_name = instance_name(kernel.item.source_name(), instance);
    let generics = instance.iter().map(|(template, argument)| {
        let (name, ty) = (&template.name, &template.value_type);
        match argument {
            TemplateArgument::Type(ty) => {
                let ty = types::canonical(ty);
                quote!(#[allow(dead_code)] type #name = #ty;)
            }
            TemplateArgument::Value { written, .. } => {
                quote!(#[allow(dead_code)] const #name: #ty = #written;)
            }
        }
    });
    let parameters = kernel.params.iter().map(parameter);

    let Contract {
        operands, clauses, ..
    } = &kernel.contract;
    let operands = operands.iter().map(operand);
    let clauses = clauses.iter().map(|clause| {
        let (text, operands) = (&clause.text, clause.expr.operands());
        quote!(::hip_rt::__private::Clause { text: #text, operands: &[#(#operands),*] })
    });

    let must_be_safe = kernel.safe && !kernel.contract.incomplete;
    let opaque = kernel
        .params
        .iter()
        .enumerate()
        .filter(|(_, p)| must_be_safe && p.ty.is_opaque());
    let safety_checks = opaque.map(|(index, param)| {
        let check =
            Blame::on(&param.written).call("check_safe", quote!(__PARAMETERS, #index, __OPERANDS));
        quote!(const _: () = #check;)
    });

    quote!({
        #(#generics)*
        const __PARAMETERS: &[::hip_rt::__private::Parameter] = &[#(#parameters),*];
        const __OPERANDS: &[::hip_rt::__private::Operand] = &[#(#operands),*];
        #(#safety_checks)*
        #deferred
        ::hip_rt::__private::Kernel {
            name: #name,
            source_name: #source_name,
            parameters: __PARAMETERS,
            operands: __OPERANDS,
            clauses: &[#(#clauses),*],
        }
    })
}

pub fn global(global: &Global) -> TokenStream {
    let (source_name, mutable) = (global.item.source_name(), global.mutable);
    let ty = types::canonical(&global.ty);
    quote_spanned! {global.ty.span()=>
        ::hip_rt::__private::Variable::new::<#ty>(#source_name, #mutable, <::hip_rt::__private::Probe<#ty>>::SHAPE)
    }
}

fn parameter(param: &Param) -> TokenStream {
    let name = param.label();
    let ty = elide_lifetimes(argument_type(&param.ty, &param.written));
    // The macro has checked a primitive element itself, and `bind` knows one by its `TypeId`.
    let element = param
        .ty
        .element()
        .filter(|element| types::primitive(element).is_none());
    let shape = types::shape(ty, element, param.written.span());
    quote!(::hip_rt::__private::Parameter { name: #name, shape: #shape })
}

fn operand(operand: &Operand) -> TokenStream {
    let Operand { text, written, .. } = operand;
    let source = match &operand.source {
        Source::Argument(Place { param, steps }, reading) => {
            let reading = match reading {
                Reading::Integer => "Source::integer",
                Reading::Flag => "Source::flag",
                Reading::Length => "Source::length",
                Reading::Address => "Source::address",
            };

            let steps = steps.iter().map(|step| match step {
                Step::Field(name) => quote!(::hip_rt::__private::Step::Field(#name)),
                Step::Index(index) => quote!(::hip_rt::__private::Step::Index(#index)),
            });
            written.call(reading, quote!(__PARAMETERS, #param, &[#(#steps),*]))
        }
        Source::Bound(buffer) => quote!(::hip_rt::__private::Source::Bound(#buffer)),
        Source::Geometry(extent, axis) => {
            let extent = format_ident!("{}{}", extent[..1].to_uppercase(), extent[1..]);
            quote!(::hip_rt::__private::Source::#extent(#axis))
        }
        Source::SharedBytes => quote!(::hip_rt::__private::Source::SharedBytes),
        Source::WarpSize => quote!(::hip_rt::__private::Source::WarpSize),
        Source::Cooperative => quote!(::hip_rt::__private::Source::Cooperative),
        Source::Constant(value) => written.call(
            "Source::constant",
            quote!(#value, #value as ::core::primitive::i128),
        ),
    };
    quote!(::hip_rt::__private::Operand { text: #text, source: #source })
}

/// The table stands outside the launcher, where its lifetimes have no names.
fn elide_lifetimes(tokens: TokenStream) -> TokenStream {
    let mut after_tick = false;
    let elide = |token: TokenTree| {
        let is_lifetime = after_tick;
        after_tick = matches!(&token, TokenTree::Punct(punct) if punct.as_char() == '\'');
        match token {
            TokenTree::Ident(name) if is_lifetime => Ident::new("_", name.span()).into(),
            TokenTree::Group(group) => {
                let mut elided = Group::new(group.delimiter(), elide_lifetimes(group.stream()));
                elided.set_span(group.span());
                elided.into()
            }
            other => other,
        }
    };
    tokens.into_iter().map(elide).collect()
}
