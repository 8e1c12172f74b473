#[hip_rt::kernels(K, image = "templates_v6_dwarf.hsaco")]
unsafe extern "C" {
    #[instantiate(T = [f32, f64], N = [2])]
    fn scale<T, const N: i32>(x: &[T], out: &mut [T], bias: T);
}
