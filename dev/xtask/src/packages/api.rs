//! The listings in `api/`, made from rustdoc's JSON.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

use anyhow::{Result, ensure};
use hip_rt_testkit::repository;
use serde_json::Value;

use super::sandbox::Sandbox;
use super::{LIBRARIES, read};
use crate::process::run;
use crate::released::split_impl;

/// Traits that stable Rust cannot name.
const UNSTABLE_TRAITS: [&str; 2] = ["Freeze", "StructuralPartialEq"];

/// Builds the documentation as docs.rs does, then writes the listings or, with `check`, compares.
pub fn list(sandbox: &Sandbox, check: bool) -> Result<()> {
    let mut cargo = sandbox.cargo(&sandbox.libraries());
    let flags = "--cfg=docsrs -Zunstable-options --output-format=json";
    cargo.envs([("DOCS_RS", "1"), ("RUSTDOCFLAGS", flags)]);
    run(cargo.args(["doc", "--workspace", "--all-features", "--no-deps"]))?;

    let mut changes = String::new();
    for (package, name) in LIBRARIES {
        let listing = listing(&sandbox.target().join(format!("doc/{name}.json")))?;
        let file = format!("api/{package}.txt");
        if check {
            changes += &differences(&read(&file)?, &listing);
        } else {
            fs::write(repository().join(file), listing)?;
        }
    }
    ensure!(
        changes.is_empty(),
        "the public API has changed:\n{changes}if that is meant, run `cargo xtask api`"
    );
    crate::released::check_api()
}

fn listing(file: &Path) -> Result<String> {
    let mut documentation = serde_json::from_slice(&fs::read(file)?)?;
    prune(&mut documentation);
    let pruned = tempfile::NamedTempFile::new()?;
    fs::write(&pruned, documentation.to_string())?;
    let builder = public_api::Builder::from_rustdoc_json(pruned.path());
    let api = builder.omit_blanket_impls(true).build()?;
    Ok(fold(api.items().map(|item| shorten(&item.to_string()))))
}

/// Drops what `cargo xtask bindings` checks, and the methods that an `impl` of a trait implies.
fn prune(documentation: &mut Value) {
    let Some(index) = documentation["index"].as_object_mut() else {
        return;
    };
    index.retain(|_, item| {
        let file = item["span"]["filename"].as_str().unwrap_or_default();
        let implemented = &item["inner"]["impl"]["trait"]["path"];
        !file.contains("/generated/") && !UNSTABLE_TRAITS.iter().any(|name| implemented == name)
    });
    let methods: Vec<String> = (index.values())
        .map(|item| &item["inner"]["impl"])
        .filter(|block| !block["trait"].is_null())
        .flat_map(|block| block["items"].as_array().into_iter().flatten())
        .map(Value::to_string)
        .filter(|id| (index.get(id)).is_some_and(|item| item["inner"]["function"].is_object()))
        .collect();
    for id in methods {
        index.remove(&id);
    }
}

/// Writes `Send` for `core::marker::Send`. Paths in `std` stay, which tells `io::Error` from `Error`.
fn shorten(line: &str) -> String {
    let words = line.split_inclusive(|c: char| !c.is_alphanumeric() && c != '_' && c != ':');
    let is_basic = |word: &str| word.starts_with("core::") || word.starts_with("alloc::");
    words
        .map(|word| match word.rsplit_once("::") {
            Some((_, name)) if is_basic(word) => name,
            _ => word,
        })
        .collect()
}

/// Joins neighbouring lines such as `impl A for T` and `impl B for T` into `impl A + B for T`.
fn fold(lines: impl Iterator<Item = String>) -> String {
    let mut folded: Vec<String> = Vec::new();
    for line in lines {
        if let Some(last) = folded.last_mut()
            && let Some((generics, traits, tail)) = split_impl(last)
            && let Some(next) =
                split_impl(&line).filter(|next| (next.0, next.2) == (generics, tail))
        {
            *last = format!("impl{generics} {traits} + {} for {tail}", next.1);
        } else {
            folded.push(line);
        }
    }
    folded.join("\n") + "\n"
}

fn differences(old: &str, new: &str) -> String {
    let [old, new] = [old, new].map(|text| text.lines().collect::<BTreeSet<_>>());
    let removed = old.difference(&new).map(|line| format!("- {line}\n"));
    let added = new.difference(&old).map(|line| format!("+ {line}\n"));
    removed.chain(added).collect()
}
