#[hip_rt::kernels(K)]
unsafe extern "C" {
    fn bare_slice(x: [f32]);
    fn tuple(x: (u32, u32));
    fn optional_pointer(x: Option<*const f32>);
}
