//! Writes the generated type.
//!
//! Every path is absolute and no method is called by a name that a user's trait could capture.
//! The user's own tokens never stand inside an `unsafe` block.

mod launcher;
mod table;
mod traits;

use proc_macro2::TokenStream;
use quote::{format_ident, quote, quote_spanned};
use syn::spanned::Spanned;

use super::image::Images;
use super::tree::{Block, Global, Header};
use crate::errors::Errors;
use crate::types;

pub fn block(block: &Block, images: &Images, errors: &mut Errors) -> TokenStream {
    let Block {
        docs,
        allowed_lints,
        promise,
        ..
    } = block;
    let Header { vis, name, source } = &block.header;
    let traits = traits::Traits::new(block);

    // Each instance of each kernel has a row in the table, in order.
    let mut rows = Vec::new();
    let mut launchers = Vec::new();
    for kernel in &block.kernels {
        launchers.push(launcher::expand(kernel, rows.len(), &traits));
        let mut reported = false;
        for instance in kernel.instances() {
            // A mistake in a template's declaration would otherwise be reported for each instance.
            let before = errors.count();
            let deferred = (!reported).then(|| images.check_kernel(kernel, &instance, errors));
            reported |= errors.count() > before;
            rows.push(table::kernel(kernel, &instance, deferred));
        }
    }
    let row_names: Vec<_> = (0..rows.len())
        .map(|row| format_ident!("__KERNEL_{row}"))
        .collect();

    let global_rows = block.globals.iter().map(table::global);
    let global_checks: Vec<_> = block
        .globals
        .iter()
        .enumerate()
        .map(|(index, global)| images.check_global(global, index, errors))
        .collect();
    let accessors = block.globals.iter().enumerate().map(accessor);

    let load = source.as_ref().map(|_| load(images));
    let fallback_doc = docs
        .is_empty()
        .then(|| quote!(#[doc = "Kernels, ready to launch on one device."]));
    quote! {
        #promise

        #(#docs)*
        #fallback_doc
        #[derive(::core::clone::Clone, ::core::fmt::Debug)]
        #vis struct #name(::hip_rt::__private::Bound<#name>);

        #traits

        #(#allowed_lints)*
        impl #name {
            #load

            /// Finds the declared kernels and globals in `module`, and checks each against its
            /// declaration.
            ///
            /// # Errors
            /// Fails if one is missing or does not match.
            ///
            /// # Safety
            /// The code in `module` must keep the promise that the declarations make.
            #[allow(dead_code)]
            pub unsafe fn bind(module: &::hip_rt::Module) -> ::hip_rt::Result<Self> {
                ::core::result::Result::Ok(Self(unsafe { ::hip_rt::__private::Bound::bind(module) }?))
            }

            #(#launchers)*
            #(#accessors)*
        }

        #(#allowed_lints)*
        const _: () = {
            #[allow(unused_imports)]
            use ::hip_rt::__private::NoShape as _;

            #(const #row_names: ::hip_rt::__private::Kernel = #rows;)*
            #(#global_checks)*

            const __GLOBALS: &[::hip_rt::__private::Variable] = &[#(#global_rows),*];

            unsafe impl ::hip_rt::__private::Declaration for #name {
                const KERNELS: &'static [::hip_rt::__private::Kernel] = &[#(#row_names),*];
                const GLOBALS: &'static [::hip_rt::__private::Variable] = __GLOBALS;

                fn bound(&self) -> &::hip_rt::__private::Bound<Self> {
                    &self.0
                }
            }
        };
    }
}

fn load(images: &Images) -> TokenStream {
    let paths = images.paths();
    quote! {
        /// Loads the embedded image on `device`. All calls for one device share one instance of
        /// it, and so one set of globals.
        ///
        /// # Errors
        /// Fails if the image has no code for the device.
        #[allow(dead_code)]
        pub fn load(device: &::hip_rt::Device) -> ::hip_rt::Result<Self> {
            static IMAGES: &[&[::core::primitive::u8]] = &[#(::core::include_bytes!(#paths)),*];
            ::core::result::Result::Ok(Self(unsafe { ::hip_rt::__private::Bound::load(device, IMAGES) }?))
        }
    }
}

fn accessor((index, global): (usize, &Global)) -> TokenStream {
    let super::tree::Item {
        attrs, vis, name, ..
    } = &global.item;
    let ty = types::canonical(&global.ty);
    let result = quote_spanned!(global.ty.span()=> ::hip_rt::Global<#ty>);
    let mut doc = format!("\nThe module's global `{}`.", global.item.source_name());
    if global.is_unsafe {
        doc += "\n\n# Safety\nWhatever is written through the result must be a value with which \
                every kernel of the module keeps its promise.";
    }
    let unsafety = global.is_unsafe.then(|| quote!(unsafe));
    quote! {
        #(#attrs)*
        #[doc = #doc]
        #[allow(non_snake_case)]
        #vis #unsafety fn #name(&self) -> #result {
            unsafe { ::hip_rt::__private::Bound::global(&self.0, #index) }
        }
    }
}
