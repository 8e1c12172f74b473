#[hip_rt::kernels(K, image = "vectors_v5_multi.co")]
unsafe extern "C" {
    fn float4_after_int(i: i32, v: [f32; 4], out: &mut [f32]);
}
