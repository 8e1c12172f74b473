#[hip_rt::kernels(K)]
unsafe extern "system" {}
