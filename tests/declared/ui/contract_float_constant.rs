const LIMIT: f32 = 4.0;

#[hip_rt::kernels(K)]
unsafe extern "C" {
    #[requires(n < LIMIT)]
    fn f(n: u32);
}
