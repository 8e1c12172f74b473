//! AMD's libraries run under `hip-rt exec`, as any other HIP code does.

use hip_rt_testkit::Stack;

use crate::rig::{Place, assert_like_amd, program_or_skip};

fn compare(release: Stack, options: &[&str]) {
    if let Some(program) = program_or_skip("libraries", release, options) {
        let places = [Place::Emulator, Place::Stack(release), Place::Server];
        assert_like_amd(&program, &[], release, &places);
    }
}

#[test]
fn rocrand_of_hip_5() {
    compare(Stack::Hip5_2, &["-lrocrand"]);
}

#[test]
#[ignore = "needs `cargo xtask setup --libraries`"]
fn rocrand_of_hip_7() {
    compare(Stack::Hip7, &["-lrocrand"]);
}

#[test]
#[ignore = "needs `cargo xtask setup --libraries`"]
fn rocblas_of_hip_7() {
    compare(Stack::Hip7, &["-DWITH_BLAS", "-lrocblas"]);
}
