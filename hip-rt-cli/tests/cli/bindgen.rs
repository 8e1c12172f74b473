//! What `bindgen` prints compiles as it is, and matches its image when loaded.

use std::fmt::Write;
use std::fs;
use std::path::{Path, PathBuf};

use hip_rt_testkit::{Compiler, fixture};

use crate::{
    assert_contains, cargo_in, hip_rt, images, rocrand_or_skip, stdout, user_folder, user_package,
};

fn bindgen(image: &Path) -> String {
    stdout(hip_rt().arg("bindgen").arg(image))
}

/// `awkward.hip` from each compiler, with and without debug information.
fn awkward_images() -> Vec<PathBuf> {
    let source = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/cli/awkward.hip");
    let builds = Compiler::installed()
        .flat_map(|compiler| ["-g", "-g0"].map(|debug| compiler.file(&source).options([debug])));
    builds.map(|build| build.build()).collect()
}

/// Loads a declared type on the first emulated device that has code for it.
const MAIN: &str = r#"#![deny(warnings)]
//! Loads every block.

fn load<T>(name: &str, load: fn(&hip_rt::Device) -> hip_rt::Result<T>) {
    let devices = hip_rt::Backend::Emulator.devices().unwrap();
    let errors: Option<Vec<_>> = devices.iter().map(|device| load(device).err()).collect();
    if let Some(errors) = errors {
        panic!("{name}: {:#?}", errors.iter().map(ToString::to_string).collect::<Vec<_>>());
    }
    println!("loaded {name}");
}
"#;

#[test]
fn the_output_compiles_and_loads() {
    let package = user_folder("bindgen");
    let renamed = package.join("3 \"größe\".co");
    let renamed = if cfg!(windows) {
        package.join("3 größe.co")
    } else {
        renamed
    };
    fs::copy(fixture("code-objects/scalars_v4_bundle.co"), &renamed).unwrap();
    let mut loadable = [images("code-objects"), awkward_images(), vec![renamed]].concat();
    loadable.extend(rocrand_or_skip().map(Path::to_owned));
    let others = [
        images("nvidia"),
        vec![fixture("bad-images/constructor.hsaco")],
    ]
    .concat();

    let (mut modules, mut loads) = (String::new(), String::new());
    for (index, image) in loadable.iter().chain(&others).enumerate() {
        let block = bindgen(image);
        assert!(!block.contains("pub safe fn"));
        let may_omit = ["typed_v6_opencl", "constructor"]
            .iter()
            .any(|name| image.file_stem().unwrap() == *name);
        assert_eq!(block.contains("left out"), may_omit, "{block}");
        fs::write(package.join(format!("src/block{index}.rs")), &block).unwrap();
        writeln!(modules, "pub mod block{index};").unwrap();
        if index < loadable.len() {
            let name = block
                .split_once("kernels(pub ")
                .unwrap()
                .1
                .split_once(',')
                .unwrap()
                .0;
            writeln!(loads, "load({image:?}, block{index}::{name}::load);").unwrap();
        }
    }
    let main = format!("{MAIN}{modules}fn main() {{\n{loads}}}\n");
    user_package("bindgen", &["emulator"], &main);

    let targets = "gfx90a,gfx942,gfx1030,gfx1100,gfx1201";
    let loaded = stdout(cargo_in(&package, "run").env("HIP_RT_EMULATOR", targets));
    assert_eq!(loaded.lines().count(), loadable.len());
}

#[test]
fn known_types_and_names_are_used() {
    assert_contains(
        &bindgen(&fixture("code-objects/templates_v6_dwarf.hsaco")),
        &[
            "pub struct Point {\n    pub x: f32,\n    pub y: f32,\n    pub id: i32,\n}",
            "#[link_name = \"geo::project\"]\n    pub fn project(points: &[Point], out: &mut [f32], axis: u8, origin: Point);",
            "#[link_name = \"fill(float*, float)\"]\n    pub fn fill_float_float(out: &mut [f32], v: f32);",
            "#[link_name = \"scale<short, -3>\"]\n    pub fn scale_short_minus_3(in_: &[i16], out: &mut [i16], bias: i16);",
        ],
    );
    let triton = bindgen(&fixture("code-objects/scale_v5_triton.hsaco"));
    assert_contains(
        &triton,
        &[
            "placeholders",
            "pub fn scale(arg0: &mut [u8], arg1: &mut [u8], arg2: u32, arg3: u32);",
        ],
    );
}

#[test]
fn a_relative_path_counts_from_the_manifest() {
    let package = tempfile::tempdir().unwrap();
    let folder = package.path().join("kernels");
    fs::create_dir(&folder).unwrap();
    fs::write(package.path().join("Cargo.toml"), "").unwrap();
    fs::copy(
        fixture("code-objects/axpy_v4_xnack.co"),
        folder.join("my-blas.co"),
    )
    .unwrap();
    let block = stdout(hip_rt().args(["bindgen", "my-blas.co"]).current_dir(folder));
    assert_contains(
        &block,
        &["#[hip_rt::kernels(pub MyBlas, image = \"kernels/my-blas.co\")]"],
    );
}

#[test]
fn a_crowd_of_overloads_goes_by_linker_names() {
    let block_of = |overloads| {
        let mut ptx = ".version 7.0\n.target sm_75\n.address_size 64\n".to_owned();
        for number in 100..100 + overloads {
            writeln!(
                ptx,
                ".visible .entry _Z1kP4S{number}(.param .u64 p) {{ ret; }}"
            )
            .unwrap();
        }
        let file = tempfile::NamedTempFile::new().unwrap();
        fs::write(&file, ptx).unwrap();
        bindgen(file.path())
    };
    assert_contains(&block_of(2), &["#[link_name = \"k(S101*)\"]"]);
    let crowd = block_of(500);
    assert_contains(&crowd, &["#[link_name = \"_Z1kP4S599\"]"]);
    assert_eq!(crowd.matches("pub fn").count(), 500);
}
