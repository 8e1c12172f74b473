//! Files of the repository that must agree with each other.

use std::fs;
use std::path::{Path, PathBuf};

use hip_rt_testkit::repository;

use crate::markdown::code_blocks;

fn read(path: impl AsRef<Path>) -> String {
    let path = repository().join(path);
    fs::read_to_string(&path).unwrap_or_else(|error| panic!("{}: {error}", path.display()))
}

/// What a folder holds, as paths from the root.
fn entries(folder: &str) -> Vec<PathBuf> {
    let entries = fs::read_dir(repository().join(folder)).unwrap();
    let path = |entry: fs::DirEntry| Path::new(folder).join(entry.file_name());
    entries.flatten().map(path).collect()
}

fn published_crates() -> Vec<PathBuf> {
    let mut folders = entries("");
    folders.retain(|folder| folder.to_string_lossy().starts_with("hip-"));
    assert_eq!(folders.len(), 10);
    folders
}

/// These are copies, since Git on Windows checks a link out as a line of text.
#[test]
fn each_published_crate_has_both_licences() {
    for folder in published_crates() {
        for name in ["LICENSE-APACHE", "LICENSE-MIT"] {
            let copy = folder.join(name);
            assert!(read(&copy) == read(name), "copy {name} to {copy:?}");
        }
    }
}

#[test]
fn every_rust_block_of_the_manual_is_compiled() {
    let doctests = read("examples/support/lib.rs");
    let readmes = published_crates().into_iter().chain([PathBuf::new()]);
    let pages = (readmes.map(|folder| folder.join("README.md"))).chain(entries("docs"));
    for page in pages.filter(|page| repository().join(page).is_file()) {
        let name = page.to_string_lossy().replace('\\', "/");
        for block in code_blocks(&read(&page)) {
            let labels: Vec<_> = block.label.split(',').collect();
            assert_ne!(labels, [""], "a block in {name} names no language");
            if !matches!(labels[0], "rust" | "rs") {
                continue;
            }
            assert!(
                doctests.contains(&format!("\"{name}\"")),
                "add {name} to the pages in examples/support/lib.rs"
            );
            assert!(
                labels[0] == "rust" && !labels.contains(&"ignore"),
                "rustdoc would pass over the `{}` block in {name}",
                block.label
            );
            assert!(
                !block.code.contains("#[test]") || labels.contains(&"test_harness"),
                "the `#[test]` in {name} is compiled only if its block has `test_harness`"
            );
        }
    }
}
