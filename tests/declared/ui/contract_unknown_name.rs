#[hip_rt::kernels(K)]
unsafe extern "C" {
    #[requires(count <= x.len())]
    safe fn f(a: f32, x: &[f32], n: u32);
    #[requires(threads <= x.len())]
    safe fn g(x: &[f32]);
}
