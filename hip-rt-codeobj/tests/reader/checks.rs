//! Declared arguments against kernels.

use hip_rt_codeobj::Constness::{Const, Mut};
use hip_rt_codeobj::{Constness, Declared, MismatchKind, Program, Scalar};
use hip_rt_testkit::Compiler;

use crate::support::{assert_fails, load, program};

pub const U8: Declared = Declared::scalar(Scalar::U8);
pub const I16: Declared = Declared::scalar(Scalar::I16);
pub const I32: Declared = Declared::scalar(Scalar::I32);
pub const U32: Declared = Declared::scalar(Scalar::U32);
pub const U64: Declared = Declared::scalar(Scalar::U64);
pub const F32: Declared = Declared::scalar(Scalar::F32);
pub const F64: Declared = Declared::scalar(Scalar::F64);
pub const FLOATS: Declared = Declared::pointer(&F32, Const);
pub const FLOATS_MUT: Declared = Declared::pointer(&F32, Mut);
pub const POINTER: Declared = Declared::pointer(&Declared::UNKNOWN, Constness::Unknown);

pub fn mismatches(
    program: &Program,
    kernel: &str,
    declared: &[Declared],
) -> Vec<(usize, MismatchKind)> {
    let found = program
        .find_kernel(kernel)
        .unwrap()
        .1
        .check(declared)
        .err()
        .unwrap_or_default();
    found
        .into_iter()
        .map(|mismatch| (mismatch.index, mismatch.kind))
        .collect()
}

/// Asserts that a list passes, and that it fails at that place with any one of `mistakes`.
#[track_caller]
pub fn assert_checked(
    program: &Program,
    kernel: &str,
    right: &[Declared],
    mistakes: &[(usize, Declared, &str)],
) {
    assert_eq!(mismatches(program, kernel, right), [], "{kernel}");
    for &(index, wrong, message) in mistakes {
        let mut declared = right.to_vec();
        declared[index] = wrong;
        let found = program
            .find_kernel(kernel)
            .unwrap()
            .1
            .check(&declared)
            .expect_err(message);
        assert_eq!(
            found
                .iter()
                .map(|mismatch| mismatch.index)
                .collect::<Vec<_>>(),
            [index]
        );
        assert_fails(Err::<(), _>(&found[0]), &[message]);
    }
}

#[test]
fn layout_is_checked_without_types() {
    let scalars = program("scalars_v4_bundle.co");
    assert_checked(
        &scalars,
        "takes_float",
        &[FLOATS_MUT, F32],
        &[
            (
                1,
                F64,
                "argument 1 is `f64` of 8 bytes, but the code has a value of 4 bytes",
            ),
            (0, U64, "the kernel takes a pointer"),
            (1, FLOATS, "by value"),
        ],
    );
    assert_eq!(
        mismatches(&scalars, "takes_float", &[FLOATS_MUT]),
        [(
            1,
            MismatchKind::Count {
                given: 1,
                expected: 2
            }
        )]
    );
    assert_eq!(
        mismatches(&scalars, "no_args", &[F32]),
        [(
            0,
            MismatchKind::Count {
                given: 1,
                expected: 0
            }
        )]
    );
    assert_eq!(
        scalars
            .find_kernel("ends_on_a_byte")
            .unwrap()
            .1
            .check(&[POINTER, U8]),
        Ok(9)
    );
    // Nothing in this file tells an int from a float.
    assert_checked(&scalars, "takes_int", &[FLOATS, F32], &[]);
}

#[test]
fn alignment_is_checked() {
    let right = [I32, Declared::vector(Scalar::F32, 4, 16), FLOATS_MUT];
    let mistake = (
        1,
        Declared::array(&F32, 4),
        "goes at offset 4, but the kernel reads it at offset 16",
    );
    assert_checked(
        &program("vectors_v5_multi.co"),
        "float4_after_int",
        &right,
        &[mistake],
    );
    assert_checked(
        &program("structs_v4_bundle.co"),
        "align64",
        &[U8, Declared::UNKNOWN, U8, POINTER],
        &[(2, I16, "2 bytes")],
    );
}

#[test]
fn a_struct_of_one_pointer_counts_as_that_pointer() {
    let (one, span) = (
        Declared::structure(8, 8, &[(0, FLOATS_MUT)]),
        Declared::structure(16, 8, &[(0, FLOATS), (8, U32)]),
    );
    let mistake = (0, Declared::structure(8, 8, &[(0, U64)]), "takes a pointer");
    assert_checked(
        &program("structs_v4_bundle.co"),
        "wrapped_pointers",
        &[one, span],
        &[mistake],
    );
    assert_checked(
        &program("structs_v4_bundle.co"),
        "wrapped_pointers",
        &[FLOATS_MUT, span],
        &[],
    );
}

