//! Kernel parameters and variables, with their types, from DWARF entries.

use std::collections::{HashMap, HashSet};

use gimli::constants as dw;

use super::entries::{Entries, Entry, Offset};
use crate::{Field, Parameter, Scalar, Type, TypeKind, limits};

#[derive(Default)]
pub(super) struct Declarations {
    /// By entry address.
    pub kernels: HashMap<u64, Vec<Parameter>>,
    /// By linker name.
    pub variables: HashMap<String, Type>,
}

impl Declarations {
    pub fn read(entries: &Entries, kernel_entries: &[u64]) -> Self {
        let kernel_entries: HashSet<_> = kernel_entries.iter().collect();
        let mut types = Types {
            entries,
            built: HashMap::new(),
            depth: 0,
        };
        let mut found = Self::default();
        for entry in entries.all() {
            match (entry.tag, entry.facts.address) {
                (dw::DW_TAG_subprogram, Some(address)) if kernel_entries.contains(&address) => {
                    let parameters = entries
                        .children(entry)
                        .filter(|child| child.tag == dw::DW_TAG_formal_parameter);
                    found.kernels.insert(
                        address,
                        parameters.map(|entry| types.parameter(entry)).collect(),
                    );
                }
                (dw::DW_TAG_variable, _) => found.variables.extend(types.variable(entry)),
                _ => {}
            }
        }
        found
    }
}

struct Types<'e, 'a> {
    entries: &'e Entries<'a>,
    /// Each struct, enum and array is built once, which keeps the work linear.
    built: HashMap<Offset, Type>,
    depth: u64,
}

/// These names are only ever shown, so an absurdly long one is cut short.
fn shortened(name: &str) -> &str {
    const MOST: usize = 1024;
    name.char_indices()
        .nth(MOST)
        .map_or(name, |(end, _)| &name[..end])
}

