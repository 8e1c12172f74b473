//! Sound kernels pass with every check on.

use std::sync::LazyLock;

use hip_rt_emu::Slice;

use crate::rig::Builds;

const SOURCE: &str = include_str!("idioms.hip");
static BUILDS: LazyLock<Builds> = LazyLock::new(|| Builds::new(SOURCE));

const BLOCKS: u32 = 6;
const THREADS: u32 = BLOCKS * 128;
const WORDS: u32 = 4096;

/// Each kernel whose name starts with `prefix` leaves `expected` at the start of `out`, whether
/// its blocks run one after another or side by side.
fn assert_all_give(prefix: &str, expected: impl Iterator<Item = u32>) {
    let expected = Vec::from_iter(expected);
    let names = SOURCE.lines().filter_map(|it| it.strip_prefix("KERNEL("));
    let names = names.filter_map(|rest| rest.strip_suffix(") {"));
    let kernels = Vec::from_iter(names.filter(|name| name.starts_with(prefix)));
    assert!(!kernels.is_empty());
    let mut failures = Vec::new();
    BUILDS.each(|rig| {
        let built = kernels.iter().filter(|it| rig.module.kernel(it).is_some());
        for (&kernel, seed) in built.flat_map(|it| [(it, 0), (it, 1), (it, 2)]) {
            let zeros = || rig.upload((0..WORDS).map(|_| 0));
            let buffers @ [data, out, flags] = [rig.upload(0..WORDS), zeros(), zeros()];
            let slices = buffers.map(|address| Slice::new(address, u64::from(WORDS) * 4, true));
            let result = rig.run(kernel, [BLOCKS, 128], &[data, out, flags, 1], |dispatch| {
                (dispatch.slices, dispatch.confined) = (&slices, true);
                (dispatch.check_races, dispatch.seed) = (true, seed);
                dispatch.cooperative = seed == 2 || kernel.ends_with("grid_sync");
            });
            if let Err(error) = result {
                failures.push(format!("{}, seed {seed}: {error}", rig.name));
            } else if rig.download(out, expected.len()) != expected {
                failures.push(format!("{}, seed {seed}: `{kernel}` is wrong", rig.name));
            }
        }
    });
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

#[test]
fn scans_that_look_back() {
    assert_all_give("scan_", (0..THREADS).map(|at| (0..=at).sum()));
}

#[test]
fn barriers_of_the_grid() {
    assert_all_give("rotate_", (0..THREADS).map(|at| (at + 384) % THREADS + 3));
}

#[test]
fn locks_and_queues() {
    assert_all_give("sum_", (0..128).map(|at| (at..THREADS).step_by(128).sum()));
}

#[test]
fn waves_that_work_together() {
    assert_all_give("reverse_", (0..THREADS).map(|at| at ^ 127));
}

#[test]
fn arithmetic_on_pointers() {
    assert_all_give("copy_", 0..THREADS);
}