#[test]
fn inferred_writes_rule_out_a_shared_slice() {
    assert_checked(
        &program("scalars_v5_names.hsaco"),
        "grid_stride",
        &[FLOATS, FLOATS_MUT, U64],
        &[(1, FLOATS, "argument 1 (`out`) is the read-only")],
    );
}

#[test]
fn a_mangled_name_gives_types() {
    assert_checked(
        &program("two_units_v5_host.so"),
        "iota",
        &[Declared::pointer(&I32, Mut), I32],
        &[
            (1, F32, "is `f32`, but the code has `int`"),
            (1, U32, "is `u32`, but the code has `int`"),
            (0, FLOATS_MUT, "is `&mut [f32]`, but the code has `int*`"),
            (
                0,
                Declared::pointer(&Declared::bytes(8, 8), Mut),
                "element type",
            ),
            (
                0,
                Declared::pointer(&I32, Const),
                "may write through `int*`",
            ),
        ],
    );
}

#[test]
fn debug_information_gives_fields() {
    const POINT: Declared = Declared::structure(12, 4, &[(0, F32), (4, F32), (8, I32)]);
    const GROUPED: Declared =
        Declared::structure(12, 4, &[(0, Declared::array(&F32, 2)), (8, I32)]);
    const SWAPPED: Declared =
        Declared::structure(12, 4, &[(0, I32), (4, F32), (8, F32)]).named("Point");
    assert_checked(
        &program("templates_v6_dwarf.hsaco"),
        "project",
        &[Declared::pointer(&POINT, Mut), FLOATS_MUT, U8, GROUPED],
        &[
            (
                3,
                SWAPPED,
                "`Point`, which has `i32` at offset 0, but `geo::Point` has `float x` there",
            ),
            (
                3,
                Declared::structure(12, 4, &[(0, F32), (4, F32)]),
                "no field at offset 8",
            ),
            (0, Declared::pointer(&SWAPPED, Const), "`float x`"),
            (0, FLOATS, "`const geo::Point*`"),
            (2, Declared::scalar(Scalar::Bool), "`geo::Axis`"),
        ],
    );
}

#[test]
fn plain_data_stands_for_what_a_buffer_cannot_hold() {
    let Some(clang) = Compiler::Clang22.or_skip() else {
        return;
    };
    let source =
        "__attribute__((global)) void mask(bool flag, bool* flags, float** rows, _Float16 h) {}";
    let program = load(&clang.source(source).bytes()).unwrap();
    let bits = Declared::scalar(Scalar::U16);
    let right = [
        Declared::scalar(Scalar::Bool),
        Declared::pointer(&U8, Mut),
        Declared::pointer(&U64, Mut),
        bits,
    ];
    let mistakes = [
        (0, U8, "`bool`"),
        (2, Declared::pointer(&F64, Mut), "`float**`"),
        (3, Declared::scalar(Scalar::Bf16), "`_Float16`"),
    ];
    assert_checked(&program, "mask", &right, &mistakes);
}

#[test]
fn opencl_metadata_gives_types() {
    let declared = [
        Declared::pointer(&I32, Const),
        Declared::pointer(&I32, Const),
        U32,
        Declared::pointer(&U32, Const),
        Declared::vector(Scalar::F32, 4, 16),
        U8,
    ];
    assert_eq!(
        mismatches(&program("typed_v6_opencl.hsaco"), "typed", &declared),
        [
            (0, MismatchKind::Pointee),
            (1, MismatchKind::Const),
            (
                2,
                MismatchKind::Unlaunchable(hip_rt_codeobj::ArgKind::DynamicSharedPointer)
            )
        ]
    );
}

#[test]
fn tritons_pointers_may_be_left_out() {
    let triton = program("scale_v5_triton.hsaco");
    let (_, scale) = triton.find_kernel("scale").unwrap();
    let all = [FLOATS, FLOATS_MUT, I32, F32, POINTER, POINTER];
    assert_eq!(
        (scale.check(&all), scale.check(&all[..4])),
        (Ok(40), Ok(40))
    );
    assert!(scale.check(&all[..5]).is_err() && scale.check(&all[..2]).is_err());
    let hip = program("scalars_v4_bundle.co");
    assert!(
        hip.kernels()
            .all(|kernel| kernel.signature().implicit_pointers == 0)
    );
}

#[test]
fn a_global_is_checked_for_size() {
    let program = program("globals_v5_bundle.co");
    let (_, weights) = program.find_global("weights").unwrap();
    weights.check(&Declared::array(&F32, 16)).unwrap();
    assert_fails(
        weights.check(&Declared::array(&F32, 8)),
        &["global `weights`", "32 bytes", "64 bytes"],
    );
}
