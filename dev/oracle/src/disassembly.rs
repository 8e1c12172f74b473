//! Compares the emulator's decoder with `llvm-objdump`.
//!
//! They must agree on each instruction's mnemonic, length, registers, constants and offsets.
//! Modifiers show in results instead.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::ops::Range;
use std::process::Command;

use anyhow::{Result, ensure};
use hip_rt_codeobj::{CodeObject, Image};
use hip_rt_emu::{Gpu, Listed, Listing};

use crate::host::output;

/// The disassembler.
pub const OBJDUMP: &str = "llvm-objdump-22";

/// One processor of each family.
pub const PROCESSORS: [&str; 7] = [
    "gfx90a", "gfx942", "gfx950", "gfx1030", "gfx1100", "gfx1151", "gfx1201",
];

/// Where vector registers start, when they are numbered after the scalar ones.
const VECTOR: u16 = 1000;

/// One instruction as LLVM shows it.
#[derive(Debug)]
pub struct Line {
    /// The mnemonic and the operands.
    pub text: String,
    /// The encoding.
    pub bytes: Vec<u8>,
}

/// Fails if the decoder refuses an instruction of `code`, or reads it otherwise than LLVM.
/// Returns the number of instructions.
pub fn check(processor: &str, code: &CodeObject) -> Result<usize> {
    let (gpu, wave) = (
        Gpu::new(processor)?,
        code.kernels().first().map_or(64, |it| it.wavefront_size),
    );
    // Without this, LLVM cannot show the halves of gfx12's registers.
    let halves = if processor.starts_with("gfx12") {
        ",+real-true16"
    } else {
        ""
    };
    let lines = disassemble(code.bytes(), &format!("+wavefrontsize{wave}{halves}"))?;
    let mut problems = BTreeMap::new();
    for line in &lines {
        if let Err(problem) = line.compare(&Listing::new(&gpu, wave, &line.bytes)) {
            (problems.entry(line.mnemonic()))
                .or_insert_with(|| format!("  {}: {problem}", line.text));
        }
    }
    let problems: Vec<String> = problems.into_values().collect();
    ensure!(
        problems.is_empty(),
        "the decoder differs from LLVM:\n{}",
        problems.join("\n")
    );
    Ok(lines.len())
}

/// Checks the code that `image` has for any of the seven families, and counts its instructions.
pub fn check_image(image: &Image) -> Result<usize> {
    let mut instructions = 0;
    for processor in PROCESSORS {
        if let Ok(program) = image.select(&processor.parse()?) {
            for code in program
                .code_objects()
                .iter()
                .filter(|code| !code.kernels().is_empty())
            {
                instructions += check(processor, code)?;
            }
        }
    }
    Ok(instructions)
}

/// Every instruction in an ELF file, for a processor with `features`.
fn disassemble(elf: &[u8], features: &str) -> Result<Vec<Line>> {
    let file = tempfile::NamedTempFile::new()?;
    fs::write(&file, elf)?;
    let mut command = Command::new(OBJDUMP);
    command
        .arg("-d")
        .arg(format!("--mattr={features}"))
        .arg(file.path());
    let listing = String::from_utf8(output(&mut command)?)?;
    let lines = listing.lines().filter_map(Line::parse);
    // The first two pad the code. The last is a word that LLVM cannot read, as where an older
    // release set reserved bits.
    let is_instruction =
        |line: &Line| !matches!(line.mnemonic(), "s_code_end" | "v_illegal" | ".long");
    let lines: Vec<Line> = lines.filter(is_instruction).collect();
    ensure!(!lines.is_empty(), "{OBJDUMP} shows no instructions");
    Ok(lines)
}

impl Line {
    /// Reads `TEXT // ADDRESS: WORD...`.
    fn parse(line: &str) -> Option<Self> {
        let (text, comment) = line.strip_prefix('\t')?.split_once("//")?;
        let words = comment
            .split_whitespace()
            .skip(1)
            .map_while(|word| u32::from_str_radix(word, 16).ok());
        Some(Self {
            text: text.trim().to_owned(),
            bytes: words.flat_map(u32::to_le_bytes).collect(),
        })
    }

    /// The first mnemonic, without the suffixes that name an encoding.
    pub fn mnemonic(&self) -> &str {
        let word = self.text.split(' ').next().unwrap_or_default();
        ["_dpp", "_sdwa", "_e32", "_e64"]
            .iter()
            .fold(word, |word, suffix| word.trim_end_matches(suffix))
    }

    /// Fails if `listing` is a refusal, or is not this instruction. Those that textures use are not
    /// modelled, and must be refused.
    pub fn compare(&self, listing: &Listing) -> Result<()> {
        let name = self.mnemonic();
        if name.starts_with("image_") || name.starts_with("buffer_load_format") {
            ensure!(
                listing.unsupported.is_some(),
                "taken for another instruction"
            );
            return Ok(());
        }
        ensure!(listing.unsupported.is_none(), "unsupported");
        let partner = self
            .text
            .split_once(":: ")
            .and_then(|(_, rest)| rest.split(' ').next());
        let (names, size) = ((listing.mnemonic, listing.partner), listing.size);
        ensure!(names == (self.mnemonic(), partner), "decoded as {names:?}");
        ensure!(size == self.bytes.len() as u64, "decoded as {size} bytes");
        // Waits and cache hints have no operands that matter, and LLVM spells out a branch's.
        let is_control = listing.operands.is_empty() && !self.text.starts_with("v_");
        let agrees = is_control || self.has_registers(listing) && self.has_numbers(listing);
        ensure!(agrees, "decoded with {:x?}", listing.operands);
        Ok(())
    }

