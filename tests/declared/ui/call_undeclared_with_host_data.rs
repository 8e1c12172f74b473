use hip_rt::{Function, LaunchConfig, Stream};

#[derive(hip_rt::KernelArg)]
struct Options(u32);

unsafe fn call(f: &Function, stream: &Stream, config: LaunchConfig) {
    _ = unsafe { f.launch(stream, config, (&Options(1),)) };
    _ = unsafe { f.launch(stream, config, 1u32) };
}
