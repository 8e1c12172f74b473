//! `#[derive(KernelArg)]`.

use proc_macro2::{Literal, TokenStream};
use quote::{quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{
    Attribute, Data, DataEnum, DeriveInput, Fields, Generics, Ident, Member, Type, WherePredicate,
    parse_quote,
};

use crate::errors::refuse;
use crate::text;
use crate::types::{self, ParamType};

pub fn expand(item: &DeriveInput) -> syn::Result<TokenStream> {
    let repr = Repr::parse(&item.attrs)?;
    match &item.data {
        Data::Struct(_) if repr.packed.is_some() && item.generics.lifetimes().next().is_some() => {
            refuse(&repr.packed, "a packed struct cannot hold slices")
        }
        Data::Struct(data) => Ok(expand_struct(item, &data.fields, &repr)),
        Data::Enum(data) => expand_enum(item, data, &repr),
        Data::Union(data) => refuse(
            data.union_token,
            "a union cannot be a kernel argument, since some of its bytes may be uninitialised; \
             use a struct with an integer array of the union's size and alignment",
        ),
    }
}

/// What the `#[repr]` attributes of a type say.
#[derive(Default)]
struct Repr {
    c: bool,
    integer: Option<Ident>,
    align: Vec<TokenStream>,
    packed: Option<TokenStream>,
}

impl Repr {
    fn parse(attrs: &[Attribute]) -> syn::Result<Self> {
        let mut repr = Self::default();
        for attr in attrs.iter().filter(|attr| attr.path().is_ident("repr")) {
            attr.parse_nested_meta(|meta| {
                let name = meta.path.require_ident()?;
                let has_argument = meta.input.peek(syn::token::Paren);
                let argument: Option<proc_macro2::Group> =
                    has_argument.then(|| meta.input.parse()).transpose()?;
                match name.to_string().as_str() {
                    "C" => repr.c = true,
                    "align" => repr.align.push(quote!(#name #argument)),
                    "packed" => repr.packed = Some(quote!(#name #argument)),
                    "Rust" | "transparent" => {}
                    _ => repr.integer = Some(name.clone()),
                }
                Ok(())
            })?;
        }
        Ok(repr)
    }
}

fn expand_struct(item: &DeriveInput, fields: &Fields, repr: &Repr) -> TokenStream {
    let ident = &item.ident;
    let name = text::name(ident);
    let generics = bounded(&item.generics, fields);
    let (impl_generics, type_generics, where_clause) = generics.split_for_impl();
    let modifiers = repr.align.iter().chain(&repr.packed);

    let as_argument: Vec<_> = fields
        .iter()
        .map(|syn::Field { ty, .. }| quote_spanned!(ty.span()=> <#ty as ::hip_rt::KernelArg>))
        .collect();
    let offsets: Vec<_> = (0..fields.len())
        .map(Literal::usize_unsuffixed)
        .map(|index| quote!(::core::mem::offset_of!(__Twin #type_generics, #index)))
        .collect();
    let names = fields.members().map(|member| match member {
        Member::Named(ident) => text::name(&ident),
        Member::Unnamed(index) => index.index.to_string(),
    });
    let shapes = fields.iter().map(|syn::Field { ty, .. }| {
        let parsed = ParamType::parse(ty)
            .ok()
            .filter(|parsed| matches!(parsed, ParamType::Slice { .. }));
        types::shape(ty, parsed.as_ref().and_then(ParamType::element), ty.span())
    });
    let writes =
        fields
            .members()
            .zip(&as_argument)
            .zip(&offsets)
            .map(|((member, as_argument), offset)| match repr.packed {
                // A packed field cannot be borrowed.
                Some(_) => quote!(__writer.copy(__offset + #offset, self.#member);),
                None => quote!(#as_argument::write(&self.#member, __offset + #offset, __writer);),
            });

    let registration = item.generics.params.is_empty().then(|| register(ident));

    quote! {
        #[allow(dead_code, missing_debug_implementations, unnameable_types, unused_imports)]
        const _: () = {
            use ::hip_rt::__private::NoShape as _;

            #[repr(C #(, #modifiers)*)]
            pub struct __Twin #generics (#(#as_argument::Twin,)*) #where_clause;
            pub struct __Uses #generics (#(#as_argument::Uses,)*) #where_clause;

            #[automatically_derived]
            unsafe impl #impl_generics ::hip_rt::KernelArg for #ident #type_generics #where_clause {
                type Twin = ::hip_rt::__private::AtLeastOneByte<__Twin #type_generics>;
                type Uses = __Uses #type_generics;

                const SHAPE: &'static ::hip_rt::__private::Shape =
                    &::hip_rt::__private::Shape::of_struct::<<Self as ::hip_rt::KernelArg>::Twin>(
                        #name,
                        const {
                            &[#(::hip_rt::__private::Field {
                                name: #names,
                                offset: #offsets,
                                shape: #shapes,
                            },)*]
                        },
                    );

                #[inline]
                fn write<'__launch>(
                    &'__launch self,
                    __offset: ::core::primitive::usize,
                    __writer: &mut ::hip_rt::__private::Writer<'__launch, '_>,
                ) {
                    #(#writes)*
                }
            }

            #registration
        };
    }
}

/// Lists the struct in `Derived` as the program starts.
///
/// The `inventory` crate does the same, but its `cfg`s make rustc warn in the user's crate.
fn register(ident: &Ident) -> TokenStream {
    quote! {
        static __DERIVED: ::hip_rt::__private::Derived = ::hip_rt::__private::Derived::of::<#ident>();

        extern "C" fn __register() {
            ::hip_rt::__private::Derived::register(&__DERIVED);
        }

        #[used]
        #[cfg_attr(target_os = "linux", unsafe(link_section = ".init_array"))]
        #[cfg_attr(windows, unsafe(link_section = ".CRT$XCU"))]
        static __REGISTER: extern "C" fn() = __register;
    }
}

/// Adds the bounds that the fields of a generic struct need.
fn bounded(generics: &Generics, fields: &Fields) -> Generics {
    let mut bounded = generics.clone();
    for syn::Field { ty, .. } in fields {
        if generics
            .type_params()
            .any(|p| text::mentions(quote!(#ty), &p.ident))
        {
            bounded.make_where_clause().predicates.push(bound(ty));
        }
    }
    bounded
}

fn bound(ty: &Type) -> WherePredicate {
    match ParamType::parse(ty) {
        // Bounds on two references that differ only in lifetime would be ambiguous.
        Ok(ParamType::Slice { element, .. }) => parse_quote!(#element: ::hip_rt::__private::Pod),
        Ok(ParamType::Value(Type::Array(array))) => bound(&array.elem),
        _ => parse_quote!(#ty: ::hip_rt::KernelArg),
    }
}

fn expand_enum(item: &DeriveInput, data: &DataEnum, repr: &Repr) -> syn::Result<TokenStream> {
    let ident = &item.ident;
    if let Some(variant) = data
        .variants
        .iter()
        .find(|v| !matches!(v.fields, Fields::Unit))
    {
        return refuse(
            &variant.fields,
            "an enum with fields has no counterpart in C++; pass a struct with a tag instead",
        );
    }
    let integer = match &repr.integer {
        Some(integer) => quote!(::core::primitive::#integer),
        None if repr.c => quote!(::core::primitive::i32),
        None => {
            return refuse(
                ident,
                "the size of this enum is unspecified; add `#[repr(i32)]` for a plain C++ enum, \
                 or the `repr` of its underlying type",
            );
        }
    };
    let name = text::name(ident);
    let resized =
        format!("`{name}` is not the size of its discriminant; give it an integer `repr`");
    let variants = data.variants.iter().map(|variant| &variant.ident);
    Ok(quote! {
        const _: () = ::core::assert!(
            ::core::mem::size_of::<#ident>() == ::core::mem::size_of::<#integer>(),
            #resized,
        );

        #[automatically_derived]
        unsafe impl ::hip_rt::KernelArg for #ident {
            type Twin = #integer;
            type Uses = ();

            const SHAPE: &'static ::hip_rt::__private::Shape =
                &<#integer as ::hip_rt::KernelArg>::SHAPE.as_enum(#name);

            #[inline]
            fn write<'__launch>(
                &'__launch self,
                __offset: ::core::primitive::usize,
                __writer: &mut ::hip_rt::__private::Writer<'__launch, '_>,
            ) {
                __writer.copy(__offset, match *self {
                    #(Self::#variants => Self::#variants as #integer,)*
                });
            }
        }
    })
}
