//! Regenerates the emulator's opcode tables, by asking LLVM's disassembler about every opcode.

use std::collections::BTreeMap;
use std::fmt::Write as _;
use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result, bail, ensure};

const PROCESSORS: [&str; 7] = [
    "gfx90a", "gfx942", "gfx950", "gfx1030", "gfx1100", "gfx1151", "gfx1201",
];

/// An instruction format. Its first word has `word & mask == value`, and holds the opcode in
/// `bits` bits from bit `shift`.
#[derive(Clone, Copy)]
struct Format {
    name: &'static str,
    value: u32,
    mask: u32,
    shift: u32,
    bits: u32,
}

/// The formats of a processor. A word belongs to the first that it matches.
fn formats(processor: &str) -> Vec<Format> {
    let common = [
        ("sop1", 0xbe80_0000, 0xff80_0000, 8, 8),
        ("sopc", 0xbf00_0000, 0xff80_0000, 16, 7),
        ("sopp", 0xbf80_0000, 0xff80_0000, 16, 7),
        ("sopk", 0xb000_0000, 0xf000_0000, 23, 5),
        ("sop2", 0x8000_0000, 0xc000_0000, 23, 7),
        ("vop1", 0x7e00_0000, 0xfe00_0000, 9, 8),
        ("vopc", 0x7c00_0000, 0xfe00_0000, 17, 8),
        ("vop2", 0x0000_0000, 0x8000_0000, 25, 6),
    ];
    let rdna = [
        ("vop3p", 0xcc00_0000, 0xff00_0000, 16, 7),
        ("vop3", 0xd400_0000, 0xfc00_0000, 16, 10),
        ("ds", 0xd800_0000, 0xfc00_0000, 18, 8),
    ];
    let own: &[_] = match processor {
        "gfx90a" | "gfx942" | "gfx950" => &[
            ("vop3p", 0xd380_0000, 0xff80_0000, 16, 7),
            ("vop3", 0xd000_0000, 0xfc00_0000, 16, 10),
            ("ds", 0xd800_0000, 0xfc00_0000, 17, 8),
            ("smem", 0xc000_0000, 0xfc00_0000, 18, 8),
            ("flat", 0xdc00_0000, 0xfc00_c000, 18, 7),
            ("scratch", 0xdc00_4000, 0xfc00_c000, 18, 7),
            ("global", 0xdc00_8000, 0xfc00_c000, 18, 7),
            ("buffer", 0xe000_0000, 0xfc00_0000, 18, 7),
            ("image", 0xf000_0000, 0xfc00_0000, 18, 7),
        ],
        "gfx1030" => &[
            ("smem", 0xf400_0000, 0xfc00_0000, 18, 8),
            ("flat", 0xdc00_0000, 0xfc00_c000, 18, 7),
            ("scratch", 0xdc00_4000, 0xfc00_c000, 18, 7),
            ("global", 0xdc00_8000, 0xfc00_c000, 18, 7),
            ("buffer", 0xe000_0000, 0xfc00_0000, 18, 8),
            ("image", 0xf000_0000, 0xfc00_0001, 18, 7),
        ],
        "gfx1100" | "gfx1151" => &[
            ("vopd", 0xc800_0000, 0xfc00_0000, 17, 5),
            ("smem", 0xf400_0000, 0xfc00_0000, 18, 8),
            ("flat", 0xdc00_0000, 0xfc03_0000, 18, 7),
            ("scratch", 0xdc01_0000, 0xfc03_0000, 18, 7),
            ("global", 0xdc02_0000, 0xfc03_0000, 18, 7),
            ("buffer", 0xe000_0000, 0xfc00_0000, 18, 8),
            ("image", 0xf000_0000, 0xfc00_0000, 18, 8),
        ],
        _ => &[
            ("vopd", 0xc800_0000, 0xfc00_0000, 17, 5),
            ("smem", 0xf400_0000, 0xfc00_0000, 13, 6),
            ("flat", 0xec00_0000, 0xff00_0000, 14, 8),
            ("scratch", 0xed00_0000, 0xff00_0000, 14, 8),
            ("global", 0xee00_0000, 0xff00_0000, 14, 8),
            ("buffer", 0xc400_0000, 0xfc00_0000, 14, 8),
            ("image", 0xd000_0000, 0xfc00_0000, 14, 8),
            ("sample", 0xe400_0000, 0xfc00_0000, 14, 8),
        ],
    };
    let rdna = if processor.starts_with("gfx9") {
        &[][..]
    } else {
        &rdna
    };
    (common.iter().chain(rdna).chain(own))
        .map(|&(name, value, mask, shift, bits)| Format {
            name,
            value,
            mask,
            shift,
            bits,
        })
        .collect()
}

