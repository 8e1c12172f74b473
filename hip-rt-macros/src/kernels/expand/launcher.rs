//! The method that launches a kernel.

use proc_macro2::{Literal, Span, TokenStream};
use quote::{ToTokens, format_ident, quote, quote_spanned};
use syn::Ident;
use syn::spanned::Spanned;

use super::traits::Traits;
use crate::errors::Blame;
use crate::kernels::contract::{Contract, Expr};
use crate::kernels::tree::{Item, Kernel, Param, Template, TemplateArgument};
use crate::text;
use crate::types::{self, ParamType};

/// The longest tuple that `hip_rt::Args` is implemented for.
const MAX_TUPLE: usize = 32;

/// `first_row` is the row of the kernel's first instance in the table.
pub fn expand(kernel: &Kernel, first_row: usize, traits: &Traits) -> TokenStream {
    let Item {
        attrs, vis, name, ..
    } = &kernel.item;
    let docs = documentation(kernel);
    let unsafety = (!kernel.safe).then(|| quote!(unsafe));
    let lifetimes = &kernel.lifetimes;
    let generics = kernel.templates.iter().map(|template| {
        let name = &template.name;
        match &template.value_type {
            Some(ty) => quote!(const #name: #ty),
            None => {
                let bounds = traits.bounds(template);
                quote!(#name: #bounds)
            }
        }
    });
    let taken = kernel.params.iter().filter(|param| !param.is_filled_in());
    let lengths = kernel
        .params
        .iter()
        .filter_map(|param| length(param, kernel));
    let params = taken.map(|param| {
        let (name, element) = (&param.name, types::canonical(param.ty.inner()));
        let ty = match kernel.output_over(param) {
            Some(_) => quote_spanned!(param.written.span()=> impl ::hip_rt::Input<#element>),
            None => param.ty.launcher_type(&param.written),
        };
        quote!(#name: #ty)
    });
    let aliases = aliases(kernel);
    let bounds = (kernel.params.iter())
        .filter(|param| param.ty.is_bounded())
        .map(|param| measure(param, "bound"));
    let target_type = target_type(kernel);
    let row = kernel.templates.iter().fold(quote!(0), |outer, template| {
        let (count, position) = (template.arguments.len(), position(template, traits));
        quote!((#outer) * #count + #position)
    });
    let arguments = argument_list(&kernel.params);
    // An argument that cannot be passed is then blamed on the parameter list.
    let list = quote_spanned!(Span::mixed_site().located_at(kernel.params_span)=> &__arguments);
    let contract = contract(&kernel.contract);

    // Mixed-site names cannot meet those of the kernel's parameters.
    quote_spanned! {Span::mixed_site()=>
        #(#attrs)*
        #[doc = #docs]
        #[inline]
        #[allow(non_snake_case, clippy::too_many_arguments, clippy::needless_borrow)]
        #vis #unsafety fn #name<#(#lifetimes,)* #(#generics,)* #target_type: ::hip_rt::LaunchTarget>(
            &self,
            target: &#target_type,
            config: ::hip_rt::LaunchConfig,
            #(#params,)*
        ) -> ::hip_rt::Result<<#target_type as ::hip_rt::LaunchTarget>::Output> {
            let __row = #first_row + #row;
            #aliases
            #(#lengths)*
            let __bounds = [#(#bounds),*];
            let __arguments = #arguments;
            unsafe {
                ::hip_rt::__private::Bound::launch(
                    &self.0, __row, target, config, #list, &__bounds,
                    #[inline(always)] |__check| #contract,
                )
            }
        }
    }
}

/// Defines `param`, if it is a `#[len_of]`. The contract finds a length that the cast cuts short.
fn length(param: &Param, kernel: &Kernel) -> Option<TokenStream> {
    let first = param.length_of.first()?;
    let slice = kernel.params.iter().find(|other| other.is_named(first))?;
    let len = measure(slice, "len");
    let (name, ty) = (&param.name, types::canonical(&param.written));
    Some(quote!(let #name = (#len) as #ty;))
}

/// Calls `method` of a slice or an index buffer. It gives 0 for `None`.
fn measure(param: &Param, method: &str) -> TokenStream {
    let (name, method) = (&param.name, format_ident!("{method}"));
    let function = match param.ty {
        ParamType::Slice { bounded: true, .. } => quote!(::hip_rt::IndexBuffer::#method),
        _ => quote!(::hip_rt::DeviceSlice::#method),
    };
    match param.ty {
        ParamType::Slice { optional: true, .. } => quote_spanned! {Span::mixed_site()=>
            match &#name {
                ::core::option::Option::Some(__slice) => #function(__slice),
                ::core::option::Option::None => 0,
            }
        },
        _ => quote!(#function(&#name)),
    }
}

/// Lets each `#[may_alias]` output be shared, and turns the inputs that it names into slices.
fn aliases(kernel: &Kernel) -> TokenStream {
    let outputs = kernel
        .params
        .iter()
        .filter(|param| !param.may_alias.is_empty());
    let outputs = outputs
        .map(|Param { name, .. }| quote!(let #name = ::hip_rt::__private::Aliased::new(#name);));
    let inputs = kernel.params.iter().filter_map(|input| {
        let (name, output) = (&input.name, &kernel.output_over(input)?.1.name);
        Some(quote!(let #name = ::hip_rt::__private::Aliased::input(&#output, &#name);))
    });
    quote!(#(#outputs)* #(#inputs)*)
}

/// `Target`, unless the declaration uses that name.
fn target_type(kernel: &Kernel) -> Ident {
    let types = kernel.params.iter().map(|param| &param.written);
    let generics = kernel
        .templates
        .iter()
        .flat_map(|t| [Some(&t.name), t.trait_name.as_ref()]);
    let declaration = quote!(#(#types)* #(#generics)*);
    let mut name = format_ident!("Target");
    while text::mentions(declaration.clone(), &name) {
        name = format_ident!("{name}_");
    }
    name
}

/// Where the caller's argument for `template` stands in its list.
fn position(template: &Template, traits: &Traits) -> TokenStream {
    let name = &template.name;
    if template.value_type.is_none() {
        return traits.position(template);
    }
    let arms = template
        .arguments
        .iter()
        .enumerate()
        .filter_map(|(at, argument)| match argument {
            TemplateArgument::Value { written, .. } => Some(quote!(#written => #at)),
            TemplateArgument::Type(_) => None,
        });
    let listed = text::list(template.arguments.iter().map(TemplateArgument::text));
    let message = format!("`{name}` must be one of the values in `#[instantiate]`: {listed}");
    let refusal = Blame::on(name).call("refuse", quote!(#message));
    quote! {
        const {
            #[allow(unreachable_patterns)]
            match #name {
                #(#arms,)*
                _ => #refusal,
            }
        }
    }
}

fn argument_list(params: &[Param]) -> TokenStream {
    if params.len() > MAX_TUPLE {
        let (first, second) = params.split_at(params.len() / 2);
        let (first, second) = (argument_list(first), argument_list(second));
        return quote!(::hip_rt::__private::Chain(#first, #second));
    }
    let values = params.iter().map(
        |Param {
             name, ty, written, ..
         }| match ty {
            ParamType::Pointer { .. } => {
                let wrapper = argument_type(ty, written);
                quote!(<#wrapper>::new(#name))
            }
            _ => name.to_token_stream(),
        },
    );
    quote!((#(#values,)*))
}

/// The `KernelArg` that a parameter is passed as. Unlike `DevicePtr`, it knows `*const` from `*mut`.
pub fn argument_type(ty: &ParamType, written: &syn::Type) -> TokenStream {
    match ty {
        ParamType::Pointer { element, mutable } => {
            let element = types::canonical(element);
            quote_spanned!(written.span()=> ::hip_rt::__private::RawPointer<#element, #mutable>)
        }
        _ => ty.launcher_type(written),
    }
}

/// Straight-line code, which the optimiser reduces to a few comparisons. Each method takes `self`
/// by value, so no trait's method can come before it.
fn contract(contract: &Contract) -> TokenStream {
    let clauses = contract.clauses.iter().map(|clause| term(&clause.expr));
    let operands = contract.operands.iter().enumerate();
    let guarded = operands
        .filter(|(_, operand)| operand.guarded)
        .map(|(index, operand)| {
            let ceilings = operand.ceilings.iter().map(term);
            quote!(#index, [#(#ceilings),*])
        });
    let flat = &contract.flat_axes;
    quote_spanned! {Span::mixed_site()=>
        __check #(.require_default(#guarded))* #(.require_flat(#flat))* #(.require(#clauses))*
    }
}

fn term(expr: &Expr) -> TokenStream {
    match expr {
        Expr::Literal(value) => {
            let value = Literal::i128_suffixed(*value);
            quote!(::hip_rt::__private::Term::literal(#value))
        }
        Expr::Operand(index) => quote_spanned!(Span::mixed_site()=> __check.operand(#index)),
        Expr::Apply(op, arguments) => {
            let (method, arguments) =
                (format_ident!("{}", op.method()), arguments.iter().map(term));
            quote!(::hip_rt::__private::Term::#method(#(#arguments),*))
        }
        Expr::Cast(inner, ty) => {
            let inner = term(inner);
            quote!(::hip_rt::__private::Term::cast::<::core::primitive::#ty>(#inner))
        }
    }
}

fn documentation(kernel: &Kernel) -> String {
    let mut docs = format!(
        "\nQueues the kernel `{}` on `target`, and returns without waiting.",
        kernel.item.source_name()
    );
    for input in &kernel.params {
        if let Some((_, output)) = kernel.output_over(input) {
            let (input, output) = (input.label(), output.label());
            docs += &format!(" `InPlace` for `{input}` passes `{output}` there.");
        }
    }
    docs += "\n\n# Errors\n\
             Fails, with nothing queued, if `config` does not suit the device or the kernel";
    if !kernel.contract.clauses.is_empty() {
        docs += ", or unless:";
    }
    for clause in &kernel.contract.clauses {
        docs += &format!("\n- `{}`", clause.text);
    }
    if kernel.contract.clauses.is_empty() {
        docs += ".";
    }
    if !kernel.safe {
        docs += "\n\n# Safety\nWith these arguments and this geometry, the kernel must touch only \
                 memory that it is given, and write only through `&mut` and `*mut` arguments.";
    }
    docs
}
