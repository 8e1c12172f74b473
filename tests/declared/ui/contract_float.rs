#[hip_rt::kernels(K)]
unsafe extern "C" {
    #[requires(a > 0, n < 1.5)]
    fn f(a: f32, n: u32);
}
