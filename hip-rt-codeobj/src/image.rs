//! A file of GPU code, and the choice among its targets.

use std::collections::BTreeSet;
use std::path::Path;

use crate::container::{self, Container, Entry, OpenUnit, Unit};
use crate::source::Source;
use crate::target::Fit;
use crate::{CodeObject, Error, Program, Result, Target};

/// A file of GPU code as a compiler wrote it, for any number of targets.
///
/// Opening one reads only its table of contents. Code objects are read, decompressed and
/// validated when they are asked for, one translation unit at a time.
#[derive(Debug)]
pub struct Image<'a> {
    source: Source<'a>,
    container: Container,
    units: Vec<Unit>,
}

impl Image<'static> {
    /// Opens the image in a file.
    ///
    /// # Errors
    /// Fails if the file cannot be read or holds no GPU code.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        Self::new(Source::open(path.as_ref())?)
    }
}

impl<'a> Image<'a> {
    /// Opens an image in memory, at any alignment.
    ///
    /// # Errors
    /// Fails if the bytes hold no GPU code.
    pub fn parse(bytes: &'a [u8]) -> Result<Self> {
        Self::new(Source::Memory(bytes.into()))
    }

    fn new(source: Source<'a>) -> Result<Self> {
        let (container, units) = container::scan(source.region())?;
        Ok(Self {
            source,
            container,
            units,
        })
    }

    /// The outermost format.
    pub fn container(&self) -> Container {
        self.container
    }

    /// How many translation units it has. Only a host binary has more than one, as a rule.
    pub fn unit_count(&self) -> usize {
        self.units.len()
    }

    /// The targets of its first translation unit, which as a rule are those of the others too.
    ///
    /// Of a bundle this reads, and decompresses, only the start, so it is quick however large that is.
    ///
    /// # Errors
    /// Fails if the table of contents is invalid, or lists no machine code.
    pub fn targets(&self) -> Result<Vec<Target>> {
        let targets = |unit: &Unit| unit.targets(self.source.region());
        self.units.first().map_or(Ok(Vec::new()), targets)
    }

    /// The best code for `device` from each translation unit.
    ///
    /// Code for the device's own processor beats generic code, and code for the device's feature
    /// settings beats code that accepts any setting. A cubin beats PTX. Entries for other devices
    /// are not read.
    ///
    /// # Errors
    /// Fails with [`Error::WrongTarget`] if nothing runs on `device`, and if a chosen code object
    /// is invalid.
    pub fn select(&self, device: &Target) -> Result<Program> {
        let mut available = BTreeSet::new();
        let mut choices = Vec::new();
        for unit in &self.units {
            let unit = unit.open(self.source.region())?;
            available.extend(unit.entries().iter().map(|entry| entry.target.clone()));
            let choice = best(unit.entries(), |entry| {
                entry.target.fit(entry.format, device)
            });
            choices.push(choice.map(|entry| self.load(&unit, entry)).transpose()?);
        }
        if choices.iter().all(Option::is_none) {
            let available = available.into_iter().collect();
            return Err(Error::WrongTarget {
                device: device.clone(),
                available,
            });
        }
        Ok(Program::new(device.clone(), choices))
    }

    /// One program for each target in the image, ordered by target.
    ///
    /// # Errors
    /// Fails if any code object is invalid.
    pub fn programs(&self) -> Result<Vec<Program>> {
        let objects = self.code_objects().collect::<Result<Vec<_>>>()?;
        let targets: BTreeSet<_> = objects.iter().map(CodeObject::target).collect();
        let program = |target: &Target| {
            let choose = |unit| {
                best(unit, |object: &CodeObject| {
                    object.target().fit(object.format(), target)
                })
            };
            let units = objects.chunk_by(|a, b| a.unit() == b.unit());
            Program::new(
                target.clone(),
                units.map(|unit| choose(unit).cloned()).collect(),
            )
        };
        Ok(targets.into_iter().map(program).collect())
    }

    /// Every code object, ordered by translation unit and within a bundle by id.
    ///
    /// Each is read as the iterator reaches it.
    pub fn code_objects(&self) -> impl Iterator<Item = Result<CodeObject>> {
        self.units.iter().flat_map(move |unit| {
            let unit = unit.open(self.source.region());
            let count = unit.as_ref().map_or(1, |unit| unit.entries().len());
            (0..count).map(move |index| {
                let unit = unit.as_ref().map_err(Error::clone)?;
                self.load(unit, &unit.entries()[index])
            })
        })
    }

    /// One of several units may have no usable kernel, since the others' would be lost with it.
    fn load(&self, unit: &OpenUnit, entry: &Entry) -> Result<CodeObject> {
        let object = unit.load(entry)?;
        match self.unit_count() {
            1 => object.unless_all_unusable(),
            _ => Ok(object),
        }
    }
}

/// The item that fits best, and the first of those that tie.
fn best<T>(items: &[T], fit: impl Fn(&T) -> Option<Fit>) -> Option<&T> {
    let ranked = items
        .iter()
        .rev()
        .filter_map(|item| Some((fit(item)?, item)));
    ranked.max_by_key(|(fit, _)| *fit).map(|(_, item)| item)
}
