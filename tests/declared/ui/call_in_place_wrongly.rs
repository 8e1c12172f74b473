use hip_rt::{DeviceBuffer, InPlace, LaunchConfig, Stream};

#[hip_rt::kernels(Kernels)]
unsafe extern "C" {
    safe fn add(a: &[f32], b: &[f32], #[may_alias(a)] sum: &mut [f32], #[len_of(a, b, sum)] n: u32);
}

fn not_named(k: Kernels, s: &Stream, c: LaunchConfig, x: &mut DeviceBuffer<f32>) {
    _ = k.add(s, c, InPlace, InPlace, x);
}

fn host(k: Kernels, s: &Stream, c: LaunchConfig, x: &mut DeviceBuffer<f32>, y: DeviceBuffer<f32>) {
    _ = k.add(s, c, 1.0_f32, &y, x);
}

fn shifted(k: Kernels, s: &Stream, c: LaunchConfig, x: &mut DeviceBuffer<f32>, y: DeviceBuffer<f32>) {
    _ = k.add(s, c, &x.slice(1..), &y, &mut x.slice_mut(..1));
}
