#[hip_rt::kernels(K)]
unsafe extern "C" {
    safe fn f();
}

fn call(device: &hip_rt::Device) {
    _ = K::load(device);
}
