//! The DWARF entries that describe declarations, gathered into one table.

use gimli::constants as dw;

use super::{Attribute, Dwarf, Slice, Unit, for_each_unit, text};

/// The offset of an entry in `.debug_info`.
pub(super) type Offset = usize;

pub(super) struct Entry<'a> {
    pub offset: Offset,
    pub tag: gimli::DwTag,
    pub parent: Option<Offset>,
    pub children: Vec<Offset>,
    pub facts: Facts<'a>,
}

/// The attributes that matter here.
#[derive(Default)]
pub(super) struct Facts<'a> {
    pub name: Option<&'a str>,
    pub linkage_name: Option<&'a str>,
    pub ty: Option<Offset>,
    /// The declaration or abstract instance that holds the attributes missing here.
    pub origin: Option<Offset>,
    pub address: Option<u64>,
    pub size: Option<u64>,
    pub align: Option<u64>,
    pub member_offset: Option<u64>,
    pub count: Option<u64>,
    pub encoding: Option<gimli::DwAte>,
    pub is_declaration: bool,
    pub is_bit_field: bool,
    pub is_vector: bool,
}

/// Entries, ordered by offset.
pub(super) struct Entries<'a>(Vec<Entry<'a>>);

impl<'a> Entries<'a> {
    pub fn all(&self) -> &[Entry<'a>] {
        &self.0
    }

    pub fn get(&self, offset: Offset) -> Option<&Entry<'a>> {
        self.0
            .binary_search_by_key(&offset, |entry| entry.offset)
            .ok()
            .map(|index| &self.0[index])
    }

    pub fn children(&self, entry: &Entry) -> impl Iterator<Item = &Entry<'a>> {
        entry.children.iter().filter_map(|&child| self.get(child))
    }

    /// An attribute of `entry`, or else of the entries that it completes.
    pub fn inherited<T>(
        &self,
        entry: &Entry<'a>,
        fact: impl Fn(&Facts<'a>) -> Option<T>,
    ) -> Option<T> {
        let chain = std::iter::successors(Some(entry), |entry| self.get(entry.facts.origin?));
        // An instance, its abstract definition, and that one's declaration.
        chain.take(3).find_map(|entry| fact(&entry.facts))
    }
}

pub(super) fn read<'a>(dwarf: &Dwarf<'a>) -> Entries<'a> {
    let mut entries = Vec::new();
    let mut complete = 0;
    let result = for_each_unit(dwarf, |unit| {
        read_unit(unit, &mut entries)?;
        complete = entries.len();
        Ok(())
    });
    // Half of a struct would be worse than none of it.
    if result.is_err() {
        entries.truncate(complete);
    }
    Entries(entries)
}

fn read_unit<'a>(unit: Unit<'_, 'a>, entries: &mut Vec<Entry<'a>>) -> gimli::Result<()> {
    // The depth and the index of each enclosing entry.
    let mut ancestors: Vec<(isize, usize)> = Vec::new();
    let mut attributes = Vec::new();
    let mut input = unit.entries_raw(None)?;
    while !input.is_empty() {
        let (depth, offset) = (input.next_depth(), input.next_offset());
        let Some(form) = input.read_abbreviation()? else {
            continue;
        };
        while ancestors.last().is_some_and(|&(outer, _)| outer >= depth) {
            ancestors.pop();
        }
        let parent = ancestors.last().filter(|&&(outer, _)| outer == depth - 1);
        let parent = parent.map(|&(_, index)| &mut entries[index]);
        if !is_wanted(form.tag(), parent.as_deref()) {
            input.skip_attributes(form.attributes())?;
            continue;
        }

        input.read_attributes(form.attributes(), &mut attributes)?;
        let offset = offset.to_unit_section_offset(&unit.header).0;
        let parent = parent.map(|parent| {
            parent.children.push(offset);
            parent.offset
        });
        ancestors.push((depth, entries.len()));
        entries.push(Entry {
            offset,
            tag: form.tag(),
            parent,
            children: Vec::new(),
            facts: facts(unit, &attributes),
        });
    }
    Ok(())
}

/// Most entries describe the insides of functions, which declare nothing that a caller sees.
fn is_wanted(tag: gimli::DwTag, parent: Option<&Entry>) -> bool {
    let is_function = |entry: &Entry| entry.tag == dw::DW_TAG_subprogram;
    match tag {
        dw::DW_TAG_formal_parameter => {
            parent.is_some_and(|parent| is_function(parent) && !parent.facts.is_declaration)
        }
        dw::DW_TAG_variable => parent.is_some_and(|parent| !is_function(parent)),
        dw::DW_TAG_inlined_subroutine
        | dw::DW_TAG_lexical_block
        | dw::DW_TAG_call_site
        | dw::DW_TAG_imported_declaration
        | dw::DW_TAG_template_type_parameter
        | dw::DW_TAG_template_value_parameter => false,
        _ => true,
    }
}

fn facts<'a>(unit: Unit<'_, 'a>, attributes: &[gimli::Attribute<Slice<'a>>]) -> Facts<'a> {
    let reference = |value| match value {
        Attribute::UnitRef(offset) if offset.is_in_bounds(&unit.header) => {
            offset.to_unit_section_offset(&unit.header).0
        }
        Attribute::DebugInfoRef(offset) => offset.0,
        // No entry has this offset, so the type is unknown and not `void`.
        _ => Offset::MAX,
    };
    let mut facts = Facts::default();
    for attribute in attributes {
        let (value, number) = (attribute.value(), attribute.udata_value());
        match attribute.name() {
            dw::DW_AT_name => facts.name = text(unit, value),
            dw::DW_AT_linkage_name => facts.linkage_name = text(unit, value),
            dw::DW_AT_type => facts.ty = Some(reference(value)),
            dw::DW_AT_abstract_origin | dw::DW_AT_specification => {
                facts.origin = Some(reference(value))
            }
            dw::DW_AT_low_pc => facts.address = unit.attr_address(value).ok().flatten(),
            dw::DW_AT_byte_size => facts.size = number,
            dw::DW_AT_alignment => facts.align = number.filter(|align| align.is_power_of_two()),
            dw::DW_AT_data_member_location => facts.member_offset = number,
            dw::DW_AT_count => facts.count = number,
            dw::DW_AT_upper_bound => facts.count = number.and_then(|last| last.checked_add(1)),
            dw::DW_AT_encoding => facts.encoding = attribute.u8_value().map(gimli::DwAte),
            dw::DW_AT_declaration => facts.is_declaration = true,
            dw::DW_AT_bit_size => facts.is_bit_field = true,
            dw::DW_AT_GNU_vector => facts.is_vector = true,
            _ => {}
        }
    }
    facts
}
