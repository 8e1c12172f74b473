//! Writes a C++ type as a constant, for the compiler to compare with a Rust type's `Shape`.

use std::collections::HashSet;

use hip_rt_codeobj::{ArgKind, Format, Global, Kernel, Scalar, Type, TypeKind};
use proc_macro2::TokenStream;
use quote::{ToTokens, format_ident, quote, quote_spanned};
use syn::spanned::Spanned;

use crate::errors::Blame;
use crate::kernels::tree::Item;
use crate::{text, types};

/// How many parts of one type are written out. `load` compares the rest.
const MOST_PARTS: usize = 512;

/// Constant items, each of which fails to compile if its types differ.
#[derive(Default)]
pub struct Checks {
    items: TokenStream,
    /// Most targets of an image agree, and one error is enough.
    seen: HashSet<String>,
}

impl Checks {
    pub fn parameter(
        &mut self,
        written: &syn::Type,
        index: usize,
        kernel: &Kernel,
        format: Format,
        context: &str,
    ) {
        let (arg, ty) = (
            &kernel.args[index],
            &kernel.signature().parameters[index].ty,
        );
        let previous_end = kernel.args[..index]
            .last()
            .map_or(0, |arg| arg.offset + arg.size);
        let (previous_end, offset) = (previous_end as usize, arg.offset as usize);
        // Only AMD's metadata tells every pointer from an integer.
        let by_value = arg.kind == ArgKind::ByValue && format == Format::Amdgpu;
        let real = describe(ty, &mut { MOST_PARTS });
        let arguments = quote!(&__PARAMETERS[#index], #previous_end, #offset, #by_value, &#real);
        self.add(written, "check_parameter", arguments, context);
    }

    /// Warns if the image has the fields of `real`, and `element` cannot show its own.
    ///
    /// Only a lint can warn, and `#[warn(warnings)]` keeps it from ever stopping a build.
    pub fn fields_of(&mut self, item: &Item, element: &syn::Type, real: &Type) {
        let has_fields = match real.kind() {
            TypeKind::Array(real, _) => return self.fields_of(item, element, real),
            TypeKind::Struct(fields) => !fields.is_empty(),
            _ => false,
        };
        if has_fields
            && types::primitive(element).is_none()
            && self.seen.insert(text::tokens(element))
        {
            let allowed = item
                .attrs
                .iter()
                .filter(|attr| attr.path().is_ident("allow"));
            self.items.extend(quote_spanned! {element.span()=>
                #[warn(warnings)]
                #(#allowed)*
                const _: () = <::hip_rt::__private::Probe<#element>>::FIELDS;
            });
        }
    }

    pub fn global(&mut self, written: &syn::Type, index: usize, global: &Global, context: &str) {
        let real = match global.ty() {
            Some(ty) => describe(ty, &mut { MOST_PARTS }),
            None => real("", Some(global.size), quote!(Other)),
        };
        self.add(
            written,
            "check_global",
            quote!(&__GLOBALS[#index], &#real),
            context,
        );
    }

    fn add(&mut self, written: &syn::Type, function: &str, arguments: TokenStream, context: &str) {
        if self.seen.insert(arguments.to_string()) {
            let call = Blame::on(written).call(function, quote!(#arguments, #context));
            self.items.extend(quote!(const _: () = #call;));
        }
    }

    pub fn finish(self) -> TokenStream {
        self.items
    }
}

fn describe(ty: &Type, budget: &mut usize) -> TokenStream {
    *budget = budget.saturating_sub(1);
    let kind = match ty.kind() {
        _ if *budget == 0 => quote!(Other),
        TypeKind::Scalar(scalar) => number(*scalar, *scalar == Scalar::Char),
        TypeKind::Enum(scalar) => number(*scalar, true),
        TypeKind::Vector(scalar, len) => {
            let kind = number(*scalar, *scalar == Scalar::Char);
            let (component, len) = (
                real(scalar.rust_name(), Some(scalar.size().into()), kind),
                *len as usize,
            );
            quote!(Array(&#component, #len))
        }
        TypeKind::Array(element, len) => {
            let (element, len) = (describe(element, budget), *len as usize);
            quote!(Array(&#element, #len))
        }
        TypeKind::Pointer(pointee) => {
            // A dependent type may hide a `const`.
            let is_mutable = !pointee.is_const() && !matches!(pointee.kind(), TypeKind::Unknown);
            let pointee = describe(pointee, budget);
            quote!(Pointer(&#pointee, #is_mutable))
        }
        TypeKind::Struct(fields) => {
            let fields = fields.iter().map(|field| {
                let (name, offset) = (field.name.as_deref().unwrap_or(""), field.offset as usize);
                let ty = describe(&field.ty, budget);
                quote!((#name, #offset, #ty))
            });
            quote!(Struct(&[#(#fields),*]))
        }
        _ => quote!(Other),
    };
    let name = if ty.name().is_empty() {
        String::new()
    } else {
        ty.to_string()
    };
    real(&name, ty.size(), kind)
}

fn number(scalar: Scalar, either_sign: bool) -> TokenStream {
    let scalar = format_ident!("{}", format!("{scalar:?}"));
    quote!(Number(::hip_rt::__private::Scalar::#scalar, #either_sign))
}

fn real(name: &str, size: Option<u64>, kind: impl ToTokens) -> TokenStream {
    let size = size.unwrap_or(0) as usize;
    quote!(::hip_rt::__private::Real { name: #name, size: #size, kind: ::hip_rt::__private::RealKind::#kind })
}
