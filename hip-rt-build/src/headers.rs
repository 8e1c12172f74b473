//! Our own HIP headers, which serve PTX, and AMD targets where ROCm's are missing or too old.

use std::path::Path;

use crate::{Result, files};

macro_rules! embed {
    ($($name:literal),* $(,)?) => {
        &[$(($name, include_str!(concat!("../include/", $name)))),*]
    };
}

const HEADERS: &[(&str, &str)] = embed![
    "hip/hip_cooperative_groups.h",
    "hip/hip_fp16.h",
    "hip/hip_runtime.h",
    "hip-rt/amdgcn.h",
    "hip-rt/atomics.h",
    "hip-rt/attributes.h",
    "hip-rt/cuda_toolkit.h",
    "hip-rt/elementary.h",
    "hip-rt/intrinsics.h",
    "hip-rt/math.h",
    "hip-rt/nvptx.h",
    "hip-rt/operators.h",
    "hip-rt/vectors.h",
];

/// Parts of HIP's header that sources also include by their own names.
const PARTS: [&str; 4] = [
    "device_functions.h",
    "hip_common.h",
    "hip_vector_types.h",
    "math_functions.h",
];

pub(crate) fn write(folder: &Path) -> Result<()> {
    for part in PARTS {
        files::write(
            &folder.join("hip").join(part),
            b"#include <hip/hip_runtime.h>\n",
        )?;
    }
    let write = |(name, text): &(&str, &str)| files::write(&folder.join(name), text.as_bytes());
    HEADERS.iter().try_for_each(write)
}

/// Changes whenever a header does.
pub(crate) fn fingerprint() -> String {
    let all: String = HEADERS.iter().map(|(_, text)| *text).collect();
    format!("{:x}", md5::compute(all))
}
