#[hip_rt::kernels(Kernels, image = "../foreign/one_bad_kernel.co")]
unsafe extern "C" {
    fn store(value: u32, out: &mut [u32]);
    fn broken(value: u32, out: &mut [u32]);
}
