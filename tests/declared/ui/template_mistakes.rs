#[hip_rt::kernels(K)]
unsafe extern "C" {
    fn unlisted<T>(x: T);
    #[instantiate(U = [f32])]
    fn not_generic();
    #[instantiate(T = [f32, f32])]
    fn repeated<T>(x: T);
    #[instantiate(T = [f32])]
    fn bounded<T: Copy>(x: T);
    #[instantiate(N = [2 * 16])]
    fn computed<const N: u32>();
}
