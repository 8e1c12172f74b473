//! AMD's run-time compiler, which needs no GPU.

use std::ffi::CString;
use std::path::PathBuf;
use std::sync::{Mutex, OnceLock, PoisonError};
use std::{ptr, slice};

use hip_rt_toolkit::headers::{self, Header};
use hip_sys::{Hip, MissingSymbol, Version, hipJitInputType, hiprtcResult};

use super::program::{self, Call, Handle, Interface, Product, Setup, Status, Text};
use super::surroundings::Surroundings;
use super::{Compiled, Compiler, Output, Source, key, refusal};
use crate::base::library;
use crate::driver::functions::functions;
use crate::types::{Error, Result};

/// Variables through which hiprtc takes more options and headers.
const VARIABLES: &[&str] = &[
    "HIPRTC_COMPILE_OPTIONS_APPEND",
    "HIPRTC_LINK_OPTIONS_APPEND",
    "AMD_COMGR_DRIVER_OPTIONS_APPEND",
    "CPATH",
    "CPLUS_INCLUDE_PATH",
    "HIP_PATH",
    "ROCM_PATH",
];

/// These are built in, so including them must not find another release's on disk.
const BUILT_IN: &[Header] = &[
    ("hip/hip_runtime.h", ""),
    ("hip/hip_fp16.h", ""),
    // Only from HIP 6.
    ("hip/hip_cooperative_groups.h", ""),
];

/// hiprtc includes a header of this name first, and takes ours in place of its own. That one has
/// warps of 64 lanes, and a `__half` that differs from release to release.
const FIRST_FOR_CUDA: Header = ("hiprtc_runtime.h", "#include <hip-rt/cuda.h>\n");

functions! {
    /// AMD's code object manager, which does hiprtc's work.
    struct Comgr;
    fn amd_comgr_create_action_info(info: *mut u64) -> u32;
    fn amd_comgr_action_info_set_isa_name(info: u64, name: Text) -> u32;
    fn amd_comgr_destroy_action_info(info: u64) -> u32;
}

pub(crate) struct Hiprtc {
    api: hip_sys::Hiprtc,
    comgr: Comgr,
    version: Version,
    identity: String,
    /// LLVM's options are global, and older releases do not guard them.
    turn: Mutex<()>,
}

