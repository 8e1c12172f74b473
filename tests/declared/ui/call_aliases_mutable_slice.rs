use hip_rt::{DeviceBuffer, LaunchConfig, Stream};

#[hip_rt::kernels(K)]
unsafe extern "C" {
    #[requires(threads.x <= x.len(), threads.x <= y.len())]
    safe fn copy(x: &[f32], y: &mut [f32]);
}

fn call(k: &K, stream: &Stream, config: LaunchConfig, mut x: DeviceBuffer<f32>) {
    _ = k.copy(stream, config, &x, &mut x);
}
