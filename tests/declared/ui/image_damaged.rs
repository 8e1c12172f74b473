#[hip_rt::kernels(K, image = "../bad-images/argument_past_kernarg.hsaco")]
unsafe extern "C" {

}