/// Operand bits for the first two words. Each instruction is valid with at least one of these.
fn operands(format: &Format) -> Vec<[u32; 2]> {
    let (first, second): (&[u32], &[u32]) = match format.name {
        "vop1" | "vop2" | "vopc" => (&[0, 0x100], &[0]),
        "vop3" => (
            &[0, 0x7e],
            &[0, 0x100, 0x1_0100, 0x2_0100, 0x402_0100, 0x2_0000],
        ),
        "vop3p" => (
            &[0, 0x4000],
            &[0x1800_0100, 0x1802_0100, 0x1c02_0100, 0x402_0100],
        ),
        "vopd" => (&[0x200_0100], &[0x101]),
        "ds" => (&[0, 0x1_0000, 0x2_0000], &[0]),
        "smem" => (&[0, 0x2_0000], &[0, 0xfa00_0000, 0xf800_0000]),
        "flat" | "scratch" | "global" => (
            &[0, 0x7c, 0x4000, 0x1_0000],
            &[0, 0x7c_0000, 0x7d_0000, 0x10_0000],
        ),
        "buffer" => (&[0, 0x4000], &[0, 0x80_0000]),
        "image" | "sample" => (&[0x100, 0x300, 0x1f00, 0x40_0000], &[0]),
        _ => (&[0], &[0]),
    };
    let opcode_field = ((1 << format.bits) - 1) << format.shift;
    (first
        .iter()
        .filter(|&&bits| bits & (format.mask | opcode_field) == 0))
    .flat_map(|&first| second.iter().map(move |&second| [first, second]))
    .collect()
}

pub fn run(arguments: &[String]) -> Result<()> {
    let check = match arguments {
        [] => false,
        [flag] if flag == "--check" => true,
        _ => bail!("usage: cargo xtask opcodes [--check]"),
    };
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../hip-rt-emu/src/decode/opcodes");
    for processor in PROCESSORS {
        let (path, table) = (folder.join(format!("{processor}.txt")), table(processor)?);
        if check {
            let current = fs::read_to_string(&path).is_ok_and(|text| text == table);
            ensure!(
                current,
                "{} is out of date; run `cargo xtask opcodes`",
                path.display()
            );
        } else {
            fs::write(&path, table).with_context(|| format!("cannot write {}", path.display()))?;
        }
    }
    Ok(())
}

fn table(processor: &str) -> Result<String> {
    let formats = formats(processor);
    let mut names = vec![BTreeMap::new(); formats.len()];
    let listing = disassemble(processor, &formats)?;
    for (name, word) in listing.lines().filter_map(parse_line) {
        if let Some(index) = formats
            .iter()
            .position(|format| word & format.mask == format.value)
        {
            let Format { shift, bits, .. } = formats[index];
            names[index].insert(word >> shift & ((1 << bits) - 1), name);
        }
    }

    let mut text = String::from(
        "# Generated by `cargo xtask opcodes`. A format is `= NAME VALUE MASK SHIFT BITS`;\n\
         # each line after it is an opcode and the mnemonics that count up from there.",
    );
    for (
        Format {
            name,
            value,
            mask,
            shift,
            bits,
        },
        names,
    ) in formats.iter().zip(names)
    {
        write!(text, "\n= {name} {value:08x} {mask:08x} {shift} {bits}")?;
        let mut next = None;
        for (opcode, name) in names {
            if next != Some(opcode) || opcode % 4 == 0 {
                write!(text, "\n{opcode}")?;
            }
            write!(text, " {name}")?;
            next = Some(opcode + 1);
        }
    }
    Ok(text + "\n")
}

/// LLVM's listing of every opcode of every format. Invalid ones are left out.
fn disassemble(processor: &str, formats: &[Format]) -> Result<String> {
    let mut input = String::new();
    for format in formats {
        for [first, second] in operands(format) {
            for opcode in 0..1 << format.bits {
                let words = [format.value | opcode << format.shift | first, second, 0];
                let bytes = words.map(u32::to_le_bytes).concat();
                writeln!(input, "{bytes:?}")?;
            }
        }
    }
    let file = tempfile::NamedTempFile::new()?;
    fs::write(&file, input)?;
    let output = Command::new("llvm-mc-22")
        .args(["-triple=amdgcn", "-disassemble", "-show-encoding"])
        .arg(format!("-mcpu={processor}"))
        // Without it, gfx12 has no instructions that take only halves of registers.
        .args((processor == "gfx1201").then_some("-mattr=+real-true16"))
        .arg(file.path())
        .output()
        .context("cannot start `llvm-mc-22`; `cargo xtask setup` installs it")?;
    // It exits with 1 after any invalid encoding, so only a crash counts as failure.
    ensure!(
        output.status.code().is_some(),
        "`llvm-mc-22` crashed on {processor}"
    );
    Ok(String::from_utf8(output.stdout)?)
}

/// The mnemonic and first word of a line. Of a dual instruction, that is the second half's.
fn parse_line(line: &str) -> Option<(&str, u32)> {
    let (text, encoding) = line.split_once("; encoding: [")?;
    let name = text.rsplit("::").next()?.split_whitespace().next()?;
    let name = name.trim_end_matches("_e32").trim_end_matches("_e64");
    let bytes = encoding.trim_end_matches(']').split(',').take(4);
    let bytes: Option<Vec<u8>> = bytes
        .map(|byte| u8::from_str_radix(byte.get(2..)?, 16).ok())
        .collect();
    Some((name, u32::from_le_bytes(bytes?.try_into().ok()?)))
}
