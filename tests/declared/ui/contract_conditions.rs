#[hip_rt::kernels(Kernels)]
#[condition(fits(x, n) = n <= x.len())]
#[condition(fits(n) = n > 0)]
#[condition(free(x) = n <= x.len())]
#[condition(deep(block) = block > 0)]
#[condition(flat = grid.y == 1)]
#[condition(itself(n) = itself(n))]
unsafe extern "C" {
    #[requires(fits(x))]
    fn too_few(x: &[f32]);

    #[requires(fits(n, n))]
    fn not_a_slice(n: u32);

    #[requires(itself(n))]
    fn endless(n: u32);

    #[requires(n <= if n > 1 { 4 })]
    fn no_else(n: u32);

    #[requires(if n > 1 { n < 4 } else { n })]
    fn mixed(n: u32);

    #[requires(if n > 1 { n < 4; n > 2 })]
    fn statements(n: u32);

    fn unknown(#[len_of(y)] n: u32, x: &[f32]);

    fn float(#[len_of(x)] n: f32, x: &[f32]);

    fn unnamed(#[len_of] n: u32);
}
