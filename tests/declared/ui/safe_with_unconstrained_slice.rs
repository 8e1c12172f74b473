#[hip_rt::kernels(K)]
unsafe extern "C" {
    #[requires(n <= x.len(), aligned(y, 16))]
    safe fn f(x: &[f32], y: Option<&mut [f32]>, n: u32);
}
