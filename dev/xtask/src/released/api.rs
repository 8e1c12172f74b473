//! Whether today's public API still has all of the released one.
//!
//! A listing becomes a set of *promises*: one line for each thing that a user's code can rest on,
//! without private modules or the names of parameters. Every released promise must remain.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use hip_rt_testkit::repository;

use super::files_in;

type Promises = BTreeSet<String>;

pub fn check(release: &Path) -> Result<()> {
    let [old, new] = [release, repository()].map(|root| concatenate(&root.join("api")));
    let mut broken = breaks(&old?, &new?);
    // The listings leave these out.
    let [old, new] =
        [release, repository()].map(|root| concatenate(&root.join("hip-sys/src/generated")));
    broken.extend(lost(&generated(&old?), &generated(&new?)));
    ensure!(
        broken.is_empty(),
        "programs written for the release would break:\n{}",
        broken.join("\n")
    );
    Ok(())
}

fn concatenate(folder: &Path) -> Result<String> {
    let read = |name| fs::read_to_string(folder.join(&name)).context(name);
    files_in(folder)?.into_iter().map(read).collect()
}

/// Each way in which code that compiles with the listing `old` might not with `new`.
pub fn breaks(old: &str, new: &str) -> Vec<String> {
    let (old, new) = (promises(old), promises(new));
    let closed = closed_types(&old);
    let grown = (new.difference(&old))
        .filter(|promise| owner(promise).is_some_and(|owner| closed.contains(owner)))
        .map(|promise| format!("added to an exhaustive type: {promise}"));
    let kept = new.iter().flat_map(|promise| implied(promise)).collect();
    lost(&old, &kept).into_iter().chain(grown).collect()
}

fn lost(old: &Promises, new: &Promises) -> Vec<String> {
    let missing = old.difference(new);
    missing.map(|promise| format!("lost: {promise}")).collect()
}

fn promises(listing: &str) -> Promises {
    let items = listing.lines().filter(|line| !line.starts_with("impl"));
    let declared: BTreeSet<_> = items.map(path).collect();
    let mut promises = Promises::new();
    // The bounds of a method include those of its `impl`, which is the last one above it.
    let mut block = None;
    for line in listing.lines() {
        let line = without_private_modules(line, &declared);
        if let Some((generics, traits, rest)) = split_impl(&line) {
            let traits = traits.split(" + ").filter(|name| !name.starts_with('!'));
            promises.extend(traits.map(|name| format!("impl{generics} {name} for {rest}")));
        } else if line.starts_with("impl") {
            block = Some(line);
        } else if line.starts_with("pub ") && line.contains(" fn ") {
            let function = without_parameter_names(&line);
            let is_in = |block: &&String| {
                let rest = path(&line).strip_prefix(path(block));
                rest.is_some_and(|rest| rest.is_empty() || rest.starts_with("::"))
            };
            promises.insert(match block.as_ref().filter(is_in) {
                Some(block) => format!("{function} in {block}"),
                None => function,
            });
        } else {
            // Nobody can tell a tuple of private fields from any other struct of them.
            let opaque = line.rsplit_once('(').filter(|(_, fields)| {
                line.starts_with("pub struct") && fields.chars().all(|c| "_, )".contains(c))
            });
            promises.insert(opaque.map_or(&*line, |(name, _)| name).to_owned());
        }
    }
    promises
}

/// A promise, and the weaker ones that it keeps as well.
fn implied(promise: &str) -> [String; 4] {
    [
        promise.to_owned(),
        format!("#[non_exhaustive] {promise}"),
        promise.replacen("pub const ", "pub ", 1),
        promise.replacen("pub fn ", "pub unsafe fn ", 1),
    ]
}

/// The enums, variants and structs that a user may match or build whole.
fn closed_types(promises: &Promises) -> BTreeSet<&str> {
    let with_members: BTreeSet<_> = promises.iter().filter_map(|line| owner(line)).collect();
    let is_closed = |line: &&String| {
        let is_type = line.starts_with("pub struct ") || line.starts_with("pub enum ");
        let is_member = line.starts_with("pub ") && owner(line).is_some();
        is_member || is_type && with_members.contains(path(line))
    };
    promises.iter().filter(is_closed).map(|l| path(l)).collect()
}

/// What the line is a variant or a field of, if it is one.
fn owner(line: &str) -> Option<&str> {
    let (_, item) = line.split_once("pub ")?;
    let path = path(line);
    let (owner, _) = item.starts_with(path).then_some(path)?.rsplit_once("::")?;
    Some(owner)
}

/// The path of what a line declares, or of the type that an inherent `impl` is for.
fn path(line: &str) -> &str {
    let line = line.strip_prefix("impl").map_or(line, |rest| {
        split_generics(rest).map_or(rest, |(_, rest)| rest)
    });
    let mut words = line.split(|c| !is_in_path(c));
    let path = words.find(|word| word.contains("::")).unwrap_or(line);
    path.trim_end_matches(':')
}

fn is_in_path(c: char) -> bool {
    c.is_alphanumeric() || c == '_' || c == ':'
}

/// Writes `a::Type` for an `a::module::Type` that no listing declares: one whose module is private,
/// or another author's.
fn without_private_modules(line: &str, declared: &BTreeSet<&str>) -> String {
    let shorten = |word: &str| {
        let path = word.trim_end_matches(|c| c == ':' || !is_in_path(c));
        match (word.split_once("::"), word.rsplit_once("::")) {
            (Some((root, _)), Some((_, name))) if !declared.contains(path) => {
                format!("{root}::{name}")
            }
            _ => word.to_owned(),
        }
    };
    let words = line.split_inclusive(|c| !is_in_path(c));
    words.map(shorten).collect()
}

fn without_parameter_names(function: &str) -> String {
    let is_name = |word: &str| {
        let name = word.strip_suffix(": ").unwrap_or(":");
        !name.contains(':') && name.starts_with(|c: char| c.is_lowercase() || c == '_')
    };
    let words = function.split_inclusive(['(', ' ']);
    words.filter(|word| !is_name(word)).collect()
}

/// The generics of `impl<..> A + B for T`, its traits, and what follows them.
pub fn split_impl(line: &str) -> Option<(&str, &str, &str)> {
    let (head, rest) = line.strip_prefix("impl")?.split_once(" for ")?;
    let (generics, traits) = split_generics(head)?;
    Some((generics, traits, rest))
}

/// Splits at the first space outside angle brackets.
fn split_generics(text: &str) -> Option<(&str, &str)> {
    let mut depth = 0;
    text.split_once(|c| {
        depth += i32::from(c == '<') - i32::from(c == '>');
        depth == 0 && c == ' '
    })
}

/// The promises of bindgen's output, without the values of its constants.
pub fn generated(code: &str) -> Promises {
    let mut promises = Promises::new();
    let (mut block, mut lines) = ("", code.lines());
    while let Some(line) = lines.next() {
        if !line.starts_with(' ') {
            block = line.trim_end_matches(" {");
        }
        let mut item = line.trim().to_owned();
        if item.starts_with("pub fn ") {
            while !item.ends_with([';', '{']) {
                item += " ";
                item += lines.next().unwrap_or(";").trim();
            }
            let item = item.replace("( ", "(").replace(", )", ")");
            promises.insert(without_parameter_names(&item));
        } else if let Some(constant) = item.strip_prefix("pub const ") {
            promises.extend(constant.split(" =").next().map(str::to_owned));
        } else if item.starts_with("pub ") && line.starts_with(' ') {
            promises.insert(format!("{item} in {block}"));
        } else if item.starts_with("pub ") {
            promises.insert(item);
        }
    }
    promises
}
