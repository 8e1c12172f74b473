#[hip_rt::kernels(K)]
mod kernels {}