impl Hiprtc {
    pub(crate) fn get() -> Result<&'static Self> {
        static LOADED: OnceLock<Result<Hiprtc>> = OnceLock::new();
        LOADED
            .get_or_init(Self::load)
            .as_ref()
            .map_err(Error::clone)
    }

    fn load() -> Result<Self> {
        let missing = |cause| {
            refusal(format_args!(
                "it needs hiprtc, which comes with ROCm: {cause}"
            ))
        };
        let hip = Hip::load().map_err(|error| missing(error.to_string()))?;
        let version = hip.version().map_err(|error| missing(error.to_string()))?;
        let api = hip_sys::Hiprtc::load(hip).map_err(|error| missing(error.to_string()))?;

        let names = comgr_names(version);
        let beside = names.iter().map(|name| api.path().with_file_name(name));
        let installed = hip_rt_toolkit::libraries("amd_comgr", None);
        let candidates = (beside.chain(names.iter().map(PathBuf::from))).chain(installed);
        // SAFETY: this is the library that hiprtc itself would load.
        let (comgr, comgr_path) = unsafe { library::load_first(candidates) }
            .map_err(|tried| missing(format!("cannot load amd_comgr. Tried:{tried}")))?;
        let comgr_path = library::file_of(comgr, "amd_comgr_get_version").unwrap_or(comgr_path);
        Ok(Self {
            identity: key::identity(
                format_args!("hiprtc {version}"),
                &[api.path(), &comgr_path],
                VARIABLES,
            ),
            comgr: Comgr::new(comgr),
            api,
            version,
            turn: Mutex::new(()),
        })
    }

    /// Links bitcode for the thread's current device, or gives `None` if its symbols do not fit.
    ///
    /// # Safety
    /// Each part must be as this compiler gave it, for that device.
    pub(crate) unsafe fn link(&self, parts: &[&[u8]]) -> Result<Option<Vec<u8>>> {
        let _turn = self.turn.lock().unwrap_or_else(PoisonError::into_inner);
        let check = |step, result| program::check::<hip_sys::Hiprtc>(step, status(result));
        let (api, mut state) = (&self.api, ptr::null_mut());
        let (options, values) = (ptr::null_mut(), ptr::null_mut());
        // SAFETY: there are no options, and `state` is valid for a write.
        check("LinkCreate", unsafe {
            api.hiprtcLinkCreate(0, options, values, &mut state)
        })?;
        let link = || {
            for (index, part) in parts.iter().enumerate() {
                // Each becomes a file of its name.
                let name = format!("part{index}.bc\0");
                let (name, start) = (name.as_ptr().cast(), part.as_ptr().cast_mut().cast());
                let kind = hipJitInputType::hipJitInputLLVMBitcode;
                // SAFETY: the state is live, and it only copies the bytes and the name.
                check("LinkAddData", unsafe {
                    api.hiprtcLinkAddData(state, kind, start, part.len(), name, 0, options, values)
                })?;
            }
            let (mut image, mut size) = (ptr::null_mut(), 0);
            // SAFETY: the state is live, and the caller vouches for the bitcode.
            let code = status(unsafe { api.hiprtcLinkComplete(state, &mut image, &mut size) })?;
            // SAFETY: the state owns that many bytes until it is destroyed.
            let read = || unsafe { slice::from_raw_parts(image.cast::<u8>(), size) }.to_vec();
            Ok((code == 0 && !image.is_null()).then(read))
        };
        let image = link();
        // SAFETY: the state is live, and given up here.
        check("LinkDestroy", unsafe { api.hiprtcLinkDestroy(state) }).and(image)
    }

    fn compile_cuda(&self, source: &Source, mut setup: Setup) -> Result<Compiled> {
        setup
            .options
            .push(format!("-D{}", headers::HAS_DEVICE_LIBRARIES));
        let surroundings = (Surroundings::default().with_headers(&headers::ALL.concat()))
            .with_headers(&[FIRST_FOR_CUDA]);
        let mut result = program::compile(&self.api, source, &setup, &surroundings);
        if let Err(Error::Compile { log, .. }) = &mut result {
            *log += headers::note_on_cuda(log).trim_end();
        }
        result
    }

    /// Makes the call whose failure hiprtc answers by freeing the same memory twice.
    fn can_build_for(&self, target: &str) -> Result<bool> {
        let name = CString::new(format!("amdgcn-amd-amdhsa--{target}")).unwrap_or_default();
        let mut info = 0;
        // SAFETY: `info` is used only between its creation and its destruction.
        unsafe {
            if self.comgr.amd_comgr_create_action_info(&mut info)? != 0 {
                return Err(Error::OutOfMemory { bytes: None });
            }
            let status = self
                .comgr
                .amd_comgr_action_info_set_isa_name(info, name.as_ptr());
            self.comgr.amd_comgr_destroy_action_info(info)?;
            Ok(status? == 0)
        }
    }
}

/// Its major version went from 2 to 3 in HIP 6.4. The later names are for releases to come.
fn comgr_names(hip: Version) -> Vec<String> {
    let majors = if hip < Version::new(6, 4) {
        [2, 3, 4]
    } else {
        [3, 4, 2]
    };
    if cfg!(windows) {
        let others = [
            format!("amd_comgr{:02}{:02}.dll", hip.major, hip.minor),
            "amd_comgr.dll".to_owned(),
        ];
        return others
            .into_iter()
            .chain(majors.map(|major| format!("amd_comgr_{major}.dll")))
            .collect();
    }
    majors
        .map(|major| format!("libamd_comgr.so.{major}"))
        .into()
}

