#[derive(hip_rt::KernelArg)]
struct Point {
    id: i32,
    x: f32,
    y: f32,
}

#[hip_rt::kernels(K, image = "templates_v6_dwarf.hsaco")]
unsafe extern "C" {
    fn project(points: *const std::ffi::c_void, out: &mut [f32], axis: u8, origin: Point);
}
