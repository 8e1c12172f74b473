//! Which sources are CUDA, and what cannot be made right. The conformance suite checks results.

use hip_rt_testkit::{Compiler, repository};

use crate::toolchains::{assert_assembles, cuda_program};
use crate::*;

#[test]
fn a_cu_file_is_hip_only_if_it_comes_to_include_hips_headers() {
    let (Some(clang), Some(_)) = (standalone(), Compiler::Hipcc5.or_skip()) else {
        return;
    };
    let project = Project::new();
    let either =
        "#ifdef USE_ROCM\n#include <hip/hip_runtime.h>\n#else\n#include <cuda_runtime.h>\n#endif\n";
    let source = "#include \"hip/vendor.h\"\n#if !__CUDA_ARCH__ && !USE_ROCM\n#error\n#endif\n\
                  static_assert(warpSize == LANES);\n";
    project.write("hip/vendor.h", either);
    project.write("k.cu", format!("{source}{SET}"));
    for toolchain in [clang, Toolchain::new("hipcc")] {
        let build = build_of("k.cu", &["gfx90a"]).toolchain(toolchain);
        let output = project.built(&build.clone().define("LANES", 32));
        assert!(output.inputs.contains(&project.root.join("hip/vendor.h")));
        project.built(&build.define("LANES", 64).define("USE_ROCM", 1));
    }
}

#[test]
fn what_only_nvidia_has_is_an_error_that_says_so() {
    let Some(clang) = standalone() else { return };
    let project = Project::new();
    let build = build_of("k.cu", &["gfx942"]).toolchain(clang);
    let kernel = |body| format!("__global__ void k(float* x) {{ {body} }}");
    for (source, cause) in [
        (
            kernel(r#"asm("ex2.approx.f32 %0, %0;" : "+f"(*x));"#),
            "inline PTX",
        ),
        (kernel(r#"asm volatile("bar.sync 0;");"#), "inline PTX"),
        ("#include <mma.h>".to_owned(), "tensor cores"),
    ] {
        project.write("k.cu", source);
        assert_mentions(&project.error(&build), &[cause]);
    }
}

#[test]
fn hip_source_that_takes_a_warp_of_64_for_32_lanes_gets_a_warning() {
    let Some(clang) = standalone() else { return };
    let project = Project::new();
    let calls = [
        ("__shfl_sync(0xffffffff, *x, 0)", true),
        ("__shfl_down_sync(unsigned(x[1]), *x, 1)", true),
        ("__shfl_up_sync(0xffffffffull, *x, 1)", true),
        ("__any_sync(~0u, *x)", true),
        ("__shfl_xor_sync(0xffffffff, *x, 1, 32)", false),
        ("__shfl_sync(~0ull, *x, 0)", false),
        ("__shfl_sync(__activemask(), *x, 0)", false),
    ];
    let lines: String = calls
        .iter()
        .map(|(call, _)| format!("*x += {call};\n"))
        .collect();
    let start = "#include <hip/hip_runtime.h>\n__global__ void k(int* x) {\n";
    project.write("k.hip", format!("{start}{lines}}}"));
    let build = |target| build_of("k.hip", &[target]).toolchain(clang.clone());
    let warnings = project.built(&build("gfx942")).warnings.concat();
    for (line, (call, is_suspect)) in (3..).zip(calls) {
        let is_about_it = |text: &str| text.starts_with(&format!("k.hip:{line}:"));
        let warning = warnings.lines().find(|text| is_about_it(text));
        assert_eq!(
            warning.is_some_and(|text| text.contains("64 lanes")),
            is_suspect,
            "{call}"
        );
    }
    assert_eq!(project.built(&build("gfx1100")).warnings, [""; 0]);
}

#[test]
fn cuda_and_narrow_floats_build_as_ptx_with_clang_and_with_nvcc() {
    let (Some(clang), Some(nvcc)) = (standalone(), cuda_program("nvcc")) else {
        return;
    };
    let project = Project::new();
    project.write("empty", "");
    for toolchain in [clang, Toolchain::new(nvcc)] {
        for (file, kernel) in [("cuda.cu", "warps"), ("narrow.hip", "from_floats")] {
            let source = repository().join("tests/kernels/dialects").join(file);
            let build = build_of(source.to_str().unwrap(), &["sm_80"]);
            let output = project.built(&build.toolchain(toolchain.clone()));
            assert_mentions(&ptx(&output), &[&format!(".entry {kernel}(")]);
            assert_assembles(&output);
        }
    }
}
