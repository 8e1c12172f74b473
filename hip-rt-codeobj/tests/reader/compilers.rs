//! What real compilers write is accepted and understood.

use std::process::Command;

use hip_rt_codeobj::Constness::{Const, Mut};
use hip_rt_codeobj::{Declared, Image, Scalar};
use hip_rt_testkit::{Compiler, program_or_skip};

use crate::checks::{
    F32, F64, FLOATS, FLOATS_MUT, I16, I32, POINTER, U8, U32, U64, assert_checked,
};
use crate::support::{assert_fails, load, output};

const TYPES: &str = r#"
    #include <hip/hip_runtime.h>
    typedef float real;
    enum Mode { Slow, Fast };
    struct Base { short tag; };
    struct Node : Base { static int count; Node* next; const real* data; double grid[2][2]; };
    struct Flags { unsigned low : 3, high : 5; };
    union Either { int i; float f; };
    struct Empty {};
    __constant__ real weights[16];
    namespace config { __device__ short level; }
    __managed__ int total;
    __device__ float twice(float x) { return 2 * x; }
    __device__ float (*volatile scaler)(float) = twice;

    extern "C" __global__ void all(const real* __restrict__ in, float4* out, size_t n, Mode mode, Node node,
                                   Empty, Flags flags, Either either, float3 v, void* unused) {
        out[threadIdx.x].x = scaler(in[n]) + weights[mode] + node.grid[1][1] + config::level + total + v.z;
        printf("%d\n", flags.high + either.i);
    }"#;

#[test]
fn debug_information_of_every_compiler_gives_types() {
    const NODE: Declared = Declared::structure(
        56,
        8,
        &[
            (0, I16),
            (8, POINTER),
            (16, FLOATS),
            (24, Declared::array(&F64, 4)),
        ],
    );
    const FLOAT4: Declared = Declared::vector(Scalar::F32, 4, 16);
    let empty = Declared::structure(1, 1, &[]);
    let right = [
        FLOATS,
        Declared::pointer(&FLOAT4, Mut),
        U64,
        I32,
        NODE,
        empty,
        U32,
        F32,
        Declared::vector(Scalar::F32, 3, 4),
        FLOATS_MUT,
    ];
    let narrow_tag = [(0, U8), (8, Declared::bytes(48, 8))];
    let wrong_next = [(0, I16), (8, FLOATS_MUT), (16, Declared::bytes(40, 8))];
    let wrong_last = [(0, Declared::bytes(48, 8)), (48, U64)];
    let mistakes = [
        (
            0,
            Declared::pointer(&I32, Const),
            "argument 0 (`in`) is `&[i32]`, but the code has `const real*`",
        ),
        (1, FLOATS_MUT, "element type"),
        (2, F64, "`size_t`"),
        (3, F32, "`Mode`"),
        (4, Declared::structure(56, 8, &narrow_tag), "`short tag`"),
        (4, Declared::structure(56, 8, &wrong_next), "`Node* next`"),
        (
            4,
            Declared::structure(56, 8, &wrong_last),
            "`double grid[1][1]`",
        ),
        (8, Declared::array(&I32, 3), "`float3`"),
        (9, FLOATS, "may write through `void*`"),
    ];
    for compiler in Compiler::installed() {
        for options in [["-O0", "-gdwarf-5"], ["-O3", "-gdwarf-4"]] {
            let program = load(&compiler.source(TYPES).options(options).bytes()).unwrap();
            assert_checked(&program, "all", &right, &mistakes);
            let global = |name| program.find_global(name).unwrap().1;
            global("weights").check(&Declared::array(&F32, 16)).unwrap();
            assert_fails(
                global("weights").check(&Declared::array(&I32, 16)),
                &["`real[16]`"],
            );
            assert_eq!(global("level").ty().unwrap().to_string(), "short");
            assert_eq!(global("total").size, 4);
        }
    }
}

#[test]
fn source_lines_agree_with_llvm_symbolizer() {
    let (Some(clang), Some(symbolizer)) = (
        Compiler::Clang22.or_skip(),
        program_or_skip("llvm-symbolizer-22"),
    ) else {
        return;
    };
    let source = "#include <hip/hip_runtime.h>
        __device__ float square(float x) { return x * x; }
        __device__ float norm(const float* v) { return square(v[0]) + square(v[threadIdx.x]); }
        __global__ void sum(const float* v, float* out) {
            atomicAdd(out, norm(v));
        }";
    for version in ["-gdwarf-4", "-gdwarf-5"] {
        let file = clang.source(source).options([version]).bare().build();
        let object = Image::open(&file)
            .unwrap()
            .code_objects()
            .next()
            .unwrap()
            .unwrap();
        let addresses = (0..256)
            .step_by(4)
            .map(|offset| object.kernels()[0].entry_address + offset);
        let input: String = addresses
            .clone()
            .map(|address| format!("{address:#x}\n"))
            .collect();
        let answers = output(
            Command::new(&symbolizer)
                .args(["--basenames", "--functions=none", "--obj"])
                .arg(&file),
            &input,
        );

        let mut deepest = 0;
        for (address, answer) in addresses.zip(answers.split("\n\n")) {
            let mut expected: Vec<_> = answer
                .lines()
                .map(|place| place.rsplit_once(':').unwrap().0)
                .collect();
            if expected[0].ends_with(":0") {
                expected.clear();
            }
            let line = object.source_line(address);
            let chain = std::iter::successors(line.as_ref(), |line| line.inlined_at.as_deref());
            let found: Vec<_> = chain
                .map(|line| format!("{}:{}", line.file.rsplit('/').next().unwrap(), line.line))
                .collect();
            assert_eq!(found, expected, "{version} at {address:#x}");
            deepest = deepest.max(found.len());
        }
        assert!(deepest >= 3);
    }
}

#[test]
fn a_hip_kernel_that_ends_in_two_pointers_is_not_taken_for_tritons() {
    let source =
        r#"extern "C" __attribute__((global)) void copy(int n, float* a, float* b) { a[n] = *b; }"#;
    for compiler in Compiler::installed() {
        for options in [
            &["-nogpulib"][..],
            &["-nogpulib", "-save-temps"],
            &["-save-temps"],
        ] {
            let program = load(
                &compiler
                    .source(source)
                    .options(options.iter().copied())
                    .bytes(),
            )
            .unwrap();
            assert!(
                program
                    .find_kernel("copy")
                    .unwrap()
                    .1
                    .check(&[I32])
                    .is_err(),
                "{compiler} {options:?}"
            );
        }
    }
}
