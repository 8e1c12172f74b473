//! The disk cache's key: a digest of everything that affects what a compiler returns.

use std::collections::BTreeSet;
use std::fmt::Display;
use std::path::{Path, PathBuf};
use std::{env, fs};

use hip_rt_toolkit::headers;

use super::Source;
use super::source::starts_with_any;

pub(super) type Key = [u8; 16];

/// Options that make the compiler read files which we do not follow.
const READS_FILES: &[&str] = &[
    "-i",
    "--include",
    "--pre-include",
    "--sysroot",
    "-fprofile",
    "-fmodule",
    "--use-pch",
];

/// Words with which a source depends on more than the files that it includes.
const UNREPEATABLE: &[&str] = &[
    "__DATE__",
    "__TIME__",
    "__TIMESTAMP__",
    "__has_include",
    ".incbin",
    ".include",
];

/// Describes a compiler by its files, the variables that it reads, and our own headers.
pub(super) fn identity(name: impl Display, files: &[&Path], variables: &[&str]) -> String {
    let stamp = |file: &Path| {
        fs::metadata(file)
            .ok()
            .map(|data| (data.len(), data.modified().ok()))
    };
    let stamps: Vec<_> = files.iter().map(|file| (file, stamp(file))).collect();
    let values: Vec<_> = variables.iter().map(env::var_os).collect();
    let (version, headers) = (
        env!("CARGO_PKG_VERSION"),
        md5::compute(headers::all_texts()),
    );
    format!("{version} {headers:x} {name} {stamps:?} {values:?}")
}

/// Returns `None` if the result depends on something that cannot be known beforehand.
pub(super) fn of(source: &Source, target: &str, compiler: &str) -> Option<Key> {
    let is_opaque = |option: &String| {
        starts_with_any(option, READS_FILES)
            || UNREPEATABLE.iter().any(|word| option.contains(word))
    };
    let values = source.definitions.iter().map(|(_, value)| value);
    if source.options.iter().chain(values).any(is_opaque) {
        return None;
    }
    let folders = source
        .options
        .iter()
        .filter_map(|option| option.strip_prefix("-I"));
    let mut digest = Digest {
        md5: md5::Context::new(),
        folders: folders.chain(["."]).map(PathBuf::from).collect(),
        seen: BTreeSet::new(),
    };
    digest.add(format!(
        "{:?}",
        (
            compiler,
            target,
            &source.name,
            source.is_cuda,
            &source.definitions,
            &source.options,
            &source.instances
        )
    ));

    let mut unread = digest.add_text(&source.text)?;
    for (name, text) in &source.headers {
        digest.add(name);
        unread.extend(digest.add_text(text)?);
    }
    while let Some(header) = unread.pop() {
        digest.add(header.as_os_str().as_encoded_bytes());
        let bytes = fs::read(&header).ok()?;
        digest.add(&bytes);
        unread.extend(digest.included_files(&String::from_utf8_lossy(&bytes), header.parent())?);
    }
    for other in &source.linked {
        digest.add(of(other, target, compiler)?);
    }
    Some(digest.md5.finalize().0)
}

struct Digest {
    md5: md5::Context,
    /// Where the user's headers may be. The system's count as part of the compiler.
    folders: Vec<PathBuf>,
    seen: BTreeSet<PathBuf>,
}

impl Digest {
    fn add(&mut self, field: impl AsRef<[u8]>) {
        self.md5
            .consume((field.as_ref().len() as u64).to_le_bytes());
        self.md5.consume(field);
    }

    fn add_text(&mut self, text: &str) -> Option<Vec<PathBuf>> {
        self.add(text);
        self.included_files(text, None)
    }

    /// Every file, not yet seen, that an `#include` in `text` could mean, even inside `#if 0`.
    fn included_files(&mut self, text: &str, own_folder: Option<&Path>) -> Option<Vec<PathBuf>> {
        let mut files = Vec::new();
        for name in included_names(text)? {
            let folders = own_folder
                .into_iter()
                .chain(self.folders.iter().map(PathBuf::as_path));
            for file in folders
                .map(|folder| folder.join(&name))
                .filter(|file| file.is_file())
            {
                if self.seen.insert(file.canonicalize().ok()?) {
                    files.push(file);
                }
            }
        }
        Some(files)
    }
}

/// Returns `None` unless every directive that reads a file spells out its name.
fn included_names(text: &str) -> Option<Vec<String>> {
    let text = text.replace("\\\r\n", "").replace("\\\n", "");
    if UNREPEATABLE.iter().any(|word| text.contains(word)) {
        return None;
    }
    let mut names = Vec::new();
    for directive in text
        .split('#')
        .skip(1)
        .map(|rest| rest.trim_start_matches([' ', '\t']))
    {
        if let Some(operand) = directive.strip_prefix("include") {
            let name = operand.trim_start().strip_prefix(['"', '<'])?;
            names.push(name.split(['"', '>']).next()?.to_owned());
        } else if starts_with_any(directive, &["embed", "import", "/*"]) {
            return None;
        }
    }
    Some(names)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn key(source: &Source) -> Option<Key> {
        of(source, "gfx90a", "compiler")
    }

    #[test]
    fn every_input_changes_the_key() {
        let base = || Source::new("text").header("a", "bc");
        let mut keys = vec![
            of(&base(), "gfx942", "compiler"),
            of(&base(), "gfx90a", "newer"),
        ];
        let sources = [
            base(),
            base().name("other"),
            base().header("a", "b"),
            base().define("N", 1),
            base().define("N", 2),
            base().instantiate("k<int>"),
            base().link(base()),
            base().link(base().define("N", 1)),
            Source::new("text").header("ab", "c"),
            Source::cuda("text").name("kernel.hip").header("a", "bc"),
            Source::new("other").header("a", "bc"),
        ];
        keys.extend(sources.iter().map(key));
        assert_eq!(
            keys.iter().flatten().collect::<BTreeSet<_>>().len(),
            keys.len()
        );
    }

    #[test]
    fn headers_on_disk_are_followed_through_cycles() {
        let folder = tempfile::tempdir().unwrap();
        let write = |name, text: &str| fs::write(folder.path().join(name), text).unwrap();
        let source =
            Source::new("#include <cstdint>\n # include \\\n \"outer.h\"").include(&folder);
        write("outer.h", "#include \"./outer.h\"\r\n#include <inner.h>");
        let without = key(&source).unwrap();
        write("inner.h", "1");
        let first = key(&source).unwrap();
        write("inner.h", "2");
        assert!(without != first && first != key(&source).unwrap());
        write("inner.h", "1");
        assert_eq!(key(&source), Some(first));
    }

    #[test]
    fn what_cannot_be_followed_has_no_key() {
        for text in [
            "#include HEADER",
            "#include_next <a.h>",
            "#embed \"a\"",
            "auto t = __TIME__;",
        ] {
            assert_eq!(key(&Source::new(text)), None, "{text}");
        }
        assert_eq!(key(&Source::new("").option("-includeprelude.h")), None);
    }
}
