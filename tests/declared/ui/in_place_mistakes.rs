#[hip_rt::kernels(Kernels)]
unsafe extern "C" {
    fn on_the_input(#[may_alias(y)] x: &[f32], y: &mut [f32]);

    fn unknown(x: &[f32], #[may_alias(z)] y: &mut [f32]);

    fn itself(#[may_alias(y)] y: &mut [f32]);

    fn other_type(x: &[u32], #[may_alias(x)] y: &mut [f32]);

    fn indices(x: &hip_rt::IndexBuffer<u32>, #[may_alias(x)] y: &mut [u32]);

    fn twice(x: &[f32], #[may_alias(x)] y: &mut [f32], #[may_alias(x)] z: &mut [f32]);

    fn unnamed(x: &[f32], #[may_alias] y: &mut [f32]);
}

#[hip_rt::kernels(Restricted, image = "scalars_v4_bundle.co")]
unsafe extern "C" {
    fn grid_stride(x: &[f32], #[may_alias(x)] y: &mut [f32], n: usize);
}