impl Compiler for Hiprtc {
    fn identity(&self) -> &str {
        &self.identity
    }

    fn compile(&self, source: &Source, target: &str, output: Output) -> Result<Compiled> {
        let _turn = self.turn.lock().unwrap_or_else(PoisonError::into_inner);
        if !self.can_build_for(target)? {
            return Err(refusal(format_args!(
                "the hiprtc of HIP {} cannot build for {target}; install a newer ROCm, or compile \
                 ahead of time with hip-rt-build",
                self.version
            )));
        }
        // Seen with 6.3.3, in LLVM's analysis of the resources that calls use.
        if self.version.major == 6 && source.has_option(&["-O0"]) {
            return Err(refusal(
                "the hiprtc of HIP 6 crashes on some kernels at `-O0`; use `-O1`",
            ));
        }
        // DWARF gives `bind` the types of `extern "C"` kernels, and the emulator their lines.
        let mut options = vec![format!("--offload-arch={target}"), "-g".to_owned()];
        options.extend((output == Output::Linkable).then(|| "-fgpu-rdc".to_owned()));
        let setup = Setup {
            target,
            output,
            options,
        };
        if source.is_cuda {
            return self.compile_cuda(source, setup);
        }
        let built_in = match self.version.major {
            ..6 => &BUILT_IN[..2],
            _ => BUILT_IN,
        };
        let bare = || Surroundings::default().with_headers(built_in);
        let usual = (bare().with_headers(headers::NARROW_FLOATS)).with_c_library(source);
        match program::compile_in_either(&self.api, source, &setup, [&usual, &bare()]) {
            Err(Error::Compile { log, .. }) if asks_for_cuda(&log) => {
                self.compile_cuda(source, setup)
            }
            result => result,
        }
    }
}

fn asks_for_cuda(log: &str) -> bool {
    (headers::CUDA.iter()).any(|(name, _)| log.contains(&format!("'{name}' file not found")))
}

fn status(result: Result<hiprtcResult, MissingSymbol>) -> Status {
    let missing = |missing: MissingSymbol| Error::MissingSymbol {
        symbol: missing.name,
    };
    result.map(|code| code.0).map_err(missing)
}

impl Interface for hip_sys::Hiprtc {
    const NAME: &str = "hiprtc";
    const HAS_PUSH_MACRO: bool = true;

    unsafe fn call(&self, program: &mut Handle, call: Call<'_>) -> Status {
        use {Output::*, Product::*};

        let (live, slot) = (program.cast(), (&raw mut *program).cast());
        // SAFETY: passed on to the caller.
        status(unsafe {
            match call {
                Call::Create {
                    text,
                    name,
                    headers,
                    names,
                } => {
                    let count = headers.count();
                    self.hiprtcCreateProgram(
                        slot,
                        text,
                        name,
                        count,
                        headers.start(),
                        names.start(),
                    )
                }
                Call::Destroy => self.hiprtcDestroyProgram(slot),
                Call::AddNameExpression(text) => self.hiprtcAddNameExpression(live, text),
                Call::Compile(list) => self.hiprtcCompileProgram(live, list.count(), list.start()),
                Call::Size(Log, size) => self.hiprtcGetProgramLogSize(live, size),
                Call::Size(Image(Loadable), size) => self.hiprtcGetCodeSize(live, size),
                Call::Size(Image(Linkable), size) => self.hiprtcGetBitcodeSize(live, size),
                Call::Get(Log, buffer) => self.hiprtcGetProgramLog(live, buffer),
                Call::Get(Image(Loadable), buffer) => self.hiprtcGetCode(live, buffer),
                Call::Get(Image(Linkable), buffer) => self.hiprtcGetBitcode(live, buffer),
                Call::LoweredName(text, name) => self.hiprtcGetLoweredName(live, text, name),
            }
        })
    }
}
