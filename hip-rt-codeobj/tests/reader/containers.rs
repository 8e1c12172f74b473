//! Files, bundles, compression and translation units.

use std::fs;

use hip_rt_codeobj::{Error, Image, Program};
use hip_rt_testkit::fixture;

use crate::support::{assert_fails, bundle, load, patched, program, read};

const GFX90A: &str = "hipv4-amdgcn-amd-amdhsa--gfx90a";

fn select(bytes: &[u8], device: &str) -> Result<Program, Error> {
    Image::parse(bytes)?.select(&device.parse().unwrap())
}

#[test]
fn every_translation_unit_is_selected() {
    let program = select(&read("code-objects/two_units_v5_host.so"), "gfx1100").unwrap();
    assert_eq!(program.code_objects().len(), 2);
    assert_eq!(program.find_kernel("iota").unwrap().0, 0);
    assert_eq!(program.find_kernel("clamp_all").unwrap().0, 1);
}

#[test]
fn a_unit_without_the_target_is_named_when_a_kernel_is_missing() {
    let units = [
        read("code-objects/structs_v5_ccob2.co"),
        vec![0; 5000],
        read("code-objects/globals_v5_bundle.co"),
    ]
    .concat();
    let program = select(&units, "gfx90a").unwrap();
    assert_eq!(program.skipped_units(), [1]);
    program.find_kernel("padded").unwrap();
    assert_fails(program.find_kernel("use_lds"), &["translation unit 1"]);
    select(&units, "gfx1030")
        .unwrap()
        .find_kernel("use_lds")
        .unwrap();
}

#[test]
fn a_name_in_two_units_is_ambiguous_unless_it_is_a_template() {
    let unit = bundle(&[(
        "hip-amdgcn-amd-amdhsa--gfx942",
        &read("code-objects/templates_v6_dwarf.hsaco"),
    )]);
    let program = load(&unit.repeat(2)).unwrap();
    assert_fails(
        program.find_kernel("unmangled"),
        &["ambiguous", "code object 0", "code object 1"],
    );
    assert_eq!(program.find_kernel("scale<float, 2>").unwrap().0, 0);
}

#[test]
fn entries_for_other_devices_are_not_read() {
    let good = read("bad-images/src/good.hsaco");
    let bytes = bundle(&[
        ("hipv4-amdgcn-amd-amdhsa--gfx1100", b"BC\xc0\xde"),
        (GFX90A, &good),
        ("hip-spirv64-amd-amdhsa--amdgcnspirv", b"?"),
    ]);
    assert_eq!(
        select(&bytes, "gfx90a").unwrap().code_objects()[0].bytes(),
        good
    );
    assert_fails(
        select(&bytes, "gfx1100"),
        &["gfx1100", "bitcode", "-fgpu-rdc"],
    );
}

#[test]
fn faults_in_a_bundle_are_refused() {
    let good = read("bad-images/src/good.hsaco");
    let mislabelled = bundle(&[("hipv4-amdgcn-amd-amdhsa--gfx1100", &good)]);
    assert_fails(select(&mislabelled, "gfx1100"), &["holds code for gfx90a"]);
    let xnack = select(&read("code-objects/axpy_v4_xnack.co"), "gfx90a:xnack+").unwrap();
    assert_fails(
        load(&bundle(&[(GFX90A, xnack.code_objects()[0].bytes())])),
        &["holds code for gfx90a:xnack+"],
    );

    let whole = bundle(&[(GFX90A, &good)]);
    assert_fails(
        load(&patched(&whole, 24, &[0xff; 8])),
        &["number of bundle entries"],
    );
    assert_fails(load(&patched(&whole, 32, &[8])), &["overlaps"]);
    assert_fails(load(&patched(&whole, 40, &[0xff; 8])), &[GFX90A, "cut off"]);
    assert_fails(load(&[&whole[..], b"more"].concat()), &["not a bundle"]);
    assert_fails(
        load(&bundle(&[("host-x86_64-unknown-linux", b"")])),
        &["no code for an AMD GPU"],
    );
}

