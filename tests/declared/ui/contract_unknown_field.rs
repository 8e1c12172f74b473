#[derive(hip_rt::KernelArg)]
struct Size {
    rows: [u32; 2],
    scale: f32,
}

#[hip_rt::kernels(K)]
unsafe extern "C" {
    #[requires(size.width < 4)]
    fn f(size: Size);
    #[requires(size.scale < 4)]
    fn g(size: Size);
    #[requires(size.rows[2] < 4)]
    fn h(size: Size);
}
