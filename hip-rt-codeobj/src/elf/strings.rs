//! ELF string tables.

use std::borrow::Cow;
use std::ffi::CStr;

use crate::Result;
use crate::error::invalid;

/// Hands out names, but not many more bytes than the table has.
///
/// Names may overlap, so without that budget a small file could hold gigabytes of them.
pub(super) struct Strings<'a> {
    table: &'a [u8],
    budget: usize,
}

impl<'a> Strings<'a> {
    pub fn new(table: &'a [u8]) -> Self {
        Self {
            table,
            budget: table.len().saturating_mul(16).saturating_add(1 << 20),
        }
    }

    pub fn get(&mut self, offset: u32) -> Result<Cow<'a, str>> {
        let name = (self.table.get(offset as usize..))
            .and_then(|rest| CStr::from_bytes_until_nul(rest).ok())
            .ok_or_else(|| invalid!("its name lies outside the string table"))?;
        self.budget = (self.budget.checked_sub(name.count_bytes()))
            .ok_or_else(|| invalid!("its name overlaps too many others"))?;
        Ok(name.to_string_lossy())
    }
}
