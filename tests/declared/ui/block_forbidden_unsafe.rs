#![forbid(unsafe_code)]

#[hip_rt::kernels(K)]
unsafe extern "C" {
    safe fn f();
}