    fn words(&self) -> impl Iterator<Item = &str> {
        self.text
            .split([' ', ',', '|', '(', ')'])
            .filter(|word| !word.is_empty())
    }

    fn has_registers(&self, listing: &Listing) -> bool {
        let mut shown: BTreeSet<u16> = self.words().filter_map(registers).flatten().collect();
        let decoded = listing.operands.iter().flat_map(|operand| match *operand {
            Listed::Scalar(first, count) => first..first + count,
            Listed::Vector(first, count) => VECTOR + first..VECTOR + first + count,
            _ => 0..0,
        });
        let decoded: BTreeSet<u16> = decoded.collect();
        if self.text.contains("v_div_fmas") || self.text.contains("v_dual_cndmask") {
            // These read `vcc` without naming it.
            shown.extend(decoded.range(106..108));
        }
        // LLVM shows a pair even where `op_sel` takes only one of its registers.
        if self.text.starts_with("v_pk_") && self.text.contains("op_sel")
            || self.mnemonic() == "v_pk_mov_b32"
        {
            let mut operands = self.words().filter_map(registers);
            return decoded.is_subset(&shown)
                && operands.all(|range| decoded.range(range).next().is_some());
        }
        decoded == shown
    }

    fn has_numbers(&self, listing: &Listing) -> bool {
        let decoded = listing
            .operands
            .iter()
            .filter_map(|operand| match *operand {
                Listed::Constant(value) => Some(value),
                Listed::Offset(offset) => Some(offset as u64),
                _ => None,
            });
        let decoded: Vec<u64> = decoded.collect();
        // What follows these is the name of a register or of a pattern.
        let text = self.text.split(['(', '[']).next().unwrap_or_default();
        if ["hwreg", "sendmsg", "gpr_idx", "permute", "swizzle"]
            .iter()
            .any(|name| text.contains(name))
        {
            return true;
        }
        let operands = self.words().take_while(|word| !word.contains(":["));
        operands
            .filter_map(|word| self.encodings(word))
            .all(|encodings| encodings.iter().any(|it| decoded.contains(it)))
    }

    /// The bits that `word` may stand for if it is a number, since the text omits its type.
    fn encodings(&self, word: &str) -> Option<Vec<u64>> {
        if let Some(("offset0" | "offset1", index)) = word.split_once(':') {
            let element = if self.mnemonic().ends_with("b64") {
                8
            } else {
                4
            };
            let stride = if self.text.contains("st64") || self.text.contains("stride64") {
                64
            } else {
                1
            };
            return Some(vec![integer(index)? * element * stride]);
        }
        let word = word.strip_prefix("offset:").unwrap_or(word);
        if let Some(value) = integer(word) {
            let (short, long) = (value as i16 as u32, value as i32 as u64);
            return Some(vec![
                value,
                value & 0xffff,
                value & 0xffff_ffff,
                short.into(),
                long,
                value << 32,
            ]);
        }
        let value: f64 = word.parse().ok()?;
        let single = (value as f32).to_bits();
        let half = single >> 16 & 0x8000 | ((single & !(1 << 31)) - (112 << 23) + (1 << 12)) >> 13;
        Some(vec![value.to_bits(), single.into(), half.into()])
    }
}

fn integer(word: &str) -> Option<u64> {
    match (word.strip_prefix('-'), word.strip_prefix("0x")) {
        (Some(magnitude), _) => integer(magnitude).map(u64::wrapping_neg),
        (_, Some(digits)) => u64::from_str_radix(digits, 16).ok(),
        _ => word.parse().ok(),
    }
}

/// The registers that a word such as `-v3.h`, `s[4:7]` or `vcc` names.
fn registers(word: &str) -> Option<Range<u16>> {
    let word = word
        .trim_start_matches('-')
        .trim_end_matches(".l")
        .trim_end_matches(".h");
    for (name, low) in [("flat_scratch", 102), ("vcc", 106), ("exec", 126)] {
        match word.strip_prefix(name) {
            Some("") => return Some(low..low + 2),
            Some("_lo") => return Some(low..low + 1),
            Some("_hi") => return Some(low + 1..low + 2),
            _ => {}
        }
    }
    let files = [
        ("s", 0),
        ("ttmp", 108),
        ("m", 124),
        ("v", VECTOR),
        ("a", VECTOR + 256),
    ];
    let (base, numbers) = files
        .iter()
        .find_map(|(name, base)| Some((base, word.strip_prefix(name)?)))?;
    let numbers = numbers.trim_matches(['[', ']']);
    let (first, last) = numbers.split_once(':').unwrap_or((numbers, numbers));
    Some(base + first.parse::<u16>().ok()?..base + last.parse::<u16>().ok()? + 1)
}
