//! Turns the parsed tree into types, putting in template arguments and expanding packs.

use super::parser::{Id, Node};
use crate::{Type, TypeKind, limits};

pub(super) struct Resolver<'a> {
    nodes: &'a [Node<'a>],
    template_args: &'a [Id],
    /// Work left, in bytes of names. Substitutions let a short name stand for an enormous one.
    budget: usize,
    depth: u64,
    /// How many template parameters have been put in, to tell which scopes depend on one.
    parameters_used: usize,
    expansion: Expansion,
}

/// The state of the innermost pack expansion.
#[derive(Clone, Copy, Default)]
struct Expansion {
    index: usize,
    /// Known once the pattern has reached its pack.
    len: Option<usize>,
}

impl<'a> Resolver<'a> {
    pub fn new(nodes: &'a [Node<'a>], template_args: &'a [Id], mangled_len: usize) -> Self {
        let budget = mangled_len.saturating_mul(limits::DEMANGLING_RATIO as usize) + (64 << 10);
        Self {
            nodes,
            template_args,
            budget,
            depth: 0,
            parameters_used: 0,
            expansion: Expansion::default(),
        }
    }

    /// Resolves a list, in which a pack stands for any number of items.
    pub fn list(&mut self, ids: &[Id]) -> Option<Vec<Type>> {
        let mut types = Vec::with_capacity(ids.len());
        for &id in ids {
            match &self.nodes[id] {
                Node::Pack(items) => types.extend(self.step(|this| this.list(items))?),
                Node::Expansion(pattern) => types.extend(self.step(|this| this.expand(*pattern))?),
                _ => types.push(self.single(id)?),
            }
        }
        Some(types)
    }

    pub fn single(&mut self, id: Id) -> Option<Type> {
        let ty = self.step(|this| this.build(id))?;
        self.budget = self.budget.checked_sub(ty.name().len())?;
        Some(ty)
    }

    /// Goes one level down, and pays for the visit.
    fn step<T>(&mut self, visit: impl FnOnce(&mut Self) -> Option<T>) -> Option<T> {
        const COST: usize = 16;
        self.budget = self
            .budget
            .checked_sub(COST)
            .filter(|_| self.depth < limits::NESTING)?;
        self.depth += 1;
        let result = visit(self);
        self.depth -= 1;
        result
    }

    fn expand(&mut self, pattern: Id) -> Option<Vec<Type>> {
        let outer = std::mem::take(&mut self.expansion);
        let mut types = vec![self.single(pattern)?];
        let len = self.expansion.len.unwrap_or(1);
        for index in 1..len {
            self.expansion.index = index;
            types.push(self.single(pattern)?);
        }
        types.truncate(len);
        self.expansion = outer;
        Some(types)
    }

    fn build(&mut self, id: Id) -> Option<Type> {
        let unknown = |name: &str| Type::new(name, TypeKind::Unknown);
        Some(match &self.nodes[id] {
            Node::Builtin(name) => Type::builtin(name),
            Node::Name(name) => Type::named(name),
            Node::Other(name) => unknown(name),
            Node::Const(inner) => self.single(*inner)?.with_const(true),
            Node::Pointer { pointee, sign } => match self.single(*pointee)? {
                // A reference to a reference is that reference.
                reference if reference.name().ends_with('&') => reference,
                pointee => Type::pointer_to(pointee, sign),
            },
            Node::Parameter(index) => self.parameter(*index)?,
            Node::Literal { ty, value } => unknown(&literal(self.single(*ty)?.name(), value)),
            Node::Pack(_) | Node::Expansion(_) => unknown("..."),
            Node::Nested { scope, name } => {
                let used_before = self.parameters_used;
                let scope = self.single(*scope)?;
                // A member of a scope that depends on a template parameter may be any alias.
                let is_dependent =
                    self.parameters_used > used_before || matches!(scope.kind(), TypeKind::Unknown);
                let name = [scope.name(), "::", self.single(*name)?.name()].concat();
                Type::new(
                    &name,
                    if is_dependent {
                        TypeKind::Unknown
                    } else {
                        TypeKind::Opaque
                    },
                )
            }
            Node::Template { name, args } => {
                let is_parameter = matches!(self.nodes[*name], Node::Parameter(_));
                let template = self.single(*name)?;
                let args = self.list(args)?;
                let spelled: Vec<_> = args.iter().map(Type::spelled).collect();
                let name = super::instance_name(template.name(), Some(&spelled));
                let may_be_alias = is_parameter || matches!(template.kind(), TypeKind::Unknown);
                match Type::named(&name) {
                    _ if may_be_alias => unknown(&name),
                    ty if matches!(ty.kind(), TypeKind::Opaque)
                        && template.name() == "HIP_vector_type" =>
                    {
                        unknown(&name)
                    }
                    ty => ty,
                }
            }
            Node::Array { element, len } => match (self.single(*element)?, self.length(*len)?) {
                (element, Some(len)) => Type::array_of(element, len.into()),
                (element, None) => unknown(&format!("{}[]", element.spelled())),
            },
            Node::Vector { element, len } => {
                let (element, len) = (self.single(*element)?, self.length(*len)?.unwrap_or(0));
                let name = format!("{} vector[{len}]", element.name());
                match element.kind() {
                    TypeKind::Scalar(scalar) if len > 0 => Type::native_vector(&name, *scalar, len),
                    _ => unknown(&name),
                }
            }
        })
    }

    fn parameter(&mut self, index: usize) -> Option<Type> {
        self.parameters_used += 1;
        let mut arg = self.template_args.get(index);
        if let Some(Node::Pack(items)) = arg.map(|&id| &self.nodes[id]) {
            self.expansion.len = Some(items.len());
            arg = items.get(self.expansion.index);
        }
        match arg {
            Some(&arg) => self.single(arg),
            None => Some(Type::new("auto", TypeKind::Unknown)),
        }
    }

    /// The value of a length, if it is a plain number.
    fn length(&mut self, id: Id) -> Option<Option<u32>> {
        Some(
            self.single(id)?
                .name()
                .trim_end_matches(['u', 'l'])
                .parse()
                .ok(),
        )
    }
}

fn literal(ty: &str, value: &str) -> String {
    let value = value
        .strip_prefix('n')
        .map_or(value.to_owned(), |digits| format!("-{digits}"));
    match ty {
        "bool" => (value != "0").to_string(),
        "int" => value,
        "unsigned int" => value + "u",
        "long" => value + "l",
        "unsigned long" => value + "ul",
        "long long" => value + "ll",
        "unsigned long long" => value + "ull",
        _ => format!("({ty}){value}"),
    }
}
