//! The structs that the declarations need.

use std::collections::HashMap;

use hip_rt::codeobj::{Field, Type, TypeKind};

use super::names::{Scope, simplified};
use super::types::RustType;
use crate::text::printable;

/// No real struct has more fields, bases included.
const MOST_FIELDS: usize = 4096;
/// The largest alignment that Rust has.
const MOST_ALIGN: u64 = 1 << 29;

/// Where a type is used, which decides how it is written.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Flavor {
    /// As an argument.
    Argument,
    /// As an argument that the C++ source packs.
    Packed,
    /// In device memory, which takes only `Pod`: no padding, no `bool` and no `DevicePtr`.
    Memory,
    /// In device memory, inside a packed struct.
    PackedMemory,
}

impl Flavor {
    pub fn is_packed(self) -> bool {
        matches!(self, Self::Packed | Self::PackedMemory)
    }

    pub fn is_memory(self) -> bool {
        matches!(self, Self::Memory | Self::PackedMemory)
    }
}

pub struct Structs {
    names: Scope,
    /// By the address of the C++ type's shared description, since types nest exponentially.
    converted: HashMap<(*const TypeKind, Flavor), Option<RustType>>,
    /// The names given, by the C++ name, the `repr` and the fields.
    defined: HashMap<[String; 3], String>,
    /// The definitions, in Rust.
    pub source: String,
}

/// The body of a struct, while its fields are added.
#[derive(Default)]
struct Body {
    names: Scope,
    text: String,
    end: u64,
    align: u64,
    is_pod: bool,
    has_pointer: bool,
}

impl Body {
    fn new() -> Self {
        Self {
            align: 1,
            is_pod: true,
            ..Self::default()
        }
    }

    fn push(&mut self, name: &str, ty: &RustType) {
        self.text += &format!(
            "    pub {}: {},\n",
            self.names.value_name(name, "field"),
            ty.text
        );
        self.end += ty.size;
        self.align = self.align.max(ty.align);
        self.is_pod &= ty.is_pod;
        self.has_pointer |= ty.has_pointer;
    }

    /// Moves on to `offset`, leaving the gap to `repr(C)` where alignment to `align` explains it.
    fn pad_to(&mut self, offset: u64, align: u64, flavor: Flavor) -> Option<()> {
        let gap = offset.checked_sub(self.end)?;
        if gap > 0 && flavor == Flavor::Argument && self.end.next_multiple_of(align) == offset {
            (self.end, self.is_pod) = (offset, false);
        } else if gap > 0 {
            self.push("padding", &RustType::plain(format!("[u8; {gap}]"), gap, 1));
        }
        Some(())
    }
}

impl Structs {
    pub fn new(names: Scope) -> Self {
        Self {
            names,
            converted: HashMap::new(),
            defined: HashMap::new(),
            source: String::new(),
        }
    }

    pub fn structure(&mut self, ty: &Type, flavor: Flavor) -> Option<RustType> {
        let key = (std::ptr::from_ref(ty.kind()), flavor);
        if !self.converted.contains_key(&key) {
            let rust = self.convert(ty, flavor);
            self.converted.insert(key, rust);
        }
        self.converted[&key].clone()
    }

    fn convert(&mut self, ty: &Type, flavor: Flavor) -> Option<RustType> {
        let size = ty.size().filter(|&size| size <= u32::MAX.into())?;
        let mut fields = Vec::new();
        flatten(ty, 0, &mut fields, &mut { MOST_FIELDS })?;
        fields.sort_by_key(|(offset, _)| *offset);

        // Debug information does not say that a struct is packed, but its layout may.
        let align = ty.align().unwrap_or(1);
        let is_aligned = |(offset, field): &(u64, &Field)| {
            let natural = field.ty.align().unwrap_or(1);
            natural <= align && offset.is_multiple_of(natural)
        };
        let is_packed =
            flavor.is_packed() || !size.is_multiple_of(align) || !fields.iter().all(is_aligned);
        let inner = match flavor {
            Flavor::Argument if is_packed => Flavor::Packed,
            Flavor::Memory if is_packed => Flavor::PackedMemory,
            other => other,
        };

        let mut body = Body::new();
        for (offset, field) in fields {
            let rust = self
                .value(&field.ty, inner)
                .filter(|rust| offset.saturating_add(rust.size) <= size)?;
            body.pad_to(offset, rust.align, inner)?;
            body.push(field.name.as_deref().unwrap_or_default(), &rust);
        }
        let align = if is_packed { 1 } else { align.max(body.align) };
        body.pad_to(size, align, inner)?;
        let repr = match align {
            _ if is_packed => "C, packed".to_owned(),
            _ if align == body.align => "C".to_owned(),
            _ => format!("C, align({align})"),
        };
        let is_possible = align <= MOST_ALIGN
            && !(is_packed && body.has_pointer)
            && (body.is_pod || !flavor.is_memory());
        is_possible.then(|| self.define(ty.name(), repr, &body, align))
    }

    /// A struct that holds only `inner`, and raises its alignment.
    pub fn aligned(&mut self, inner: RustType, align: u64, name: &str) -> Option<RustType> {
        let mut body = Body::new();
        body.push("value", &inner);
        let is_possible = align <= MOST_ALIGN && inner.size.is_multiple_of(align);
        is_possible.then(|| self.define(name, format!("C, align({align})"), &body, align))
    }

    fn define(&mut self, cxx_name: &str, repr: String, body: &Body, align: u64) -> RustType {
        let key = [cxx_name.to_owned(), repr, body.text.clone()];
        let name = self.defined.entry(key).or_insert_with_key(|[_, repr, fields]| {
            let name = self.names.type_name(&simplified(cxx_name), "unnamed");
            let copy = if body.has_pointer { "" } else { " Copy," };
            self.source += &format!(
                "/// `{}`\n#[derive(Clone,{copy} Debug, hip_rt::KernelArg)]\n#[repr({repr})]\npub struct {name} {{\n{fields}}}\n\n",
                printable(if cxx_name.is_empty() { "struct" } else { cxx_name })
            );
            if body.is_pod {
                self.source += &format!(
                    "// SAFETY: zero is a value of every field.\nunsafe impl hip_rt::Zeroable for {name} {{}}\n\
                     // SAFETY: every field is `Pod`, and there is no padding.\nunsafe impl hip_rt::Pod for {name} {{}}\n\n"
                );
            }
            name
        });
        RustType {
            text: name.clone(),
            size: body.end,
            align,
            is_pod: body.is_pod,
            has_pointer: body.has_pointer,
        }
    }
}

/// Gathers a struct's own fields and those of its bases, without any that hold nothing.
fn flatten<'a>(
    ty: &'a Type,
    start: u64,
    out: &mut Vec<(u64, &'a Field)>,
    budget: &mut usize,
) -> Option<()> {
    let TypeKind::Struct(fields) = ty.kind() else {
        return None;
    };
    for field in fields {
        *budget = budget.checked_sub(1)?;
        let offset = start.checked_add(field.offset)?;
        match field.ty.kind() {
            TypeKind::Struct(inner) if field.name.is_none() || inner.is_empty() => {
                flatten(&field.ty, offset, out, budget)?
            }
            _ if field.ty.size().is_none_or(|size| size == 0) => {}
            _ => out.push((offset, field)),
        }
    }
    Some(())
}
