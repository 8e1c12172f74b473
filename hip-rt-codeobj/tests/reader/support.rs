//! What the tests share.

use std::fmt::{Debug, Display};
use std::io::Write;
use std::process::{Command, Stdio};

use hip_rt_codeobj::{Image, Program, Result};
use hip_rt_testkit::fixture;

pub fn read(name: &str) -> Vec<u8> {
    std::fs::read(fixture(name)).unwrap()
}

/// The first program of an image.
pub fn load(bytes: &[u8]) -> Result<Program> {
    Ok(Image::parse(bytes)?.programs()?.remove(0))
}

/// The first program of a file in `fixtures/code-objects`.
pub fn program(name: &str) -> Program {
    load(&read(&format!("code-objects/{name}"))).unwrap()
}

#[track_caller]
pub fn assert_fails<T: Debug, E: Display>(result: Result<T, E>, words: &[&str]) {
    let message = result
        .map(drop)
        .expect_err(&format!("expected an error with {words:?}"))
        .to_string();
    for word in words {
        assert!(message.contains(word), "no {word:?} in: {message}");
    }
}

pub fn position(bytes: &[u8], part: &[u8]) -> usize {
    bytes
        .windows(part.len())
        .position(|window| window == part)
        .unwrap()
}

pub fn patched(bytes: &[u8], offset: usize, new: &[u8]) -> Vec<u8> {
    let mut bytes = bytes.to_vec();
    bytes[offset..][..new.len()].copy_from_slice(new);
    bytes
}

/// An offload bundle of the given ids and contents.
pub fn bundle(entries: &[(&str, &[u8])]) -> Vec<u8> {
    let mut table = b"__CLANG_OFFLOAD_BUNDLE__".to_vec();
    table.extend((entries.len() as u64).to_le_bytes());
    let mut offset = table.len() + entries.iter().map(|(id, _)| 24 + id.len()).sum::<usize>();
    for (id, data) in entries {
        table.extend(
            [offset, data.len(), id.len()]
                .map(|field| (field as u64).to_le_bytes())
                .concat(),
        );
        table.extend(id.bytes());
        offset += data.len();
    }
    table.extend(entries.iter().flat_map(|(_, data)| *data));
    table
}

/// What a command prints when given a few lines of input.
pub fn output(command: &mut Command, input: &str) -> String {
    let mut child = command
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    child
        .stdin
        .take()
        .unwrap()
        .write_all(input.as_bytes())
        .unwrap();
    let output = child.wait_with_output().unwrap();
    assert!(output.status.success(), "{command:?} failed");
    String::from_utf8(output.stdout).unwrap()
}
