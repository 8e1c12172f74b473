#[hip_rt::kernels(K)]
unsafe extern "C" {
    #[requires(n + 1, n < (n < 2), !n < 4)]
    fn f(n: u32);
}
