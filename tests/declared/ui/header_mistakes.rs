#[hip_rt::kernels(image = "a.co")]
unsafe extern "C" {}

#[hip_rt::kernels(A, file = "a.co")]
unsafe extern "C" {}

#[hip_rt::kernels(B, image = "a.co", built = "a")]
unsafe extern "C" {}

#[hip_rt::kernels(C, image = [])]
unsafe extern "C" {}
