//! The macros of [hip-rt](https://docs.rs/hip-rt), which re-exports and documents them.
//!
//! Each macro parses its input into a small tree, checks the tree, and expands it. Errors are
//! collected on the way, so that one build shows them all, each at the user's own tokens.

mod derive;
mod errors;
mod kernels;
mod text;
mod types;

use proc_macro::TokenStream;

#[allow(missing_docs, reason = "documented where hip-rt re-exports it")]
#[proc_macro_attribute]
pub fn kernels(arguments: TokenStream, block: TokenStream) -> TokenStream {
    kernels::expand(arguments.into(), block.into()).into()
}

#[allow(missing_docs, reason = "documented where hip-rt re-exports it")]
#[proc_macro_derive(KernelArg)]
pub fn derive_kernel_arg(item: TokenStream) -> TokenStream {
    derive::expand(&syn::parse_macro_input!(item))
        .unwrap_or_else(syn::Error::into_compile_error)
        .into()
}
