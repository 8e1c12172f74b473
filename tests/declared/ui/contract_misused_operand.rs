#[hip_rt::kernels(K)]
unsafe extern "C" {
    #[requires(x < 4, x[0] < 4, n.len() < 4, n.x < 4, p.len() < 4)]
    fn f(x: &[u32], n: u32, p: *const u8);
}
