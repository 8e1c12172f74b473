//! Tells formats by their first bytes.

use crate::error::invalid;
use crate::{Error, elf};

pub(crate) const ELF: &[u8] = &elf::ELFMAG;
pub(crate) const BUNDLE: &[u8] = b"__CLANG_OFFLOAD_BUNDLE__";
pub(crate) const COMPRESSED_BUNDLE: &[u8] = b"CCOB";
pub(crate) const FATBIN: &[u8] = &0xba55_ed50_u32.to_le_bytes();
pub(crate) const CONTAINERS: [&[u8]; 3] = [BUNDLE, COMPRESSED_BUNDLE, FATBIN];

/// What to do about code that AMD's packaging has moved into an archive.
pub(crate) const UNPACK_KPACK: &str = "extract the code object that you need with AMD's \
    `rocm_kpack` tools, or use a build of the library that is not split";

/// Says what a file is instead of GPU code, for the mistakes that people make.
pub(crate) fn unrecognized(head: &[u8]) -> Error {
    const COMPILE: &str = "compile the kernels with `hipcc --genco`";
    let is_cut_off = |magic: &&[u8]| magic.starts_with(head);
    let reason = match head {
        [] => format!("it is empty; {COMPILE}"),
        _ if CONTAINERS.iter().chain([&ELF]).any(is_cut_off) => {
            return invalid!("it is cut off after {} bytes", head.len());
        }
        [b'B', b'C', 0xc0, 0xde, ..] => {
            "it is LLVM bitcode; link it first, or compile without `-fgpu-rdc`".to_owned()
        }
        [0x03, 0x02, 0x23, 0x07, ..] => "it is SPIR-V; compile for a `gfx` target".to_owned(),
        [0xff, 0xfe, ..] | [0xfe, 0xff, ..] => {
            "it is UTF-16 text; if it is PTX, save it as UTF-8".to_owned()
        }
        [b'M', b'Z', ..] => format!("it is a Windows program or library; {COMPILE}"),
        _ if head.starts_with(b"KPAK") => format!(
            "it is a kpack archive, in which ROCm keeps the GPU code of several libraries; \
             {UNPACK_KPACK}"
        ),
        _ if head.starts_with(b"!<arch>\n") => {
            "it is a static library; extract an object file from it".to_owned()
        }
        _ if head.starts_with(b"version https://git-lfs") => {
            "it is a Git LFS pointer; run `git lfs pull`".to_owned()
        }
        _ if head
            .iter()
            .all(|&byte| byte >= b' ' || byte.is_ascii_whitespace()) =>
        {
            format!("it is text, but not PTX; {COMPILE}")
        }
        _ => format!("it is neither an ELF file nor an offload bundle; {COMPILE}"),
    };
    Error::Unsupported(format!("not a GPU code object: {reason}"))
}
