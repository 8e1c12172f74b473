//! Finding kernels and variables by name.

use hip_rt_codeobj::{Constness, Declared, Program, Scalar, demangle};
use hip_rt_testkit::Compiler;

use crate::support::{assert_fails, load, program};

#[track_caller]
fn assert_finds(program: &Program, cases: &[(&str, &str)]) {
    for (name, expected) in cases {
        let (_, kernel) = program
            .find_kernel(name)
            .unwrap_or_else(|error| panic!("{error}"));
        assert!(
            demangle(&kernel.name).contains(expected),
            "`{name}` gave {}",
            demangle(&kernel.name)
        );
    }
}

#[test]
fn kernels_are_found_by_source_name() {
    assert_finds(
        &program("templates_v6_dwarf.hsaco"),
        &[
            ("_Z4fillPff", "fill(float*, float)"),
            ("geo::project", "geo::project("),
            ("project", "geo::project("),
            (
                "project(const Point *, float *, Axis, Point)",
                "geo::project(",
            ),
            ("fill(double*,double,size_t)", "fill(double*"),
            ("scale<float, 2>", "scale<float, 2>"),
            ("scale::<f32,2u32>", "scale<float, 2>"),
            ("scale<i16, -3>", "scale<short, -3>"),
            ("scale<short>", "scale<short, -3>"),
            ("sum", "sum<"),
            ("sum<i8, f32, i64>", "sum<"),
            (
                "void scale<float, 2>(float const*, float*, float)",
                "scale<float, 2>",
            ),
        ],
    );
}

#[test]
fn a_failed_lookup_says_what_is_there() {
    let program = program("templates_v6_dwarf.hsaco");
    let cases: [(&str, &[&str]); 9] = [
        (
            "fill",
            &["ambiguous", "`fill(int*, int)`", "`fill(float*, float)`"],
        ),
        (
            "scale",
            &["ambiguous", "scale<float, 2>", "scale<short, -3>"],
        ),
        (
            "scale<f64, 2>",
            &[
                "no instance `scale<f64, 2>`",
                "`scale<float, 2>`",
                "`scale<short, -3>`",
            ],
        ),
        ("fill(char*)", &["`fill(int*, int)`"]),
        ("projcet", &["did you mean `geo::project`?"]),
        ("un_Mangled", &["did you mean `unmangled`?"]),
        ("::project", &["did you mean `geo::project`?"]),
        ("eo::project", &["did you mean `geo::project`?"]),
        (
            "matmul",
            &["it has `fill`, `geo::project`, `scale`, `sum`, `unmangled`"],
        ),
    ];
    for (name, words) in cases {
        assert_fails(program.find_kernel(name), words);
    }
    assert_fails(program.find_global("weights"), &["no globals"]);
}

#[test]
fn no_name_makes_a_lookup_panic() {
    let program = program("templates_v6_dwarf.hsaco");
    let pieces = [
        "<", ">", "(", ")", ",", "::", " ", "*", "const", "unsigned", "é", "2", "float", "\0", "]",
    ];
    let mut rng = fastrand::Rng::with_seed(7);
    for _ in 0..3000 {
        let noise: String = (0..rng.usize(..8))
            .map(|_| rng.choice(pieces).unwrap())
            .collect();
        for name in [format!("scale<{noise}>"), format!("fill({noise})"), noise] {
            if let Ok((_, kernel)) = program.find_kernel(&name) {
                assert!(name.starts_with(&kernel.signature().name));
            }
        }
    }
}

#[test]
fn an_overload_is_chosen_by_its_arguments() {
    let program = program("templates_v6_dwarf.hsaco");
    let fill = |scalar| {
        let value = Declared::scalar(scalar);
        program
            .resolve_kernel("fill", &[Declared::pointer(&value, Constness::Mut), value])
            .map(|(_, kernel)| &kernel.name)
    };
    assert_eq!(fill(Scalar::I32).unwrap(), "_Z4fillPii");
    assert_eq!(fill(Scalar::F32).unwrap(), "_Z4fillPff");
    assert_fails(fill(Scalar::U8), &["no overload", "`fill(int*, int)`"]);
    assert_fails(
        program.resolve_kernel("fill", &[Declared::UNKNOWN; 2]),
        &["ambiguous"],
    );
}

#[test]
fn globals_are_found_by_source_name() {
    let program = program("globals_v5_bundle.co");
    for name in ["level", "config::level", "_ZN6config5levelE"] {
        assert_eq!(
            program.find_global(name).unwrap().1.source_name(),
            "config::level"
        );
    }
    assert_eq!(program.find_global("shared_total").unwrap().1.size, 4);
    assert_fails(program.find_global("weight"), &["did you mean `weights`?"]);
}

#[test]
fn template_arguments_may_be_spelt_as_in_rust() {
    let Some(clang) = Compiler::Clang22.or_skip() else {
        return;
    };
    let source = r"
        #include <hip/hip_runtime.h>
        namespace geo { struct Point { float x, y; }; enum class Axis { X, Y }; }
        template <class T> __global__ void put(T*) {}
        template <auto V> __global__ void pick() {}
        namespace a { __global__ void twin(int) {} }
        namespace b { __global__ void twin(float) {} __global__ void near() {} }
        __global__ void near() {}
        namespace { __global__ void hidden() {} }
        const void* instances[] = {
            (void*)put<char>, (void*)put<signed char>, (void*)put<unsigned char>, (void*)put<long>,
            (void*)put<long long>, (void*)put<unsigned long long>, (void*)put<float4>, (void*)put<_Float16>,
            (void*)put<geo::Point>, (void*)put<const float>, (void*)put<float>, (void*)hidden,
            (void*)pick<true>, (void*)pick<32u>, (void*)pick<(short)-7>, (void*)pick<geo::Axis::X>};";
    let program = load(&clang.source(source).bytes()).unwrap();
    assert_finds(
        &program,
        &[
            ("put<i8>", "put<signed char>"),
            ("put<char>", "put<char>"),
            ("put<u8>", "put<unsigned char>"),
            ("put<long long>", "put<long long>"),
            ("put<u64>", "put<unsigned long long>"),
            ("put<float4>", "put<HIP_vector_type<float, 4u>>"),
            ("put<f16>", "put<_Float16>"),
            ("put<Point>", "put<geo::Point>"),
            ("put<const float>", "put<float const>"),
            ("put<f32>", "put<float>"),
            ("pick<true>", "pick<true>"),
            ("pick<32>", "pick<32u>"),
            ("pick<-7>", "pick<(short)-7>"),
            ("pick<0>", "pick<(geo::Axis)0>"),
            ("b::twin", "b::twin"),
            ("hidden", "(anonymous namespace)::hidden"),
        ],
    );
    assert_eq!(program.find_kernel("near").unwrap().1.name, "_Z4nearv");
    assert_fails(
        program.find_kernel("put<i64>"),
        &["ambiguous", "put<long>", "put<long long>"],
    );
    assert_fails(
        program.resolve_kernel("twin", &[Declared::scalar(Scalar::I32)]),
        &["ambiguous", "a::twin", "b::twin"],
    );
}
