fn main() {
    let targets = ["gfx90a", "ptx"].map(String::from).into_iter();
    hip_rt_build::Build::new("overhead")
        .file("../../tests/kernels/overhead.hip")
        .prebuilt("../../tests/kernels/prebuilt")
        .code_object_version(4)
        .targets(targets.chain(hip_rt_build::local_targets()))
        .compile();
}
