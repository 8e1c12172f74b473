//! `hip-rt bindgen`: a `#[kernels]` block to start from.

mod items;
mod names;
mod structs;
mod types;

use std::collections::HashSet;
use std::io::Write;
use std::path::{Path, PathBuf};

use hip_rt::codeobj::{Format, Program, demangle};
use items::{Declaration, Items};
use names::Scope;
use structs::Structs;

use crate::text::printable;
use crate::{Result, with_image};

#[derive(clap::Args)]
pub struct Options {
    /// The file of GPU code
    file: PathBuf,
}

const ADVICE: &str = "\
// Each launcher is `unsafe` to call. To make one safe, state how much of each slice its kernel
// touches, as in `#[requires(n <= x.len())]`, and write `safe fn`.
";

const GUESSES: &str = "\
//
// The file does not give every type. Where it gives only a size, the unsigned integers below are
// placeholders: put in the real types, or compile with `-g` and generate this again.
";

/// Names that a struct should not hide.
const PRELUDE: &[&str] = &[
    "Box", "Clone", "Copy", "Debug", "Default", "Option", "Result", "Send", "Sized", "String",
    "Sync", "Vec",
];

pub fn run(options: &Options, out: &mut dyn Write) -> Result<()> {
    let mut programs = with_image(&options.file, |image| image.programs())?;
    // Each kernel is described from the first program that has it, and a cubin tells least.
    programs.sort_by_key(|program| program.code_objects()[0].format() == Format::Cubin);
    let image = image_path(&options.file)?;
    let mut type_names = Scope::reserving(PRELUDE);
    let name = type_names.type_name(
        &options
            .file
            .file_stem()
            .unwrap_or_default()
            .to_string_lossy(),
        "kernels",
    );

    let mut items = Items::new(&programs, Structs::new(type_names));
    let mut paragraphs = Vec::new();
    let mut seen = HashSet::new();
    for kernel in programs
        .iter()
        .flat_map(Program::code_objects)
        .flat_map(|object| object.kernels().iter().chain(object.unusable_kernels()))
        .filter(|kernel| seen.insert(&kernel.name))
    {
        paragraphs.push(paragraph(&kernel.name, items.kernel(kernel)));
    }
    let mut seen = HashSet::new();
    for global in programs
        .iter()
        .flat_map(Program::globals)
        .filter(|global| seen.insert(&global.name))
    {
        paragraphs.push(paragraph(&global.name, items.global(global)));
    }

    writeln!(
        out,
        "{ADVICE}{}",
        if items.has_guesses { GUESSES } else { "" }
    )?;
    write!(out, "{}", items.structs.source)?;
    writeln!(out, "#[hip_rt::kernels(pub {name}, image = {image:?})]")?;
    Ok(writeln!(
        out,
        "unsafe extern \"C\" {{\n{}}}",
        paragraphs.join("\n")
    )?)
}

fn paragraph(symbol: &str, declaration: Declaration) -> String {
    let left_out = |reason| {
        vec![format!(
            "// `{}` is left out: {reason}.",
            printable(demangle(symbol))
        )]
    };
    declaration
        .unwrap_or_else(left_out)
        .iter()
        .map(|line| format!("    {line}\n"))
        .collect()
}

/// The path for `image =`, which counts from a crate's manifest.
///
/// A relative path into the crate around the working folder stays relative; any other is absolute.
fn image_path(file: &Path) -> Result<String> {
    let absolute = std::path::absolute(file)?;
    let here = std::env::current_dir()?;
    let manifest_folder = here
        .ancestors()
        .find(|folder| folder.join("Cargo.toml").is_file());
    let inside = manifest_folder
        .filter(|_| file.is_relative())
        .and_then(|folder| {
            Some(
                file.canonicalize()
                    .ok()?
                    .strip_prefix(folder.canonicalize().ok()?)
                    .ok()?
                    .to_owned(),
            )
        });
    let path = inside.unwrap_or(absolute);
    let text = path.to_str().ok_or_else(|| {
        format!(
            "`{}` is not Unicode, so Rust cannot name it",
            path.display()
        )
    })?;
    Ok(if cfg!(windows) {
        text.replace('\\', "/")
    } else {
        text.to_owned()
    })
}
