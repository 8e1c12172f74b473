//! One translation unit: the same source, compiled for each of several targets.

use super::bundle::Table;
use super::{Compression, Container, Region, compressed, fatbin};
use crate::error::ensure;
use crate::{CodeObject, Error, Format, Result, Target};

/// Where a translation unit lies in its file.
#[derive(Debug)]
pub(crate) struct Unit {
    index: usize,
    container: Container,
    offset: u64,
    size: u64,
}

/// A translation unit whose entries are known.
pub(crate) struct OpenUnit<'a> {
    index: usize,
    data: Data<'a>,
    entries: Vec<Entry>,
}

enum Data<'a> {
    Stored(Region<'a>),
    Decompressed(Vec<u8>),
}

/// The code for one target.
pub(crate) struct Entry {
    pub target: Target,
    pub format: Format,
    pub(super) code: Code,
}

pub(super) enum Code {
    Read(CodeObject),
    Packed {
        id: String,
        offset: u64,
        size: u64,
        /// The method, and the size once decompressed.
        compression: Option<(Compression, u64)>,
    },
}

impl Unit {
    pub fn new(index: usize, container: Container, region: Region) -> Self {
        Self {
            index,
            container,
            offset: region.start(),
            size: region.size(),
        }
    }

    /// Reads no more of a bundle than its table.
    pub fn targets(&self, file: Region) -> Result<Vec<Target>> {
        let region = file.part(self.offset, self.size, "the bundle")?;
        let entries = match self.container {
            Container::Bundle => device_entries(Table::list(region)?)?,
            Container::CompressedBundle { .. } => {
                let start = compressed::decompress_start(region)?;
                device_entries(Table::list(Region::of(&start))?)?
            }
            _ => self.open(file)?.entries,
        };
        Ok(entries.into_iter().map(|entry| entry.target).collect())
    }

    pub fn open<'a>(&self, file: Region<'a>) -> Result<OpenUnit<'a>> {
        let region = file.part(self.offset, self.size, "the bundle")?;
        let data = match self.container {
            Container::CompressedBundle { .. } => {
                Data::Decompressed(compressed::decompress(region)?)
            }
            _ => Data::Stored(region),
        };
        let entries = match self.container {
            Container::Bare => {
                let object = CodeObject::read(region, self.index, None)?;
                vec![Entry {
                    target: object.target().clone(),
                    format: object.format(),
                    code: Code::Read(object),
                }]
            }
            Container::Fatbin => fatbin::entries(region)?,
            _ => device_entries(Table::read(data.region())?)?,
        };
        Ok(OpenUnit {
            index: self.index,
            data,
            entries,
        })
    }
}

fn device_entries(table: Table) -> Result<Vec<Entry>> {
    let entries: Vec<_> = (table.entries.iter())
        .filter_map(|entry| {
            let (id, offset, size) = (entry.id.clone(), entry.offset, entry.size);
            let code = Code::Packed {
                id,
                offset,
                size,
                compression: None,
            };
            Some(Entry {
                target: entry.target()?,
                format: Format::Amdgpu,
                code,
            })
        })
        .collect();
    if entries.is_empty() {
        let other = table
            .entries
            .first()
            .map(|entry| format!(", only `{}`", entry.id));
        return Err(Error::Unsupported(format!(
            "the bundle has no code for an AMD GPU{}; build it with `--offload-arch=gfx...`",
            other.unwrap_or_default()
        )));
    }
    Ok(entries)
}

impl Data<'_> {
    fn region(&self) -> Region<'_> {
        match self {
            Self::Stored(region) => *region,
            Self::Decompressed(bytes) => Region::of(bytes),
        }
    }
}

impl OpenUnit<'_> {
    pub fn entries(&self) -> &[Entry] {
        &self.entries
    }

    pub fn load(&self, entry: &Entry) -> Result<CodeObject> {
        let (id, stored, compression) = match &entry.code {
            Code::Read(object) => return Ok(object.clone()),
            Code::Packed {
                id,
                offset,
                size,
                compression,
            } => (
                id,
                self.data
                    .region()
                    .part(*offset, *size, "the bundle entry")?,
                *compression,
            ),
        };
        let data = match compression {
            Some((method, size)) => Data::Decompressed(method.decompress(&stored.read()?, size)?),
            None => Data::Stored(stored),
        };
        let object = CodeObject::read(data.region(), self.index, Some((id, &entry.target)))
            .map_err(|error| error.within(format_args!("bundle entry `{id}`")))?;
        // The choice went by the entry, but the runtime goes by the code.
        let built_for = object.target();
        ensure!(
            object.format() == entry.format && built_for.covers(&entry.target, entry.format),
            "bundle entry `{id}` holds code for {built_for}"
        );
        Ok(object)
    }
}
