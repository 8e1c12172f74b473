//! `cargo xtask bindings --libraries`: regenerates `hip-rt-libs/src/bindings/generated`.

use std::fs;
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use bindgen::{Builder, EnumVariation, RustTarget};
use hip_rt_testkit::{Stack, repository, toolchains};

/// The part of one library that `hip-rt-libs` calls.
struct Library {
    module: &'static str,
    /// C++ that declares it.
    source: &'static str,
    functions: &'static str,
    /// Those that no function's signature names.
    types: &'static str,
    /// What each function returns.
    status: &'static str,
}

const AMD: [Library; 5] = [
    Library {
        module: "rocblas",
        source: "#include <rocblas/rocblas.h>",
        functions: "rocblas_((create|destroy)_handle|set_(stream|workspace|pointer_mode)\
            |(start|stop)_device_memory_size_query|gemm(_strided_batched)?_ex\
            |[sdcz](axpy|scal|gemv|trsm)|[sd]dot|[cz]dot[uc]|(s|d|sc|dz)(nrm2|asum)|i[sdcz]amax)",
        types: "",
        status: "rocblas_status_",
    },
    Library {
        module: "hipblaslt",
        source: "#include <hipblaslt/hipblaslt.h>",
        functions: "hipblasLt(Create|Destroy|Matmul|MatmulAlgoGetHeuristic\
            |(MatrixLayout|MatmulDesc|MatmulPreference)(Create|Destroy|SetAttribute))",
        types: "hipblasLtEpilogue_t|hipblasOperation_t",
        status: "hipblasStatus_t",
    },
    Library {
        module: "rocfft",
        source: "#include <rocfft/rocfft.h>",
        functions: "rocfft_(setup|execute|plan_(create|destroy|get_work_buffer_size)\
            |execution_info_(create|destroy|set_stream|set_work_buffer))",
        types: "",
        status: "rocfft_status_e",
    },
    Library {
        module: "rocrand",
        source: "#include <rocrand/rocrand.h>",
        functions: "rocrand_((create|destroy)_generator|set_(stream|seed|offset)\
            |generate(_(uniform|normal)(_double)?)?)",
        types: "",
        status: "rocrand_status",
    },
    // RCCL has NCCL's interface, so these serve both.
    Library {
        module: "nccl",
        source: "#include <rccl/rccl.h>",
        functions: "nccl(GetUniqueId|Comm(InitRankConfig|GetAsyncError|Finalize|Destroy|Abort)\
            |Group(Start|End)|AllReduce|Broadcast|AllGather|ReduceScatter|Send|Recv)",
        types: "",
        status: "ncclResult_t",
    },
];

const NVIDIA: [Library; 4] = [
    Library {
        module: "cublas",
        source: "#include <cublas_v2.h>",
        functions: "cublas(SetMathMode|Gemm(StridedBatched)?Ex\
            |(Create|Destroy|Set(Stream|Workspace|PointerMode)|[SDCZ](axpy|scal|gemv|trsm)\
            |[SD]dot|[CZ]dot[uc]|(S|D|Sc|Dz)(nrm2|asum)|I[sdcz]amax)_v2)",
        types: "",
        status: "cublasStatus_t",
    },
    Library {
        module: "cublaslt",
        source: "#include <cublasLt.h>",
        functions: "cublasLt(Create|Destroy|Matmul|MatmulAlgoGetHeuristic\
            |(MatrixLayout|MatmulDesc|MatmulPreference)(Create|Destroy|SetAttribute))",
        types: "cublasLtEpilogue_t|cublasLtReductionScheme_t|cublasOperation_t",
        status: "cublasStatus_t",
    },
    Library {
        module: "cufft",
        source: "#include <cufftXt.h>\n\
            enum direction { cufftForward = CUFFT_FORWARD, cufftInverse = CUFFT_INVERSE };",
        functions: "cufft(Create|Destroy|MakePlanMany64|Set(AutoAllocation|Stream|WorkArea)|XtExec)",
        types: "direction",
        status: "cufftResult_t",
    },
    Library {
        module: "curand",
        source: "#include <curand.h>",
        functions: "curand((Create|Destroy)Generator|Set(Stream|PseudoRandomGeneratorSeed\
            |GeneratorOffset)|Generate((Uniform|Normal)(Double)?)?)",
        types: "",
        status: "curandStatus",
    },
];

