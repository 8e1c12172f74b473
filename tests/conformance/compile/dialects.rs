//! Ordinary HIP and unchanged CUDA, through the run-time compiler and through hip-rt-build.

use std::f64::consts::{PI, SQRT_2};
use std::fs;
use std::path::PathBuf;

use half::{bf16, f16};
use hip_rt::{Backend, Emulator, LaunchConfig, Module, Pod, Result, Source};
use hip_rt_build::{Build, Toolchain};
use hip_rt_testkit::{Compiler, repository, toolchains};

use super::numbers::Format;
use super::{SET, rig, value_set_by};
use crate::support::assert_refused;

unsafe extern "C" {
    safe fn erfc(x: f64) -> f64;
    safe fn lgamma(x: f64) -> f64;
    safe fn logb(x: f64) -> f64;
    safe fn nextafter(x: f64, y: f64) -> f64;
    safe fn nextafterf(x: f32, y: f32) -> f32;
    safe fn remainder(x: f64, y: f64) -> f64;
    safe fn tgamma(x: f64) -> f64;
}

fn path(name: &str) -> PathBuf {
    repository().join("tests/kernels/dialects").join(name)
}

fn text(name: &str) -> String {
    fs::read_to_string(path(name)).unwrap()
}

/// Compiles at run time, with no warnings.
fn compiled(source: Source, device: &hip_rt::Device) -> Result<Module> {
    let source = source.header("narrow.h", text("narrow.h")).uncached();
    let compiled = (source.compile(device)).unwrap_or_else(|error| panic!("{error}"));
    assert_eq!(compiled.log(), "");
    compiled.load(device)
}

/// Runs a kernel of one input and one output, whose threads each write `columns` results.
fn run<In: Pod, Out: Pod>(
    module: &Module,
    kernel: &str,
    x: &[In],
    [threads, columns]: [usize; 2],
) -> Result<Vec<Out>> {
    let stream = module.device().stream()?;
    let (x, mut out) = (stream.upload(x)?, stream.zeros(threads * columns)?);
    let block = threads.min(128);
    let config = LaunchConfig::new((threads / block) as u32, block as u32);
    // SAFETY: the callers give the sizes that the kernel's source has.
    unsafe { (module.function(kernel)?).launch(&stream, config, (&x, &mut out)) }?;
    stream.download(&out)
}

fn check_everyday(module: &Module) -> Result<()> {
    let out: Vec<f64> = run(module, "everyday", &[-4f32, -9.0], [1, 19])?;
    #[rustfmt::skip]
    assert_eq!(out, [
        -4.0, 3.0, (-4f32).to_bits().into(), 1.0, 8.0, 129.0, (0xc080_u16 as i16).into(),
        PI, f32::MAX.into(), f32::MIN_POSITIVE.into(), f32::EPSILON.into(),
        f64::MAX, f64::MIN_POSITIVE, f64::EPSILON,
        i32::MIN.into(), 65535.0, i64::MIN as f64, u64::MAX as f64, 2f64.powi(40),
    ]);
    Ok(())
}

fn check_narrow(module: &Module, has_fnuz: bool) -> Result<()> {
    let (bfloat16, half, ocp) = (Format::bfloat16(), Format::half(), Format::ocp());
    let fnuz = Format::fnuz();
    let mut doubles: Vec<_> = (ocp.iter().chain(&fnuz))
        .flat_map(|format| format.hard_cases(1))
        .chain(bfloat16.hard_cases(257))
        .chain([464.0, 465.0, 61439.0, 61440.0, 1e30])
        .flat_map(|x| [x, -x])
        .collect();
    doubles.resize(doubles.len().next_multiple_of(128), 1.0);
    let floats: Vec<_> = doubles.iter().map(|&x| x as f32).collect();
    let rounded: Vec<_> = floats.iter().map(|&x| f64::from(x)).collect();

    let shape = [floats.len(), 12];
    for (x, out) in [
        (&rounded, run(module, "from_floats", &floats, shape)?),
        (&doubles, run(module, "from_doubles", &doubles, shape)?),
    ] {
        for ((&x, &float), row) in x.iter().zip(&rounded).zip(out.chunks(12)) {
            bfloat16.check(x, false, &row[..2]);
            half.check(float, false, &row[2..4]);
            for (n, format) in ocp.iter().enumerate() {
                format.check(x, true, &row[4 + 2 * n..][..2]);
                format.check(float, false, &row[8 + 2 * n..][..2]);
            }
        }
    }
    if has_fnuz {
        let out = run(module, "fnuz", &floats, [floats.len(), 4])?;
        for (&x, row) in rounded.iter().zip(out.chunks(4)) {
            fnuz[0].check(x, true, &row[..2]);
            fnuz[1].check(x, true, &row[2..]);
        }
    }
    Ok(())
}

