#[hip_rt::kernels(K)]
unsafe extern "C" {
    #[instantiate(T = [f32, f64] as Real)]
    fn f<T>(x: T);
    #[instantiate(T = [f32] as Real)]
    fn g<T>(x: T);
}
