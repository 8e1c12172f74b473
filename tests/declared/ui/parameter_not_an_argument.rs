#[hip_rt::kernels(K)]
unsafe extern "C" {
    fn f(x: Vec<f32>);
}
