//! Has a C compiler confirm the sizes, offsets and numbers that rustc gives the bindings.

use std::fmt::Write;
use std::fs;
use std::path::Path;
use std::process::Command;
use std::sync::LazyLock;

use hip_rt_testkit::{Compiler, toolchains};
use hip_sys::{Version, hipGraphNodeType, hipMemoryType, legacy};

use crate::stdout;

const TYPES: &str = include_str!("../../src/generated/types.rs");
const LEGACY: &str = include_str!("../../src/legacy.rs");
const HEADERS_5_2: &str = "/usr/include";

static CURRENT_FACTS: LazyLock<String> = LazyLock::new(|| facts(TYPES, TYPES));

/// Lines of C that assert what rustc makes of the items in `items`, which `definitions` defines.
fn facts(definitions: &str, items: &str) -> String {
    let mut main = String::new();
    let mut fact = |c: String, rust: String| {
        writeln!(main, "println!(\"_Static_assert({c} == {{}});\", {rust});").unwrap();
    };
    let mut owner = None;
    for line in items.lines() {
        let words: Vec<&str> =
            (line.split([' ', ':', '(']).filter(|word| !word.is_empty())).collect();
        match words[..] {
            // Bindgen invents names for nested types, which their owners' sizes cover.
            ["pub", keyword @ ("struct" | "union"), name, "{"] if HEADERS.contains(name) => {
                // A struct without a tag has only its typedef.
                let tagged = HEADERS.contains(&format!("{keyword} {name} "));
                let c = if tagged {
                    format!("{keyword} {name}")
                } else {
                    name.to_owned()
                };
                owner = Some((name, c));
            }
            ["pub", "const", name, kind, "=", ..]
                if line.starts_with(' ')
                    && kind.starts_with("hip")
                    && !kind.starts_with("hiprtc") =>
            {
                fact(name.to_owned(), format!("{kind}::{name}.0"));
            }
            ["pub", field, ..]
                if line.starts_with("    pub") && field != "fn" && !field.starts_with('_') =>
            {
                let Some((name, c)) = &owner else { continue };
                let c_field = match field {
                    "type_" => "type",
                    "fn_" => "fn",
                    _ => field,
                };
                fact(format!("sizeof({c})"), format!("size_of::<{name}>()"));
                fact(format!("_Alignof({c})"), format!("align_of::<{name}>()"));
                fact(
                    format!("__builtin_offsetof({c}, {c_field})"),
                    format!("core::mem::offset_of!({name}, {field})"),
                );
            }
            ["}"] => owner = None,
            _ => {}
        }
    }

    let folder = tempfile::tempdir().unwrap();
    let source = format!("#![allow(warnings)]\n{definitions}\nfn main() {{\n{main}}}");
    fs::write(folder.path().join("facts.rs"), source).unwrap();
    let mut rustc = Command::new("rustc");
    stdout((rustc.args(["--edition=2024", "facts.rs"])).current_dir(&folder));
    stdout(&mut Command::new(folder.path().join("facts")))
}

static HEADERS: LazyLock<String> = LazyLock::new(|| {
    let files = fs::read_dir(toolchains::hip_include().join("hip")).unwrap();
    (files.filter_map(|file| fs::read_to_string(file.unwrap().path()).ok())).collect()
});

#[track_caller]
fn confirm(include: &Path, target: &str, facts: &str) {
    assert_eq!(compile(include, target, facts), "");
}

/// Compiles `facts` after the HIP headers in `include`, and returns the errors.
fn compile(include: &Path, target: &str, facts: &str) -> String {
    let folder = tempfile::tempdir().unwrap();
    // The one header that clang does not bring for every target.
    fs::write(folder.path().join("stdlib.h"), "#include <stddef.h>").unwrap();
    let source = format!(
        "#include <hip/hip_runtime_api.h>\n\
         #if HIP_VERSION_MAJOR >= 6\n#include <hip/hip_deprecated.h>\n#endif\n{facts}"
    );
    fs::write(folder.path().join("facts.c"), source).unwrap();
    let mut clang = Command::new(Compiler::Clang19.program());
    clang
        .args([
            "-x",
            "c",
            "-fsyntax-only",
            "-ffreestanding",
            "-w",
            "-ferror-limit=0",
            "facts.c",
        ])
        .args(["-D__HIP_PLATFORM_AMD__", "-I.", "-target", target, "-I"]);
    let output = clang.arg(include).current_dir(&folder).output().unwrap();
    String::from_utf8(output.stderr).unwrap()
}

