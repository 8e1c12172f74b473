//! What `#[requires]` lets through.

use hip_rt::{Device, DeviceBuffer, Error, LaunchConfig, Result, Stream};

const TILE: u32 = 16;
const STRICT: bool = true;

#[repr(i8)]
enum Mode {
    Backwards = -1,
}

/// Gives each clause a kernel, and tries it on `(a: i64, b: u64)`. A verdict is `OK`, or the
/// problem that the error must name.
macro_rules! clauses {
    ($($name:ident: [$($clause:tt)*] { $($arguments:expr => $verdict:expr,)* })*) => {
        #[hip_rt::kernels(Clauses, built = "declarations")]
        unsafe extern "C" {$(
            #[link_name = "integers"]
            #[requires($($clause)*)]
            fn $name(a: i64, b: u64);
        )*}

        $(#[test]
        fn $name() -> Result<()> {
            let device = Device::new(0)?;
            let (clauses, stream) = (Clauses::load(&device)?, device.stream()?);
            for ((a, b), expected) in [$(($arguments, $verdict)),*] {
                // SAFETY: the kernel does nothing.
                let verdict = match unsafe { clauses.$name(&stream, LaunchConfig::new(1, 1), a, b) } {
                    Err(Error::Contract { problem, .. }) => problem,
                    other => other.map(|()| OK)?,
                };
                assert_eq!(verdict, expected, "a = {a}, b = {b}");
            }
            Ok(())
        })*
    };
}

const OK: &str = "holds";
const FALSE: &str = "does not hold";
const OVERFLOW: &str = "overflows";
const BY_ZERO: &str = "divides by zero";
const BELOW_ZERO: &str = "takes an unsigned term below zero";
const LOSSY: &str = "casts a value that does not fit";

clauses! {
    signs_compare_exactly: [a < b] {
        (-1, 0) => OK, (i64::MAX, u64::MAX) => OK, (i64::MIN, 1 << 63) => OK, (0, 0) => FALSE,
    }
    other_comparisons: [a >= 2, 9 > a, a != 5, b <= 3] {
        (2, 3) => OK, (8, 0) => OK, (1, 0) => FALSE, (9, 0) => FALSE, (5, 0) => FALSE, (2, 4) => FALSE,
    }
    sums_do_not_wrap: [b + 1 > b, a + a - 1 < 2 * a] {
        (i64::MAX, u64::MAX) => OK, (i64::MIN, 0) => OK,
    }
    products_overflow: [b * b > 0] {
        (0, 1 << 32) => OK, (0, 1 << 63) => OK, (0, u64::MAX) => OVERFLOW,
    }
    unsigned_differences_stay_positive: [b - 1 <= 10, TILE - b >= -100] {
        (0, 1) => OK, (0, 11) => OK, (0, 12) => FALSE, (0, 0) => BELOW_ZERO,
    }
    signed_differences_need_not: [a - b == -3] {
        (0, 3) => OK, (-3, 0) => OK, (3, 0) => FALSE,
    }
    division_truncates: [a / b == -2, a % b == -1] {
        (-7, 3) => OK, (-8, 3) => FALSE, (-7, 0) => BY_ZERO,
    }
    rounding_up: [a.div_ceil(b) == 3, a.next_multiple_of(b) == 3 * b] {
        (9, 4) => OK, (12, 4) => OK, (8, 4) => FALSE, (13, 4) => FALSE, (1, 0) => BY_ZERO,
    }
    rounding_up_a_negative: [a.div_ceil(b) == -2] {
        (-8, 4) => OK, (-11, 4) => OK, (-12, 4) => FALSE,
    }
    shifts_keep_every_bit: [(a << b) >> b == a, 1 << b > 0] {
        (-5, 100) => OK, (1, 126) => OK, (2, 126) => OVERFLOW, (0, 127) => OVERFLOW, (0, u64::MAX) => OVERFLOW,
    }
    bits: [b & !3 == a, (b | 1) ^ 1 == b] {
        (4, 6) => OK, (4, 5) => FALSE, (6, 6) => FALSE,
    }
    logic_short_circuits: [b == 0 || a / b > 0, !(b != 0 && a % b == 1)] {
        (5, 0) => OK, (6, 2) => OK, (5, 2) => FALSE, (1, 3) => FALSE,
    }
    faults_survive_logic: [!(a / b == 7) || true] {
        (7, 1) => OK, (7, 0) => BY_ZERO,
    }
    extremes: [a.min(b) == -1, a.max(b) == 4, a.abs() == -a] {
        (-1, 4) => OK, (-2, 4) => FALSE, (-1, 5) => FALSE,
    }
    powers: [b.is_power_of_two(), a.pow(b) == 81] {
        (3, 4) => OK, (-9, 2) => OK, (81, 0) => FALSE, (3, 3) => FALSE, (3, 128) => OVERFLOW,
    }
    multiples: [a.is_multiple_of(b)] {
        (-6, 3) => OK, (0, 0) => OK, (7, 3) => FALSE, (7, 0) => FALSE,
    }
    casts_keep_the_value: [a as usize <= b as u8] {
        (255, 255) => OK, (-1, 255) => LOSSY, (0, 256) => LOSSY,
    }
    only_the_chosen_branch_counts: [a == if b == 0 { -1 } else if b < 10 { 100 / b } else { b - 20 }] {
        (-1, 0) => OK, (25, 4) => OK, (5, 25) => OK, (0, 0) => FALSE, (-5, 15) => BELOW_ZERO,
    }
    an_if_needs_no_else: [if 12 / b == 4 { a > 0 }] {
        (1, 3) => OK, (0, 3) => FALSE, (0, 4) => OK, (1, 0) => BY_ZERO,
    }
    constants: [STRICT && b == TILE * size_of::<f64>(), a == Mode::Backwards as i8, b < u32::MAX] {
        (-1, 128) => OK, (-1, 64) => FALSE, (255, 128) => FALSE,
    }
}

