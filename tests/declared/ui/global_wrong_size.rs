#[hip_rt::kernels(K, image = "globals_v5_bundle.co")]
unsafe extern "C" {
    static weights: [f32; 8];
}
