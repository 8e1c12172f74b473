#[hip_rt::kernels(K, image = "globals_v5_bundle.co")]
unsafe extern "C" {
    static weight: [f32; 16];
}
