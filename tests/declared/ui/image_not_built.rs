#[hip_rt::kernels(K, built = "absent")]
unsafe extern "C" {

}
