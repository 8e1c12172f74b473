//! The crate's modules form no cycle.

use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};

/// Lowest first. A module may use those on its own line and on earlier ones.
const LAYERS: &[&[&str]] = &[
    // An error names targets, and parsing a target can fail.
    &["error", "target"],
    &["limits"],
    &["bytes"],
    &["source"],
    &["elf"],
    &["magic"],
    &["scalar"],
    &["types"],
    &["parameter"],
    &["mangling"],
    &["dwarf"],
    &["kernel"],
    &["global"],
    &["layout"],
    &["check"],
    &["contents"],
    &["amd"],
    &["nvidia"],
    &["code_object"],
    &["container"],
    &["lookup"],
    &["program"],
    &["image"],
];

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !c.is_alphanumeric() && c != '_')
        .filter(|word| !word.is_empty())
}

fn files(path: PathBuf) -> Vec<PathBuf> {
    match path.read_dir() {
        Ok(entries) => entries
            .flat_map(|entry| files(entry.unwrap().path()))
            .collect(),
        Err(_) => vec![path],
    }
}

/// The first name of each path that starts with `crate::`, outside comments.
fn imports(source: &str) -> Vec<String> {
    let code: String = (source.lines())
        .filter(|line| !line.trim_start().starts_with("//"))
        .collect();
    let paths = code.split("crate::").skip(1).flat_map(|rest| {
        let list = rest
            .strip_prefix('{')
            .map(|list| list.split(';').next().unwrap());
        list.map_or(vec![rest], |list| list.split(',').collect())
    });
    paths
        .filter_map(|path| words(path).next())
        .map(str::to_owned)
        .collect()
}

#[test]
fn no_module_uses_a_later_one() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let mut layers: HashMap<&str, usize> = (LAYERS.iter().enumerate())
        .flat_map(|(layer, modules)| modules.iter().map(move |module| (*module, layer)))
        .collect();
    let lib = fs::read_to_string(root.join("lib.rs")).unwrap();
    for export in lib.split("\npub use ").skip(1) {
        let mut names = words(export.split(';').next().unwrap());
        let layer = layers[names.next().unwrap()];
        layers.extend(names.map(|name| (name, layer)));
    }

    for file in files(root.clone())
        .iter()
        .filter(|file| !file.ends_with("lib.rs"))
    {
        let relative = file.strip_prefix(&root).unwrap().to_str().unwrap();
        let own = layers[words(relative).next().unwrap()];
        for name in imports(&fs::read_to_string(file).unwrap()) {
            assert!(layers[&*name] <= own, "{relative} uses `{name}`");
        }
    }
}
