//! Blocks in crates unlike ours: other paths, line endings, editions and lints.

use std::fs;

use hip_rt_testkit::fixture;

use crate::rustc;

#[test]
fn an_image_is_a_dependency_of_the_crate_whatever_its_path() {
    let folder = tempfile::Builder::new()
        .prefix("my crate é ")
        .tempdir()
        .unwrap();
    fs::create_dir(folder.path().join("gpu \"code\"")).unwrap();
    fs::copy(
        fixture("code-objects/axpy_v4_xnack.co"),
        folder.path().join("gpu \"code\"/a b.co"),
    )
    .unwrap();
    let source = r#"
        #[hip_rt::kernels(pub Blas, image = "gpu \"code\"/a b.co")]
        unsafe extern "C" {
            /// Adds `a * x` to `y`.
            #[requires(n <= x.len(),
                       n <= y.len())]
            pub safe fn axpy(a: f32, x: &[f32], y: &mut [f32], n: u32);
        }"#;
    fs::write(
        folder.path().join("lib.rs"),
        format!("\u{feff}{}", source.replace('\n', "\r\n")),
    )
    .unwrap();

    let options = [
        "--crate-type=lib",
        "--emit=metadata,dep-info",
        "-Dwarnings",
        "lib.rs",
    ];
    rustc::succeed(rustc::command(folder.path()).args(options));
    // Cargo rebuilds a crate when a file in this list changes.
    let dependencies = fs::read_to_string(folder.path().join("lib.d")).unwrap();
    assert!(dependencies.contains(r"/a\ b.co"), "{dependencies}");
}

#[test]
fn expansions_pass_strict_lints_in_either_edition() {
    let folder = tempfile::tempdir().unwrap();
    let source = r#"
        //! A library.
        #![deny(warnings, missing_docs, missing_debug_implementations, unreachable_pub)]
        #![deny(rust_2018_idioms, trivial_casts, trivial_numeric_casts, unsafe_op_in_unsafe_fn)]
        #![deny(unsafe_code, unused_qualifications, unused_results)]

        #[forbid(unsafe_code)]
        mod types {
            #[derive(hip_rt::KernelArg, Debug)]
            struct Private(u8);

            /// A public type with a field of a private one.
            #[derive(hip_rt::KernelArg, Debug)]
            pub struct Span<'a, T = f32, const N: usize = 2> {
                private: [Private; N],
                data: Option<&'a hip_rt::DeviceSlice<T>>,
                marker: std::marker::PhantomData<&'a str>,
            }
        }
        pub use types::Span;

        #[allow(unsafe_code)]
        #[hip_rt::kernels(pub Kernels)]
        unsafe extern "C" {
            pub static mut Counter: u32;

            #[instantiate(T = [f32, f64] as Real, WIDE = [false, true])]
            #[requires(!WIDE || span.data.len() >= 4 * size_of::<T>(), 1 <= span.data.len())]
            pub safe fn generic<'a, T, const WIDE: bool>(span: Span<'a, T>, N: i32);

            pub fn raw(pointer: *const std::ffi::c_void);
        }"#;
    fs::write(folder.path().join("lib.rs"), source).unwrap();
    for edition in ["2021", "2024"] {
        let mut rustc = rustc::command_for(edition, folder.path());
        rustc::succeed(rustc.args(["--crate-type=lib", "--emit=metadata", "lib.rs"]));
    }
}
