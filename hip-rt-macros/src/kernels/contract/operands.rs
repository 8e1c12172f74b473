//! Resolves the names in a contract.

use proc_macro2::TokenStream;
use quote::{ToTokens, quote_spanned};
use syn::spanned::Spanned;
use syn::{ExprLit, Ident, Lit, Member};

use super::{Expr, Operand, Place, Reading, Source, Step, ungroup};
use crate::errors::{Blame, refuse};
use crate::kernels::tree::{Param, Template};
use crate::text;
use crate::types::{self, ParamType};

const GEOMETRY: [&str; 3] = ["grid", "block", "threads"];
const AXES: [&str; 3] = ["x", "y", "z"];
const SHARED_BYTES: &str = "shared_bytes";
const WARP_SIZE: &str = "warp_size";
const COOPERATIVE: &str = "cooperative";

/// Whether a contract can use `name` for a property of the launch.
pub fn names_the_launch(name: &Ident) -> bool {
    (GEOMETRY
        .iter()
        .chain(&[SHARED_BYTES, WARP_SIZE, COOPERATIVE]))
    .any(|known| name == known)
}

/// The operands met so far, each once.
pub struct Operands<'a> {
    params: &'a [Param],
    templates: &'a [Template],
    found: Vec<Operand>,
}

impl<'a> Operands<'a> {
    pub fn new(params: &'a [Param], templates: &'a [Template]) -> Self {
        Self {
            params,
            templates,
            found: Vec::new(),
        }
    }

    pub fn finish(self) -> Vec<Operand> {
        self.found
    }

    /// Whether `expr` is a `bool`, if that can be told without the compiler.
    pub fn is_flag(&self, expr: &syn::Expr) -> Option<bool> {
        if let Some(param) = word(expr).and_then(|name| self.param(name)) {
            return match &self.params[param].ty {
                ParamType::Value(ty) => types::primitive(ty).map(|name| name == "bool"),
                _ => None,
            };
        }
        launch_property(expr).map(|(_, source)| matches!(source, Source::Cooperative))
    }

