#[hip_rt::kernels(K, image = "typed_v6_opencl.hsaco")]
unsafe extern "C" {
    fn typed(a: &[f32], out: &mut [i32], tile: u32, table: &[u32], v: hip_rt::vector::float4, c: i8);
}
