#[hip_rt::kernels(K)]
unsafe extern "C" {
    safe fn f(x: *mut f32);
}
