//! `docs/variables.md` against the source.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

use hip_rt_testkit::repository;

const PAGE: &str = "docs/variables.md";

/// A string that starts so names one of this project's variables, wherever it stands.
const OWN_PREFIXES: [&str; 2] = ["HIP_RT_", "HSA_STANDIN_"];

/// In a published crate, a string names a variable if it is passed to one of these...
const READERS: [&str; 4] = ["var(", "var_os(", "variable(", "Variable("];

/// ...or if it ends so, which finds those that reach a reader through a list.
const SUFFIXES: [&str; 5] = ["PATH", "_HOME", "APPDATA", "_DEVICES", "_APPEND"];

/// Every Rust file that could read a variable, by its path from the root.
fn sources() -> BTreeMap<PathBuf, String> {
    let mut files = BTreeMap::new();
    let mut folders = vec![repository().to_owned()];
    while let Some(folder) = folders.pop() {
        for path in fs::read_dir(folder).unwrap().map(|e| e.unwrap().path()) {
            let name = path.file_name().unwrap().to_string_lossy();
            let is_left_out = name.starts_with('.')
                || ["target", "generated", "fixtures", "variables_tests.rs"].contains(&&*name);
            if is_left_out {
                continue;
            } else if path.is_dir() {
                folders.push(path);
            } else if name.ends_with(".rs") {
                let short = path.strip_prefix(repository()).unwrap().to_owned();
                files.insert(short, fs::read_to_string(path).unwrap());
            }
        }
    }
    files
}

/// Each string that is one capitalised word, after what stands before it on its line.
fn quoted_words(source: &str) -> impl Iterator<Item = (&str, &str)> {
    let is_word = |text: &str| {
        text.starts_with(|c: char| c.is_ascii_uppercase())
            && text.ends_with(|c: char| c.is_ascii_alphanumeric())
            && text.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
    };
    let code = (source.lines()).filter(|line| !line.trim_start().starts_with("//"));
    code.flat_map(|line| line.split('"').zip(line.split('"').skip(1)))
        .filter(move |(_, text)| is_word(text))
}

fn variables_in<'a>(path: &Path, source: &'a str) -> impl Iterator<Item = &'a str> {
    let mut parts = path.iter().map(|part| part.to_string_lossy());
    let is_published = parts.next().is_some_and(|part| part.starts_with("hip-"))
        && parts.next().is_some_and(|part| part == "src");
    quoted_words(source).filter_map(move |(before, word)| {
        let is_own = OWN_PREFIXES.iter().any(|start| word.starts_with(start));
        let is_read = READERS.iter().any(|reader| before.ends_with(reader))
            || SUFFIXES.iter().any(|end| word.ends_with(end));
        (is_own || is_published && is_read).then_some(word)
    })
}

/// The names in the first column of the page's tables.
fn listed() -> BTreeSet<String> {
    let page = fs::read_to_string(repository().join(PAGE)).unwrap();
    (page.lines())
        .filter_map(|row| row.strip_prefix('|')?.split('|').next())
        .flat_map(|cell| cell.split('`').skip(1).step_by(2).map(str::to_owned))
        .collect()
}

#[test]
fn every_variable_in_the_source_has_a_row() {
    let (listed, mut missing) = (listed(), BTreeMap::new());
    for (path, source) in sources() {
        for name in variables_in(&path, &source).filter(|name| !listed.contains(*name)) {
            missing.insert(name.to_owned(), path.clone());
        }
    }
    assert!(missing.is_empty(), "add to {PAGE}: {missing:#?}");
}

#[test]
fn every_row_is_of_a_variable_in_the_source() {
    let mut unused = listed();
    for source in sources().values() {
        for (_, word) in quoted_words(source) {
            unused.remove(word);
        }
    }
    assert!(unused.is_empty(), "remove from {PAGE}: {unused:?}");
}

#[test]
fn variables_are_told_from_other_strings() {
    let source = r#"
        // "HIP_RT_IN_A_COMMENT"
        let list = ["HIP_RT_NEW", "SOME_PATH", "ELF", "HIP_RT_", "HIP_RT_X is unset"];
        env::var_os("EDITOR");
    "#;
    let found = |path: &str| variables_in(Path::new(path), source).collect::<Vec<_>>();
    let published = found("hip-rt/src/lib.rs");
    assert_eq!(published, ["HIP_RT_NEW", "SOME_PATH", "EDITOR"]);
    assert_eq!(found("hip-rt/tests/main.rs"), ["HIP_RT_NEW"]);
}
