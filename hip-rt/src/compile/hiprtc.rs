//! AMD's run-time compiler, which needs no GPU.

use std::ffi::{CString, c_char};
use std::path::PathBuf;
use std::sync::{Mutex, OnceLock, PoisonError};

use hip_sys::{Hip, MissingSymbol, Version, hiprtcResult};

use super::program::{self, Handle, Interface, Product, Setup, Status, Text, Texts};
use super::{Compiled, Compiler, Source, key, refusal};
use crate::library::{self, functions};
use crate::{Error, Result};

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
const BUILT_IN: &[(&str, &str)] = &[
    ("hip/hip_runtime.h", ""),
    ("hip/hip_fp16.h", ""),
    // Only from HIP 6.
    ("hip/hip_cooperative_groups.h", ""),
];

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
        // SAFETY: this is the library that hiprtc itself would load.
        let (comgr, comgr_path) =
            unsafe { library::load_first(beside.chain(names.iter().map(PathBuf::from))) }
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

    fn compile(&self, source: &Source, target: &str) -> Result<Compiled> {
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
        let setup = Setup {
            target,
            prelude: "",
            headers: if self.version.major >= 6 {
                BUILT_IN
            } else {
                &BUILT_IN[..2]
            },
            // DWARF gives `bind` the types of `extern "C"` kernels, and the emulator their lines.
            options: vec![format!("--offload-arch={target}"), "-g".to_owned()],
        };
        program::compile(&self.api, source, setup)
    }
}

fn status(result: Result<hiprtcResult, MissingSymbol>) -> Status {
    let missing = |missing: MissingSymbol| Error::MissingSymbol {
        symbol: missing.name,
    };
    result.map(|code| code.0).map_err(missing)
}

impl Interface for hip_sys::Hiprtc {
    const NAME: &str = "hiprtc";

    unsafe fn create(
        &self,
        program: &mut Handle,
        text: Text,
        name: Text,
        headers: &Texts,
        names: &Texts,
    ) -> Status {
        let program = (&raw mut *program).cast();
        // SAFETY: passed on to the caller.
        status(unsafe {
            self.hiprtcCreateProgram(
                program,
                text,
                name,
                headers.count(),
                headers.start(),
                names.start(),
            )
        })
    }

    unsafe fn destroy(&self, program: &mut Handle) -> Status {
        // SAFETY: passed on to the caller.
        status(unsafe { self.hiprtcDestroyProgram((&raw mut *program).cast()) })
    }

    unsafe fn add_name_expression(&self, program: Handle, expression: Text) -> Status {
        // SAFETY: passed on to the caller.
        status(unsafe { self.hiprtcAddNameExpression(program.cast(), expression) })
    }

    unsafe fn compile(&self, program: Handle, options: &Texts) -> Status {
        // SAFETY: passed on to the caller.
        status(unsafe {
            self.hiprtcCompileProgram(program.cast(), options.count(), options.start())
        })
    }

    unsafe fn size(&self, program: Handle, product: Product, size: &mut usize) -> Status {
        // SAFETY: passed on to the caller.
        status(unsafe {
            match product {
                Product::Log => self.hiprtcGetProgramLogSize(program.cast(), size),
                Product::Image => self.hiprtcGetCodeSize(program.cast(), size),
            }
        })
    }

    unsafe fn get(&self, program: Handle, product: Product, buffer: *mut c_char) -> Status {
        // SAFETY: passed on to the caller.
        status(unsafe {
            match product {
                Product::Log => self.hiprtcGetProgramLog(program.cast(), buffer),
                Product::Image => self.hiprtcGetCode(program.cast(), buffer),
            }
        })
    }

    unsafe fn lowered_name(&self, program: Handle, expression: Text, name: &mut Text) -> Status {
        // SAFETY: passed on to the caller.
        status(unsafe { self.hiprtcGetLoweredName(program.cast(), expression, name) })
    }
}
