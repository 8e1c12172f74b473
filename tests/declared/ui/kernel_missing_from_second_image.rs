#[hip_rt::kernels(K, image = ["axpy_v4_xnack.co", "two_units_v5_host.so"])]
unsafe extern "C" {
    fn axpy(a: f32, x: &[f32], y: &mut [f32], n: u32);
}
