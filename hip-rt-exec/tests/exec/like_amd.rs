//! Programs print the same under `hip-rt exec` as on the runtime that they were built for.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use hip_rt_testkit::{Compiler, Stack, program_or_skip as tool_or_skip, repository};

use crate::rig::{LIBRARY, Place, assert_like_amd, program_or_skip, source, succeed};

fn compare(name: &str, releases: &[Stack], arguments: impl Fn(Stack) -> Option<Vec<PathBuf>>) {
    let stack = Stack::newest_or_skip().map(Place::Stack);
    let places: Vec<_> = [Place::Emulator, Place::Server]
        .into_iter()
        .chain(stack)
        .collect();
    for &release in releases {
        if let Some((program, arguments)) =
            program_or_skip(name, release, &[]).zip(arguments(release))
        {
            assert_like_amd(&program, &arguments, release, &places);
        }
    }
}

const OLDEST_AND_NEWEST: [Stack; 2] = [Stack::Hip5_2, Stack::Hip7];

fn none(_: Stack) -> Option<Vec<PathBuf>> {
    Some(Vec::new())
}

/// One in each container that the release takes.
fn modules(release: Stack) -> Option<Vec<PathBuf>> {
    let module = |compiler: Compiler| Some(compiler.or_skip()?.file(source("module.hip")));
    let mut files = vec![module(Compiler::Hipcc5)?.build()];
    if release == Stack::Hip7 {
        let module = module(Compiler::Clang22)?;
        files.push(module.clone().bare().build());
        files.push(module.options(["--offload-compress"]).build());
    }
    Some(files)
}

#[test]
fn kernels() {
    compare("kernels", &OLDEST_AND_NEWEST, none);
}

#[test]
fn memory() {
    compare("memory", &OLDEST_AND_NEWEST, none);
}

#[test]
fn streams() {
    compare("streams", &OLDEST_AND_NEWEST, none);
}

#[test]
fn devices_and_modules() {
    compare("devices", &OLDEST_AND_NEWEST, modules);
}

#[test]
fn mistakes() {
    compare(
        "mistakes",
        &[Stack::Hip5_2, Stack::Hip6_4, Stack::Hip7],
        modules,
    );
}

/// The functions that a library defines. Some linkers add a symbol for each version.
fn symbols(library: &Path) -> BTreeSet<String> {
    let mut nm = Command::new("nm");
    let (listing, _) = succeed(
        nm.args(["--dynamic", "--defined-only", "--just-symbols"])
            .arg(library),
    );
    let name = |line: &str| line.split('@').next().map(str::to_owned);
    let functions = listing.lines().filter(|line| !line.starts_with("hip_"));
    functions.filter_map(name).collect()
}

#[test]
fn the_library_exports_all_that_any_release_does_and_nothing_of_rusts() {
    if tool_or_skip("nm").is_none() {
        return;
    }
    let ours = symbols(LIBRARY.as_ref());
    for stack in Stack::installed() {
        let missing = &symbols(&stack.library()) - &ours;
        assert!(missing.is_empty(), "{stack} also has {missing:?}");
    }
    let prefixes = [
        "hip",
        "__hip",
        "_Z2",
        "_ZN8hip_impl",
        "__gnu_",
        "amd_dbgapi_",
    ];
    let mut stray = ours;
    stray.retain(|name| !prefixes.iter().any(|prefix| name.starts_with(prefix)));
    assert!(stray.is_empty(), "{stray:?}");
}

#[test]
fn the_manual_lists_what_is_answered() {
    if tool_or_skip("nm").is_none() {
        return;
    }
    let read = |path| fs::read_to_string(repository().join(path)).unwrap();
    let words = |text: &str| -> BTreeSet<String> {
        let words = text.split(|letter: char| !letter.is_alphanumeric() && letter != '_');
        words.map(str::to_owned).collect()
    };
    let refused = words(&read("hip-rt-exec/src/calls/refused.rs"));
    let mut answered = &symbols(LIBRARY.as_ref()) - &refused;
    let is_variant = |name: &str| name.contains('_') || name.contains("R0") || name.contains("rtc");
    answered.retain(|name| name.starts_with("hip") && !is_variant(name));

    let page = read("docs/exec.md");
    let rows = page
        .lines()
        .skip_while(|line| !line.starts_with("| Subject"));
    let cells = (rows.skip(2)).map_while(|row| row.split('|').nth(2));
    let mut listed = words(&cells.collect::<String>());
    listed.remove("");
    assert_eq!(
        answered,
        listed.iter().map(|name| format!("hip{name}")).collect()
    );
}
