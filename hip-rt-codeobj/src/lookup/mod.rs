//! Finds kernels and variables by their linker names or their names in the source.

mod near;
mod query;
mod spelling;

use std::collections::{BTreeSet, HashMap, HashSet};
use std::sync::{Arc, OnceLock};

use query::{Query, unqualified};
use spelling::Tolerance;

use crate::mangling::Demangled;
use crate::{CodeObject, Error, Global, Kernel, Result};

/// Something that has a name.
pub(crate) trait Item: 'static {
    const WHAT: &'static str;

    fn all_in(object: &CodeObject) -> impl Iterator<Item = &Arc<Self>>;
    fn linker_name(&self) -> &str;
    fn source(&self) -> &Demangled;
}

impl Item for Kernel {
    const WHAT: &'static str = "kernel";

    fn all_in(object: &CodeObject) -> impl Iterator<Item = &Arc<Self>> {
        // A name must not come to mean another kernel because its own is unusable.
        object.kernels().iter().chain(object.unusable_kernels())
    }

    fn linker_name(&self) -> &str {
        &self.name
    }

    fn source(&self) -> &Demangled {
        self.demangled()
    }
}

impl Item for Global {
    const WHAT: &'static str = "global";

    fn all_in(object: &CodeObject) -> impl Iterator<Item = &Arc<Self>> {
        object.globals().iter()
    }

    fn linker_name(&self) -> &str {
        &self.name
    }

    fn source(&self) -> &Demangled {
        self.demangled()
    }
}

/// An item and the index of its code object.
pub(crate) type Found<'a, T> = (usize, &'a Arc<T>);

/// Positions in [`Index::items`] by some name, worked out on first use.
type Table = OnceLock<HashMap<String, Vec<usize>>>;

/// The kernels or the variables of a program.
#[derive(Debug)]
pub(crate) struct Index<T> {
    items: Vec<(usize, Arc<T>)>,
    skipped_units: Vec<usize>,
    by_linker_name: Table,
    /// By source name without namespaces. Building it demangles every name.
    by_short_name: Table,
    /// By source name with template arguments, which spares a search of thousands of instances.
    by_instance_name: Table,
}

impl<T: Item> Index<T> {
    pub fn new(objects: &[CodeObject], skipped_units: &[usize]) -> Self {
        let with_index =
            |(index, object)| T::all_in(object).map(move |item| (index, Arc::clone(item)));
        Self {
            items: objects.iter().enumerate().flat_map(with_index).collect(),
            skipped_units: skipped_units.to_vec(),
            by_linker_name: OnceLock::new(),
            by_short_name: OnceLock::new(),
            by_instance_name: OnceLock::new(),
        }
    }

    /// The one item with this name. A linker name wins over source names.
    pub fn find(&self, name: &str) -> Result<Found<'_, T>> {
        match self.with_linker_name(name) {
            exact if exact.is_empty() => only(name, self.candidates(name)?),
            exact => only(name, exact),
        }
    }

    /// Every item that `name` may mean. There is at least one.
    pub fn candidates(&self, name: &str) -> Result<Vec<Found<'_, T>>> {
        let query = Query::parse(name);
        if query.has_template_args() {
            let exact = self.listed(
                &self.by_instance_name,
                |item| item.source().instance_name(),
                name,
            );
            if !exact.is_empty() {
                return Ok(exact);
            }
        }
        let named = self.with_source_name(&query);
        if named.is_empty() {
            let exact = self.with_linker_name(name);
            return if exact.is_empty() {
                Err(self.not_found(name, &query))
            } else {
                Ok(exact)
            };
        }
        let selected = Tolerance::ALL.into_iter().map(|tolerance| {
            named
                .iter()
                .copied()
                .filter(|(_, item)| query.selects(item.source(), tolerance))
                .collect::<Vec<_>>()
        });
        selected
            .into_iter()
            .find(|found| !found.is_empty())
            .ok_or_else(|| {
                let describe = if query.has_template_args() {
                    Demangled::instance_name
                } else {
                    Demangled::full_name
                };
                let instances: BTreeSet<_> = named
                    .iter()
                    .map(|(_, item)| describe(item.source()))
                    .collect();
                Error::MissingInstance {
                    name: name.to_owned(),
                    instances: instances.into_iter().collect(),
                }
            })
    }

    fn with_linker_name(&self, name: &str) -> Vec<Found<'_, T>> {
        self.listed(
            &self.by_linker_name,
            |item| item.linker_name().to_owned(),
            name,
        )
    }

    fn with_source_name(&self, query: &Query) -> Vec<Found<'_, T>> {
        let short = unqualified(query.name);
        let mut found = self.listed(
            &self.by_short_name,
            |item| unqualified(&item.source().name).to_owned(),
            short,
        );
        if found
            .iter()
            .any(|(_, item)| item.source().name == query.name)
        {
            found.retain(|(_, item)| item.source().name == query.name);
        } else {
            found.retain(|(_, item)| query.is_suffix_of(&item.source().name));
        }
        found
    }

    /// The items whose `key` is `name`, through a table that is built on first use.
    fn listed(&self, table: &Table, key: fn(&T) -> String, name: &str) -> Vec<Found<'_, T>> {
        let table = table.get_or_init(|| {
            let mut table: HashMap<_, Vec<_>> = HashMap::new();
            for (position, (_, item)) in self.items.iter().enumerate() {
                table.entry(key(item)).or_default().push(position);
            }
            table
        });
        let positions = table.get(name).map(Vec::as_slice).unwrap_or_default();
        let mut seen = HashSet::new();
        (positions
            .iter()
            .map(|&position| (self.items[position].0, &self.items[position].1)))
        .filter(|(_, item)| !is_same_in_every_unit(&***item) || seen.insert(item.linker_name()))
        .collect()
    }

    fn not_found(&self, name: &str, query: &Query) -> Error {
        let names: BTreeSet<&str> = self
            .items
            .iter()
            .map(|(_, item)| &*item.source().name)
            .collect();
        Error::NotFound {
            what: T::WHAT,
            name: name.to_owned(),
            suggestions: near::suggestions(query.name, names.iter().copied()),
            available: names.into_iter().map(str::to_owned).collect(),
            skipped_units: self.skipped_units.clone(),
        }
    }
}

/// C++ requires all copies of a template's kernel to be alike, unless it is private to its unit.
fn is_same_in_every_unit(item: &impl Item) -> bool {
    let source = item.source();
    source.template_args.is_some() && source.parameters.is_some() && !source.is_internal
}

/// The one candidate, or an error that lists them all.
pub(crate) fn only<'a, T: Item>(name: &str, candidates: Vec<Found<'a, T>>) -> Result<Found<'a, T>> {
    match candidates[..] {
        [found] => Ok(found),
        _ => Err(Error::Ambiguous {
            what: T::WHAT,
            name: name.to_owned(),
            candidates: describe(&candidates),
        }),
    }
}

/// Names that tell the candidates apart.
pub(crate) fn describe<T: Item>(candidates: &[Found<T>]) -> Vec<String> {
    let spans_objects = candidates.windows(2).any(|pair| pair[0].0 != pair[1].0);
    let describe = |(object, item): &Found<T>| match item.source().full_name() {
        name if spans_objects => format!("`{name}` (code object {object})"),
        name => format!("`{name}`"),
    };
    candidates.iter().map(describe).collect()
}
