//! Lets a library that was linked against a newer glibc load on Debian 12's. Only its tables of
//! imports change, and none of its code.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result};
use object::elf::{self, FileHeader64, Vernaux};
use object::read::elf::FileHeader;
use object::{LittleEndian, Pod, U32};

const ENDIAN: LittleEndian = LittleEndian;
const SYSTEM: [(&str, [u32; 2]); 2] = [("GLIBC_", [2, 36]), ("GCC_", [12, 0])];

/// Since 2.38, `strtol`, `sscanf` and their kin are imported with this before their names. The
/// plain ones differ only in not reading `0b` as the start of a binary number.
const C23_PREFIX: &[u8] = b"__isoc23_";

/// What `newer_runtime.c` defines.
const SUPPLIED: [&[u8]; 3] = [b"__inet_ntop_chk", b"__inet_pton_chk", b"__truncsfbf2"];

/// Returns whether it needs `newer_runtime.c`.
pub fn adapt(library: &Path) -> Result<bool> {
    let mut file = fs::read(library)?;
    let (edits, needs_more) =
        edits(&file).with_context(|| format!("cannot read {}", library.display()))?;
    for (offset, bytes) in edits {
        file[offset..][..bytes.len()].copy_from_slice(&bytes);
    }
    fs::write(library, file)?;
    Ok(needs_more)
}

/// An offset in a file, with the bytes to put there.
type Edit = (usize, Vec<u8>);

fn edits(file: &[u8]) -> Result<(Vec<Edit>, bool)> {
    fn edit<T: Pod>(file: &[u8], old: &T, new: T) -> Edit {
        let offset = object::bytes_of(old).as_ptr().addr() - file.as_ptr().addr();
        (offset, object::bytes_of(&new).to_vec())
    }

    let sections = FileHeader64::<LittleEndian>::parse(file)?.sections(ENDIAN, file)?;
    let symbols = sections.symbols(ENDIAN, file, elf::SHT_DYNSYM)?;
    let (Some((mut needs, _)), Some((versions, _))) = (
        sections.gnu_verneed(ENDIAN, file)?,
        sections.gnu_versym(ENDIAN, file)?,
    ) else {
        return Ok((Vec::new(), false));
    };

    let (mut edits, mut too_new, mut needs_more) = (Vec::new(), Vec::new(), false);
    while let Some((_, of_one_library)) = needs.next()? {
        let of_one_library: Vec<&Vernaux<_>> = of_one_library.collect::<Result<_, _>>()?;
        let (new, old): (Vec<&Vernaux<_>>, Vec<_>) = (of_one_library.into_iter())
            .partition(|need| need.name(ENDIAN, symbols.strings()).is_ok_and(is_too_new));
        for need in new {
            too_new.push(need.vna_other.get(ENDIAN));
            // The list cannot shrink. So an entry repeats one that is met, or else is optional,
            // which the loader warns of.
            let mut met = *need;
            match old.first() {
                Some(old) => (met.vna_hash, met.vna_name) = (old.vna_hash, old.vna_name),
                None => met.vna_flags.set(ENDIAN, elf::VER_FLG_WEAK),
            }
            edits.push(edit(file, need, met));
        }
    }
    for (symbol, version) in symbols.iter().zip(versions) {
        if !too_new.contains(&version.0.get(ENDIAN).index()) {
            continue;
        }
        let mut any = *version;
        any.0.set(ENDIAN, elf::VER_NDX_GLOBAL.into());
        edits.push(edit(file, version, any));
        let name = symbols.symbol_name(ENDIAN, symbol)?;
        needs_more |= SUPPLIED.contains(&name);
        if name.starts_with(C23_PREFIX) {
            let plain = symbol.st_name.get(ENDIAN) + C23_PREFIX.len() as u32;
            edits.push(edit(file, &symbol.st_name, U32::new(ENDIAN, plain)));
        }
    }
    Ok((edits, needs_more))
}

fn is_too_new(version: &[u8]) -> bool {
    let version = String::from_utf8_lossy(version);
    SYSTEM.into_iter().any(|(prefix, system)| {
        version.strip_prefix(prefix).is_some_and(|number| {
            (number.split('.').map_while(|part| part.parse::<u32>().ok()))
                .take(2)
                .gt(system)
        })
    })
}
