//! The compilers and their cache.

use std::fs;

use hip_rt_testkit::Compiler;

fn contains(bytes: &[u8], text: &str) -> bool {
    bytes
        .windows(text.len())
        .any(|part| part == text.as_bytes())
}

#[test]
fn every_compiler_builds_bundles_and_bare_files() {
    let source = "#include <hip/hip_runtime.h>\n\
                  __global__ void NAME(float *x) { __syncthreads(); *x = sinf(*x); }";
    for compiler in Compiler::installed() {
        let compilation = compiler.source(source).options(["-DNAME=sine"]);
        let bundle = compilation.clone().targets(["gfx90a", "gfx1030"]).bytes();
        for text in ["__CLANG_OFFLOAD_BUNDLE__", "gfx90a", "gfx1030", "sine"] {
            assert!(contains(&bundle, text), "{compiler}: {text}");
        }
        assert!(
            compilation.bare().bytes().starts_with(b"\x7fELF"),
            "{compiler}"
        );
    }
}

#[test]
fn a_changed_header_is_compiled_again_and_errors_are_reported() {
    let Some(compiler) = Compiler::Clang22.or_skip() else {
        return;
    };
    let folder = tempfile::TempDir::with_prefix("with space ").unwrap();
    let write = |name, text| fs::write(folder.path().join(name), text).unwrap();
    write(
        "main.hip",
        "#include \"outer.h\"\n__attribute__((global)) void NAME() {}",
    );
    write("outer.h", "#include \"inner.h\"");
    let compilation = (compiler.file(folder.path().join("main.hip"))).options(["-nogpuinc"]);

    write("inner.h", "#define NAME first_kernel");
    assert!(contains(&compilation.bytes(), "first_kernel"));
    let modified = || compilation.build().metadata().unwrap().modified().unwrap();
    assert_eq!(modified(), modified());

    write("inner.h", "#define NAME second_kernel");
    assert!(contains(&compilation.bytes(), "second_kernel"));

    write("inner.h", "#error broken on purpose");
    let error = compilation.try_build().unwrap_err();
    assert!(error.to_string().contains("broken on purpose"));
}
