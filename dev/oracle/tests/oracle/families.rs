//! The written kernels, each file in a sample of the ways to compile it.

use hip_rt_oracle::Variant;
use hip_rt_testkit::Compiler::Clang22;

use crate::{assert_matches_the_host, family, twin};

macro_rules! families {
    ($($name:ident),*) => {$(
        #[test]
        fn $name() {
            assert_matches_the_host(family(stringify!($name)), 1, Variant::SAMPLE);
        }
    )*};
}

families!(
    assembly, atomics, builtins, calls, fast_math, flushing, intrinsics, lanes, maths, rounding
);

#[test]
fn a_difference_of_one_bit_in_one_thread_is_found() {
    let source = "#include \"twin.h\"\n\
                  KERNEL(differs) { MODEL(t.id ^ (t.id == 77 && t.block == 1), t.id + 0); }";
    let Some(twin) = twin(source, 1) else { return };
    let error = twin
        .compile_and_check(Variant::new(Clang22, "gfx942", 64, 3))
        .unwrap_err();
    let expected = "line 2, thread 205 and 0 more: 0x4c, but 0x4d on the host";
    assert!(format!("{error:#}").contains(expected), "{error:#}");
}
