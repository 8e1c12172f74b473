use hip_rt::{DeviceBuffer, IndexBuffer, LaunchConfig, Stream};

#[hip_rt::kernels(Kernels)]
unsafe extern "C" {
    #[requires(ids.len() == 1, ids.bound() <= table.len())]
    safe fn pick(ids: &IndexBuffer<u32>, table: &[u32]);
}

fn unchecked(kernels: Kernels, stream: &Stream, x: &DeviceBuffer<u32>) {
    _ = kernels.pick(stream, LaunchConfig::new(1, 1), x, x);
}

fn fill(stream: &Stream, ids: &mut IndexBuffer<u32>) {
    _ = stream.fill(ids, 9);
}

fn pointer(ids: &IndexBuffer<u32>) {
    _ = ids.as_ptr();
}

fn floats(stream: &Stream) {
    _ = IndexBuffer::from_slice(stream.device(), &[1.0_f32], 2);
}
