#[hip_rt::kernels(K, image = "expected.json")]
unsafe extern "C" {

}
