//! hiprtc, which was part of libamdhip64 before HIP 7. AMD's own answers.

use crate::boundary::{amd, exports_without_status, refuse, thread};

macro_rules! passed_on {
    ($($name:ident)*) => {
        exports_without_status!($(
            fn $name(a: u64, b: u64, c: u64, d: u64, e: u64, f: u64, g: u64, h: u64) -> u64 {
                match amd::compiler_function(stringify!($name)) {
                    // Given no target, it asks HIP for the current device's, as a program would.
                    Some(theirs) => thread::as_inside(false, || theirs(a, b, c, d, e, f, g, h)),
                    None => without_compiler(stringify!($name)),
                }
            }
        )*);
    };
}

passed_on! {
    hiprtcAddNameExpression hiprtcCompileProgram hiprtcCreateProgram hiprtcDestroyProgram
    hiprtcGetBitcode hiprtcGetBitcodeSize hiprtcGetCode hiprtcGetCodeSize hiprtcGetErrorString
    hiprtcGetLoweredName hiprtcGetProgramLog hiprtcGetProgramLogSize hiprtcLinkAddData
    hiprtcLinkAddFile hiprtcLinkComplete hiprtcLinkCreate hiprtcLinkDestroy hiprtcVersion
}

fn without_compiler(name: &str) -> u64 {
    match name {
        "hiprtcGetErrorString" => c"hiprtc is not installed".as_ptr() as u64,
        _ => refuse(name).into(),
    }
}
