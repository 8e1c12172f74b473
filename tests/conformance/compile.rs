//! Compiling at run time.

mod dialects;
mod numbers;

use std::sync::OnceLock;
use std::{fs, thread};

use hip_rt::{Compiled, Device, Emulator, Error, Feature, LaunchConfig, Module, Result, Source};
use hip_rt_testkit::{Stack, skip};

use crate::support::{Rig, assert_refused};

const SET: &str = "extern \"C\" __global__ void set(int* x) { x[threadIdx.x] = VALUE; }";

#[hip_rt::kernels(Set)]
unsafe extern "C" {
    #[requires(block.x <= x.len())]
    safe fn set(x: &mut [i32]);
}

/// A rig whose device has a compiler; without one, the test is skipped.
fn rig() -> Result<Option<Rig>> {
    static PROBE: OnceLock<Result<Compiled>> = OnceLock::new();
    let rig = Rig::new()?;
    let probe = PROBE.get_or_init(|| Source::new("").uncached().compile(&rig.device));
    if let Err(Error::CannotCompile { reason, .. }) = probe {
        skip(reason.lines().next().unwrap());
        return Ok(None);
    }
    Ok(Some(rig))
}

fn value_set_by(module: &Module) -> Result<i32> {
    let stream = module.device().stream()?;
    let mut x = stream.zeros(1)?;
    // SAFETY: every source here that has this kernel is `SET`.
    unsafe { Set::bind(module) }?.set(&stream, LaunchConfig::new(1, 1), &mut x)?;
    Ok(stream.download(&x)?[0])
}

/// What the kernel sets, and whether it came from the cache.
fn outcome(source: &Source, device: &Device) -> Result<(i32, bool)> {
    let compiled = source.compile(device)?;
    Ok((
        value_set_by(&compiled.load(device)?)?,
        compiled.is_from_cache(),
    ))
}

#[test]
fn source_as_an_editor_saved_it_compiles_and_runs() -> Result<()> {
    let Some(rig) = rig()? else { return Ok(()) };
    let text = format!("\u{feff}#include <hip/hip_runtime.h>\r\n#define VALUE 7 // é\r\n{SET}\r\n");
    assert_eq!(value_set_by(&Module::compile(&rig.device, &text)?)?, 7);
    Ok(())
}

#[test]
fn headers_macros_and_instances_reach_the_compiler() -> Result<()> {
    let Some(rig) = rig()? else { return Ok(()) };
    let text = "#include \"my types/real.h\"\n#include \"empty.h\"\n\
                template <class T, int N> __global__ void put(T* x) { *x = N + BIAS; }";
    let compiled = Source::new(text)
        .header("my types/real.h", "\u{feff}using real = double;")
        .header("empty.h", "")
        .define("BIAS", "1 / 2.0")
        .option("-O2")
        .instantiate("put<real, 3>")
        .instantiate("put<float, 4>")
        .uncached()
        .compile(&rig.device)?;
    let module = compiled.load(&rig.device)?;
    let put = module.function("put<double, 3>")?;
    assert_eq!(
        compiled.mangled_name("put<float, 4>"),
        Some("_Z3putIfLi4EEvPT_")
    );
    assert_eq!(module.program().kernels().count(), 2);

    let mut x = rig.stream.zeros::<f64>(1)?;
    // SAFETY: the kernel writes one element.
    unsafe { put.launch(&rig.stream, LaunchConfig::new(1, 1), (&mut x,)) }?;
    assert_eq!(rig.stream.download(&x)?, [3.5]);
    Ok(())
}

