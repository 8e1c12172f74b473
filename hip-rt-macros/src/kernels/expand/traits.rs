//! The sealed traits that stand for the type lists of `#[instantiate]`.

use proc_macro2::TokenStream;
use quote::{ToTokens, quote};
use syn::Type;

use crate::kernels::tree::{Block, Header, Kernel, Template, TemplateArgument};
use crate::text;
use crate::types::{self, ParamType};

/// Every type parameter of a block.
pub struct Traits<'a> {
    header: &'a Header,
    lists: Vec<List<'a>>,
}

/// Each list has its own `Listed` impls, so lists that share a trait may differ in order.
struct List<'a> {
    template: &'a Template,
    is_element: bool,
    is_value: bool,
}

impl<'a> Traits<'a> {
    pub fn new(block: &'a Block) -> Self {
        let lists = block.kernels.iter().flat_map(|kernel| {
            let of_types = kernel.templates.iter().filter(|t| t.value_type.is_none());
            of_types.map(|template| List::new(kernel, template))
        });
        Self {
            header: &block.header,
            lists: lists.collect(),
        }
    }

    /// The bounds on a launcher's type parameter.
    pub fn bounds(&self, template: &Template) -> TokenStream {
        match &template.trait_name {
            Some(name) => quote!(#name),
            None => self.supertraits(|other| std::ptr::eq(other, template)),
        }
    }

    /// Where the type that a launcher is called with stands in its list.
    pub fn position(&self, template: &Template) -> TokenStream {
        let (name, listed) = (&template.name, self.listed(template));
        quote!(<#name as #listed>::POSITION)
    }

    fn listed(&self, template: &Template) -> TokenStream {
        let owner = &self.header.name;
        let number = self
            .lists
            .iter()
            .position(|list| std::ptr::eq(list.template, template));
        quote!(::hip_rt::__private::Listed<#owner, #number>)
    }

    /// All that the launchers with the chosen lists need of a type.
    fn supertraits(&self, choose: impl Fn(&Template) -> bool) -> TokenStream {
        let lists = self.lists.iter().filter(|list| choose(list.template));
        let pod = lists.clone().any(|list| list.is_element);
        let pod = pod.then(|| quote!(+ ::hip_rt::__private::Pod));
        let argument = lists.clone().any(|list| list.is_value);
        let argument = argument.then(|| quote!(+ ::hip_rt::KernelArg));
        let listed = lists.map(|list| self.listed(list.template));
        quote!(#(#listed)+* #pod #argument)
    }
}

impl<'a> List<'a> {
    fn new(kernel: &Kernel, template: &'a Template) -> Self {
        // Numbers are both, and a caller's generic code will want to allocate them.
        let numbers =
            listed_types(template).all(|ty| types::primitive(ty).is_some_and(|p| p != "bool"));
        let mut list = Self {
            template,
            is_element: numbers,
            is_value: numbers,
        };
        for param in &kernel.params {
            if text::mentions(param.written.to_token_stream(), &template.name) {
                let is_whole = types::word(param.ty.inner()).is_some();
                let by_value = matches!(param.ty, ParamType::Value(_));
                // Inside another type, as in `Span<T>`, it may be either.
                list.is_value |= by_value;
                list.is_element |= !(by_value && is_whole);
            }
        }
        list
    }
}

fn listed_types(template: &Template) -> impl Iterator<Item = &Type> {
    template
        .arguments
        .iter()
        .filter_map(|argument| match argument {
            TemplateArgument::Type(ty) => Some(ty),
            TemplateArgument::Value { .. } => None,
        })
}

impl ToTokens for Traits<'_> {
    fn to_tokens(&self, tokens: &mut TokenStream) {
        let vis = &self.header.vis;
        let mut declared = Vec::new();
        for &List { template, .. } in &self.lists {
            let listed = self.listed(template);
            let types: Vec<_> = listed_types(template).map(types::canonical).collect();
            let positions = 0..types.len();
            tokens.extend(quote! {#(
                unsafe impl #listed for #types {
                    const POSITION: ::core::primitive::usize = #positions;
                }
            )*});

            let Some(name) = template
                .trait_name
                .as_ref()
                .filter(|name| !declared.contains(name))
            else {
                continue;
            };
            declared.push(name);
            let supertraits = self.supertraits(|other| other.trait_name.as_ref() == Some(name));
            let doc = format!(
                "The types that `{}` has kernels for: {}. This trait is sealed.",
                self.header.name,
                text::list(listed_types(template).map(text::tokens)),
            );
            let unlisted = format!("`#[instantiate]` does not list `{{Self}}` as a `{name}`");
            tokens.extend(quote! {
                #[doc = #doc]
                #[diagnostic::on_unimplemented(message = #unlisted)]
                #vis trait #name: #supertraits {}
                #(impl #name for #types {})*
            });
        }
    }
}
