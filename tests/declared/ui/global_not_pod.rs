#[hip_rt::kernels(K)]
unsafe extern "C" {
    static ready: bool;
}
