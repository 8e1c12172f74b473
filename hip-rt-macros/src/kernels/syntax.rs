//! Splits a block into its parts, without looking into the items.

use proc_macro2::{Delimiter, Group, TokenStream, TokenTree};
use quote::{ToTokens, quote};
use syn::parse::{Parse, ParseStream, Parser};
use syn::{Abi, Attribute, Token};

use crate::errors::{refuse, refuse_next};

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
            return refuse_next(input, EXPECTED);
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
        while !input.is_empty() && !tokens.last().is_some_and(|token| is_punct(token, ';')) {
            tokens.push(input.parse()?);
        }
        let tokens = tokens.into_iter().collect();
        items.push(RawItem { attrs, tokens });
    }
    Ok(items)
}

fn is_punct(token: &TokenTree, wanted: char) -> bool {
    matches!(token, TokenTree::Punct(punct) if punct.as_char() == wanted)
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

    /// Has the compiler settle the first `cfg` or `cfg_attr` on an item, if there is one.
    ///
    /// A macro cannot evaluate a predicate. So this repeats the invocation for both answers, and
    /// only one of the two is expanded further.
    pub fn fork_on_cfg(&self, arguments: &TokenStream) -> Option<TokenStream> {
        let mut attrs = self.items.iter().flat_map(|item| &item.attrs);
        let predicate = attrs.find_map(Conditional::parse)?.predicate;
        let [with, without] = [true, false].map(|holds| {
            let items = self
                .items
                .iter()
                .filter_map(|item| item.settle(&predicate, holds));
            self.rebuild(&self.attrs, items.collect())
        });
        Some(quote! {
            #[cfg(#predicate)] #[::hip_rt::kernels(#arguments)] #with
            #[cfg(not(#predicate))] #[::hip_rt::kernels(#arguments)] #without
        })
    }
}

impl RawItem {
    /// What is left of the item, given whether `predicate` holds.
    fn settle(&self, predicate: &TokenStream, holds: bool) -> Option<TokenStream> {
        let is_same = |found: &Conditional| found.predicate.to_string() == predicate.to_string();
        let mut item = TokenStream::new();
        for attr in &self.attrs {
            match Conditional::parse(attr).filter(is_same) {
                None => attr.to_tokens(&mut item),
                Some(Conditional { adds, .. }) if holds => item.extend(quote!(#(#[#adds])*)),
                Some(_) if attr.path().is_ident("cfg") => return None,
                Some(_) => {}
            }
        }
        self.tokens.to_tokens(&mut item);
        Some(item)
    }
}

/// `cfg(predicate)` or `cfg_attr(predicate, adds...)`.
struct Conditional {
    predicate: TokenStream,
    adds: Vec<TokenStream>,
}

impl Conditional {
    fn parse(attr: &Attribute) -> Option<Self> {
        let list = attr.meta.require_list().ok()?;
        if !list.path.is_ident("cfg") && !list.path.is_ident("cfg_attr") {
            return None;
        }
        let tokens: Vec<_> = list.tokens.clone().into_iter().collect();
        let parts = tokens
            .split(|token| is_punct(token, ','))
            .filter(|part| !part.is_empty());
        let mut parts = parts.map(|part| part.iter().cloned().collect());
        Some(Self {
            predicate: parts.next()?,
            adds: parts.collect(),
        })
    }
}
