//! The decoder against `llvm-objdump`, on code that no twin covers.

use std::fs;

use hip_rt_codeobj::Image;
use hip_rt_emu::{Gpu, Listing};
use hip_rt_oracle::disassembly::{self, Line, OBJDUMP};
use hip_rt_testkit::{program_or_skip, repository};

#[test]
fn the_projects_own_kernels_decode_as_llvm_says() {
    let Some(_) = program_or_skip(OBJDUMP) else {
        return;
    };
    let mut instructions = 0;
    let folders = ["tests", "examples"].map(|it| repository().join(it).join("kernels/prebuilt"));
    for entry in folders.iter().flat_map(fs::read_dir).flatten() {
        let path = entry.unwrap().path();
        if path.extension().is_some_and(|it| it == "co") {
            instructions += disassembly::check_image(&Image::open(&path).unwrap())
                .unwrap_or_else(|error| panic!("{}: {error:#}", path.display()));
        }
    }
    assert!(instructions > 100);
}

#[test]
fn the_comparison_notices_each_kind_of_difference() {
    let bytes = [0x01, 0x80, 0x50, 0xdc, 0x02, 0x00, 0x04, 0x07];
    let listing = Listing::new(&Gpu::new("gfx90a").unwrap(), 64, &bytes);
    let agrees = |text: &str| {
        Line {
            text: format!("global_{text}"),
            bytes: bytes.into(),
        }
        .compare(&listing)
        .is_ok()
    };
    assert!(agrees("load_dword v7, v2, s[4:5] offset:1"));
    assert!(!agrees("load_ubyte v7, v2, s[4:5] offset:1"));
    assert!(!agrees("load_dword v7, v[2:3], s[4:5] offset:1"));
    assert!(!agrees("load_dword v7, v2, s[4:5] offset:2"));
}
