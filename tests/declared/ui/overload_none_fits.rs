#[hip_rt::kernels(K, image = "templates_v6_dwarf.hsaco")]
unsafe extern "C" {
    fn fill(out: &mut [u8], v: u8);
}
