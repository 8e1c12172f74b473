#[hip_rt::kernels(K, image = "absent.co")]
unsafe extern "C" {

}
