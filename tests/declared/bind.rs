//! `bind` makes the checks that an `image` gets while compiling.

use hip_rt::codeobj::Image;
use hip_rt::{Declared, DeviceSlice, Emulator, KernelArg, LaunchConfig, Module, Result};
use hip_rt_testkit::fixture;

/// A fixture, on an emulated device that suits it.
fn module(file: &str) -> Module {
    let path = fixture("code-objects").join(file);
    let programs = Image::open(&path).unwrap().programs().unwrap();
    let emulator = Emulator::new().targets([programs[0].target().processor()]);
    Module::load(&emulator.device().unwrap(), path).unwrap()
}

/// The error from binding these items to a fixture.
macro_rules! refusal {
    ($file:literal: $($item:tt)*) => {{
        #[hip_rt::kernels(Wrong)]
        unsafe extern "C" {
            #[allow(dead_code)]
            $($item)*
        }
        // SAFETY: nothing is launched.
        unsafe { Wrong::bind(&module($file)) }.unwrap_err().to_string()
    }};
}

#[track_caller]
fn assert_says(error: String, phrase: &str) {
    assert!(error.contains(phrase), "{error}");
}

#[test]
fn layout_is_checked_against_any_image() {
    let short = refusal!("structs_v4_bundle.co": fn empty_between(a: i32, empty: u8, b: i32););
    assert_says(short, "takes 4 arguments, but 3 are given");
    let size = refusal!("scalars_v4_bundle.co": fn takes_int(out: &mut [i32], v: i64););
    assert_says(size, "`i64` of 8 bytes");
    let value = refusal!("scalars_v4_bundle.co": fn takes_int(out: u64, v: i32););
    assert_says(value, "takes a pointer");
    let offset =
        refusal!("vectors_v5_multi.co": fn float4_after_int(i: i32, v: [f32; 4], out: &mut [f32]););
    assert_says(offset, "reads it at offset 16");
    let name = refusal!("scalars_v4_bundle.co": fn take_int(););
    assert_says(name, "did you mean `takes_int`");
}

#[test]
fn types_are_checked_where_the_image_has_them() {
    #[derive(KernelArg)]
    struct Point(f32, i32, i32);
    #[derive(KernelArg)]
    struct Out<'a, T>(&'a mut DeviceSlice<T>);

    let scalar = refusal!("two_units_v5_host.so": fn iota(out: &mut [i32], start: f32););
    assert_says(scalar, "is `f32`, but the code has `int`");
    let constness = refusal!("two_units_v5_host.so": fn iota(out: *const i32, start: i32););
    assert_says(constness, "may write through");
    let element = refusal!("two_units_v5_host.so": fn iota(out: Out<'_, f32>, start: i32););
    assert_says(element, "use that element type");
    let field = refusal!("templates_v6_dwarf.hsaco": fn project(a: &[[f32; 3]], b: &mut [f32], c: u8, d: Point););
    assert_says(field.clone(), "has `f32` at offset 8");
    assert_says(field, "has `i32` at offset 4");
}

#[test]
fn globals_are_checked() {
    assert_says(
        refusal!("globals_v5_bundle.co": static weights: [f32; 15];),
        "60 bytes",
    );
    assert_says(
        refusal!("globals_v5_bundle.co": static absent: u8;),
        "no global named `absent`",
    );
}

#[hip_rt::kernels(Globals)]
unsafe extern "C" {
    static mut counter: u32;
    static mut shared_total: i32;
    static weights: [f32; 16];
    #[link_name = "config::level"]
    static level: i16;

    #[requires(grid.x == 1, block.x <= out.len())]
    safe fn use_globals(out: &mut [f32]);
}

#[test]
fn each_module_has_its_own_device_constant_and_managed_globals() -> Result<()> {
    let first = module("globals_v5_bundle.co");
    let second = Module::load(first.device(), fixture("code-objects/globals_v5_bundle.co"))?;
    let stream = first.device().stream()?;
    // SAFETY: the kernel writes one element for each thread, and the two mutable globals.
    let (used, unused) = unsafe { (Globals::bind(&first)?, Globals::bind(&second)?) };
    let mut out = stream.zeros(3)?;
    used.level().upload(&stream, &10)?;
    used.weights().upload(&stream, &[0.5; 16])?;
    used.use_globals(&stream, LaunchConfig::new(1, 3), &mut out)?;

    assert_eq!(stream.download(&out)?, [2.5; 3]);
    let counts = |globals: &Globals| -> Result<_> {
        Ok((
            globals.counter().download(&stream)?,
            globals.shared_total().download(&stream)?,
        ))
    };
    assert_eq!((counts(&used)?, counts(&unused)?), ((3, 37), (0, 7)));
    Ok(())
}

#[hip_rt::kernels(Triton, image = "fixtures/code-objects/scale_v5_triton.hsaco")]
unsafe extern "C" {
    #[requires(n <= x.len(), n <= y.len(), block.x == 256)]
    safe fn scale(x: &[f32], y: &mut [f32], n: i32, factor: f32);
}

#[test]
fn tritons_trailing_pointers_need_no_declaration() -> Result<()> {
    let device = Emulator::new().targets(["gfx942"]).device()?;
    let (triton, stream) = (Triton::load(&device)?, device.stream()?);
    let (x, mut y) = (stream.upload(&[1.5; 1500])?, stream.zeros(1500)?);
    let config = LaunchConfig::new(2, 256);
    triton.scale(&stream, config, &x, &mut y, 1500, 2.0)?;
    // SAFETY: as above.
    unsafe {
        triton
            .function("scale")?
            .launch(&stream, config, (&x, &mut y, 1000, 4.0f32))?
    };
    assert_eq!(
        stream.download(&y)?,
        [&[6.0; 1000][..], &[3.0; 500]].concat()
    );
    Ok(())
}

#[hip_rt::kernels(Axpy, image = ["fixtures/code-objects/axpy_v4_xnack.co", "fixtures/code-objects/axpy_v6_generic.co"])]
unsafe extern "C" {
    #[requires(n <= x.len(), n <= y.len())]
    safe fn axpy(a: f32, x: &[f32], y: &mut [f32], n: u32);
}

#[test]
fn each_device_loads_the_image_that_suits_it() -> Result<()> {
    for device in Emulator::new().targets(["gfx90a", "gfx1100"]).devices()? {
        let (axpy, stream) = (Axpy::load(&device)?, device.stream()?);
        let (x, mut y) = (stream.upload(&[1.0, 2.0])?, stream.upload(&[0.5, 0.5])?);
        axpy.axpy(&stream, LaunchConfig::cover(2, 64), 3.0, &x, &mut y, 2)?;
        assert_eq!(stream.download(&y)?, [3.5, 6.5]);

        let error = Triton::load(&device).unwrap_err().to_string();
        assert!(
            error.contains("gfx942") && error.contains(&device.properties().target),
            "{error}"
        );
    }
    Ok(())
}
