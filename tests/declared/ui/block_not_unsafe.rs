#[hip_rt::kernels(K)]
extern "C" {
    fn f();
}
