#[derive(hip_rt::KernelArg)]
struct Address(u64);

#[hip_rt::kernels(K, image = "structs_v4_bundle.co")]
unsafe extern "C" {
    fn wrapped_pointers(out: Address, input: [u64; 2]);
}
