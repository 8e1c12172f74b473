//! Copies hip-rt's `tracker` module once for each variant, with that variant's edits, and writes a
//! test for each copy.

mod variants;

use std::fmt::Write;
use std::path::{Path, PathBuf};
use std::{env, fs, io};

use variants::{Edit, VARIANTS};

fn main() -> io::Result<()> {
    let folder = |name| PathBuf::from(env::var_os(name).expect("cargo sets it"));
    let (package, out) = (folder("CARGO_MANIFEST_DIR"), folder("OUT_DIR"));
    let original = package.join("../../hip-rt/src/order/tracker");
    println!("cargo::rerun-if-changed={}", original.display());

    let mut tests = String::new();
    for variant in VARIANTS {
        let (name, expected) = (variant.name, variant.expected);
        let edits = variant.edits.concat();
        let stale = copy_with_edits(&original, &out.join(name), &edits)?;
        let (ordering, scenario) = (
            out.join(name).join("mod.rs"),
            package.join("src/scenario.rs"),
        );
        _ = writeln!(
            tests,
            "mod {name} {{
                #[allow(unused, clippy::all)] #[path = {ordering:?}] mod tracker;
                #[allow(clippy::duplicate_mod)] #[path = {scenario:?}] mod scenario;
                #[test] fn {expected}() {{ crate::{expected}(&[scenario::random, scenario::loops], {stale:?}) }}
            }}"
        );
    }
    fs::write(out.join("variants.rs"), tests)
}

/// If an edit's text is no longer there, makes no edit and returns that text. Its test then fails,
/// rather than the whole build.
fn copy_with_edits(from: &Path, to: &Path, edits: &[Edit]) -> io::Result<Option<&'static str>> {
    let applies = |(file, old, _): &&Edit| {
        fs::read_to_string(from.join(file)).is_ok_and(|text| text.contains(old))
    };
    let stale = edits.iter().find(|edit| !applies(edit));
    fs::create_dir_all(to)?;
    for entry in fs::read_dir(from)? {
        let name = entry?.file_name();
        let own = edits
            .iter()
            .filter(|edit| stale.is_none() && name == edit.0);
        let text = fs::read_to_string(from.join(&name))?;
        let edited = own.fold(text, |text, (_, old, new)| text.replacen(old, new, 1));
        fs::write(to.join(name), edited)?;
    }
    Ok(stale.map(|edit| edit.1))
}
