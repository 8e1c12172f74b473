//! Pins what the compiler says about each mistake.
//!
//! Each program in `ui/` has its errors beside it, with the tokens that they point at. Set
//! `HIP_RT_BLESS=1` to write those files again.

use std::fmt::Write;
use std::path::{Path, PathBuf};
use std::{env, fs};

use serde_json::Value;

use crate::rustc;

#[test]
fn mistakes_get_their_diagnostics() {
    let folder = hip_rt_testkit::repository().join("tests/declared/ui");
    let files = fs::read_dir(&folder)
        .unwrap()
        .map(|file| file.unwrap().path());
    let programs: Vec<PathBuf> = files
        .filter(|path| path.extension() == Some("rs".as_ref()))
        .collect();
    assert!(programs.len() >= 40);

    let mut failures = String::new();
    for program in programs {
        let (actual, pinned) = (errors(&program), program.with_extension("txt"));

        if env::var_os("HIP_RT_BLESS").is_some() {
            fs::write(&pinned, &actual).unwrap();
        }
        let expected = fs::read_to_string(&pinned)
            .unwrap_or_default()
            .replace("\r\n", "\n");
        if actual != expected || actual.is_empty() {
            writeln!(
                failures,
                "{}\n--- expected\n{expected}--- actual\n{actual}",
                program.display()
            )
            .unwrap();
        }
    }
    assert!(failures.is_empty(), "{failures}");
}

fn errors(program: &Path) -> String {
    // Constants in generic functions are evaluated only when code is generated.
    let is_late = fs::read_to_string(program).unwrap().contains("//@ build");
    let scratch = tempfile::tempdir().unwrap();
    let output = rustc::command(&hip_rt_testkit::fixture("code-objects"))
        .args(["--crate-type=lib", "--error-format=json"])
        .arg(if is_late {
            "--emit=obj"
        } else {
            "--emit=metadata"
        })
        .arg("--out-dir")
        .args([scratch.path(), program])
        .output()
        .unwrap();
    let stderr = String::from_utf8_lossy(&output.stderr);
    let diagnostics = stderr
        .lines()
        .map(|line| serde_json::from_str(line).expect(line));
    let errors: String = diagnostics
        .filter_map(|diagnostic| render(&diagnostic))
        .collect();
    errors
        .replace(
            &*hip_rt_testkit::repository().to_string_lossy(),
            "$REPOSITORY",
        )
        .replace(env!("OUT_DIR"), "$OUT_DIR")
}

/// Leaves out rustc's notes and most of its own words, which change between releases.
fn render(diagnostic: &Value) -> Option<String> {
    let spans = diagnostic["spans"].as_array()?;
    let span = spans.iter().find(|span| span["is_primary"] == true)?;
    let message = diagnostic["message"].as_str()?;
    let heading = match diagnostic["code"]["code"].as_str() {
        _ if diagnostic["level"] != "error" => return None,
        None => format!("error: {message}"),
        // A panic in a constant, and an unmet bound: the words are ours.
        Some(code @ ("E0080" | "E0277")) => {
            format!(
                "error[{code}]: {}",
                message.trim_start_matches("evaluation panicked: ")
            )
        }
        Some(code) => format!("error[{code}]"),
    };
    let line = &span["text"][0];
    let [start, end] = ["highlight_start", "highlight_end"]
        .map(|key| line[key].as_u64().unwrap_or(1) as usize - 1);
    let (text, marks) = (line["text"].as_str()?, "^".repeat(end - start));
    Some(format!("{heading}\n  | {text}\n  | {:start$}{marks}\n", ""))
}
