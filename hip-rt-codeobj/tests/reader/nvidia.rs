//! PTX, cubins and fat binaries.

use hip_rt_codeobj::{Declared, Format, Image, Program, Result};

use crate::checks::{F32, FLOATS, FLOATS_MUT, I32, U32, U64, assert_checked};
use crate::support::{assert_fails, load, patched, position, read};

fn select(file: &str, device: &str) -> Result<Program> {
    Image::parse(&read(&format!("nvidia/{file}")))?.select(&device.parse()?)
}

/// Each kernel's arguments and bound on threads, and each variable's size.
fn listing(program: &Program) -> Vec<String> {
    let kernels = program.kernels().map(|kernel| {
        let args: Vec<_> = kernel
            .args
            .iter()
            .map(|arg| (arg.offset, arg.size))
            .collect();
        format!(
            "{} {args:?} {}",
            kernel.name, kernel.max_flat_workgroup_size
        )
    });
    let globals = program
        .globals()
        .map(|global| format!("{} {} {}", global.name, global.size, global.writable));
    let mut lines: Vec<_> = kernels.chain(globals).collect();
    lines.sort();
    lines
}

#[test]
fn ptx_is_laid_out_as_ptxas_lays_it_out() {
    let ptx = listing(&select("kernels.ptx", "sm_90").unwrap());
    assert_eq!(ptx.len(), 8);
    assert!(ptx.contains(&"mixed [(0, 1), (8, 24), (32, 2), (48, 16), (64, 8)] 128".to_owned()));
    assert_eq!(ptx, listing(&select("sm_90.cubin", "sm_90").unwrap()));
    assert_eq!(ptx, listing(&select("sm_100.cubin", "sm_103").unwrap()));
}

#[test]
fn a_fat_binary_gives_a_cubin_where_one_runs_and_else_ptx() {
    for file in ["plain.fatbin", "lz4.fatbin", "zstd.fatbin"] {
        let compiled = select(file, "sm_90").unwrap();
        assert_eq!(
            compiled.code_objects()[0].bytes(),
            read("nvidia/sm_90.cubin")
        );
        for device in ["sm_86", "sm_120"] {
            let portable = select(file, device).unwrap();
            assert_eq!(portable.code_objects()[0].format(), Format::Ptx);
            assert_eq!(listing(&portable), listing(&compiled));
        }
        assert_fails(select(file, "sm_75"), &["is sm_75", "sm_80, sm_90"]);
    }
    let words = ["is sm_100", "sm_90", "the target `ptx`"];
    assert_fails(select("sm_90.cubin", "sm_100"), &words);
    assert_fails(
        select("kernels.ptx", "gfx90a"),
        &["is gfx90a", "sm_80", "--offload-arch=gfx90a"],
    );
}

#[test]
fn ptx_may_be_saved_by_any_editor() {
    let clean = String::from_utf8(read("nvidia/kernels.ptx")).unwrap();
    let saved = format!(
        "\u{feff}/* größe .entry */\r\n{}\0\0",
        clean.replace('\n', "\r\n")
    );
    let program = load(saved.as_bytes()).unwrap();
    assert_eq!(listing(&program), listing(&load(clean.as_bytes()).unwrap()));
    let (nul, text) = program.code_objects()[0].bytes().split_last().unwrap();
    assert!(*nul == 0 && text.starts_with(b"/* gr") && text.is_ascii() && !text.contains(&0));
}

#[test]
fn ptx_is_checked_as_far_as_it_tells() {
    let ptx = select("kernels.ptx", "sm_90").unwrap();
    let mistakes = [
        (0, I32, "`float`"),
        (3, F32, "an integer"),
        (1, U64, "takes a pointer"),
        (3, FLOATS, "by value"),
    ];
    assert_checked(&ptx, "axpy", &[F32, FLOATS, FLOATS_MUT, U32], &mistakes);

    let cubin = select("sm_90.cubin", "sm_90").unwrap();
    assert_checked(
        &cubin,
        "axpy",
        &[F32, FLOATS, FLOATS_MUT, U32],
        &[(3, U64, "8 bytes")],
    );
    let right = [Declared::pointer(&U64, hip_rt_codeobj::Constness::Mut), U64];
    assert_checked(
        &cubin,
        "fill<u64>",
        &right,
        &[(0, U64, "takes a pointer"), (1, FLOATS, "by value")],
    );
}

const HEADER: &str = ".version 8.7\n.target sm_90a, debug\n.address_size 64\n";

#[test]
fn every_form_of_declaration_is_read() {
    let text = HEADER.to_owned()
        + r#".file 1 "a { b.cu"
        .extern .func (.param .b32 r) vprintf(.param .b64 a);
        .extern .shared .align 16 .b8 smem[];
        .global .align 1 .b8 $str[3] = {104, 105, 0};
        .global .attribute(.managed) .u64 p = generic($str), grid[2][0x10];
        .const .v4 .f32 quad;
        .global .texref image;
        .func helper() .pragma "x"; { ld.global.u32 %r1, [p]; }
        .entry later(.param .u32 a);
        .weak .entry later(.param .u32 a, .param .u64 .ptr .global .align 16 b, .param .u64 c) .reqntid 32, 2 { { ret; } }
        .section .debug_str { .b8 0 }"#;
    let program = load(text.as_bytes()).unwrap();
    assert_eq!(
        listing(&program),
        [
            "grid 256 true",
            "later [(0, 4), (8, 8), (16, 8)] 64",
            "p 8 true",
            "quad 16 false"
        ]
    );
    assert_eq!(
        program
            .find_kernel("later")
            .unwrap()
            .1
            .required_workgroup_size,
        Some([32, 2, 1])
    );
    assert_checked(&program, "later", &[I32, FLOATS, FLOATS], &[]);
    assert_eq!(program.code_objects()[0].version(), 87);
    assert_fails(
        Image::parse(text.as_bytes())
            .unwrap()
            .select(&"sm_100".parse().unwrap()),
        &["sm_90a"],
    );
}

#[test]
fn faults_are_refused() {
    for (body, fault) in [
        (
            ".entry k() { ret;",
            "line 4 of the PTX: the text is cut off",
        ),
        (
            ".entry k(.param .align 3 .b8 a[3]) {}",
            "3 is not an alignment",
        ),
        (".entry k(.param .b8 a[99999999999]) {}", "above the limit"),
        (".entry k() {} .entry k() {}", "defined twice"),
        ("\0.entry k() {}", "NUL"),
    ] {
        assert_fails(load((HEADER.to_owned() + body).as_bytes()), &[fault]);
    }
    let fatbin = read("nvidia/plain.fatbin");
    assert_fails(
        load(&patched(&fatbin, 24, &[0xff; 4])),
        &["entry of the fat binary is cut off"],
    );
    let section_table = position(&fatbin, b"\x7fELF") + 40;
    assert_fails(
        load(&patched(&fatbin, section_table, &[0xff; 3])),
        &["cubin-sm_90", "section table is cut off"],
    );
}
