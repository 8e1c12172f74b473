#[hip_rt::kernels(K)]
unsafe extern "C" {
    fn load();
    fn fill(out: &mut [i32]);
    fn fill(out: &mut [f32]);
}
