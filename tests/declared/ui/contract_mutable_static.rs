static mut LIMIT: u32 = 4;

#[hip_rt::kernels(K)]
unsafe extern "C" {
    #[requires(n < LIMIT)]
    fn f(n: u32);
}
