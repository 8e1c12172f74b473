fn main() {
    hip_rt_build::Build::new("gpt2")
        .file("kernels/gpt2.hip")
        .targets(["gfx90a", "ptx"])
        .targets(hip_rt_build::local_targets())
        .compile();
}
