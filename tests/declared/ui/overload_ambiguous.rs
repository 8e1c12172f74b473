type Real = f32;

#[hip_rt::kernels(K, image = "templates_v6_dwarf.hsaco")]
unsafe extern "C" {
    fn fill(out: &mut [Real], v: Real);
}