#[hip_rt::kernels(Defaults, built = "declarations")]
unsafe extern "C" {
    #[link_name = "sized"]
    #[requires(n <= x.len(), m == 0)]
    safe fn plain(x: &[f32], n: i32, m: u32);

    #[link_name = "sized"]
    #[requires(n >= -2 && x.len() <= usize::MAX, n <= x.len(), block.y <= 2, m == 0)]
    safe fn lifted(x: &[f32], n: i32, m: u32);

    /// None of these bounds always applies, or is against a constant.
    #[link_name = "sized"]
    #[requires(m == 0 || n >= -2, m == 0 || x.len() <= 99, n - 9 <= n, x.len() <= x.len())]
    safe fn not_lifted(x: &[f32], n: i32, m: u32);

    /// These only narrow `plain`.
    #[link_name = "sized"]
    #[requires(n <= x.len(), x.len() <= 1024, x.len() < 1 << 31, 4 * x.len() <= u32::MAX)]
    #[requires(block.y == 1 && 1 == block.z, block.y <= 1, block.z < 2, m == 0)]
    safe fn narrowed(x: &[f32], n: i32, m: u32);

    #[link_name = "sized"]
    #[requires(aligned(x, 16), threads.x <= x.len(), grid.x == m, shared_bytes == 4 * block.x)]
    safe fn shaped(x: &[f32], n: i32, m: u32);
}

struct Fixture {
    kernels: Defaults,
    stream: Stream,
    x: DeviceBuffer<f32>,
}

fn fixture() -> Result<Fixture> {
    let device = Device::new(0)?;
    let (kernels, stream) = (Defaults::load(&device)?, device.stream()?);
    let x = stream.zeros(64)?;
    Ok(Fixture { kernels, stream, x })
}

#[track_caller]
fn broken_clause(result: Result<()>) -> String {
    match result {
        Err(Error::Contract { clause, .. }) => clause,
        other => panic!("expected a broken contract, got {other:?}"),
    }
}

#[test]
fn a_broken_contract_names_its_clause_and_values() -> Result<()> {
    let Fixture { kernels, stream, x } = fixture()?;
    let one = LaunchConfig::new(1, 1);
    kernels.plain(&stream, one, &x, 64, 0)?;
    assert_eq!(
        kernels
            .plain(&stream, one, &x.slice(4..), 64, 0)
            .unwrap_err()
            .to_string(),
        "cannot launch `plain`: `n <= x.len()` does not hold with n = 64, x.len() = 60"
    );
    Ok(())
}

#[test]
fn a_signed_argument_is_not_negative_unless_bounded() -> Result<()> {
    let Fixture { kernels, stream, x } = fixture()?;
    let one = LaunchConfig::new(1, 1);
    let error = kernels
        .plain(&stream, one, &x, -1, 0)
        .unwrap_err()
        .to_string();
    assert!(
        error.contains("`n >= 0` does not hold with n = -1"),
        "{error}"
    );
    assert!(error.contains("add a lower bound"), "{error}");
    assert_eq!(
        broken_clause(kernels.not_lifted(&stream, one, &x, -1, 0)),
        "n >= 0"
    );
    kernels.lifted(&stream, one, &x, -2, 0)?;
    assert!(kernels.lifted(&stream, one, &x, -3, 0).is_err());
    // This contract does not use `n`.
    kernels.shaped(&stream, one.shared_bytes(4), &x, -1, 1)
}

