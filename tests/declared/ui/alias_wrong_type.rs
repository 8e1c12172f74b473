type Index = i32;

#[hip_rt::kernels(K, image = "templates_v6_dwarf.hsaco")]
unsafe extern "C" {
    fn unmangled(input: &[Index], out: &mut [f32], index: i32, weight: Index);
}
