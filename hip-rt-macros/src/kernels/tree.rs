//! What a `#[kernels]` block says.

use proc_macro2::{Span, TokenStream};
use syn::{Attribute, Expr, Ident, LifetimeParam, LitStr, Type, Visibility};

use super::contract::Contract;
use crate::text;
use crate::types::ParamType;

pub struct Block {
    pub header: Header,
    /// The block's documentation, which goes to the generated type.
    pub docs: Vec<Attribute>,
    /// Its `#[allow]`s, which go to the launchers and the checks.
    pub allowed_lints: Vec<Attribute>,
    /// The user's own `unsafe extern "C" {}`, emptied, for the `unsafe_code` lint to see.
    pub promise: TokenStream,
    pub kernels: Vec<Kernel>,
    pub globals: Vec<Global>,
}

/// The arguments of the attribute.
pub struct Header {
    pub vis: Visibility,
    pub name: Ident,
    pub source: Option<Source>,
}

pub enum Source {
    /// Paths from the crate's manifest.
    Images(Vec<LitStr>),
    /// The name of an output of hip-rt-build.
    Built(LitStr),
}

/// What kernels and globals have in common.
pub struct Item {
    /// Documentation and lint levels, which go to the generated method.
    pub attrs: Vec<Attribute>,
    pub vis: Visibility,
    pub name: Ident,
    pub link_name: Option<LitStr>,
}

impl Item {
    /// The name to look for in the code object.
    pub fn source_name(&self) -> String {
        let link_name = self.link_name.as_ref().map(LitStr::value);
        link_name.unwrap_or_else(|| text::name(&self.name))
    }

    /// Where that name was written.
    pub fn source_span(&self) -> Span {
        self.link_name
            .as_ref()
            .map_or(self.name.span(), LitStr::span)
    }
}

pub struct Kernel {
    pub item: Item,
    pub safe: bool,
    pub lifetimes: Vec<LifetimeParam>,
    pub templates: Vec<Template>,
    pub params: Vec<Param>,
    pub params_span: Span,
    pub contract: Contract,
}

impl Kernel {
    /// The output whose `#[may_alias]` names `input`, with its position.
    pub fn output_over(&self, input: &Param) -> Option<(usize, &Param)> {
        let mut params = self.params.iter().enumerate();
        params.find(|(_, output)| output.may_alias.iter().any(|name| input.is_named(name)))
    }

    /// Every combination of the listed template arguments; the last one varies fastest.
    /// A kernel that is no template has one instance, with no arguments.
    pub fn instances(&self) -> Vec<Instance<'_>> {
        let mut instances = vec![Vec::new()];
        for template in &self.templates {
            instances = instances
                .iter()
                .flat_map(|earlier| {
                    let arguments = template.arguments.iter();
                    arguments.map(move |argument| [&earlier[..], &[(template, argument)]].concat())
                })
                .collect();
        }
        instances
    }
}

/// One argument for each of a kernel's template parameters.
pub type Instance<'a> = Vec<(&'a Template, &'a TemplateArgument)>;

/// `name`, with the instance's arguments if it has any: `scan<f32, 64>`.
pub fn instance_name(name: String, instance: &Instance) -> String {
    if instance.is_empty() {
        return name;
    }
    let spell = |(_, argument): &(_, &TemplateArgument)| match argument {
        // Rust's modules say nothing about C++'s namespaces.
        TemplateArgument::Type(ty) => text::without_modules(ty),
        TemplateArgument::Value { spelling, .. } => spelling.clone(),
    };
    let arguments: Vec<_> = instance.iter().map(spell).collect();
    format!("{name}<{}>", arguments.join(", "))
}

pub struct Param {
    pub name: Ident,
    pub ty: ParamType,
    /// The type as it was written, for errors to point at.
    pub written: Type,
    /// The slices of `#[len_of]`.
    pub length_of: Vec<Ident>,
    /// The inputs of `#[may_alias]`.
    pub may_alias: Vec<Ident>,
}

impl Param {
    /// Begins the names made up for parameters that are written `_`.
    pub const UNNAMED: &str = "__unnamed_";

    /// Whether the launcher works out its value, and so does not take it.
    pub fn is_filled_in(&self) -> bool {
        !self.length_of.is_empty()
    }

    pub fn is_named(&self, name: &Ident) -> bool {
        text::name(&self.name) == text::name(name)
    }

    /// The name as it was written.
    pub fn label(&self) -> String {
        let name = text::name(&self.name);
        if name.starts_with(Self::UNNAMED) {
            "_".into()
        } else {
            name
        }
    }
}

/// A generic parameter, with what `#[instantiate]` lists for it.
pub struct Template {
    pub name: Ident,
    /// The type of a `const` parameter.
    pub value_type: Option<Type>,
    pub arguments: Vec<TemplateArgument>,
    /// The `Real` of `T = [f32, f64] as Real`.
    pub trait_name: Option<Ident>,
}

pub enum TemplateArgument {
    Type(Type),
    Value { written: Expr, spelling: String },
}

impl TemplateArgument {
    pub fn text(&self) -> String {
        match self {
            Self::Type(ty) => text::tokens(ty),
            Self::Value { spelling, .. } => spelling.clone(),
        }
    }
}

pub struct Global {
    pub item: Item,
    pub mutable: bool,
    /// Whether kernels are sound for only some of its values.
    pub is_unsafe: bool,
    pub ty: Type,
}
