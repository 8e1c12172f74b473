//! Structs in device memory, whose fields only `KernelArg` shows.

use std::fs;

use hip_rt::{Emulator, KernelArg, LaunchConfig, Module, Result};
use hip_rt::{Pod, Zeroable};
use hip_rt_testkit::fixture;

use crate::rustc;

const IMAGE: &str = "templates_v6_dwarf.hsaco";

/// What rustc says of a block whose slice holds a struct that derives `derive`.
fn warnings(derive: &str, lints: &str) -> String {
    let folder = tempfile::tempdir().unwrap();
    fs::copy(
        fixture("code-objects").join(IMAGE),
        folder.path().join(IMAGE),
    )
    .unwrap();
    let source = format!(
        r#"#![deny(warnings)]
        #[derive(Clone, Copy, {derive})]
        #[repr(C)]
        pub struct Point(pub f32, pub f32, pub i32);
        unsafe impl hip_rt::Zeroable for Point {{}}
        unsafe impl hip_rt::Pod for Point {{}}

        #[hip_rt::kernels(pub Geo, image = "{IMAGE}")]
        unsafe extern "C" {{
            {lints}
            pub fn project(points: &[Point], out: &mut [f32], axis: u8, origin: Origin);
        }}

        #[derive(hip_rt::KernelArg)]
        pub struct Origin(pub f32, pub f32, pub i32);"#
    );
    fs::write(folder.path().join("lib.rs"), source).unwrap();
    let options = ["--crate-type=lib", "--emit=metadata", "lib.rs"];
    let output = rustc::command(folder.path())
        .args(options)
        .output()
        .unwrap();
    let said = String::from_utf8(output.stderr).unwrap();
    assert!(output.status.success(), "{said}");
    said
}

#[test]
fn a_struct_that_hides_its_fields_gets_a_warning_and_never_an_error() {
    let said = warnings("", "");
    assert!(
        said.contains("#[derive(hip_rt::KernelArg)]") && said.contains("points: &[Point]"),
        "{said}"
    );
    assert_eq!(warnings("hip_rt::KernelArg", ""), "");
    assert_eq!(warnings("", "#[allow(deprecated)]"), "");
}

macro_rules! points {
    ($($name:ident($($field:ty),*);)*) => {$(
        #[derive(Clone, Copy, KernelArg)]
        #[repr(C)]
        struct $name($($field),*);

        // SAFETY: it is three numbers with no padding.
        unsafe impl Zeroable for $name {}
        // SAFETY: as above.
        unsafe impl Pod for $name {}
    )*};
}

points! {
    Point(f32, f32, i32);
    Swapped(i32, f32, f32);
}

#[test]
fn an_undeclared_launch_compares_the_fields_of_a_derived_element() -> Result<()> {
    let device = Emulator::new().targets(["gfx942"]).device()?;
    let project =
        Module::load(&device, fixture("code-objects").join(IMAGE))?.function("project")?;
    let (stream, one, origin) = (device.stream()?, LaunchConfig::new(1, 1), Point::zeroed());
    let mut out = stream.zeros::<f32>(1)?;
    let (right, wrong) = (stream.zeros::<Point>(1)?, stream.zeros::<Swapped>(1)?);
    // SAFETY: one thread reads one point and writes one number.
    unsafe { project.launch(&stream, one, (&right, &mut out, 0_u8, origin)) }?;
    // SAFETY: as above.
    let error =
        unsafe { project.launch(&stream, one, (&wrong, &mut out, 0_u8, origin)) }.unwrap_err();
    assert!(error.to_string().contains("`float x`"), "{error}");
    Ok(())
}
