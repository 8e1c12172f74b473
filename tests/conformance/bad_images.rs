//! Images that must never reach a runtime.

use std::fs;

use hip_rt::{Backend, LaunchConfig, Module, Result};
use hip_rt_testkit::{Compiler, Stack, Standin, fixture, skip_gpu};

use crate::support::{Rig, assert_refused};

/// Runs `refusals`, and checks that the runtime saw none of them and the device still works.
fn assert_all_stop_short(rig: &Rig, refusals: impl FnOnce()) -> Result<()> {
    let standin = Standin::get();
    rig.device.synchronize()?;
    standin.inspect(|standin| standin.set_logging(true));
    refusals();
    if let Some(standin) = standin {
        standin.set_logging(false);
        assert_eq!(standin.take_log(), []);
    }
    rig.assert_usable()
}

pub fn gfx90a() -> Result<Option<Rig>> {
    let rig = Rig::new()?;
    if !rig.device.properties().target.starts_with("gfx90a") {
        skip_gpu("these images are for gfx90a");
        return Ok(None);
    }
    Ok(Some(rig))
}

#[test]
fn each_fault_is_named() -> Result<()> {
    let Some(rig) = gfx90a()? else { return Ok(()) };
    let faults: [(&str, &[&str]); 9] = [
        ("argument_not_a_map", &["store", "argument"]),
        ("argument_past_kernarg", &["store", "argument"]),
        ("bss_past_end", &[".bss"]),
        ("constructor", &["init", "unsafe"]),
        ("global_too_large", &["counter"]),
        ("hidden_over_pointer", &["store", "hidden"]),
        ("no_kernarg_size", &["store", ".kernarg_segment_size"]),
        ("relocation_outside", &["relocation"]),
        ("symbol_not_descriptor", &["store", ".symbol"]),
    ];
    assert_all_stop_short(&rig, || {
        for (name, words) in faults {
            let path = fixture(format!("bad-images/{name}.hsaco"));
            assert_refused(
                Module::from_bytes(&rig.device, &fs::read(&path).unwrap()),
                words,
            );
            assert_refused(Module::load(&rig.device, &path), &[name]);
        }
    })
}

#[test]
fn the_image_that_they_were_made_from_runs() -> Result<()> {
    let Some(rig) = gfx90a()? else { return Ok(()) };
    assert_stores(
        &rig,
        &Module::load(&rig.device, fixture("bad-images/src/good.hsaco"))?,
    )
}

#[test]
fn the_unsafe_loader_takes_constructors() -> Result<()> {
    let Some(rig) = gfx90a()? else { return Ok(()) };
    let image = fs::read(fixture("bad-images/constructor.hsaco")).unwrap();
    // SAFETY: its constructor and destructor touch only its own variable.
    let module = unsafe { Module::from_bytes_with_constructors(&rig.device, &image) }?;
    assert!(module.program().check_no_constructors().is_err());
    drop(module);
    rig.device.trim()?;
    rig.assert_usable()
}

#[test]
fn a_kernel_that_crashes_hip_5_2_is_refused_there() -> Result<()> {
    let Some(rig) = gfx90a()? else { return Ok(()) };
    let Some(clang) = Compiler::Clang19.or_skip() else {
        return Ok(());
    };
    let unoptimised = clang
        .file(fixture("bad-images/src/good.hip"))
        .targets(["gfx90a"]);
    let image = unoptimised
        .options(["-O0", "-mcode-object-version=4"])
        .bytes();
    let module = Module::from_bytes(&rig.device, &image)?;
    if Stack::current() == Some(Stack::Hip5_2) {
        assert_refused(module.function("store"), &["store", "optimisation"]);
        return rig.assert_usable();
    }
    assert_stores(&rig, &module)
}

fn assert_stores(rig: &Rig, module: &Module) -> Result<()> {
    let mut out = rig.stream.zeros::<i32>(1)?;
    // SAFETY: one thread writes one element.
    unsafe {
        module
            .function("store")?
            .launch(&rig.stream, LaunchConfig::new(1, 1), (&mut out, 7))
    }?;
    assert_eq!(rig.stream.download(&out)?, [7 + 1234]);
    Ok(())
}

#[test]
fn missing_and_cut_off_files_are_refused() -> Result<()> {
    let rig = Rig::new()?;
    assert_all_stop_short(&rig, || {
        assert_refused(
            Module::load(&rig.device, "no such file.co"),
            &["no such file.co"],
        );
        assert_refused(Module::load(&rig.device, env!("CARGO_MANIFEST_DIR")), &[]);
        assert_refused(Module::from_bytes(&rig.device, b""), &["empty"]);
        assert_refused(
            Module::from_bytes(&rig.device, b"__global__ void k() {}"),
            &[],
        );
        let whole = [
            "bad-images/src/good.hsaco",
            "code-objects/scalars_v4_bundle.co",
            "code-objects/structs_v5_ccob2.co",
        ];
        for name in whole {
            let image = fs::read(fixture(name)).unwrap();
            for len in [1, 20, 64, image.len() / 2, image.len() - 2] {
                assert_refused(Module::from_bytes(&rig.device, &image[..len]), &[]);
            }
        }
    })
}

#[test]
fn a_wrong_target_names_both_sides() -> Result<()> {
    let rig = Rig::new()?;
    let own = rig.device.properties().target.split(':').next().unwrap();
    let (file, other) = match own {
        "gfx1030" => ("scalars_v4_bundle.co", "gfx90a"),
        _ => ("structs_v4_bundle.co", "gfx1030"),
    };
    let path = fixture("code-objects").join(file);
    assert_all_stop_short(&rig, || {
        assert_refused(Module::load(&rig.device, path), &[own, other, file])
    })
}

#[test]
fn a_code_object_version_too_new_for_the_runtime_is_named() -> Result<()> {
    let Some(rig) = gfx90a()? else { return Ok(()) };
    let loaded = Module::load(&rig.device, fixture("code-objects/vectors_v5_multi.co"));
    if rig.device.backend() == Backend::Rocm && Backend::Rocm.describe()?.starts_with("HIP 5.2") {
        assert_refused(loaded, &["version 5", "-mcode-object-version=4"]);
    } else {
        assert_eq!(loaded?.program().kernels().count(), 4);
    }
    rig.assert_usable()
}

#[test]
fn opencl_arguments_are_listed_but_never_launched() -> Result<()> {
    let Some(rig) = gfx90a()? else { return Ok(()) };
    let loaded = Module::load(&rig.device, fixture("code-objects/typed_v6_opencl.hsaco"));
    match Stack::current() {
        Some(Stack::Hip5_2) => assert_refused(loaded, &["version 6"]),
        _ => assert_refused(
            loaded?.function("typed"),
            &["typed", "dynamic_shared_pointer"],
        ),
    }
    rig.assert_usable()
}
