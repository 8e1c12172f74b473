#[derive(hip_rt::KernelArg)]
#[repr(C, packed)]
struct Packed<'a>(u8, &'a hip_rt::DeviceSlice<f32>);
