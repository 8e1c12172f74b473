#[derive(hip_rt::KernelArg)]
#[repr(C)]
enum Axis {
    X,
    Y,
}

#[hip_rt::kernels(K, image = "templates_v6_dwarf.hsaco")]
unsafe extern "C" {
    fn project(points: &[[u32; 4]], out: &mut [f32], axis: Axis, origin: [f32; 3]);
}
