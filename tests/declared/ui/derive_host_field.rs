#[derive(hip_rt::KernelArg)]
struct Options<'a> {
    weights: &'a [f32],
}
