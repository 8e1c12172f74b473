use hip_rt::{DeviceBuffer, LaunchConfig, Stream};

#[hip_rt::kernels(K)]
unsafe extern "C" {
    #[requires(threads.x <= x.len(), threads.x <= y.len())]
    safe fn copy(x: &[f32], y: &mut [f32]);
}

fn call(k: &K, stream: &Stream, config: LaunchConfig, mut x: DeviceBuffer<f32>, z: DeviceBuffer<i32>) {
    _ = k.copy(stream, config, &vec![1.0], &mut x);
    _ = k.copy(stream, config, &z, &mut x);
    _ = k.copy(stream, config, &x, &x);
}
