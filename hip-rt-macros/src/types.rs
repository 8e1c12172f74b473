//! The types of parameters, as far as their syntax tells.
//!
//! A name that is recognised here (`u32`, `Option`) is expanded to its path in `core`, so what
//! the macro believes of it stays true where the user has given that name to something else.

use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, quote_spanned};
use syn::spanned::Spanned;
use syn::{GenericArgument, Ident, PathArguments, PointerMutability, Type};

use crate::errors::refuse;
use crate::text;

pub enum ParamType {
    /// Any `KernelArg`.
    Value(Type),
    Slice {
        element: Type,
        mutable: bool,
        optional: bool,
        /// Whether it is an `IndexBuffer`.
        bounded: bool,
    },
    Pointer {
        element: Type,
        mutable: bool,
    },
}

impl ParamType {
    pub fn parse(ty: &Type) -> syn::Result<Self> {
        let optional = option_content(ty);
        match ungroup(optional.unwrap_or(ty)) {
            Type::Reference(reference) if optional.is_none() && is_texture(&reference.elem) => {
                Ok(Self::Value(ty.clone()))
            }
            Type::Reference(reference)
                if reference.mutability.is_some() && index_element(&reference.elem).is_some() =>
            {
                refuse(
                    ty,
                    "no kernel may write an `IndexBuffer`, since nothing would check its bound; \
                     remove `mut`, or write a `&mut [T]`",
                )
            }
            Type::Reference(reference) => match slice_element(&reference.elem) {
                Some(element) => Ok(Self::Slice {
                    element: element.clone(),
                    mutable: reference.mutability.is_some(),
                    optional: optional.is_some(),
                    bounded: index_element(&reference.elem).is_some(),
                }),
                None => refuse(
                    ty,
                    format!(
                        "a kernel cannot follow a reference to host memory; declare `{0}` to pass \
                         the value, or `&[{0}]` to pass device memory",
                        text::tokens(&reference.elem)
                    ),
                ),
            },
            Type::Ptr(_) if optional.is_some() => refuse(
                ty,
                "a raw pointer needs no `Option`; pass `DevicePtr::null()` for none",
            ),
            Type::Ptr(pointer) => Ok(Self::Pointer {
                element: (*pointer.elem).clone(),
                mutable: matches!(pointer.mutability, PointerMutability::Mut(_)),
            }),
            Type::Slice(_) => refuse(ty, "a slice is passed by reference; add `&` or `&mut`"),
            Type::Path(_) | Type::Array(_) | Type::Macro(_) => Ok(Self::Value(ty.clone())),
            _ => refuse(
                ty,
                "a kernel cannot take this type; it takes scalars, arrays, slices, raw pointers \
                 and types that derive `KernelArg`",
            ),
        }
    }

    /// The type that the launcher takes.
    pub fn launcher_type(&self, written: &Type) -> TokenStream {
        let span = written.span();
        match self {
            Self::Value(ty) => canonical(ty),
            Self::Slice {
                element,
                mutable,
                optional,
                bounded,
            } => {
                let element = canonical(element);
                let mutable = mutable.then(|| quote_spanned!(span=> mut));
                let slice = match bounded {
                    true => quote_spanned!(span=> &::hip_rt::IndexBuffer<#element>),
                    false => quote_spanned!(span=> &#mutable ::hip_rt::DeviceSlice<#element>),
                };
                match optional {
                    true => quote_spanned!(span=> ::core::option::Option<#slice>),
                    false => slice,
                }
            }
            Self::Pointer { element, .. } => {
                let element = canonical(element);
                quote_spanned!(span=> ::hip_rt::DevicePtr<#element>)
            }
        }
    }

    /// The value's type, or the type that is pointed to.
    pub fn inner(&self) -> &Type {
        match self {
            Self::Value(ty)
            | Self::Slice { element: ty, .. }
            | Self::Pointer { element: ty, .. } => ty,
        }
    }

    /// The type that is pointed to.
    pub fn element(&self) -> Option<&Type> {
        (!matches!(self, Self::Value(_))).then(|| self.inner())
    }

    pub fn is_bounded(&self) -> bool {
        matches!(self, Self::Slice { bounded: true, .. })
    }

    /// Whether only the compiler can tell what this is: a struct, an alias or a type parameter.
    pub fn is_opaque(&self) -> bool {
        matches!(self, Self::Value(ty) if primitive(ty).is_none())
    }
}

/// The `Shape` of `argument`, with that of the `element` it points to if there is one.
/// The trait `NoShape` must be in scope.
pub fn shape(argument: impl ToTokens, element: Option<impl ToTokens>, span: Span) -> TokenStream {
    let shape = quote_spanned!(span=> <#argument as ::hip_rt::KernelArg>::SHAPE);
    let Some(element) = element else {
        return shape;
    };
    quote_spanned!(span=> &#shape.pointing_to(<::hip_rt::__private::Probe<#element>>::SHAPE))
}

const INTEGERS: [&str; 12] = [
    "i8", "i16", "i32", "i64", "i128", "isize", "u8", "u16", "u32", "u64", "u128", "usize",
];

pub fn is_integer(ident: &Ident) -> bool {
    INTEGERS.iter().any(|name| ident == name)
}

pub fn is_primitive(ident: &Ident) -> bool {
    is_integer(ident) || ident == "f32" || ident == "f64" || ident == "bool"
}

/// The name of `ty`, if it is a single word.
pub fn word(ty: &Type) -> Option<&Ident> {
    match ungroup(ty) {
        Type::Path(path) if path.qself.is_none() => path.path.get_ident(),
        _ => None,
    }
}

pub fn primitive(ty: &Type) -> Option<&Ident> {
    word(ty).filter(|ident| is_primitive(ident))
}

/// `ty`, spelled so that a primitive's name means that primitive.
pub fn canonical(ty: &Type) -> TokenStream {
    match primitive(ty) {
        Some(ident) => quote_spanned!(ident.span()=> ::core::primitive::#ident),
        None => ty.to_token_stream(),
    }
}

/// Looks through parentheses, and through the invisible ones that `macro_rules!` adds.
pub fn ungroup(ty: &Type) -> &Type {
    match ty {
        Type::Group(group) => ungroup(&group.elem),
        Type::Paren(paren) => ungroup(&paren.elem),
        _ => ty,
    }
}

fn slice_element(ty: &Type) -> Option<&Type> {
    match ungroup(ty) {
        Type::Slice(slice) => Some(&slice.elem),
        _ => sole_argument(ty, "DeviceSlice").or(index_element(ty)),
    }
}

fn index_element(ty: &Type) -> Option<&Type> {
    sole_argument(ty, "IndexBuffer")
}

/// Or a surface. Its `KernelArg` decides whether it really is one.
fn is_texture(ty: &Type) -> bool {
    ["Texture", "Surface"]
        .iter()
        .any(|name| sole_argument(ty, name).is_some())
}

fn option_content(ty: &Type) -> Option<&Type> {
    sole_argument(ty, "Option")
}

/// The `T` of `name<T>`.
fn sole_argument<'a>(ty: &'a Type, name: &str) -> Option<&'a Type> {
    let Type::Path(path) = ungroup(ty) else {
        return None;
    };
    let last = path
        .path
        .segments
        .last()
        .filter(|last| last.ident == name)?;
    let PathArguments::AngleBracketed(arguments) = &last.arguments else {
        return None;
    };
    match arguments.args.first() {
        Some(GenericArgument::Type(ty)) if arguments.args.len() == 1 => Some(ty),
        _ => None,
    }
}
