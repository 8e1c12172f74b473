#[hip_rt::kernels(K)]
unsafe extern "C" {
    #[requires(fits(n), n.fits(), n.min() < 4, n as f32 > 1)]
    fn f(n: u32);
}
