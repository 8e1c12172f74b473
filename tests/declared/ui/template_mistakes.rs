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
    #[instantiate(T = [U], U = [f32])]
    fn dependent<T, U>(x: T, y: U);
}
