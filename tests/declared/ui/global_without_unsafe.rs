#[hip_rt::kernels(K)]
unsafe extern "C" {
    static weight: f32;
    safe static mut total: u32;
    unsafe static limit: u32;
    unsafe static mut cursor: u32;
}

fn call(k: &K) {
    _ = (k.weight(), k.total(), unsafe { k.cursor() });
    _ = k.limit();
    _ = k.cursor();
}
