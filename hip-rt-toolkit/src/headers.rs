//! The headers that hip-rt and hip-rt-build give to compilers. Only those two may use this.

/// A header's name, as an `#include` spells it, and its text.
pub type Header = (&'static str, &'static str);

/// Files in a folder of `include`, and then short headers with their texts.
macro_rules! headers {
    ($folder:literal: $($file:literal),*; $($($name:literal),+ => $text:expr;)*) => {
        &[
            $(($file, include_str!(concat!("../include/", $folder, $file))),)*
            $($(($name, $text),)+)*
        ]
    };
}

/// The device side of HIP, for clang on its own. It needs [`NARROW_FLOATS`] and [`OVER_CUDA`].
pub const OVER_CLANG: &[Header] = headers! {
    "": "hip-rt/amdgcn.h", "hip-rt/atomics.h", "hip-rt/attributes.h", "hip-rt/elementary.h",
        "hip-rt/intrinsics.h", "hip-rt/math.h", "hip-rt/nvptx.h", "hip-rt/special.h",
        "hip-rt/vectors.h", "hip-rt/warps.h", "hip-rt/cuda.h", "hip-rt/cuda_host.h",
        "hip-rt/cuda_intrinsics.h";
};

/// The device side of HIP, for nvcc and NVRTC.
pub const OVER_CUDA: &[Header] = headers! {
    "": "hip/hip_cooperative_groups.h", "hip/hip_fp16.h", "hip/hip_runtime.h",
        "hip-rt/cuda_toolkit.h", "hip-rt/operators.h";
    "hip/device_functions.h", "hip/hip_common.h", "hip/hip_vector_types.h", "hip/math_functions.h"
        => "#include <hip/hip_runtime.h>\n";
};

/// HIP's bfloat16 and fp8, which stand on any compiler's headers, ROCm's and hiprtc's included.
pub const NARROW_FLOATS: &[Header] = headers! {
    "": "hip/hip_bf16.h", "hip/hip_fp8.h", "hip-rt/float16.h", "hip-rt/float8.h", "hip-rt/traits.h";
};

/// What must come before CUDA source. It is in [`OVER_CLANG`].
pub const CUDA_PRELUDE: &str = "hip-rt/cuda.h";

/// The macro that tells [`OVER_CLANG`] that AMD's device libraries are linked in.
pub const HAS_DEVICE_LIBRARIES: &str = "__HIP_RT_DEVICE_LIBRARIES";

macro_rules! in_cuda_std {
    ($name:literal) => {
        concat!(
            "#include <",
            $name,
            ">\nnamespace cuda::std { using namespace ::std; }\n"
        )
    };
}

/// CUDA's headers, for use after [`CUDA_PRELUDE`].
pub const CUDA: &[Header] = headers! {
    "cuda/": "cuda_bf16.h", "cuda_fp16.h", "cuda_fp8.h", "cuda_pipeline.h", "math_constants.h",
        "cooperative_groups/reduce.h", "cooperative_groups/scan.h", "cuda/std/limits";
    "cuda_pipeline_primitives.h" => "#include <cuda_pipeline.h>\n";
    "cuda.h", "cuda_runtime.h", "cuda_runtime_api.h", "device_atomic_functions.h",
    "device_functions.h", "device_launch_parameters.h", "driver_types.h", "math_functions.h",
    "sm_61_intrinsics.h", "vector_functions.h", "vector_types.h" => "#include <hip-rt/cuda.h>\n";
    "cooperative_groups.h" => "#include <hip/hip_cooperative_groups.h>\n";
    "cuda/std/cassert" => in_cuda_std!("cassert");
    "cuda/std/cfloat" => in_cuda_std!("cfloat");
    "cuda/std/climits" => in_cuda_std!("climits");
    "cuda/std/cmath" => in_cuda_std!("cmath");
    "cuda/std/cstddef" => in_cuda_std!("cstddef");
    "cuda/std/cstdint" => in_cuda_std!("cstdint");
    "cuda/std/type_traits" => in_cuda_std!("type_traits");
    "cuda/std/utility" => in_cuda_std!("utility");
};

/// C's everyday headers, for run-time compilers, which cannot count on the system's.
pub const C_LIBRARY: &[Header] = headers! {
    "libc/": "assert.h", "cmath", "float.h", "limits.h", "math.h", "stddef.h", "stdint.h";
    "hip-rt/integers.h" => include_str!("../include/hip-rt/integers.h");
    "cassert" => "#include <assert.h>\n";
    "cfloat" => "#include <float.h>\n";
    "climits" => "#include <limits.h>\n";
    "cstdint", "cinttypes", "inttypes.h" => "#include <stdint.h>\n";
    "cstddef", "stdbool.h", "stdio.h", "stdlib.h", "string.h" => "#include <stddef.h>\n";
    "cstdio" => "#include <stddef.h>\nnamespace std { using ::printf; }\n";
    "cstdlib" => "#include <stddef.h>\nnamespace std { using ::abs; }\n";
    "cstring" => "#include <stddef.h>\nnamespace std { using ::memcpy; using ::memset; }\n";
};

/// A little of C++'s library, for clang at run time. It clashes with hiprtc's built-in header.
pub const CPP_LIBRARY: &[Header] = headers! {
    "libc/": "limits", "type_traits";
    "algorithm", "utility" => "#include <type_traits>\n";
};

/// Every set, which is what CUDA source needs at run time.
pub const ALL: [&[Header]; 6] = [
    OVER_CLANG,
    OVER_CUDA,
    NARROW_FLOATS,
    CUDA,
    C_LIBRARY,
    CPP_LIBRARY,
];

/// Changes whenever a header does.
pub fn all_texts() -> String {
    ALL.concat().into_iter().map(|(_, text)| text).collect()
}

/// Whether a macro is one of those by which a source sets up a compiler's own headers.
pub fn configures_headers(name: &str) -> bool {
    let prefixes = ["_", "HIP_", "CUDA_"];
    name == "NDEBUG" || prefixes.iter().any(|prefix| name.starts_with(prefix))
}

/// A header that the user's `definitions` do not reach, so that `T` or `x` may be one of them.
pub fn shielded<'a>(text: &str, definitions: impl IntoIterator<Item = &'a str>) -> String {
    let (mut before, mut after) = (String::new(), String::new());
    for definition in definitions {
        let name = macro_name(definition);
        if !name.is_empty() && !configures_headers(name) {
            before += &format!("#pragma push_macro(\"{name}\")\n#undef {name}\n");
            after += &format!("#pragma pop_macro(\"{name}\")\n");
        }
    }
    match before.is_empty() {
        true => text.to_owned(),
        false => format!("{before}#line 1\n{text}\n{after}"),
    }
}

/// The `F` of `F(x)`.
pub fn macro_name(definition: &str) -> &str {
    let is_end = |c: char| !c.is_alphanumeric() && c != '_';
    definition.split(is_end).next().unwrap_or_default()
}

/// What to tell the author of CUDA source that failed for an AMD GPU with the messages `log`.
pub fn note_on_cuda(log: &str) -> &'static str {
    let signs_of_ptx = [
        "<inline asm>",
        "inline asm",
        "' in asm",
        "invalid instruction",
    ];
    if signs_of_ptx.iter().any(|sign| log.contains(sign)) {
        "\nnote: inline PTX cannot run on an AMD GPU; write that part in C++, under \
         `#ifdef __AMDGCN__`\n"
    } else {
        "\nnote: this was compiled as CUDA source, with hip-rt's own headers; they lack what only \
         NVIDIA's GPUs and libraries have, such as tensor cores, CUB and Thrust\n"
    }
}
