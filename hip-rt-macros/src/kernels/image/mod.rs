//! Checks declarations against the embedded images.
//!
//! What the syntax tells is checked here, by the same function that `bind` uses. For a struct or
//! an alias the real type is handed on to the compiler: see [`deferred`].

mod deferred;
mod files;

use hip_rt_codeobj::{
    self as codeobj, Access, Constness, Declared, Mismatch, MismatchKind, Program, Scalar, TypeKind,
};
use proc_macro2::TokenStream;
use syn::Type;

use super::tree::{Global, Instance, Item, Kernel, Param, Source, TemplateArgument, instance_name};
use crate::errors::Errors;
use crate::text;
use crate::types::{self, ParamType};

#[derive(Default)]
pub struct Images {
    paths: Vec<String>,
    /// Each target of each file, with a phrase that names both.
    programs: Vec<(Program, String)>,
}

impl Images {
    pub fn open(source: Option<&Source>, errors: &mut Errors) -> Self {
        let mut images = Self::default();
        let files = source.and_then(|source| errors.keep(files::locate(source)));
        for file in files.unwrap_or_default() {
            if let Some(programs) = errors.keep(file.read()) {
                images.programs.extend(programs.into_iter().map(|program| {
                    let origin = format!("{} for {}", file.name, program.target());
                    (program, origin)
                }));
                images.paths.push(file.path);
            }
        }
        images
    }

    /// Absolute paths of the files that could be read.
    pub fn paths(&self) -> &[String] {
        &self.paths
    }

    /// Reports how `instance` differs from the first target that it does not match. Returns the
    /// checks that are left for the compiler.
    pub fn check_kernel(
        &self,
        kernel: &Kernel,
        instance: &Instance,
        errors: &mut Errors,
    ) -> TokenStream {
        let name = instance_name(kernel.item.source_name(), instance);
        let inner: Vec<_> = kernel
            .params
            .iter()
            .map(|p| known(p.ty.inner(), instance))
            .collect();
        let spellings: Vec<_> = kernel
            .params
            .iter()
            .map(|p| text::tokens(&p.written))
            .collect();
        let declared: Vec<_> = (kernel.params.iter().zip(&inner).zip(&spellings))
            .map(|((param, inner), spelling)| declare(param, inner).named(spelling))
            .collect();

        let mut checks = deferred::Checks::default();
        for (program, origin) in &self.programs {
            let (object, real) = match program.resolve_kernel(&name, &declared) {
                Ok(found) => found,
                Err(error) => return not_found(&kernel.item, &error, origin, errors),
            };
            let context = || format!("\n{origin} has `{}`", real.signature());
            if let Err(mismatches) = real.check_placed(&declared) {
                report(kernel, &mismatches, &context(), errors);
                return TokenStream::new();
            }
            if let Some(param) = restricted_alias(kernel, real) {
                let message = format!(
                    "the kernel was compiled on the promise that nothing aliases `{}`; remove its \
                     `__restrict__`, or the `#[may_alias]`{}",
                    param.label(),
                    context()
                );
                errors.report(&param.name, message);
                return TokenStream::new();
            }
            let format = program.code_objects()[object].format();
            for (index, param) in kernel.params.iter().enumerate() {
                if inner[index] == Declared::UNKNOWN && !is_void(param.ty.inner()) {
                    checks.parameter(&param.written, index, real, format, &context());
                    if let Some(element) = param.ty.element()
                        && let TypeKind::Pointer(pointee) =
                            real.signature().parameters[index].ty.kind()
                    {
                        checks.fields_of(&kernel.item, element, pointee);
                    }
                }
            }
        }
        checks.finish()
    }

    /// Reports a global that some target lacks. Returns the checks of its type, which is the row
    /// `index` of the table.
    pub fn check_global(&self, global: &Global, index: usize, errors: &mut Errors) -> TokenStream {
        let mut checks = deferred::Checks::default();
        for (program, origin) in &self.programs {
            match program.find_global(&global.item.source_name()) {
                Ok((_, real)) => {
                    checks.global(&global.ty, index, real, &format!("\nin {origin}"));
                    if let Some(ty) = real.ty() {
                        checks.fields_of(&global.item, &global.ty, ty);
                    }
                }
                Err(error) => return not_found(&global.item, &error, origin, errors),
            }
        }
        checks.finish()
    }
}

/// A parameter that may be aliased, although it is `__restrict__`. LLVM records that only
/// indirectly: it gives the access of no other pointer.
fn restricted_alias<'a>(kernel: &'a Kernel, real: &codeobj::Kernel) -> Option<&'a Param> {
    let is_restricted = |index: &usize| {
        let arg = &real.args[*index];
        matches!(
            arg.actual_access.or(arg.access),
            Some(Access::ReadOnly | Access::WriteOnly)
        )
    };
    let pairs = (kernel.params.iter().enumerate())
        .filter_map(|(index, input)| Some([index, kernel.output_over(input)?.0]));
    let index = pairs.flatten().find(is_restricted)?;
    Some(&kernel.params[index])
}

fn not_found(
    item: &Item,
    error: &codeobj::Error,
    origin: &str,
    errors: &mut Errors,
) -> TokenStream {
    let remedy = match error {
        codeobj::Error::Ambiguous { .. } => " with `#[link_name = \"...\"]`",
        _ => "",
    };
    errors.report_at(item.source_span(), format!("{error}{remedy}\nin {origin}"));
    TokenStream::new()
}

fn report(kernel: &Kernel, mismatches: &[Mismatch], context: &str, errors: &mut Errors) {
    // When an argument is missing or extra, the first other mismatch shows where, and the rest
    // only follow from it.
    let is_count = |mismatch: &Mismatch| matches!(mismatch.kind, MismatchKind::Count { .. });
    let shown = if mismatches.iter().any(is_count) {
        2
    } else {
        usize::MAX
    };
    for mismatch in mismatches.iter().take(shown) {
        let message = format!("{mismatch}{context}");
        match kernel.params.get(mismatch.index) {
            Some(param) if is_count(mismatch) => errors.report(&param.name, message),
            Some(param) => errors.report(&param.written, message),
            None => errors.report_at(kernel.params_span, message),
        }
    }
}

/// `ty`, if it is a primitive or a type parameter that stands for one.
fn known(ty: &Type, instance: &Instance) -> Declared<'static> {
    let argument = instance
        .iter()
        .find_map(|(template, argument)| match argument {
            TemplateArgument::Type(argument) if types::word(ty) == Some(&template.name) => {
                Some(argument)
            }
            _ => None,
        });
    let name = types::primitive(argument.unwrap_or(ty));
    match name.and_then(|name| Scalar::from_name(&name.to_string())) {
        // As an argument it is less aligned than its size, which its `KernelArg` knows.
        Some(Scalar::I128 | Scalar::U128) | None => Declared::UNKNOWN,
        Some(scalar) => Declared::scalar(scalar),
    }
}

fn declare<'a>(param: &Param, inner: &'a Declared<'a>) -> Declared<'a> {
    match param.ty {
        ParamType::Value(_) => *inner,
        ParamType::Slice { mutable, .. } | ParamType::Pointer { mutable, .. } => Declared::pointer(
            inner,
            if mutable {
                Constness::Mut
            } else {
                Constness::Const
            },
        ),
    }
}

fn is_void(ty: &Type) -> bool {
    text::without_modules(ty) == "c_void"
}
