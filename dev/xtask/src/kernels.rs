//! Keeps the prebuilt kernels current.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, ensure};
use hip_rt_build::Mode;
use hip_rt_catalog::{self as catalog, Kernel};
use hip_rt_testkit::repository;

/// Rebuilds the kernels that are named or, with no names, the stale ones. `--all` rebuilds all,
/// and `--check` only reports.
pub fn run(arguments: &[String]) -> Result<()> {
    let kernels = catalog::kernels(repository(), &[]).map_err(|problem| anyhow!(problem))?;
    let has = |word: &str| arguments.iter().any(|argument| argument == word);
    let mut names = arguments.to_vec();
    names.retain(|word| word != "--all" && word != "--check");
    for name in &names {
        ensure!(
            kernels.iter().any(|k| k.name == *name),
            "no kernel is named `{name}`"
        );
    }

    let out = tempfile::tempdir()?;
    let build = |kernel: &Kernel, mode| {
        kernel
            .build
            .clone()
            .mode(mode)
            .compile_in(repository(), &out)
    };
    let mut chosen: Vec<_> = kernels
        .iter()
        .filter(|k| names.is_empty() || has(&k.name))
        .collect();
    if has("--check") || (names.is_empty() && !has("--all")) {
        chosen.retain(|kernel| build(kernel, Mode::Prebuilt).is_err());
    }
    let orphans = orphans(&kernels);

    if has("--check") {
        let orphans = orphans.iter().map(|path| path.display().to_string());
        let stale: Vec<_> = chosen
            .iter()
            .map(|k| k.name.clone())
            .chain(orphans)
            .collect();
        let list = stale.join(", ");
        ensure!(
            stale.is_empty(),
            "stale prebuilt kernels: {list}\nrun `cargo xtask kernels`"
        );
        return Ok(());
    }
    for kernel in chosen {
        eprintln!("building {}", kernel.name);
        let output = build(kernel, Mode::Update).with_context(|| format!("`{}`", kernel.name))?;
        output.warnings.iter().for_each(|text| eprintln!("{text}"));
    }
    Ok(orphans.iter().try_for_each(fs::remove_file)?)
}

/// Prebuilt files whose source is gone.
fn orphans(kernels: &[Kernel]) -> Vec<PathBuf> {
    let has_source = |path: &Path| {
        let name = path.file_stem().unwrap_or_default();
        kernels.iter().any(|kernel| *kernel.name == *name)
    };
    let folders = catalog::FOLDERS.map(|folder| repository().join(folder).join("prebuilt"));
    let entries = folders.iter().flat_map(fs::read_dir).flatten().flatten();
    entries
        .map(|entry| entry.path())
        .filter(|path| !has_source(path))
        .collect()
}