fn has_both_releases() -> bool {
    Compiler::Clang19.or_skip().is_some() && Compiler::Hipcc5.or_skip().is_some()
}

#[test]
fn every_struct_and_enum_matches_c_on_linux_and_windows() {
    if Compiler::Clang19.or_skip().is_none() {
        return;
    }
    assert!(CURRENT_FACTS.contains("gcnArchName) == 1160"));
    assert!(CURRENT_FACTS.contains("hipErrorNotReady == 600"));
    // Windows reads an enum as signed, which is the same 32 bits.
    let facts = CURRENT_FACTS.replace("assert(hip", "assert((unsigned)hip");
    let facts = facts.replace("== -", "== (unsigned)-");
    for target in ["x86_64-linux-gnu", "x86_64-pc-windows-msvc"] {
        confirm(&toolchains::hip_include(), target, &facts);
    }
}

#[test]
fn nothing_differs_in_5_2_but_what_we_know_of() {
    const KNOWN: [&str; 7] = [
        // These are in `legacy`.
        "HIP_MEMCPY3D",
        "hipExternalSemaphore",
        "hipGraphNodeType",
        "hipMemAllocationProp",
        "hipMemoryType",
        // These only gained fields at the end, or in place of reserved ones.
        "sizeof(struct hipExternalMemory",
        "hipMemPoolProps, reserved",
    ];
    if !has_both_releases() {
        return;
    }
    let facts = CURRENT_FACTS.replace("hipDeviceProp_tR0600", "absent");
    let facts = facts.replace("hipDeviceProp_tR0000", "hipDeviceProp_t");
    let errors = compile(Path::new(HEADERS_5_2), "x86_64-linux-gnu", &facts);
    // The other errors are about what 5.2 lacks. Its module loader ignores `hipJitOption`s.
    let differences = (errors.lines())
        .filter(|line| line.contains("static assertion failed") && !line.contains("hipJitOption"));
    let (known, unknown): (Vec<_>, Vec<_>) =
        differences.partition(|line| KNOWN.iter().any(|name| line.contains(name)));
    assert!(!known.is_empty() && unknown.is_empty(), "{unknown:#?}");
}

#[test]
fn legacy_items_match_5_2() {
    if !has_both_releases() {
        return;
    }
    let structs = &LEGACY[LEGACY.find("#[repr(C)]").unwrap()..];
    let definitions = format!("mod new {{ {TYPES} }}\nuse {{new::*, std::ffi::*}};\n{structs}");
    let mut facts = facts(&definitions, structs);
    assert!(facts.contains("HIP_MEMCPY3D) == 128"));
    facts += &facts.replace("SignalParams", "WaitParams");

    let old = Version::new(5, 2);
    for (name, kind) in [
        ("Host", hipMemoryType::hipMemoryTypeHost),
        ("Device", hipMemoryType::hipMemoryTypeDevice),
        ("Array", hipMemoryType::hipMemoryTypeArray),
        ("Unified", hipMemoryType::hipMemoryTypeUnified),
    ] {
        let number = legacy::memory_type_for(old, kind).unwrap();
        assert_eq!(legacy::memory_type_from(old, number), Some(kind));
        assert_eq!(
            legacy::memory_type_for(Version::new(6, 0), kind),
            Some(kind)
        );
        writeln!(
            facts,
            "_Static_assert(hipMemoryType{name} == {});",
            number.0
        )
        .unwrap();
    }
    for (name, kind) in [
        ("Kernel", hipGraphNodeType::hipGraphNodeTypeKernel),
        ("EventRecord", hipGraphNodeType::hipGraphNodeTypeEventRecord),
        (
            "MemcpyToSymbol",
            hipGraphNodeType::hipGraphNodeTypeMemcpyToSymbol,
        ),
    ] {
        let means_kind = |&n: &u32| legacy::node_type_from(old, hipGraphNodeType(n)) == Some(kind);
        let number = (0..20).find(means_kind).unwrap();
        writeln!(facts, "_Static_assert(hipGraphNodeType{name} == {number});").unwrap();
    }
    confirm(Path::new(HEADERS_5_2), "x86_64-linux-gnu", &facts);
}
