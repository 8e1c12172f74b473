//! The table of contents of a Clang offload bundle.

use super::Region;
use crate::bytes::Reader;
use crate::error::ensure;
use crate::{Result, Target, limits, magic};

pub(super) struct Table {
    /// Ordered by id.
    pub entries: Vec<TableEntry>,
    /// The end of the table or of its last entry.
    pub size: u64,
}

pub(super) struct TableEntry {
    pub id: String,
    pub offset: u64,
    pub size: u64,
}

impl Table {
    /// Reads the table of the bundle with which `bundle` starts.
    pub fn read(bundle: Region) -> Result<Self> {
        let Self { mut entries, size } = Self::list(bundle)?;
        for TableEntry { id, offset, size } in &entries {
            bundle.part(*offset, *size, format_args!("bundle entry `{id}`"))?;
        }
        entries.sort_by_key(|entry| entry.offset);
        let mut end = size;
        for TableEntry { id, offset, size } in &entries {
            ensure!(
                *offset >= end,
                "bundle entry `{id}` overlaps what comes before it"
            );
            end = offset + size;
        }
        entries.sort_by(|a, b| a.id.cmp(&b.id));
        Ok(Self { entries, size: end })
    }

    /// The table alone, in its own order, for which the start of a bundle is enough.
    pub fn list(bundle: Region) -> Result<Self> {
        const WHAT: &str = "the bundle's header";
        let mut position = 0;
        let mut next = |size: u64| {
            position += size;
            bundle.part(position - size, size, WHAT)?.read()
        };
        ensure!(
            next(magic::BUNDLE.len() as u64)? == magic::BUNDLE,
            "the compressed data is not a bundle"
        );
        let count = Reader::new(&next(8)?, WHAT).u64()?;
        limits::check(
            "the number of bundle entries",
            count,
            limits::BUNDLE_ENTRIES,
        )?;

        let mut entries = Vec::new();
        for _ in 0..count {
            let fields = next(24)?;
            let mut fields = Reader::new(&fields, WHAT);
            let (offset, size, id_size) = (fields.u64()?, fields.u64()?, fields.u64()?);
            limits::check(
                "the size of a bundle entry's id",
                id_size,
                limits::BUNDLE_ID_SIZE,
            )?;
            let id = String::from_utf8_lossy(&next(id_size)?).into_owned();
            if size > 0 {
                entries.push(TableEntry { id, offset, size });
            }
        }
        let size = position;
        Ok(Self { entries, size })
    }
}

impl TableEntry {
    /// The target of an entry that holds AMD GPU code.
    ///
    /// An id is an offload kind, a triple and a target: `hipv4-amdgcn-amd-amdhsa--gfx90a:xnack-`.
    pub fn target(&self) -> Option<Target> {
        let (kind, triple_and_target) = self.id.split_once('-')?;
        let is_device_code = kind != "host" && triple_and_target.starts_with("amdg");
        is_device_code.then(|| triple_and_target.parse().ok())?
    }
}
