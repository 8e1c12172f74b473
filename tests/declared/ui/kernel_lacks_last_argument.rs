#[hip_rt::kernels(K, image = "axpy_v4_xnack.co")]
unsafe extern "C" {
    fn axpy(a: f32, x: &[f32], y: &mut [f32]);
}