    /// A name, a field or an element, read as an integer or a flag.
    pub fn value(&mut self, expr: &syn::Expr, reading: Reading) -> syn::Result<Expr> {
        // Kernels have parameters of these two names, which keep their meaning.
        let is_parameter = |(name, source): &(&Ident, Source)| {
            matches!(source, Source::WarpSize | Source::Cooperative) && self.param(name).is_some()
        };
        if let Some((name, source)) = launch_property(expr).filter(|found| !is_parameter(found)) {
            if self.param(name).is_some() {
                let message = format!(
                    "`{name}` could mean the parameter or the launch's own `{name}`; rename the parameter"
                );
                return refuse(name, message);
            }
            return Ok(self.intern(text::tokens(expr), expr, source));
        }
        match ungroup(expr) {
            syn::Expr::Path(path) if word(expr).is_none_or(|name| self.is_constant(name)) => {
                let value = match reading {
                    Reading::Flag => quote_spanned! {path.span()=>
                        ::core::convert::identity::<::core::primitive::bool>(#path)
                    },
                    _ => path.to_token_stream(),
                };
                Ok(self.constant(expr, value))
            }
            _ => self.argument(expr, reading),
        }
    }

    pub fn constant(&mut self, written: impl ToTokens, value: TokenStream) -> Expr {
        self.intern(text::tokens(&written), written, Source::Constant(value))
    }

    /// A parameter, or a part of one.
    pub fn argument(&mut self, expr: &syn::Expr, reading: Reading) -> syn::Result<Expr> {
        let place = self.place(expr)?;
        let written = text::tokens(ungroup(expr));
        if let Some(problem) = misuse(&self.params[place.param], &place, reading) {
            return refuse(expr, problem);
        }
        let text = match reading {
            Reading::Integer | Reading::Flag => written,
            Reading::Length => format!("{written}.len()"),
            Reading::Address => format!("address of {written}"),
        };
        Ok(self.intern(text, expr, Source::Argument(place, reading)))
    }

    /// The bound of an index buffer.
    pub fn bound(&mut self, expr: &syn::Expr) -> syn::Result<Expr> {
        let Place { param, steps } = self.place(expr)?;
        if !self.params[param].ty.is_bounded() || !steps.is_empty() {
            return refuse(
                expr,
                "only a parameter that is declared as `&IndexBuffer<T>` has a `bound()`",
            );
        }
        let earlier = self.params[..param].iter().filter(|p| p.ty.is_bounded());
        let text = format!("{}.bound()", text::tokens(ungroup(expr)));
        Ok(self.intern(text, expr, Source::Bound(earlier.count())))
    }

    fn place(&self, expr: &syn::Expr) -> syn::Result<Place> {
        let (base, step) = match ungroup(expr) {
            syn::Expr::Field(field) => match &field.member {
                Member::Named(name) => (&field.base, Step::Field(text::name(name))),
                Member::Unnamed(index) => (&field.base, Step::Field(index.index.to_string())),
            },
            syn::Expr::Index(index) => match ungroup(&index.index) {
                syn::Expr::Lit(ExprLit {
                    lit: Lit::Int(int), ..
                }) => (&index.expr, Step::Index(int.base10_parse()?)),
                other => return refuse(other, "an index in a contract must be an integer literal"),
            },
            _ => {
                let param = word(expr).and_then(|name| self.param(name));
                let steps = Vec::new();
                return param
                    .map_or_else(|| self.unknown(expr), |param| Ok(Place { param, steps }));
            }
        };
        let mut place = self.place(base)?;
        place.steps.push(step);
        Ok(place)
    }

    fn unknown<T>(&self, expr: &syn::Expr) -> syn::Result<T> {
        let name = text::expression(expr);
        if GEOMETRY.contains(&name.as_str()) {
            return refuse(
                expr,
                format!("`{name}` needs an axis: `{name}.x`, `.y` or `.z`"),
            );
        }
        let params = self.params.iter().filter_map(|param| match &param.ty {
            _ if param.label() == "_" => None,
            ParamType::Slice { .. } => Some(format!("{}.len()", param.name)),
            ParamType::Value(ty) if !is_float(ty) => Some(param.name.to_string()),
            _ => None,
        });
        let launch = GEOMETRY.map(|name| format!("{name}.x"));
        let valid = text::list(
            params
                .chain(launch)
                .chain([SHARED_BYTES, WARP_SIZE, COOPERATIVE].map(Into::into)),
        );
        let message = format!(
            "`{name}` is not a parameter of this kernel; the contract can use {valid}, and \
             constants (in capitals, or by path)"
        );
        refuse(expr, message)
    }

    fn param(&self, name: &Ident) -> Option<usize> {
        self.params.iter().position(|param| param.is_named(name))
    }

    /// A name in lower case is more likely a misspelt parameter.
    fn is_constant(&self, name: &Ident) -> bool {
        let is_template = self.templates.iter().any(|template| template.name == *name);
        let has_capitals = text::name(name).contains(char::is_uppercase);
        self.param(name).is_none() && (is_template || has_capitals)
    }

    fn intern(&mut self, text: String, written: impl ToTokens, source: Source) -> Expr {
        let earlier = self
            .found
            .iter()
            .position(|operand| match (&operand.source, &source) {
                (Source::Argument(a, a_reading), Source::Argument(b, b_reading)) => {
                    (a, a_reading) == (b, b_reading)
                }
                (Source::Constant(a), Source::Constant(b)) => a.to_string() == b.to_string(),
                (Source::Bound(a), Source::Bound(b)) => a == b,
                (Source::Geometry(..), Source::Geometry(..)) => operand.text == text,
                (Source::SharedBytes, Source::SharedBytes)
                | (Source::WarpSize, Source::WarpSize)
                | (Source::Cooperative, Source::Cooperative) => true,
                _ => false,
            });
        Expr::Operand(earlier.unwrap_or_else(|| {
            self.found.push(Operand {
                text,
                written: Blame::on(written),
                source,
                guarded: false,
                ceilings: Vec::new(),
            });
            self.found.len() - 1
        }))
    }
}

/// Says why `reading` makes no sense for `place`, where the syntax of its parameter shows that.
fn misuse(param: &Param, place: &Place, reading: Reading) -> Option<String> {
    let name = &param.name;
    let written = text::tokens(&param.written);
    let is_value = matches!(reading, Reading::Integer | Reading::Flag);
    Some(match (&param.ty, place.steps.first()) {
        (ty, _) if ty.is_opaque() => return None,
        (ParamType::Slice { .. } | ParamType::Pointer { .. }, Some(Step::Index(_))) => {
            "a contract cannot read device memory".into()
        }
        (ParamType::Slice { .. }, step) if is_value || step.is_some() => {
            format!(
                "`{name}` is a slice; a contract can use `{name}.len()` and `aligned({name}, 16)`"
            )
        }
        (ParamType::Pointer { .. }, step) if reading != Reading::Address || step.is_some() => {
            format!("`{name}` is a raw pointer; a contract can use only `aligned({name}, 16)`")
        }
        (ParamType::Value(_), Some(_)) => format!("`{name}` is a `{written}`, which has no parts"),
        (ParamType::Value(_), _) if !is_value => format!("`{name}` is a `{written}`, not a slice"),
        (ParamType::Value(ty), _) if is_float(ty) => {
            format!("`{name}` is an `{written}`, and a contract computes with integers only")
        }
        _ => return None,
    })
}

fn is_float(ty: &syn::Type) -> bool {
    types::primitive(ty).is_some_and(|name| name == "f32" || name == "f64")
}

/// Recognises `shared_bytes`, `grid.x` and the like.
fn launch_property(expr: &syn::Expr) -> Option<(&Ident, Source)> {
    let syn::Expr::Field(field) = ungroup(expr) else {
        let name = word(expr)?;
        let source = match name.to_string().as_str() {
            SHARED_BYTES => Source::SharedBytes,
            WARP_SIZE => Source::WarpSize,
            COOPERATIVE => Source::Cooperative,
            _ => return None,
        };
        return Some((name, source));
    };
    let (name, Member::Named(axis)) = (word(&field.base)?, &field.member) else {
        return None;
    };
    let extent = GEOMETRY.into_iter().find(|extent| name == extent)?;
    let axis = AXES.iter().position(|known| axis == known)?;
    Some((name, Source::Geometry(extent, axis)))
}

fn word(expr: &syn::Expr) -> Option<&Ident> {
    match ungroup(expr) {
        syn::Expr::Path(path) if path.qself.is_none() => path.path.get_ident(),
        _ => None,
    }
}