fn check_cuda(module: &Module) -> Result<()> {
    check_narrow(module, false)?;
    check_warps(module)?;
    check_sixteen_bits(module)?;
    check_words(module)?;
    check_exact_functions(module)?;
    check_special_functions(module)
}

fn check_warps(module: &Module) -> Result<()> {
    let stream = module.device().stream()?;
    let (warps, mut out) = (module.function("warps")?, stream.zeros::<u32>(128 * 16)?);
    // SAFETY: each thread writes its row.
    unsafe { warps.launch(&stream, LaunchConfig::new(1, 128), (&mut out,)) }?;
    for (i, row) in (0..).zip(stream.download(&out)?.chunks(16)) {
        let mask = |lanes: u32, has: &dyn Fn(u32) -> bool| {
            let bits = (0..lanes).map(|lane| u32::from(has(i / lanes * lanes + lane)) << lane);
            bits.sum::<u32>()
        };
        let expected = [
            [496, 1520, 2544, 3568][i as usize / 32],
            i / 32 * 32 + 1,
            if i % 32 >= 3 { i - 3 } else { i },
            i & !8,
            i ^ 16,
            mask(32, &|other| other % 5 == 0),
            i % 2 * mask(32, &|other| other % 6 == 3),
            u32::from(i / 32 == 1),
            u32::from(i / 32 != 2),
            mask(32, &|other| other / 12 == i / 12),
            i | 31,
            32,
            mask(16, &|other| other % 7 == 0),
            i | 15,
            (i & !15..=i).sum(),
            (i & !15..i).sum(),
        ];
        assert_eq!(row, expected, "thread {i}");
    }
    Ok(())
}

fn check_sixteen_bits(module: &Module) -> Result<()> {
    let (bfloat16, half) = (Format::bfloat16(), Format::half());
    let stream = module.device().stream()?;
    let (sums, scale) = (module.function("sums")?, module.function("scale")?);
    let (mut halves, mut brains) = (stream.zeros::<f16>(4)?, stream.zeros::<bf16>(4)?);
    // SAFETY: both kernels stay within the first four elements.
    unsafe {
        sums.launch(
            &stream,
            LaunchConfig::new(2, 96),
            (&mut halves, &mut brains),
        )?;
        scale.launch(&stream, LaunchConfig::new(1, 2), (&mut brains, 0.3f32))?;
    }
    assert_eq!(
        stream.download(&halves)?,
        [192.0, 96.0, 384.0, -192.0].map(f16::from_f32)
    );
    assert_eq!(
        stream.download(&brains)?,
        [19.2, 19.2, 64.0, 0.0].map(bf16::from_f32)
    );

    let x: Vec<_> = (0..=64).map(|n| (n * 37 % 65 - 32) as f32 * 1.75).collect();
    let out: Vec<f32> = run(module, "sixteen", &x, [64, 11])?;
    for (pair, row) in x.windows(2).zip(out.chunks(11)) {
        let [a, b] = [pair[0], pair[1]].map(f64::from);
        #[rustfmt::skip]
        let expected = [
            half.round(a * b + a, false).1, a.max(b), -a.abs(), a.floor(), f64::from(a < b), a.floor(),
            bfloat16.round(a * b, false).1, bfloat16.round(a - b, false).1, a, 1.0, -65504.0,
        ];
        assert_eq!(row, expected.map(|x| x as f32), "{pair:?}");
    }
    Ok(())
}

