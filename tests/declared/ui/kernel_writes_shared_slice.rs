#[hip_rt::kernels(K, image = "templates_v6_dwarf.hsaco")]
unsafe extern "C" {
    fn unmangled(input: &[u32], out: &[f32], index: i32, weight: f32);
}
