//! Named conditions, filled-in lengths, and what a contract can demand of the launch.

use hip_rt::{Emulator, Error, LaunchConfig, Result};

#[hip_rt::kernels(Kernels, built = "declarations")]
#[condition(covers(x, n) = n <= x.len())]
#[condition(matrix(x, rows, cols) = rows >= -1 && covers(x, rows * cols))]
unsafe extern "C" {
    #[link_name = "sized"]
    #[requires(matrix(data, n, m + 1))]
    safe fn named(data: &[f32], n: i32, m: u32);

    #[link_name = "sized"]
    #[requires(cooperative, covers(x, n))]
    safe fn together(x: &[f32], n: i32, m: u32);

    #[link_name = "sized"]
    #[requires(warp_size == 7, cooperative == 8, x.len() > 0)]
    safe fn shadowed(x: &[f32], warp_size: i32, cooperative: u32);

    #[link_name = "sized"]
    #[requires(n == m)]
    safe fn optional(x: Option<&[f32]>, #[len_of(x)] n: i32, m: u32);
}

#[hip_rt::kernels(Warps, image = "fixtures/code-objects/axpy_v6_generic.co")]
#[condition(one_warp() = grid.x == 1 && block.x == warp_size)]
#[condition(items(n) = if n == 0 { warp_size } else { n })]
unsafe extern "C" {
    #[requires(one_warp(), items(n) <= x.len(), items(n) <= y.len())]
    safe fn axpy(a: f32, x: &[f32], y: &mut [f32], n: u32);
}

#[hip_rt::kernels(Blas, built = "saxpy")]
unsafe extern "C" {
    safe fn saxpy(a: f32, x: &[f32], y: &mut [f32], #[len_of(x, y)] n: u32);
}

#[hip_rt::kernels(Narrow, image = "fixtures/code-objects/templates_v6_dwarf.hsaco")]
unsafe extern "C" {
    #[link_name = "scale<short, -3>"]
    #[requires(block.x <= from.len(), block.x <= to.len())]
    safe fn scale(from: &[i16], to: &mut [i16], #[len_of(from)] bias: i16);
}

fn one() -> LaunchConfig {
    LaunchConfig::new(1, 1)
}

#[track_caller]
fn refusal(result: Result<()>) -> String {
    let error = result.unwrap_err();
    assert!(matches!(error, Error::Contract { .. }), "{error}");
    error.to_string()
}

#[test]
fn a_named_condition_is_written_out_with_its_arguments() -> Result<()> {
    let device = Emulator::new().device()?;
    let (kernels, stream) = (Kernels::load(&device)?, device.stream()?);
    let x = stream.zeros(12)?;
    kernels.named(&stream, one(), &x, 3, 3)?;
    // Its bound lifts the default, as if it stood in the clause.
    kernels.named(&stream, one(), &x, -1, 3)?;
    assert_eq!(
        refusal(kernels.named(&stream, one(), &x, 3, 4)),
        "cannot launch `named`: `n >= -1 && ((n * (m + 1)) <= data.len())` does not hold with \
         n = 3, m = 4, data.len() = 12"
    );
    Ok(())
}

#[test]
fn the_warp_size_is_that_of_the_loaded_code() -> Result<()> {
    for (target, own, other) in [("gfx942", 64, 32), ("gfx1100", 32, 64)] {
        let device = Emulator::new().targets([target]).device()?;
        let (kernels, stream) = (Warps::load(&device)?, device.stream()?);
        let (x, mut y) = (stream.zeros(own)?, stream.zeros(own)?);
        let mut launch = |block, start| {
            let config = LaunchConfig::new(1, block);
            kernels.axpy(&stream, config, 1.0, &x.slice(start..), &mut y, 0)
        };
        launch(own, 0)?;
        let (wrong, short) = (refusal(launch(other, 0)), refusal(launch(own, 1)));
        assert!(wrong.contains(&format!("warp_size = {own}")), "{wrong}");
        assert!(
            short.contains("if n == 0 { warp_size } else { n }"),
            "{short}"
        );
    }
    Ok(())
}

#[test]
fn a_parameter_hides_a_property_of_the_launch() -> Result<()> {
    let device = Emulator::new().device()?;
    let (kernels, stream) = (Kernels::load(&device)?, device.stream()?);
    kernels.shadowed(&stream, one(), &stream.zeros(1)?, 7, 8)
}

#[test]
fn a_cooperative_launch_can_be_demanded() -> Result<()> {
    let device = Emulator::new().device()?;
    let (kernels, stream) = (Kernels::load(&device)?, device.stream()?);
    let x = stream.zeros(1)?;
    kernels.together(&stream, one().cooperative(), &x, 1, 0)?;
    let plain = refusal(kernels.together(&stream, one(), &x, 1, 0));
    assert!(plain.contains("`LaunchConfig::cooperative`"), "{plain}");
    Ok(())
}

#[test]
fn the_launcher_fills_in_a_length() -> Result<()> {
    let device = Emulator::new().device()?;
    let (blas, stream) = (Blas::load(&device)?, device.stream()?);
    let (x, mut y) = (stream.upload(&[1.0; 4])?, stream.zeros(4)?);
    let config = LaunchConfig::new(1, 64);
    blas.saxpy(&stream, config, 2.0, &x.slice(1..), &mut y.slice_mut(..3))?;
    assert_eq!(stream.download(&y)?, [2.0, 2.0, 2.0, 0.0]);
    assert_eq!(
        refusal(blas.saxpy(&stream, config, 2.0, &x, &mut y.slice_mut(1..))),
        "cannot launch `saxpy`: `n == y.len()` does not hold with n = 4, y.len() = 3"
    );

    let kernels = Kernels::load(&device)?;
    kernels.optional(&stream, one(), Some(&x), 4)?;
    kernels.optional(&stream, one(), None, 0)
}

#[test]
fn a_length_that_its_type_cannot_hold_is_refused() -> Result<()> {
    let device = Emulator::new().targets(["gfx942"]).device()?;
    let (kernels, stream) = (Narrow::load(&device)?, device.stream()?);
    let (from, mut to) = (stream.zeros(65_541)?, stream.zeros(1)?);
    kernels.scale(&stream, one(), &from.slice(..5), &mut to)?;
    assert_eq!(stream.download(&to)?, [5]);
    let cut_short = refusal(kernels.scale(&stream, one(), &from, &mut to));
    assert!(
        cut_short.contains("bias = 5, from.len() = 65541"),
        "{cut_short}"
    );
    Ok(())
}