fn check_words(module: &Module) -> Result<()> {
    let mut random = fastrand::Rng::with_seed(17);
    let x: Vec<_> = (0..=128).map(|_| random.u32(..)).collect();
    let out: Vec<u32> = run(module, "words", &x, [128, 8])?;
    for (pair, row) in x.windows(2).zip(out.chunks(8)) {
        let [a, b] = [pair[0], pair[1]].map(u32::to_le_bytes);
        let bytes = |f: fn(u8, u8) -> u8| u32::from_le_bytes([0, 1, 2, 3].map(|n| f(a[n], b[n])));
        let dot = |widen: fn(u8) -> i32| (0..4).map(|n| widen(a[n]) * widen(b[n])).sum::<i32>();
        let sum =
            |shift: u32| ((pair[0] >> shift) as u16).saturating_add((pair[1] >> shift) as u16);
        let expected = [
            (dot(|byte| (byte as i8).into()) + 5) as u32,
            (dot(i32::from) + 5) as u32,
            bytes(|a, b| (a as i8).saturating_sub(b as i8) as u8),
            u32::from(sum(0)) | u32::from(sum(16)) << 16,
            bytes(|a, b| 255 * u8::from(a > b)),
            bytes(u8::wrapping_sub),
            u32::from_le_bytes([b[1], a[2], a[0], b[3]]),
            pair[1] << 7 | pair[0] >> 25,
        ];
        assert_eq!(row, expected, "{pair:x?}");
    }
    Ok(())
}

fn check_exact_functions(module: &Module) -> Result<()> {
    #[rustfmt::skip]
    let x = [0.0, -0.0, 2.0, -3.0, 5.0, 0.7, -1e-310, 1e30, f64::MAX, f64::INFINITY, f64::NAN];
    let out: Vec<f64> = run(module, "exact", &x, [121, 4])?;
    let bits = |x: &f64| (!x.is_nan()).then_some(x.to_bits());
    for (n, row) in out.chunks(4).enumerate() {
        let (a, b) = (x[n / 11], x[n % 11]);
        let single = nextafterf(a as f32, b as f32).into();
        let expected = [nextafter(a, b), single, remainder(a, b), logb(a)];
        assert!(
            row.iter().map(bits).eq(expected.iter().map(bits)),
            "{a:e} and {b:e}: {row:?}, not {expected:?}"
        );
    }
    Ok(())
}

fn check_special_functions(module: &Module) -> Result<()> {
    let x: Vec<_> = (0..64).map(|n| f64::from(n - 30) * 0.6 + 0.013).collect();
    let out: Vec<f64> = run(module, "special", &x, [64, 12])?;
    for (&a, row) in x.iter().zip(out.chunks(12)) {
        #[rustfmt::skip]
        let expected = [
            erfc(a), tgamma(a), lgamma(a), erfc(-a / SQRT_2) / 2.0, (PI * a).sin(), (PI * a).cos(),
            a / 8.0, a.abs(), -a.abs(), 3.0 * a.abs(), 0.5 / a.abs(), logb(a * 1e9),
        ];
        let is_near = |(got, expected): (&f64, f64)| (got / expected - 1.0).abs() < 1e-12;
        assert!(
            row.iter().zip(expected).all(is_near),
            "{a}: {row:?}, not {expected:?}"
        );
    }
    Ok(())
}

#[test]
fn cs_everyday_headers_compile() -> Result<()> {
    let Some(rig) = rig()? else { return Ok(()) };
    let source = Source::new(text("everyday.hip")).define("T", "float");
    check_everyday(&compiled(source, &rig.device)?)
}

