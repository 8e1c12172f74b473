//! Where images and sources are kept, and how they are saved.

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
