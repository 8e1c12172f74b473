#[hip_rt::kernels(K)]
unsafe extern "C" {
    #[instantiate(T = [f32, f64] as Real)]
    safe fn f<T>(x: T);
}

fn call(k: &K, stream: &hip_rt::Stream, config: hip_rt::LaunchConfig) {
    _ = k.f(stream, config, 1u8);
}