#[test]
fn linked_sources_use_each_others_functions_and_variables() -> Result<()> {
    let Some(rig) = rig()? else { return Ok(()) };
    let cache = tempfile::tempdir().unwrap();
    let kernels = Source::new(format!(
        "__device__ int twice(int); extern __device__ int bias;\n{SET}"
    ))
    .define("VALUE", "twice(bias)")
    .cache_in(cache.path());
    let text = "__device__ int bias = VALUE; __device__ int twice(int x) { return 2 * x; }\n\
                template <int N> __global__ void put(int* x) { *x = twice(N); }";
    let library = Source::new(text).define("VALUE", 4).instantiate("put<3>");
    let both = kernels.clone().link(library.clone());
    if !rig.has(Feature::Linking, || both.compile(&rig.device)) {
        assert!(rig.is_amd() && Stack::current() < Some(Stack::Hip6_3));
        return Ok(());
    }
    assert_eq!(outcome(&both, &rig.device)?, (8, false));

    let compiled = both.compile(&rig.device)?;
    assert!(compiled.is_from_cache());
    assert_eq!(compiled.mangled_name("put<3>"), Some("_Z3putILi3EEvPi"));
    let module = compiled.load(&rig.device)?;
    module.function("put<3>")?;
    // SAFETY: any value will do.
    unsafe { module.global("bias") }?.upload(&rig.stream, &10)?;
    assert_eq!(value_set_by(&module)?, 20);

    let with = |other| kernels.clone().link(other).compile(&rig.device);
    assert_refused(with(Source::new("")), &["linking failed"]);
    assert_refused(
        with(library.clone().link(library.clone())),
        &["linking failed"],
    );
    assert_refused(with(library.option("-mllvm")), &["is refused"]);
    Ok(())
}

#[test]
fn the_log_has_errors_and_warnings_under_the_name_that_was_given() -> Result<()> {
    let Some(rig) = rig()? else { return Ok(()) };
    let compile = |text: &str| {
        Source::new(text)
            .name("my \"file\".hip")
            .uncached()
            .compile(&rig.device)
    };
    let Err(Error::Compile { log, .. }) = compile("\n\n__global__ void k() { absent(); }") else {
        panic!("the source should not compile");
    };
    assert!(
        log.contains("absent") && (log.contains("\".hip:3:") || log.contains("\".hip(3)")),
        "{log}"
    );
    assert!(
        compile("#warning take care\n__global__ void k() {}")?
            .log()
            .contains("take care")
    );
    rig.assert_usable()
}

#[test]
fn what_would_kill_the_compiler_is_an_error() -> Result<()> {
    let Some(rig) = rig()? else { return Ok(()) };
    let source = || Source::new(SET).define("VALUE", 1).uncached();
    for (source, words) in [
        (
            source().option("-mllvm").option("-no-such-option"),
            "`-mllvm` is refused",
        ),
        (source().option("--offload-arch=gfx9999"), "the device's"),
        (source().option("-fgpu-rdc"), "cannot be loaded"),
        (source().option("@options.txt"), "not an option"),
        (source().option("--no-such-option"), "--no-such-option"),
        (source().header("../outside.h", ""), "cannot name a header"),
        (source().instantiate(""), "no name"),
        (source().instantiate("absent<int>"), "absent"),
        (Source::new("i\0n\0t\0"), "UTF-8"),
    ] {
        assert_refused(source.compile(&rig.device), &[words]);
    }
    if Stack::current() == Some(Stack::Hip6_3) {
        assert_refused(source().option("-O0").compile(&rig.device), &["use `-O1`"]);
    }
    let empty = Source::new("").uncached().compile(&rig.device);
    let kernel = empty.and_then(|compiled| compiled.load(&rig.device)?.function("set"));
    assert_refused(kernel, &[]);
    Ok(())
}

#[test]
fn an_emulated_target_is_compiled_for_or_refused_by_name() -> Result<()> {
    let Some(stack) = Stack::current() else {
        return Ok(());
    };
    let source = Source::new(SET).define("VALUE", 9).uncached();
    for device in Emulator::new()
        .targets(["gfx1030", "gfx942", "gfx1201"])
        .devices()?
    {
        let target = &device.properties().target;
        if stack == Stack::Hip5_2 && !target.starts_with("gfx1030") {
            assert_refused(source.compile(&device), &["HIP 5.2", target, "newer ROCm"]);
        } else {
            assert_eq!(outcome(&source, &device)?, (9, false));
        }
    }
    Ok(())
}

