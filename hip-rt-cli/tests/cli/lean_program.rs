//! A user's program with default features and `panic = "abort"`, on a machine with no GPU.

use std::env::consts::EXE_SUFFIX;
use std::process::Command;

use crate::{assert_contains, cargo_in, stdout, user_package, user_target};

const MAIN: &str = r#"
const _: () = assert!(cfg!(panic = "abort"));

fn main() {
    print!("<{}>", hip_rt::Device::new(0).unwrap_err());
}
"#;

#[test]
fn it_gets_an_error_and_the_library_prints_nothing() {
    let package = user_package("lean", &[], MAIN);
    // Only the program's own strategy counts, and this way the dependencies are not built again.
    stdout(cargo_in(&package, "rustc").args(["--", "-Cpanic=abort"]));

    let program = user_target().join(format!("debug/lean{EXE_SUFFIX}"));
    let missing = package.join("no such library");
    // With no library, and with whichever is installed.
    for library in [Some(&missing), None] {
        let mut command = Command::new(&program);
        let output = command
            .env_remove("HIP_RT_BACKEND")
            .env_remove("HIP_RT_LIBRARY")
            .envs(library.map(|path| ("HIP_RT_LIBRARY", path)))
            .envs(["HIP_VISIBLE_DEVICES", "CUDA_VISIBLE_DEVICES"].map(|name| (name, "-1")))
            .env("HIP_RT_EMULATOR", "gfx90a")
            .output()
            .unwrap();
        let text = String::from_utf8_lossy(&output.stdout);
        assert!(
            output.status.success() && output.stderr.is_empty(),
            "{output:?}"
        );
        assert!(text.starts_with('<') && text.ends_with('>'), "{text}");
        assert_contains(&text, &["rocm", "cuda", "feature `emulator`"]);
        assert_eq!(
            text.contains("no such library"),
            library.is_some(),
            "{text}"
        );
    }
}
