use hip_rt::IndexBuffer;

#[hip_rt::kernels(Kernels)]
unsafe extern "C" {
    #[requires(threads.x <= ids.len(), threads.x <= table.len())]
    safe fn unbounded(ids: &IndexBuffer<u32>, table: &[f32]);

    #[requires(ids.bound() <= table.len())]
    safe fn no_length(ids: &IndexBuffer<u32>, table: &[f32]);

    #[requires(ids.bound() <= table.len())]
    fn plain(ids: &[u32], table: &[f32]);

    fn written(ids: &mut IndexBuffer<u32>);
}
