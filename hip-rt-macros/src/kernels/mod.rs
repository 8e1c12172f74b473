//! `#[kernels]`.

mod check;
mod contract;
mod expand;
mod image;
mod params;
mod parse;
mod syntax;
mod templates;
mod tree;

use proc_macro2::TokenStream;
use quote::quote;

use crate::errors::Errors;

/// What parsed is expanded even after an error, so that its uses add no errors of their own.
pub fn expand(arguments: TokenStream, block: TokenStream) -> TokenStream {
    let mut errors = Errors::default();
    let header = errors.keep(syn::parse2(arguments.clone()));
    let raw = errors.keep(syn::parse2::<syntax::RawBlock>(block));
    let (Some(header), Some(raw)) = (header, raw) else {
        return quote!(#errors);
    };
    if let Some(forked) = raw.fork_on_cfg(&arguments) {
        return forked;
    }

    let mut block = parse::block(header, raw, &mut errors);
    check::block(&mut block, &mut errors);
    let images = image::Images::open(block.header.source.as_ref(), &mut errors);
    let expansion = expand::block(&block, &images, &mut errors);
    quote!(#errors #expansion)
}
