//! NVIDIA's run-time compiler, which needs no GPU, with the headers that make it take HIP.

use std::env;
use std::ffi::c_int;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use hip_rt_toolkit::headers::{NARROW_FLOATS, OVER_CUDA};

use self::api::Api;
use super::program::{self, Call, Handle, Interface, Product, Setup, Status};
use super::surroundings::Surroundings;
use super::{Compiled, Compiler, Output, Source, key, refusal};
use crate::base::library;
use crate::types::{Error, Result};

const NAMES: [&str; 3] = if cfg!(windows) {
    [
        "nvrtc64_130_0.dll",
        "nvrtc64_120_0.dll",
        "nvrtc64_112_0.dll",
    ]
} else {
    ["libnvrtc.so.13", "libnvrtc.so.12", "libnvrtc.so.11.2"]
};

/// `cargo xtask bindings` declares what this file names, from `nvrtc.h` of CUDA 13.
#[allow(nonstandard_style)]
mod api {
    use crate::driver::functions::functions;

    include!("generated/nvrtc.rs");
}

pub(crate) struct Nvrtc {
    api: Api,
    /// The compute capabilities that it builds for, such as 90.
    architectures: Vec<c_int>,
    /// The toolkit's headers, if they are installed. `hip_fp16.h` needs them.
    toolkit_headers: Option<PathBuf>,
    identity: String,
}

impl Nvrtc {
    pub(crate) fn get() -> Result<&'static Self> {
        static LOADED: OnceLock<Result<Nvrtc>> = OnceLock::new();
        let load = || Self::load(env::var_os("CUDA_PATH").as_deref().map(Path::new));
        LOADED.get_or_init(load).as_ref().map_err(Error::clone)
    }

    /// Looks in `toolkit`, then where the system looks, then in the usual place.
    fn load(toolkit: Option<&Path>) -> Result<Self> {
        let candidates = crate::driver::cuda::toolkit_candidates(toolkit, &NAMES);
        // SAFETY: a library of such a name is NVRTC.
        let (library, path) = unsafe { library::load_first(candidates) }.map_err(|tried| {
            refusal(format_args!(
                "it needs NVRTC; install CUDA's toolkit, or set CUDA_PATH. Tried:{tried}"
            ))
        })?;
        let path = library::file_of(library, "nvrtcVersion").unwrap_or(path);
        let api = Api::new(library);

        let (mut major, mut minor, mut count) = (0, 0, 0);
        // SAFETY: each is valid for a write.
        unsafe {
            api.nvrtcVersion(&mut major, &mut minor)
                .and(api.nvrtcGetNumSupportedArchs(&mut count))
        }?;
        let mut architectures = vec![0; count.try_into().unwrap_or(0)];
        if !architectures.is_empty() {
            // SAFETY: the array has the length that NVRTC gave.
            unsafe { api.nvrtcGetSupportedArchs(architectures.as_mut_ptr()) }?;
        }
        // NVRTC asks the system for this part of itself, which may not be on the system's path.
        let builtins = if cfg!(windows) {
            format!("nvrtc-builtins64_{major}{minor}.dll")
        } else {
            format!("libnvrtc-builtins.so.{major}.{minor}")
        };
        // SAFETY: it belongs to the library that was loaded. If it is not here, NVRTC says so.
        _ = unsafe { library::load_first([path.with_file_name(builtins)]) };

        let mut headers = path
            .ancestors()
            .skip(2)
            .take(2)
            .map(|root| root.join("include"));
        Ok(Self {
            api,
            architectures,
            toolkit_headers: headers.find(|folder| folder.join("cuda_fp16.h").is_file()),
            identity: key::identity(format_args!("nvrtc {major}.{minor}"), &[&path], &[]),
        })
    }

    /// A cubin where it can be, since a driver refuses the PTX of a later toolkit. For a device
    /// that is newer than NVRTC, the driver finishes the job from PTX.
    fn architecture(&self, target: &str) -> Result<String> {
        let own = target
            .strip_prefix("sm_")
            .and_then(|number| number.parse().ok())
            .unwrap_or(0);
        match self
            .architectures
            .iter()
            .filter(|&&known| known <= own)
            .max()
        {
            Some(&known) if known == own => Ok(format!("sm_{own}")),
            Some(older) => Ok(format!("compute_{older}")),
            None => Err(refusal(format_args!(
                "this NVRTC no longer builds for {target}; set CUDA_PATH to an older toolkit"
            ))),
        }
    }
}

