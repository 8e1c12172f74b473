#[derive(hip_rt::KernelArg)]
struct Padded {
    tag: i8,
    value: f64,
}

#[hip_rt::kernels(K, image = "structs_v4_bundle.co")]
unsafe extern "C" {
    fn padded(c: i8, p: Padded, out: &mut [f64]);
}