#[test]
fn fixed_width_types_need_no_header_and_give_way_to_the_sources_own() -> Result<()> {
    let Some(rig) = rig()? else { return Ok(()) };
    let sizes = "sizeof(int8_t) + sizeof(uint16_t) + sizeof(uint32_t) + sizeof(std::uint64_t)";
    for (before, value) in [
        ("", format!("{sizes} + (-INFINITY < INT_MIN)")),
        ("typedef char int8_t;", format!("{sizes} + 1")),
        ("constexpr int M_PI = 16;", "M_PI".to_owned()),
    ] {
        let source = Source::new(format!("{before}\n{SET}")).define("VALUE", value);
        assert_eq!(value_set_by(&compiled(source, &rig.device)?)?, 16);
    }
    Ok(())
}

#[test]
fn bfloat16_and_fp8_round_rightly_whatever_short_names_are_defined() -> Result<()> {
    let Some(rig) = rig()? else { return Ok(()) };
    let define = |source: Source, name| source.define(name, "float");
    let source = Source::new(text("narrow.hip"));
    let source = ["T", "U", "N", "v"].into_iter().fold(source, define);
    check_narrow(&compiled(source, &rig.device)?, rig.is_amd())
}

#[test]
fn cuda_source_gives_cudas_results() -> Result<()> {
    let Some(rig) = rig()? else { return Ok(()) };
    check_cuda(&compiled(Source::cuda(text("cuda.cu")), &rig.device)?)
}

#[test]
fn cudas_headers_make_a_source_cuda_and_inline_ptx_is_explained() -> Result<()> {
    let Some(rig) = rig()? else { return Ok(()) };
    let source = Source::new(format!("#include <cuda_fp16.h>\n{SET}")).define("VALUE", "warpSize");
    assert_eq!(value_set_by(&compiled(source, &rig.device)?)?, 32);
    if rig.is_amd() {
        let text = r#"__global__ void k(int* x) { asm("mov.u32 %0, %%laneid;" : "=r"(*x)); }"#;
        let result = Source::cuda(text).uncached().compile(&rig.device);
        assert_refused(result, &["inline PTX"]);
    }
    Ok(())
}

/// Builds a file as a build script would, and loads it on an emulated `target`.
fn built(file: &str, target: &str, toolchain: &Toolchain) -> Result<Module> {
    let out = tempfile::tempdir().unwrap();
    let mut build = Build::new("k").file(file).targets([target]);
    if file.ends_with(".hip") {
        build = build.define("T", "float").define("N", 4);
    }
    let output = (build
        .toolchain(toolchain.clone())
        .compile_in(path(""), &out))
    .unwrap_or_else(|error| panic!("{error}"));
    assert_eq!(output.warnings, [""; 0]);
    let device = Emulator::new().targets([target]).devices()?.remove(0);
    Module::load(&device, output.code_object.unwrap())
}

/// A build does not depend on the stack, so only the run on the emulator has these.
fn builder(compiler: Compiler) -> Result<Option<Toolchain>> {
    let compiler = (Backend::selected()? == Backend::Emulator).then(|| compiler.or_skip());
    Ok(compiler.flatten().map(|one| Toolchain::new(one.program())))
}

#[test]
fn clang_alone_builds_them_all() -> Result<()> {
    let Some(clang) = builder(Compiler::Clang22)? else {
        return Ok(());
    };
    let clang = clang.standalone();
    check_everyday(&built("everyday.hip", "gfx942", &clang)?)?;
    check_narrow(&built("narrow.hip", "gfx942", &clang)?, true)?;
    for target in ["gfx942", "gfx1100"] {
        let module = built("cuda.cu", target, &clang)?;
        module.function("put<7>")?;
        check_cuda(&module)?;
    }
    Ok(())
}

#[test]
fn rocm_builds_them_too() -> Result<()> {
    let (Some(hipcc), Some(clang)) = (builder(Compiler::Hipcc5)?, builder(Compiler::Clang19)?)
    else {
        return Ok(());
    };
    check_narrow(&built("narrow.hip", "gfx90a", &hipcc)?, true)?;
    let clang = clang.headers(toolchains::hip_include());
    let clang = clang.device_libraries(toolchains::device_bitcode());
    check_everyday(&built("everyday.hip", "gfx942", &clang)?)?;
    check_cuda(&built("cuda.cu", "gfx942", &clang)?)
}
