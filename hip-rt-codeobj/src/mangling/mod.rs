//! Itanium C++ names, read into types.
//!
//! Demangling libraries give only text, from which a pack or a dependent type cannot be recovered.

mod expression;
mod names;
mod parser;
mod resolve;
mod types;

use parser::Parser;
use resolve::Resolver;

use crate::Type;

/// What a linker name tells.
#[derive(Clone, Debug, Default)]
pub(crate) struct Demangled {
    /// With namespaces, without template arguments. The linker name itself if it is not mangled.
    pub name: String,
    pub template_args: Option<Vec<String>>,
    /// `None` for a variable, an `extern "C"` function, and a list that could not be read.
    pub parameters: Option<Vec<Type>>,
    /// Whether it is `static` or in an anonymous namespace, so that other units may reuse the name.
    pub is_internal: bool,
}

impl Demangled {
    pub fn of(symbol: &str) -> Self {
        Self::parse(symbol).unwrap_or_else(|| Self {
            name: symbol.to_owned(),
            ..Self::default()
        })
    }

    fn parse(symbol: &str) -> Option<Self> {
        let mut parser = Parser::new(symbol.strip_prefix("_Z")?);
        let name = parser.name()?;
        let (base, args) = parser.split_template(name);
        let parameters = parser.function_types(args.is_some());

        let mut resolver = Resolver::new(
            &parser.nodes,
            args.as_deref().unwrap_or_default(),
            symbol.len(),
        );
        let name = resolver.single(base)?.name().to_owned();
        let template_args = match &args {
            Some(args) => Some(resolver.list(args)?.iter().map(Type::spelled).collect()),
            None => None,
        };
        let parameters = parameters.and_then(|types| resolver.list(&types));
        Some(Self {
            name,
            template_args,
            parameters,
            is_internal: parser.is_internal,
        })
    }

    pub fn instance_name(&self) -> String {
        instance_name(&self.name, self.template_args.as_deref())
    }

    pub fn parameter_names(&self) -> Option<Vec<String>> {
        Some(
            self.parameters
                .as_ref()?
                .iter()
                .map(Type::spelled)
                .collect(),
        )
    }

    /// As demanglers print it, with the result that only a template's name states.
    pub fn declaration(&self) -> String {
        let states_result = self.template_args.is_some() && self.parameters.is_some();
        [if states_result { "void " } else { "" }, &self.full_name()].concat()
    }

    /// The instance's name and its parameter list, which sets it apart from its overloads.
    pub fn full_name(&self) -> String {
        let parameters = self
            .parameter_names()
            .map(|names| format!("({})", names.join(", ")));
        self.instance_name() + &parameters.unwrap_or_default()
    }
}

pub(crate) fn instance_name(name: &str, template_args: Option<&[String]>) -> String {
    match template_args {
        Some(args) => [name, "<", &args.join(", "), ">"].concat(),
        None => name.to_owned(),
    }
}

/// The linker name of a kernel or variable as C++, or the name itself if it is not mangled.
///
/// ```
/// assert_eq!(hip_rt_codeobj::demangle("_Z4fillPii"), "fill(int*, int)");
/// ```
pub fn demangle(symbol: &str) -> String {
    Demangled::of(symbol).declaration()
}
