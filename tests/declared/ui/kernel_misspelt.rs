#[hip_rt::kernels(K, image = "axpy_v4_xnack.co")]
unsafe extern "C" {
    fn saxpy(a: f32, x: &[f32], y: &mut [f32], n: u32);
}
