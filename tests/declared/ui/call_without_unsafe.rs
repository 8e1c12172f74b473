use hip_rt::{LaunchConfig, Module, Stream};

#[hip_rt::kernels(K)]
unsafe extern "C" {
    fn f();
}

fn call(module: &Module, stream: &Stream, config: LaunchConfig) {
    let k = K::bind(module).unwrap();
    _ = k.f(stream, config);
}