#[test]
fn y_and_z_are_one_unless_mentioned() -> Result<()> {
    let Fixture { kernels, stream, x } = fixture()?;
    let (rows, layers) = (
        LaunchConfig::new((4, 2), 1),
        LaunchConfig::new(1, (1, 1, 2)),
    );
    assert_eq!(
        broken_clause(kernels.plain(&stream, rows, &x, 0, 0)),
        "threads.y == 1"
    );
    assert_eq!(
        broken_clause(kernels.lifted(&stream, layers, &x, 0, 0)),
        "threads.z == 1"
    );
    kernels.lifted(&stream, rows, &x, 0, 0)
}

#[test]
fn lengths_plus_threads_fit_i32_unless_bounded() -> Result<()> {
    let Fixture { kernels, stream, x } = fixture()?;
    // `m = 1` breaks a later clause, so that two billion threads never run.
    let most = LaunchConfig::new((1 << 25) - 1, 64);
    let too_long = "x.len() + threads <= i32::MAX";
    assert_eq!(
        broken_clause(kernels.plain(&stream, most, &x.slice(1..), 0, 1)),
        "m == 0"
    );
    assert_eq!(
        broken_clause(kernels.plain(&stream, most, &x, 0, 1)),
        too_long
    );
    assert_eq!(
        broken_clause(kernels.not_lifted(&stream, most, &x, 0, 1)),
        too_long
    );
    assert_eq!(
        broken_clause(kernels.lifted(&stream, most, &x, 0, 1)),
        "m == 0"
    );
    Ok(())
}

#[test]
fn a_narrower_contract_keeps_the_defaults() -> Result<()> {
    let Fixture { kernels, stream, x } = fixture()?;
    for (config, default) in [
        (
            LaunchConfig::new(1 << 25, 64),
            "x.len() + threads <= i32::MAX",
        ),
        (LaunchConfig::new((1, 4), 8), "threads.y == 1"),
        (LaunchConfig::new((1, 1, 4), 8), "threads.z == 1"),
    ] {
        let refused = kernels.narrowed(&stream, config, &x, 0, 1);
        assert_eq!(broken_clause(refused), default);
    }
    kernels.narrowed(&stream, LaunchConfig::new(1, 8), &x, 0, 0)
}

#[test]
fn a_contract_sees_the_geometry_and_the_alignment() -> Result<()> {
    let Fixture { kernels, stream, x } = fixture()?;
    let config = LaunchConfig::cover(50, 20).shared_bytes(80);
    let launch =
        |config, start, blocks| kernels.shaped(&stream, config, &x.slice(start..), 0, blocks);
    launch(config, 4, 3)?;
    assert_eq!(broken_clause(launch(config, 2, 3)), "aligned(x, 16)");
    assert_eq!(broken_clause(launch(config, 8, 3)), "threads.x <= x.len()");
    assert_eq!(broken_clause(launch(config, 4, 2)), "grid.x == m");
    assert_eq!(
        broken_clause(launch(config.shared_bytes(0), 4, 3)),
        "shared_bytes == 4 * block.x"
    );
    Ok(())
}

#[test]
fn an_empty_launch_breaks_no_contract() -> Result<()> {
    let Fixture { kernels, stream, x } = fixture()?;
    kernels.shaped(&stream, LaunchConfig::cover(0, 256), &x.slice(..0), 0, 7)
}

#[test]
fn impossible_geometry_is_reported_before_the_contract() -> Result<()> {
    let Fixture { kernels, stream, x } = fixture()?;
    for grid in [(1 << 24, 1, 1), (1, (1 << 24) + 1, 1), (1, 1, 1 << 24)] {
        let block = [grid.0, grid.1, grid.2].map(|size| if size == 1 { 1 } else { 256 });
        let error = kernels
            .plain(&stream, LaunchConfig::new(grid, block), &x, 0, 0)
            .unwrap_err();
        assert!(matches!(error, Error::Geometry { .. }), "{error}");
        assert!(error.to_string().contains(&u32::MAX.to_string()), "{error}");
    }
    let error = kernels
        .plain(&stream, LaunchConfig::new(-1, 64), &x, 0, 0)
        .unwrap_err();
    assert!(matches!(error, Error::Geometry { .. }), "{error}");
    Ok(())
}
