type Pointer = hip_rt::DevicePtr<f32>;

#[derive(hip_rt::KernelArg)]
struct Outer {
    n: u32,
    pointers: [Pointer; 2],
}

#[hip_rt::kernels(K)]
unsafe extern "C" {
    safe fn f(outer: Outer);
    safe fn g(p: Pointer);
}
