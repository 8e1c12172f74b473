//! Splits a block into its parts, without looking into the items.

use proc_macro2::{Delimiter, Group, TokenStream, TokenTree};
use quote::{ToTokens, quote};
use syn::parse::{Parse, ParseStream, Parser};
use syn::{Abi, Attribute, Meta, Token};

use crate::errors::refuse;

pub struct RawBlock {
    pub attrs: Vec<Attribute>,
    pub unsafety: Option<Token![unsafe]>,
    pub abi: Abi,
    braces: Group,
    pub items: Vec<RawItem>,
}

pub struct RawItem {
    pub attrs: Vec<Attribute>,
    /// Everything after the attributes, up to and including the `;`.
    pub tokens: TokenStream,
}

impl Parse for RawBlock {
    fn parse(input: ParseStream) -> syn::Result<Self> {
        const EXPECTED: &str = "`#[kernels]` goes on an `unsafe extern \"C\" { ... }` block";
        let attrs = input.call(Attribute::parse_outer)?;
        let unsafety = input.parse()?;
        if !input.peek(Token![extern]) {
            return Err(input.error(EXPECTED));
        }
        let abi = input.parse()?;
        if !input.peek(syn::token::Brace) {
            return refuse(abi, EXPECTED);
        }
        let braces: Group = input.parse()?;
        let items = split_items.parse2(braces.stream())?;
        Ok(Self {
            attrs,
            unsafety,
            abi,
            braces,
            items,
        })
    }
}

fn split_items(input: ParseStream) -> syn::Result<Vec<RawItem>> {
    let mut items = Vec::new();
    while !input.is_empty() {
        let attrs = input.call(Attribute::parse_outer)?;
        let mut tokens = Vec::new();
        while !input.is_empty() && !tokens.last().is_some_and(ends_item) {
            tokens.push(input.parse()?);
        }
        let tokens = tokens.into_iter().collect();
        items.push(RawItem { attrs, tokens });
    }
    Ok(items)
}

fn ends_item(token: &TokenTree) -> bool {
    matches!(token, TokenTree::Punct(punct) if punct.as_char() == ';')
}

impl RawBlock {
    /// The user's own tokens, with other attributes and content.
    pub fn rebuild<'a>(
        &self,
        attrs: impl IntoIterator<Item = &'a Attribute>,
        content: TokenStream,
    ) -> TokenStream {
        let Self { unsafety, abi, .. } = self;
        let attrs = attrs.into_iter();
        let mut braces = Group::new(Delimiter::Brace, content);
        braces.set_span(self.braces.span());
        quote!(#(#attrs)* #unsafety #abi #braces)
    }

    /// Has the compiler settle the first `#[cfg]` on an item, if there is one.
    ///
    /// A macro cannot evaluate a predicate. So this repeats the invocation twice, with and
    /// without the items that depend on it, and only one of the two is expanded further.
    pub fn fork_on_cfg(&self, arguments: &TokenStream) -> Option<TokenStream> {
        let mut attrs = self.items.iter().flat_map(|item| &item.attrs);
        let predicate = attrs.find_map(cfg_predicate)?;
        let spelling = predicate.to_string();
        let is_settled =
            |attr: &Attribute| cfg_predicate(attr).is_some_and(|p| p.to_string() == spelling);

        let (mut with, mut without) = (TokenStream::new(), TokenStream::new());
        for RawItem { attrs, tokens } in &self.items {
            let others = attrs.iter().filter(|attr| !is_settled(attr));
            let item = quote!(#(#others)* #tokens);
            if !attrs.iter().any(is_settled) {
                item.to_tokens(&mut without);
            }
            item.to_tokens(&mut with);
        }
        let with = self.rebuild(&self.attrs, with);
        let without = self.rebuild(&self.attrs, without);
        Some(quote! {
            #[cfg(#predicate)] #[::hip_rt::kernels(#arguments)] #with
            #[cfg(not(#predicate))] #[::hip_rt::kernels(#arguments)] #without
        })
    }
}

fn cfg_predicate(attr: &Attribute) -> Option<&TokenStream> {
    match &attr.meta {
        Meta::List(list) if list.path.is_ident("cfg") => Some(&list.tokens),
        _ => None,
    }
}