#[test]
fn the_cache_follows_a_header_on_disk_and_survives_damage() -> Result<()> {
    let Some(rig) = rig()? else { return Ok(()) };
    let root = tempfile::Builder::new()
        .prefix("Zoë's files ")
        .tempdir()
        .unwrap();
    let (header, cache) = (root.path().join("value.h"), root.path().join("new/cache"));
    let source = Source::new(format!("#include <value.h>\n{SET}"))
        .include(&root)
        .cache_in(&cache);

    fs::write(&header, "#define VALUE 1").unwrap();
    assert_eq!(outcome(&source, &rig.device)?, (1, false));
    assert_eq!(outcome(&source, &rig.device)?, (1, true));
    fs::write(&header, "#define VALUE 2").unwrap();
    assert_eq!(outcome(&source, &rig.device)?, (2, false));

    for entry in fs::read_dir(&cache).unwrap() {
        let path = entry.unwrap().path();
        fs::write(&path, &fs::read(&path).unwrap()[..500]).unwrap();
    }
    assert_eq!(outcome(&source, &rig.device)?, (2, false));
    assert_eq!(outcome(&source, &rig.device)?, (2, true));
    // No folder can be made inside a file.
    assert_eq!(
        outcome(&source.cache_in(header.join("cache")), &rig.device)?,
        (2, false)
    );
    Ok(())
}

#[test]
fn threads_that_compile_one_source_leave_one_entry() -> Result<()> {
    let Some(rig) = rig()? else { return Ok(()) };
    let cache = tempfile::tempdir().unwrap();
    let (source, device) = (
        Source::new(SET).define("VALUE", 3).cache_in(cache.path()),
        &rig.device,
    );
    let results: Vec<Result<Compiled>> = thread::scope(|scope| {
        let threads = [(); 3].map(|()| scope.spawn(|| source.compile(device)));
        threads.map(|thread| thread.join().unwrap()).into()
    });
    for compiled in results {
        assert_eq!(value_set_by(&compiled?.load(device)?)?, 3);
    }
    assert_eq!(fs::read_dir(&cache).unwrap().count(), 1);
    Ok(())
}

#[test]
fn processes_share_the_cache_in_the_variable() -> Result<()> {
    const NAME: &str = "compile::processes_share_the_cache_in_the_variable";
    let Some(rig) = rig()? else { return Ok(()) };
    let source = Source::new(SET).define("VALUE", 4);
    if std::env::var_os("COMPILE_AS_CHILD").is_some() {
        assert_eq!(outcome(&source, &rig.device)?.0, 4);
        return Ok(());
    }
    let cache = tempfile::tempdir().unwrap();
    let mut child = std::process::Command::new(std::env::current_exe().unwrap());
    child
        .args(["--exact", NAME])
        .env("COMPILE_AS_CHILD", "1")
        .env("HIP_RT_CACHE", cache.path());
    child.stdout(std::process::Stdio::null());
    for mut child in [(); 2].map(|()| child.spawn().unwrap()) {
        assert!(child.wait().unwrap().success());
    }
    assert_eq!(
        outcome(&source.cache_in(cache.path()), &rig.device)?,
        (4, true)
    );
    Ok(())
}

#[test]
fn a_variable_larger_than_the_stack_comes_down_with_its_type() -> Result<()> {
    const LEN: usize = 1 << 22;
    let Some(rig) = rig()? else { return Ok(()) };
    let source = format!("__device__ int table[{LEN}]; __global__ void k() {{ table[0] = 1; }}");
    let module = Source::new(source)
        .compile(&rig.device)?
        .load(&rig.device)?;
    // SAFETY: no kernel reads it.
    let table = unsafe { module.global::<[i32; LEN]>("table") }?;
    let mut value = table.download_boxed(&rig.stream)?;
    assert!(value.iter().all(|&element| element == 0));
    value[LEN - 1] = 7;
    table.upload(&rig.stream, &value)?;
    value.fill(1);
    table.download_into(&rig.stream, &mut value)?;
    assert_eq!(value[LEN - 2..], [0, 7]);
    Ok(())
}
