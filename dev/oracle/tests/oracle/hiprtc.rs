//! Code from each release's run-time compiler, which has an LLVM and headers of its own.
#![allow(unsafe_code)]

use std::ffi::CString;
use std::ptr::null_mut;

use hip_rt_codeobj::Image;
use hip_rt_oracle::{Variant, generator};
use hip_rt_testkit::{Compiler, Stack, on_each_stack};
use hip_sys::{Hip, Hiprtc, hiprtcResult};

use crate::{family, twin};

#[test]
fn its_kernels_match_the_host() {
    on_each_stack("gfx90a", |stack| {
        let hiprtc = Hiprtc::load(Hip::load().unwrap()).unwrap();
        let builds: &[_] = match stack {
            Stack::Hip5_2 => &[("gfx90a", 64, 3)],
            _ => &[("gfx942", 64, 1), ("gfx1100", 32, 3)],
        };
        // LLVM 21 and 22 miscompile some seeds, such as 5: the code lacks an assignment in a loop.
        for source in [generator::source(3, 4), family("intrinsics")] {
            let Some(twin) = twin(source, 5) else { return };
            for &(target, wave, level) in builds {
                // Only the variant's options are used, not its compiler.
                let variant = Variant::new(Compiler::Clang19, target, wave, level);
                let mut options = [variant.options(), twin.options()].concat();
                options.push(format!("--gpu-architecture={target}"));
                let image = compile(&hiprtc, twin.source(), options);
                let code = variant.select(&Image::parse(&image).unwrap()).unwrap();
                twin.check(variant, &code)
                    .unwrap_or_else(|error| panic!("{target}: {error:#}"));
            }
        }
    });
}

fn compile(hiprtc: &Hiprtc, source: &str, options: Vec<String>) -> Vec<u8> {
    let source = CString::new(source).unwrap();
    let options: Vec<CString> = options
        .into_iter()
        .map(|it| CString::new(it).unwrap())
        .collect();
    let mut pointers: Vec<_> = options.iter().map(|option| option.as_ptr()).collect();
    let (mut program, mut size) = (null_mut(), 0);
    let succeed =
        |result: Result<hiprtcResult, _>| assert_eq!(result.unwrap(), hiprtcResult::HIPRTC_SUCCESS);
    // SAFETY: the strings end in NUL and outlive the program, and each buffer has the size that
    // hiprtc asked for.
    unsafe {
        let (text, name) = (source.as_ptr(), c"kernel.hip".as_ptr());
        succeed(hiprtc.hiprtcCreateProgram(&mut program, text, name, 0, null_mut(), null_mut()));
        let compiled =
            hiprtc.hiprtcCompileProgram(program, pointers.len() as i32, pointers.as_mut_ptr());
        succeed(hiprtc.hiprtcGetProgramLogSize(program, &mut size));
        if size > 1 {
            let mut log = vec![0u8; size + 1];
            succeed(hiprtc.hiprtcGetProgramLog(program, log.as_mut_ptr().cast()));
            eprintln!("{}", String::from_utf8_lossy(&log));
        }
        succeed(compiled);
        succeed(hiprtc.hiprtcGetCodeSize(program, &mut size));
        let mut code = vec![0u8; size];
        succeed(hiprtc.hiprtcGetCode(program, code.as_mut_ptr().cast()));
        succeed(hiprtc.hiprtcDestroyProgram(&mut program));
        code
    }
}