impl<'a> Types<'_, 'a> {
    fn parameter(&mut self, entry: &Entry<'a>) -> Parameter {
        let name = self.entries.inherited(entry, |facts| facts.name);
        Parameter {
            name: name.map(|name| shortened(name).to_owned()),
            ty: self.type_of(entry),
        }
    }

    fn variable(&mut self, entry: &Entry<'a>) -> Option<(String, Type)> {
        let scope = self.entries.get(entry.parent?)?;
        let plain_name = entry
            .facts
            .name
            .filter(|_| scope.tag == dw::DW_TAG_compile_unit);
        let name = self
            .entries
            .inherited(entry, |facts| facts.linkage_name)
            .or(plain_name)?;
        Some((shortened(name).to_owned(), self.type_of(entry)))
    }

    /// The type that `entry` refers to, which is `void` if it refers to none.
    fn type_of(&mut self, entry: &Entry<'a>) -> Type {
        let Some(offset) = self.entries.inherited(entry, |facts| facts.ty) else {
            return Type::builtin("void");
        };
        if let Some(ty) = self.built.get(&offset) {
            return ty.clone();
        }
        let Some(target) = self
            .entries
            .get(offset)
            .filter(|_| self.depth < limits::NESTING)
        else {
            return Type::unknown();
        };
        self.depth += 1;
        let ty = self
            .build(target)
            .with_layout(target.facts.size, target.facts.align);
        self.depth -= 1;
        if !target.children.is_empty() || self.built.contains_key(&offset) {
            self.built.insert(offset, ty.clone());
        }
        ty
    }

    fn build(&mut self, entry: &Entry<'a>) -> Type {
        match entry.tag {
            dw::DW_TAG_base_type => Type::new(
                &self.name(entry),
                scalar(entry).map_or(TypeKind::Unknown, TypeKind::Scalar),
            ),
            dw::DW_TAG_typedef => self.type_of(entry).with_name(&self.name(entry)),
            dw::DW_TAG_const_type => self.type_of(entry).with_const(true),
            dw::DW_TAG_volatile_type | dw::DW_TAG_restrict_type | dw::DW_TAG_atomic_type => {
                self.type_of(entry)
            }
            dw::DW_TAG_pointer_type => Type::pointer_to(self.type_of(entry), "*"),
            dw::DW_TAG_reference_type | dw::DW_TAG_rvalue_reference_type => {
                Type::pointer_to(self.type_of(entry), "&")
            }
            dw::DW_TAG_array_type => self.array(entry),
            dw::DW_TAG_enumeration_type => match self.type_of(entry).kind() {
                TypeKind::Scalar(stored_as) => {
                    Type::new(&self.name(entry), TypeKind::Enum(*stored_as))
                }
                _ => Type::new(&self.name(entry), TypeKind::Opaque),
            },
            dw::DW_TAG_structure_type | dw::DW_TAG_class_type | dw::DW_TAG_union_type => {
                self.record(entry)
            }
            _ => Type::new(&self.name(entry), TypeKind::Unknown),
        }
    }

    fn array(&mut self, entry: &Entry<'a>) -> Type {
        let ranges = self
            .entries
            .children(entry)
            .filter(|child| child.tag == dw::DW_TAG_subrange_type);
        let lens: Option<Vec<u64>> = ranges.map(|range| range.facts.count).collect();
        let Some(lens) = lens.filter(|lens| (1..=8).contains(&lens.len())) else {
            return Type::unknown();
        };
        let element = self.type_of(entry);
        match (element.kind(), u32::try_from(lens[0])) {
            (TypeKind::Scalar(scalar), Ok(len)) if entry.facts.is_vector => {
                Type::native_vector(&format!("{element} vector[{len}]"), *scalar, len)
            }
            _ => lens.into_iter().rev().fold(element, Type::array_of),
        }
    }

    fn record(&mut self, entry: &Entry<'a>) -> Type {
        let name = self.name(entry);
        let known = Type::named(&name);
        if !matches!(known.kind(), TypeKind::Opaque)
            && entry
                .facts
                .size
                .is_none_or(|size| known.size() == Some(size))
        {
            return known;
        }
        // A field that points back at this struct finds it without its fields.
        let opaque =
            Type::new(&name, TypeKind::Opaque).with_layout(entry.facts.size, entry.facts.align);
        self.built.insert(entry.offset, opaque.clone());

        let is_stored = |child: &&Entry| {
            matches!(child.tag, dw::DW_TAG_member | dw::DW_TAG_inheritance)
                && !child.facts.is_declaration
        };
        let members = self.entries.children(entry).filter(is_stored);
        let fields: Vec<_> = members
            .map(|member| (member, self.parameter(member)))
            .collect();
        let align = fields.iter().try_fold(1, |align, (member, field)| {
            Some(member.facts.align.or(field.ty.align())?.max(align))
        });
        let field = |(member, Parameter { name, ty }): (&Entry, Parameter)| {
            let offset = member
                .facts
                .member_offset
                .filter(|_| !member.facts.is_bit_field)?;
            Some(Field { name, offset, ty })
        };
        let is_struct = entry.tag != dw::DW_TAG_union_type;
        match fields.into_iter().map(field).collect() {
            _ if entry.facts.is_declaration => opaque,
            Some(fields) if is_struct => {
                Type::new(&name, TypeKind::Struct(fields)).with_layout(None, align)
            }
            _ => opaque.with_layout(None, align),
        }
    }

    /// The name of a type, with its namespaces and enclosing classes.
    fn name(&self, entry: &Entry<'a>) -> String {
        let scopes = std::iter::successors(Some(entry), |entry| self.entries.get(entry.parent?));
        let scopes = scopes.take_while(|scope| {
            !matches!(scope.tag, dw::DW_TAG_compile_unit | dw::DW_TAG_subprogram)
        });
        let mut names: Vec<_> = scopes
            .take(8)
            .filter_map(|scope| scope.facts.name.map(shortened))
            .collect();
        names.reverse();
        if entry.facts.name.is_some() {
            names.join("::")
        } else {
            String::new()
        }
    }
}

fn scalar(entry: &Entry) -> Option<Scalar> {
    let name = entry.facts.name.unwrap_or_default();
    let choices: &[Scalar] = match entry.facts.encoding? {
        _ if name == "char" => &[Scalar::Char],
        dw::DW_ATE_boolean => &[Scalar::Bool],
        dw::DW_ATE_float if name.contains("bf16") => &[Scalar::Bf16],
        dw::DW_ATE_float => &[Scalar::F16, Scalar::F32, Scalar::F64],
        dw::DW_ATE_signed | dw::DW_ATE_signed_char => &[
            Scalar::I8,
            Scalar::I16,
            Scalar::I32,
            Scalar::I64,
            Scalar::I128,
        ],
        dw::DW_ATE_unsigned | dw::DW_ATE_unsigned_char | dw::DW_ATE_UTF => &[
            Scalar::U8,
            Scalar::U16,
            Scalar::U32,
            Scalar::U64,
            Scalar::U128,
        ],
        _ => &[],
    };
    choices
        .iter()
        .copied()
        .find(|scalar| entry.facts.size == Some(scalar.size().into()))
}