pub fn run(check: bool) -> Result<()> {
    let nvidia = [
        toolchains::cuda().join("include"),
        toolchains::cuda_library_headers().join("targets/x86_64-linux/include"),
    ];
    for library in NVIDIA {
        update(&library, &nvidia, "CUDA 13.0", check)?;
    }
    if let Some(why) = Stack::Hip7.why_unobtainable() {
        println!("AMD's libraries are left out: {why}");
        return Ok(());
    }
    let amd = [toolchains::debian_hip("7").join("include")];
    let release = rocm_release(&amd[0])?;
    AMD.iter()
        .try_for_each(|library| update(library, &amd, &release, check))
}

fn rocm_release(include: &std::path::Path) -> Result<String> {
    ensure!(
        include.join("rocblas").is_dir(),
        "AMD's libraries are not installed; run `cargo xtask setup --libraries`"
    );
    let header = fs::read_to_string(include.join("hip/hip_version.h"))?;
    let part = |name: &str| {
        let prefix = format!("#define HIP_VERSION_{name} ");
        (header.lines().find_map(|line| line.strip_prefix(&prefix)))
            .context("hip_version.h has no version")
    };
    Ok(format!("ROCm {}.{}", part("MAJOR")?, part("MINOR")?))
}

fn update(library: &Library, include: &[PathBuf], release: &str, check: bool) -> Result<()> {
    let folder = repository().join("hip-rt-libs/src/bindings/generated");
    let path = folder.join(library.module).with_extension("rs");
    let banner = format!(
        "// @generated by `cargo xtask bindings --libraries`, from {release}. Do not edit.\n\n"
    );
    let old = fs::read_to_string(&path).unwrap_or_default();
    // Debian moves on to a new release by itself, which is no fault of a change here.
    if check && !old.is_empty() && old.lines().next() != banner.lines().next() {
        println!("warning: {} is not from {release}", path.display());
        return Ok(());
    }
    let text = banner + &generate(library, include)?;
    if old.lines().eq(text.lines()) {
        return Ok(());
    }
    ensure!(
        !check,
        "{} is out of date; run `cargo xtask bindings --libraries`",
        path.display()
    );
    println!("wrote {}", path.display());
    fs::write(&path, text).with_context(|| format!("cannot write {}", path.display()))
}

/// Turns bindgen's `extern` block into a call of the macro that makes a table of functions.
fn generate(library: &Library, include: &[PathBuf]) -> Result<String> {
    let code = Builder::default()
        .header_contents("library.hpp", library.source)
        // A fixed target makes the output the same on every machine.
        .clang_args(["--target=x86_64-linux-gnu", "-D__HIP_PLATFORM_AMD__"])
        .clang_args(["-xc++", "-std=c++17"])
        .clang_args(
            include
                .iter()
                .map(|folder| format!("-I{}", folder.display())),
        )
        .allowlist_function(library.functions)
        .allowlist_type(library.types)
        // C++ has overloads of some functions, which bindgen would number.
        .blocklist_function(r".*Ex\d")
        .ignore_methods()
        .disable_header_comment()
        .generate_comments(false)
        .layout_tests(false)
        .use_core()
        .ctypes_prefix("ffi")
        .raw_line("use core::ffi;")
        .rust_target(RustTarget::stable(85, 0).unwrap_or_default())
        .rust_edition(bindgen::RustEdition::Edition2024)
        .default_enum_style(EnumVariation::Consts)
        .prepend_enum_name(false)
        .merge_extern_blocks(true)
        .generate()
        .with_context(|| format!("cannot read the headers of {}", library.module))?
        .to_string();
    let (types, functions) = code
        .split_once("unsafe extern \"C\" {\n")
        .context("bindgen's output is not formatted; install rustfmt")?;
    let typed = format!(": {} =", library.status);
    let statuses: String = (types.lines())
        .filter_map(|line| line.strip_prefix("pub const ")?.split_once(&typed))
        .map(|(name, _)| format!("        {name},\n"))
        .collect();
    ensure!(!statuses.is_empty(), "found no `{}`", library.status);
    Ok(format!(
        "{types}\nfunctions! {{\n    statuses [\n{statuses}    ];\n\n{functions}"
    ))
}
