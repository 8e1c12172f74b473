#[hip_rt::kernels(K)]
unsafe extern "C" {
    #[requires(block.x == 1, shared_bytes == 0)]
    fn f(block: hip_rt::vector::uint3, shared_bytes: u32);
}
