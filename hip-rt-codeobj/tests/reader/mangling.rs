//! Mangled names, real and hostile.

use std::process::Command;

use hip_rt_codeobj::Constness::{Const, Mut};
use hip_rt_codeobj::{Declared, Scalar, demangle};
use hip_rt_testkit::{Compiler, program_or_skip};

use crate::checks::{F32, F64, FLOATS, FLOATS_MUT, I32, U8, U32, assert_checked};
use crate::support::{load, output};

const SOURCE: &str = r"
    #include <hip/hip_runtime.h>
    #include <array>
    #include <type_traits>
    namespace geo { struct Point { float x, y; }; enum class Axis : unsigned char { X }; }
    template <class T> struct Span { T* data; unsigned len; };
    template <class T> struct Wide { using type = double; };
    typedef float native4 __attribute__((ext_vector_type(4)));

    __global__ void builtins(bool, char, signed char, unsigned short, long long, unsigned __int128, _Float16, wchar_t) {}
    __global__ void repeats(const geo::Point*, geo::Point*, geo::Point, const geo::Point* const*, geo::Axis) {}
    __global__ void nested(Span<const Span<float>>, Span<float>*, std::array<int, 3>, native4, float4, const float4*) {}
    template <class... Ts> __global__ void packs(int, const Ts*... inputs, Span<Ts>... spans) {}
    template __global__ void packs<float, int>(int, const float*, const int*, Span<float>, Span<int>);
    template __global__ void packs<>(int);
    template <template <class> class C, class T, long N> __global__ void wrapped(C<T>, T*) {}
    template __global__ void wrapped<Span, short, -4>(Span<short>, short*);

    template <class T, typename std::enable_if<std::is_floating_point<T>::value && sizeof(T) == 4, int>::type = 0>
    __global__ void odd_guarded(const T*, typename Wide<T>::type, T*) {}
    template __global__ void odd_guarded<float>(const float*, double, float*);
    template <class F, class T> __global__ void odd_apply(F f, const T* in, T* out) { *out = f(*in); }
    template <class T> void run(T* p) { odd_apply<<<1, 1>>>([=] __device__(T x) { return x + *p; }, p, p); }
    template void run(float*);";

#[test]
fn names_agree_with_llvm_cxxfilt() {
    let Some(cxxfilt) = program_or_skip("llvm-cxxfilt-22") else {
        return;
    };
    for compiler in Compiler::installed() {
        let program = load(&compiler.source(SOURCE).options(["-std=c++17"]).bytes()).unwrap();
        let names: Vec<_> = program
            .kernels()
            .map(|kernel| &*kernel.name)
            .filter(|name| !name.contains("odd_"))
            .collect();
        let expected = output(&mut Command::new(&cxxfilt), &names.join("\n"));
        assert_eq!(names.len(), 6);
        assert_eq!(
            names.into_iter().map(demangle).collect::<Vec<_>>(),
            expected.lines().collect::<Vec<_>>()
        );
    }
}

#[test]
fn types_survive_packs_lambdas_and_dependent_names() {
    let span = Declared::bytes(16, 8);
    for compiler in Compiler::installed() {
        let program = load(&compiler.source(SOURCE).options(["-std=c++17"]).bytes()).unwrap();
        let packs = [I32, FLOATS, Declared::pointer(&I32, Const), span, span];
        assert_checked(
            &program,
            "packs<f32, i32>",
            &packs,
            &[(2, FLOATS, "`const int*`")],
        );
        assert_checked(
            &program,
            "odd_guarded<f32>",
            &[FLOATS, F64, FLOATS_MUT],
            &[(2, FLOATS, "may write")],
        );
        let apply = [Declared::UNKNOWN, FLOATS, FLOATS_MUT];
        assert_checked(
            &program,
            "odd_apply",
            &apply,
            &[(2, Declared::pointer(&U32, Mut), "`float*`")],
        );

        let point = Declared::structure(8, 4, &[(0, F32), (4, F32)]);
        let repeats = [
            Declared::pointer(&point, Const),
            Declared::pointer(&point, Mut),
            point,
            Declared::UNKNOWN,
            U8,
        ];
        let mistakes = [
            (0, FLOATS, "`const geo::Point*`"),
            (2, F64, "`geo::Point`"),
            (2, Declared::vector(Scalar::I32, 2, 8), "`geo::Point`"),
        ];
        assert_checked(&program, "repeats", &repeats, &mistakes);
    }
}

#[test]
fn a_name_that_doubles_at_every_step_is_cut_short() {
    let digits = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ";
    let doublings: String = digits
        .chars()
        .map(|previous| format!("S_IS{previous}_S{previous}_E"))
        .collect();
    assert_eq!(demangle(&format!("_Z1k1PIiiE{doublings}")), "k");
    assert!(
        demangle(&format!("_Z1k1PIiiE{}", &doublings[..20]))
            .contains("P<P<int, int>, P<int, int>>")
    );
}

#[test]
fn deep_names_do_not_overflow_the_stack() {
    for opener in [
        "P", "K", "1aI", "N1a", "Z", "Dp", "A1_", "F", "1aIXng", "1aIJ", "NUl", "1aITp", "DTsr",
        "1aIL_Z",
    ] {
        let name = format!("_Z1k{}i", opener.repeat(100_000));
        assert!(demangle(&name).len() <= name.len());
    }
    for name in ["_Z1kIT_EvT_", &format!("_ZN{}E", "1a".repeat(100_000))] {
        assert_eq!(demangle(name), name);
    }
}

#[test]
fn random_names_do_not_panic() {
    let pieces: Vec<_> = "N E I J X L P K S_ S0_ S1_ T_ T0_ Dp Dv4_ A2_ 1a 2é 1é i f v Z Ul _ sr St Tn 99999999999999999999 Li1E".split(' ').collect();
    let mut rng = fastrand::Rng::with_seed(3);
    let mut understood = 0;
    for _ in 0..30_000 {
        let tail: String = (0..rng.usize(1..12))
            .map(|_| *rng.choice(&pieces).unwrap())
            .collect();
        let start = rng.choice(["_Z", "_Z1k", "_Z1kIJifEEv"]).unwrap();
        understood += usize::from(demangle(&format!("{start}{tail}")).contains('('));
    }
    assert!(understood > 500);
}
