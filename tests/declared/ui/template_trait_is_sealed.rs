#[hip_rt::kernels(K)]
unsafe extern "C" {
    #[instantiate(T = [f32, f64] as Real)]
    safe fn f<T>(x: T);
}

impl Real for u8 {}