#[test]
fn faults_in_a_compressed_bundle_are_refused() {
    let bytes = read("code-objects/structs_v6_ccob3.co");
    assert_fails(load(&patched(&bytes, 4, &[9])), &["format version 9"]);
    assert_fails(load(&patched(&bytes, 6, &[0])), &["not zstd"]);
    assert_fails(
        load(&patched(&bytes, 16, &[1, 0, 0])),
        &["size in its header"],
    );
    assert_fails(load(&patched(&bytes, 18, &[9])), &["size in its header"]);
    assert_fails(load(&patched(&bytes, 24, &[0; 8])), &["hash"]);
    assert_fails(load(&patched(&bytes, 32, &[0])), &["damaged"]);
    let large = patched(&bytes, 16, &(200_u64 << 20).to_le_bytes());
    assert!(matches!(
        Image::parse(&large.repeat(2)),
        Err(Error::Limit { .. })
    ));
    let gigabyte = (1_u64 << 30).to_le_bytes();
    assert!(matches!(
        load(&patched(&bytes, 16, &gigabyte)),
        Err(Error::Limit { .. })
    ));
}

#[test]
fn other_files_are_told_apart() {
    let cases: [(&[u8], &str); 7] = [
        (b"", "empty"),
        (b"\x7fEL", "cut off"),
        (b"__CLANG_OFF", "cut off"),
        (
            "\u{feff}#include <hip/hip_runtime.h>\r\n".as_bytes(),
            "text",
        ),
        (
            b"version https://git-lfs.github.com/spec/v1\n",
            "git lfs pull",
        ),
        (b"!<arch>\n/ ", "static library"),
        (&[0; 100], "neither an ELF file nor an offload bundle"),
    ];
    for (bytes, cause) in cases {
        assert_fails(Image::parse(bytes), &[cause]);
    }
    if cfg!(target_os = "linux") {
        assert_fails(
            Image::open(std::env::current_exe().unwrap()),
            &["no `.hip_fatbin`"],
        );
    }
}

#[test]
fn a_path_may_hold_anything() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("my kernels, größe 核.co");
    assert_fails(Image::open(&path), &["cannot read", "größe 核.co"]);
    assert_fails(Image::open(folder.path()), &["cannot read"]);
    fs::copy(fixture("code-objects/scalars_v4_bundle.co"), &path).unwrap();
    assert_eq!(
        Image::open(&path).unwrap().programs().unwrap()[0]
            .kernels()
            .count(),
        7
    );
}

#[test]
fn bytes_may_lie_at_any_alignment() {
    let shifted = [&[0][..], &read("code-objects/two_notes_v6.hsaco")].concat();
    let bytes = |program: Program| program.code_objects()[0].bytes().to_vec();
    assert_eq!(
        bytes(load(&shifted[1..]).unwrap()),
        bytes(program("two_notes_v6.hsaco"))
    );
}

/// The file is sparse, so it costs nothing unless it is read.
#[cfg(unix)]
#[test]
fn a_huge_entry_for_another_device_costs_nothing() {
    const HUGE: u64 = 100 << 30;
    let good = read("bad-images/src/good.hsaco");
    let bytes = bundle(&[(GFX90A, &good), ("hipv4-amdgcn-amd-amdhsa--gfx1100", b"")]);
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(
        &file,
        patched(&bytes, 32 + 24 + GFX90A.len() + 8, &HUGE.to_le_bytes()),
    )
    .unwrap();
    file.as_file().set_len(bytes.len() as u64 + HUGE).unwrap();

    let image = Image::open(&file).unwrap();
    image
        .select(&"gfx90a".parse().unwrap())
        .unwrap()
        .find_kernel("store")
        .unwrap();
    assert!(matches!(
        image.select(&"gfx1100".parse().unwrap()),
        Err(Error::Limit { .. })
    ));
}

#[test]
fn the_targets_in_a_table_of_contents_are_those_of_the_code() {
    for name in [
        "scalars_v5_hiprtc.hsaco",
        "structs_v5_ccob2.co",
        "structs_v6_ccob3.co",
        "two_units_v5_host.so",
        "vectors_v5_multi.co",
    ] {
        let bytes = read(&format!("code-objects/{name}"));
        let image = Image::parse(&bytes).unwrap();
        let mut listed = image.targets().unwrap();
        listed.sort();
        let programs = image.programs().unwrap();
        assert!(
            listed.iter().eq(programs.iter().map(|it| it.target())),
            "{name}"
        );
    }
}