impl Compiler for Nvrtc {
    fn identity(&self) -> &str {
        &self.identity
    }

    fn compile(&self, source: &Source, target: &str, output: Output) -> Result<Compiled> {
        let mut options = vec![format!("--gpu-architecture={}", self.architecture(target)?)];
        for folder in (self.toolkit_headers.iter()).flat_map(|own| [own.clone(), own.join("cccl")])
        {
            options.push(format!("-I{}", folder.display()));
        }
        options.extend((output == Output::Linkable).then(|| "-rdc=true".to_owned()));
        // NVRTC always optimises, and refuses to be told so.
        let mut source = source.clone();
        source
            .options
            .retain(|option| !matches!(&**option, "-O0" | "-O1" | "-O2" | "-O3"));
        let setup = Setup {
            target,
            output,
            options,
        };
        let bare = || {
            let hip = Surroundings::default().with_headers(&[OVER_CUDA, NARROW_FLOATS].concat());
            match source.is_cuda {
                true => hip,
                false => hip.including("hip/hip_runtime.h"),
            }
        };
        let usual = bare().with_c_library(&source);
        program::compile_in_either(&self.api, &source, &setup, [&usual, &bare()])
    }
}

impl Interface for Api {
    const NAME: &str = "NVRTC";
    const HAS_PUSH_MACRO: bool = false;

    unsafe fn call(&self, program: &mut Handle, call: Call<'_>) -> Status {
        let live = *program;
        // SAFETY: passed on to the caller.
        unsafe {
            match call {
                Call::Create {
                    text,
                    name,
                    headers,
                    names,
                } => {
                    let (texts, names) = (headers.start(), names.start());
                    self.nvrtcCreateProgram(program, text, name, headers.count(), texts, names)
                }
                Call::Destroy => self.nvrtcDestroyProgram(program),
                Call::AddNameExpression(text) => self.nvrtcAddNameExpression(live, text),
                Call::Compile(list) => self.nvrtcCompileProgram(live, list.count(), list.start()),
                Call::Size(Product::Log, size) => self.nvrtcGetProgramLogSize(live, size),
                Call::Size(_, size) if self.has_cubin(live)? => self.nvrtcGetCUBINSize(live, size),
                Call::Size(_, size) => self.nvrtcGetPTXSize(live, size),
                Call::Get(Product::Log, buffer) => self.nvrtcGetProgramLog(live, buffer),
                Call::Get(_, buffer) if self.has_cubin(live)? => self.nvrtcGetCUBIN(live, buffer),
                Call::Get(_, buffer) => self.nvrtcGetPTX(live, buffer),
                Call::LoweredName(text, name) => self.nvrtcGetLoweredName(live, text, name),
            }
        }
    }
}

impl Api {
    /// # Safety
    /// The program must be live.
    unsafe fn has_cubin(&self, program: Handle) -> Result<bool> {
        let mut size = 0;
        // SAFETY: passed on to the caller.
        Ok(unsafe { self.nvrtcGetCUBINSize(program, &mut size) }? == 0 && size != 0)
    }
}

/// Without a GPU no device leads here, so these call the compiler directly.
#[cfg(test)]
mod tests {
    use std::fs;
    use std::process::Command;

    use hip_rt_codeobj::{CodeObject, Format};
    use hip_rt_testkit::{skip, toolchains};

    use super::*;

    fn nvrtc() -> Option<Nvrtc> {
        Nvrtc::load(Some(&toolchains::cuda()))
            .inspect_err(|error| skip(error))
            .ok()
    }

