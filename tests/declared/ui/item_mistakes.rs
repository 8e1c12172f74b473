#[hip_rt::kernels(K)]
unsafe extern "C" {
    type Opaque;
    fn returns(n: u32) -> f32;
    fn variadic(n: u32, ...);
    #[require(n > 0)]
    fn misspelt(n: u32);
    #[link_name = 7]
    fn numbered();
    fn with_body() {}
}
