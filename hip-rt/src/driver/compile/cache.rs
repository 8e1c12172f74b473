//! Compiled images on disk, one file for each key.
//!
//! The cache only saves time, so it reports no error: what cannot be read is compiled, and what
//! cannot be written is left out.
//!
//! A file holds [`MAGIC`], then fields that each follow their length (8 bytes, little-endian): the
//! key, the image, the log, and each instance's expression and name. The MD5 of all that ends it.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::SystemTime;
use std::{env, iter, process};

use super::Compiled;
use super::key::Key;
use crate::base::variables::{is_off, variable};

const MAGIC: &[u8] = b"hip-rt compiled 1\n";
const EXTENSION: &str = "compiled";
/// Past this many bytes, the entries that have gone unused the longest are removed.
const LIMIT: u64 = 256 << 20;

#[derive(Clone, Debug)]
pub(super) enum Location {
    Default,
    Folder(PathBuf),
    Nowhere,
}

impl Location {
    pub fn folder(&self) -> Option<PathBuf> {
        match self {
            Self::Default => default_folder(),
            Self::Folder(folder) => Some(folder.clone()),
            Self::Nowhere => None,
        }
    }
}

/// Never a shared temporary folder, where another user could plant code.
fn default_folder() -> Option<PathBuf> {
    if let Some(folder) = variable("HIP_RT_CACHE") {
        return (!is_off(&folder)).then(|| folder.into());
    }
    let caches = variable(if cfg!(windows) {
        "LOCALAPPDATA"
    } else {
        "XDG_CACHE_HOME"
    });
    let caches = caches
        .map(PathBuf::from)
        .or_else(|| Some(env::home_dir()?.join(".cache")))?;
    caches.is_absolute().then(|| caches.join("hip-rt/compiled"))
}

pub(super) struct Entry {
    folder: PathBuf,
    pub key: Key,
}

impl Entry {
    pub fn new(folder: PathBuf, key: Key) -> Self {
        Self { folder, key }
    }

    pub fn read(&self) -> Option<Compiled> {
        let path = self.path("");
        fs::metadata(&path)
            .ok()
            .filter(|data| data.is_file() && data.len() <= LIMIT)?;
        let compiled = decode(&fs::read(&path).ok()?, &self.key)?;
        // The time of the last use decides what `prune` removes.
        _ = File::options()
            .append(true)
            .open(&path)
            .and_then(|file| file.set_modified(SystemTime::now()));
        Some(compiled)
    }

    pub fn write(&self, compiled: &Compiled) {
        _ = self
            .replace(&encode(compiled, &self.key))
            .and_then(|()| prune(&self.folder, LIMIT));
    }

    /// A rename is atomic, so that another process sees a whole entry or none.
    fn replace(&self, bytes: &[u8]) -> io::Result<()> {
        fs::create_dir_all(&self.folder)?;
        let draft = self.path(&format!("-{}", process::id()));
        // If it exists, another thread is writing the same entry.
        let written = File::create_new(&draft)?.write_all(bytes);
        let renamed = written.and_then(|()| fs::rename(&draft, self.path("")));
        renamed.inspect_err(|_| _ = fs::remove_file(&draft))
    }

    fn path(&self, suffix: &str) -> PathBuf {
        let key = u128::from_be_bytes(self.key);
        self.folder.join(format!("{key:032x}{suffix}.{EXTENSION}"))
    }
}

fn prune(folder: &Path, limit: u64) -> io::Result<()> {
    let describe = |entry: fs::DirEntry| {
        let (path, data) = (entry.path(), entry.metadata().ok()?);
        let key = entry.file_name().to_str()?.get(..32)?.to_owned();
        let is_ours = u128::from_str_radix(&key, 16).is_ok() && path.extension()? == EXTENSION;
        is_ours.then_some((data.modified().ok()?, data.len(), path))
    };
    let mut entries: Vec<_> = fs::read_dir(folder)?
        .flatten()
        .filter_map(describe)
        .collect();
    entries.sort();
    let mut kept = 0;
    for (_, bytes, path) in entries.into_iter().rev() {
        kept += bytes;
        if kept > limit {
            _ = fs::remove_file(path);
        }
    }
    Ok(())
}

fn encode(compiled: &Compiled, key: &Key) -> Vec<u8> {
    let instances = compiled
        .instances
        .iter()
        .flat_map(|(expression, name)| [expression, name]);
    let texts = iter::once(&compiled.log)
        .chain(instances)
        .map(String::as_bytes);
    let mut bytes = MAGIC.to_vec();
    for field in [key, &compiled.image[..]].into_iter().chain(texts) {
        bytes.extend((field.len() as u64).to_le_bytes());
        bytes.extend(field);
    }
    bytes.extend(md5::compute(&bytes).0);
    bytes
}

fn decode(file: &[u8], key: &Key) -> Option<Compiled> {
    let (body, checksum) = file.split_last_chunk()?;
    let mut rest = body
        .strip_prefix(MAGIC)
        .filter(|_| md5::compute(body).0 == *checksum)?;
    let mut fields = iter::from_fn(|| {
        let (length, tail) = rest.split_first_chunk()?;
        let field;
        (field, rest) = tail.split_at_checked(u64::from_le_bytes(*length).try_into().ok()?)?;
        Some(field)
    });
    fields.next().filter(|stored| stored == key)?;
    let image = fields.next()?.to_vec();
    let mut texts = fields.map(|field| String::from_utf8_lossy(field).into_owned());
    Some(Compiled {
        image,
        log: texts.next()?,
        instances: iter::from_fn(|| texts.next().zip(texts.next())).collect(),
        is_from_cache: true,
    })
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    fn sample() -> Compiled {
        Compiled {
            image: vec![7; 100],
            log: "warning: é".to_owned(),
            instances: vec![("k<int>".to_owned(), "_Z1kIiEvv".to_owned())],
            is_from_cache: false,
        }
    }

    #[test]
    fn only_a_whole_entry_with_the_right_key_is_read() {
        let (key, file) = ([1; 16], encode(&sample(), &[1; 16]));
        let read = decode(&file, &key).unwrap();
        assert_eq!(
            (read.image, read.log, read.instances),
            (sample().image, sample().log, sample().instances)
        );
        assert!(decode(&file, &[2; 16]).is_none());
        for index in 0..file.len() {
            let mut damaged = file.clone();
            damaged[index] ^= 1;
            assert!(decode(&damaged, &key).is_none() && decode(&file[..index], &key).is_none());
        }
    }

    #[test]
    fn pruning_keeps_what_was_used_last_and_what_is_not_ours() {
        let folder = tempfile::tempdir().unwrap();
        let entries = [0, 1, 2].map(|n| Entry::new(folder.path().to_owned(), [n; 16]));
        for (age, entry) in [30, 20, 10].into_iter().zip(&entries) {
            entry.write(&sample());
            let file = File::options().append(true).open(entry.path("")).unwrap();
            file.set_modified(SystemTime::now() - Duration::from_secs(age))
                .unwrap();
        }
        let foreign = folder.path().join("notes.compiled");
        fs::write(&foreign, [0; 1000]).unwrap();

        entries[0].read().unwrap();
        prune(folder.path(), 2 * encode(&sample(), &[0; 16]).len() as u64).unwrap();
        assert_eq!(
            entries.map(|entry| entry.read().is_some()),
            [true, false, true]
        );
        assert!(foreign.exists());
    }
}