    #[test]
    fn hip_source_becomes_a_cubin_or_for_a_later_device_ptx() {
        let Some(nvrtc) = nvrtc() else { return };
        let text = "\u{feff}#include <hip/hip_runtime.h>\r\n#include <hip/hip_fp16.h>\r\n\
            #include <hip/hip_cooperative_groups.h>\n#include \"a/n.h\"\n\
            template <class T> __global__ void k(T* x, float4 v, uint64_t n) {\n\
                cooperative_groups::this_grid().sync(); assert(n > 0);\n\
                *x = __shfl_down((v * N).y, 1) + __half2float(__float2half(sinf(n))) + __any(n); }";
        let source = Source::new(text)
            .header("a/n.h", "#define N 2")
            .option("-O3")
            .instantiate("k<float>");
        for (target, format) in [("sm_90", Format::Cubin), ("sm_990", Format::Ptx)] {
            let compiled = nvrtc.compile(&source, target, Output::Loadable).unwrap();
            assert_eq!(compiled.log(), "");
            let code = CodeObject::parse(compiled.image()).unwrap();
            assert_eq!(code.format(), format);
            assert_eq!(
                compiled.mangled_name("k<float>"),
                Some(&*code.kernels()[0].name)
            );
        }
    }

    #[test]
    fn the_sources_that_hiprtc_takes_compile_too() {
        let Some(nvrtc) = nvrtc() else { return };
        let folder = hip_rt_testkit::repository().join("tests/kernels/dialects");
        let read = |name: &str| fs::read_to_string(folder.join(name)).unwrap();
        for source in [
            Source::new(read("everyday.hip")).define("T", "float"),
            Source::new(read("narrow.hip")).define("T", "float"),
            Source::cuda(read("cuda.cu")),
        ] {
            let source = source.header("narrow.h", read("narrow.h"));
            let compiled = nvrtc.compile(&source, "sm_90", Output::Loadable);
            assert_eq!(compiled.unwrap_or_else(|error| panic!("{error}")).log(), "");
        }
    }

    /// The driver links with the code of the toolkit's `nvlink`.
    #[test]
    fn linkable_parts_make_a_cubin_that_we_can_read() {
        let Some(nvrtc) = nvrtc() else { return };
        let folder = tempfile::tempdir().unwrap();
        let mut nvlink = Command::new(toolchains::cuda().join("bin/nvlink"));
        nvlink
            .args(["-arch=sm_90", "-o", "all.cubin"])
            .current_dir(&folder);
        for (name, text) in [
            (
                "a.cubin",
                "__device__ int f(int); extern \"C\" __global__ void k(int* x) { *x = f(*x); }",
            ),
            (
                "b.cubin",
                "__device__ int bias = 1; __device__ int f(int x) { return x + bias; }",
            ),
        ] {
            let part = nvrtc.compile(&Source::new(text), "sm_90", Output::Linkable);
            fs::write(folder.path().join(name), part.unwrap().image()).unwrap();
            nvlink.arg(name);
        }
        assert!(nvlink.status().unwrap().success());
        let code = CodeObject::parse(&fs::read(folder.path().join("all.cubin")).unwrap()).unwrap();
        let kernels: Vec<_> = code
            .kernels()
            .iter()
            .map(|k| (&*k.name, k.args.len()))
            .collect();
        assert_eq!(kernels, [("k", 1)]);
        assert!(code.globals().iter().any(|global| global.name == "bias"));
    }

    #[test]
    fn errors_name_the_line_or_the_remedy() {
        let Some(nvrtc) = nvrtc() else { return };
        let source = Source::new("\n__global__ void k() { absent(); }").name("mine.hip");
        let error = |target| {
            nvrtc
                .compile(&source, target, Output::Loadable)
                .unwrap_err()
                .to_string()
        };
        assert!(
            error("sm_90").contains("mine.hip(2): error"),
            "{}",
            error("sm_90")
        );
        assert!(error("sm_20").contains("older toolkit"));
    }
}
