//! Holds hip-rt's source to the layers of `docs/architecture.md`.

use std::fs;
use std::path::{Path, PathBuf};

use hip_rt_testkit::repository;

/// Lowest first.
const LAYERS: [&str; 7] = ["base", "types", "driver", "order", "work", "api", "tools"];

fn rank(layer: &str) -> Option<usize> {
    LAYERS.iter().position(|&known| known == layer)
}

/// What is wrong with one line of a file, whose `path` starts at `src`.
fn fault(path: &Path, line: &str) -> Option<&'static str> {
    let code = line.split("//").next()?;
    let own = rank(path.iter().next()?.to_str()?)?;
    for (at, root) in code.match_indices("crate::") {
        let mut names = code[at + root.len()..].split(|c: char| !c.is_alphanumeric() && c != '_');
        match names.next().and_then(rank) {
            None => return Some("goes through lib.rs; name the layer"),
            Some(other) if other > own => return Some("names a higher layer"),
            Some(_) => {}
        }
    }
    let depth = path.iter().count() - usize::from(path.ends_with("mod.rs"));
    // An indented line may be in a module of tests, which is one deeper.
    if code.contains(&"super::".repeat(depth + usize::from(code.starts_with(' ')))) {
        return Some("leaves its layer through `super`");
    }
    let is_product = !path.to_string_lossy().ends_with("tests.rs");
    // A message may quote what users write.
    let mut unquoted = code.split('`').step_by(2);
    if is_product && unquoted.any(|part| part.contains("hip_rt::")) {
        return Some("goes through lib.rs; name the layer");
    }
    let names =
        |it| code.contains(&format!("Backend::{it}")) || code.contains(&format!("Self::{it}"));
    let asks = ["backend() ==", "backend() !=", "backend ==", "backend !="]
        .iter()
        .any(|comparison| code.contains(comparison))
        || ["Rocm", "Cuda", "Emulator", "Remote"].iter().any(names);
    (asks && is_product && Some(own) > rank("driver"))
        .then_some("asks which backend it has; ask the driver what it can do")
}

fn sources(folder: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(folder).unwrap().map(|it| it.unwrap().path());
    let files = entries.flat_map(|path| {
        if path.is_dir() {
            sources(&path)
        } else {
            vec![path]
        }
    });
    files
        .filter(|path| path.extension() == Some("rs".as_ref()))
        .collect()
}

#[test]
fn every_file_keeps_to_its_layer() {
    let root = repository().join("hip-rt/src");
    let mut faults = Vec::new();
    for file in sources(&root) {
        let path = file.strip_prefix(&root).unwrap();
        let is_in_a_layer = LAYERS.iter().any(|layer| path.starts_with(layer));
        let is_root = path == Path::new("lib.rs");
        assert!(is_in_a_layer || is_root, "{path:?} is in no layer");
        for (number, line) in (1..).zip(fs::read_to_string(&file).unwrap().lines()) {
            faults.extend(
                fault(path, line).map(|fault| format!("{}:{number} {fault}", path.display())),
            );
        }
    }
    assert!(faults.is_empty(), "\n{}", faults.join("\n"));
}

#[test]
fn each_way_out_of_a_layer_is_noticed() {
    let is_refused = |path: &str, line| fault(path.as_ref(), line).is_some();
    assert!(is_refused("order/block.rs", "use crate::api::Device;"));
    assert!(is_refused("api/event.rs", "use crate::{Device, Error};"));
    assert!(is_refused("api/event.rs", "    crate::Error::Forked"));
    assert!(is_refused("order/mod.rs", "use super::api::Device;"));
    assert!(is_refused("order/block.rs", "use super::super::api;"));
    assert!(is_refused("api/ipc.rs", "    Backend::Cuda => 1,"));
    assert!(is_refused("api/backend.rs", "if self != Self::Emulator {"));
    assert!(is_refused("work/op.rs", "if device.backend == other {"));
    assert!(is_refused("api/event.rs", "use hip_rt::Device;"));
    assert!(!is_refused("api/event.rs", "\"use `hip_rt::Device`\""));
    assert!(!is_refused("order/block.rs", "use crate::driver::Driver;"));
    assert!(!is_refused("order/block.rs", "/// [`crate::Device`]"));
}
