#[derive(hip_rt::KernelArg)]
union Either {
    a: u32,
    b: u8,
}

#[derive(hip_rt::KernelArg)]
#[repr(u8)]
enum WithFields {
    A(u32),
}

#[derive(hip_rt::KernelArg)]
enum WithoutRepr {
    A,
}
