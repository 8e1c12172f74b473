//@ build

#[hip_rt::kernels(pub K)]
unsafe extern "C" {
    #[instantiate(N = [32, 64])]
    safe fn f<const N: u32>();
}

pub fn call(k: &K, stream: &hip_rt::Stream, config: hip_rt::LaunchConfig) {
    _ = k.f::<48, _>(stream, config);
}
