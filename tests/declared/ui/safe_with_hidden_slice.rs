type Floats<'a> = &'a hip_rt::DeviceSlice<f32>;

#[derive(hip_rt::KernelArg)]
struct Planes<'a> {
    x: [Floats<'a>; 2],
}

#[hip_rt::kernels(K)]
unsafe extern "C" {
    #[requires(1 <= planes.x[0].len(), 2 <= planes.x[0].len())]
    safe fn f(planes: Planes<'_>);
    safe fn g(x: Floats<'_>);
}
