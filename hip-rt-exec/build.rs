//! Links the crate's binary as a shared library, with the symbol versions of libamdhip64.
//!
//! A `cdylib` would not do: `cargo install` leaves it out, and it can have no versions.

use std::path::PathBuf;
use std::{env, fs, io};

/// Rust's own symbols stay inside. The one C++ name that starts as they do is in `hip_impl`.
const FIRST_VERSION: &str = "hip_4.2 {
    global: _ZN8hip_impl22hipLaunchKernelGGLImpl*;
    local: _ZN*; _R*; rust_*; __rust*; __rdl_*; __rg_*; anon.*; DW.*; refuse_to_run;
};
";

fn main() -> io::Result<()> {
    println!("cargo::rerun-if-changed=build.rs");
    let is = |name, value| env::var(name).is_ok_and(|found| found == value);
    if !(is("CARGO_CFG_TARGET_OS", "linux") && is("CARGO_CFG_TARGET_ARCH", "x86_64")) {
        return Ok(());
    }
    // The loader wants each version that a program names to exist. The functions themselves have
    // none, which satisfies any.
    let releases = (4..=8).flat_map(|major| (0..=20).map(move |minor| (major, minor)));
    let later = (releases.filter(|&release| release > (4, 2)))
        .map(|(major, minor)| format!("hip_{major}.{minor} {{}};\n"));
    let script = PathBuf::from(env::var_os("OUT_DIR").unwrap_or_default()).join("versions.map");
    fs::write(
        &script,
        FIRST_VERSION.to_owned() + &later.collect::<String>(),
    )?;

    let script = format!("--version-script={}", script.display());
    for argument in ["-shared", "-Wl,--entry=refuse_to_run", "-Xlinker", &script] {
        println!("cargo::rustc-link-arg-bins={argument}");
    }
    Ok(())
}
