struct Options;

#[hip_rt::kernels(K)]
unsafe extern "C" {
    fn f(options: &Options);
}
