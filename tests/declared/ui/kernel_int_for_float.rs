#[hip_rt::kernels(K, image = "templates_v6_dwarf.hsaco")]
unsafe extern "C" {
    fn unmangled(input: &[u32], out: &mut [f32], index: f32, weight: i32);
}
