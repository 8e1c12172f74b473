#[hip_rt::kernels(K)]
unsafe extern "C" {
    fn f(flags: &[bool]);
}
