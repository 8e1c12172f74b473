#[hip_rt::kernels(K, image = "scalars_v5_names.hsaco")]
unsafe extern "C" {
    fn char_then_double(c: i8, d: &mut [f64], out: f64);
}
