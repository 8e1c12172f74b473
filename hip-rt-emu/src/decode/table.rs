//! Each family's map from opcodes to mnemonics, generated from LLVM's.

use std::sync::OnceLock;

use crate::gpu::Family;

/// An instruction format and its opcodes.
pub(super) struct Encoding {
    pub name: &'static str,
    value: u32,
    mask: u32,
    shift: u32,
    /// By opcode; empty where there is no instruction.
    mnemonics: Vec<&'static str>,
}

impl Encoding {
    /// The format of the instruction that starts with `word`.
    pub fn of(family: Family, word: u32) -> Option<&'static Self> {
        static TABLES: [OnceLock<Vec<Encoding>>; 7] = [const { OnceLock::new() }; 7];
        let table = TABLES[family as usize].get_or_init(|| parse(text(family)).unwrap_or_default());
        table
            .iter()
            .find(|encoding| word & encoding.mask == encoding.value)
    }

    pub fn opcode(&self, word: u32) -> u32 {
        word >> self.shift & (self.mnemonics.len() as u32 - 1)
    }

    pub fn mnemonic(&self, opcode: u32) -> Option<&'static str> {
        self.mnemonics
            .get(opcode as usize)
            .copied()
            .filter(|name| !name.is_empty())
    }
}

fn text(family: Family) -> &'static str {
    match family {
        Family::Cdna2 => include_str!("opcodes/gfx90a.txt"),
        Family::Cdna3 => include_str!("opcodes/gfx942.txt"),
        Family::Cdna4 => include_str!("opcodes/gfx950.txt"),
        Family::Rdna2 => include_str!("opcodes/gfx1030.txt"),
        Family::Rdna3 => include_str!("opcodes/gfx1100.txt"),
        Family::Rdna35 => include_str!("opcodes/gfx1151.txt"),
        Family::Rdna4 => include_str!("opcodes/gfx1201.txt"),
    }
}

fn parse(text: &'static str) -> Option<Vec<Encoding>> {
    let mut table = Vec::new();
    for line in text.lines().filter(|line| !line.starts_with('#')) {
        let mut words = line.split_ascii_whitespace();
        let first = words.next()?;
        if first == "=" {
            let name = words.next()?;
            let mut number = |radix| u32::from_str_radix(words.next()?, radix).ok();
            let (value, mask, shift) = (number(16)?, number(16)?, number(10)?);
            table.push(Encoding {
                name,
                value,
                mask,
                shift,
                mnemonics: vec![""; 1 << number(10)?],
            });
        } else {
            let slots = table.last_mut()?.mnemonics.get_mut(first.parse().ok()?..)?;
            slots
                .iter_mut()
                .zip(words)
                .for_each(|(slot, name)| *slot = name);
        }
    }
    Some(table)
}
