//! The rules that a block must follow, whatever its image holds.

use std::collections::HashSet;

use super::tree::{Block, Kernel, Template};
use crate::errors::Errors;
use crate::text;
use crate::types::ParamType;

pub fn block(block: &mut Block, errors: &mut Errors) {
    check_names(block, errors);
    check_shared_traits(block, errors);
    for kernel in block.kernels.iter().filter(|kernel| kernel.safe) {
        check_safe(kernel, errors);
    }
}

/// Drops the items whose method would clash with another.
fn check_names(block: &mut Block, errors: &mut Errors) {
    let mut taken = HashSet::new();
    let mut is_free = |ident: &syn::Ident| {
        let name = text::name(ident);
        let problem = if name == "load" || name == "bind" {
            format!(
                "the generated type has its own `{name}`; choose another name, and add \
                 `#[link_name = \"{name}\"]`"
            )
        } else if !taken.insert(name.clone()) {
            format!(
                "`{name}` is declared twice; give each overload its own name, and add \
                 `#[link_name = \"{name}\"]`"
            )
        } else {
            return true;
        };
        errors.report(ident, problem);
        false
    };
    block.kernels.retain(|kernel| is_free(&kernel.item.name));
    block.globals.retain(|global| is_free(&global.item.name));
}

/// Drops the kernels that disagree with an earlier one about the types behind a trait.
fn check_shared_traits(block: &mut Block, errors: &mut Errors) {
    let mut traits: Vec<(syn::Ident, Vec<String>)> = Vec::new();
    let mut agrees = |template: &Template| {
        let Some(name) = &template.trait_name else {
            return true;
        };
        let mut types: Vec<_> = template.arguments.iter().map(|ty| ty.text()).collect();
        types.sort();
        match traits.iter().find(|(earlier, _)| earlier == name) {
            Some((_, earlier)) if *earlier != types => {
                let message = format!(
                    "`{name}` already stands for {}; list the same types, or name another trait",
                    text::list(earlier)
                );
                errors.report(name, message);
                return false;
            }
            Some(_) => {}
            None => traits.push((name.clone(), types)),
        }
        true
    };
    block
        .kernels
        .retain(|kernel| kernel.templates.iter().all(&mut agrees));
}

/// The compiler makes the same checks on the types that a macro cannot see through.
fn check_safe(kernel: &Kernel, errors: &mut Errors) {
    for (index, param) in kernel.params.iter().enumerate() {
        match param.ty {
            ParamType::Pointer { .. } => errors.report(
                &param.written,
                "a `safe fn` cannot take a raw pointer, since no contract can bound it; \
                 declare a slice, or remove `safe`",
            ),
            ParamType::Slice { .. } if kernel.contract.ignores_length_of(index) => {
                let name = match param.label().as_str() {
                    "_" => "NAME".to_owned(),
                    name => name.to_owned(),
                };
                let message = format!(
                    "nothing says how long `{name}` must be, so this `safe fn` could overrun it; \
                     add a clause such as `#[requires(threads.x <= {name}.len())]`, or remove `safe`"
                );
                errors.report(&param.name, message);
            }
            _ => {}
        }
    }
    let index_buffers = kernel.params.iter().filter(|param| param.ty.is_bounded());
    for (buffer, param) in index_buffers.enumerate() {
        if kernel.contract.ignores_bound_of(buffer) {
            let message = format!(
                "nothing says how large the values of `{0}` may be, so this `safe fn` could follow \
                 them out of bounds; add a clause such as `#[requires({0}.bound() <= table.len())]`, \
                 or remove `safe`",
                param.label()
            );
            errors.report(&param.name, message);
        }
    }
}
