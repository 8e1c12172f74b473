//! The checks see buffers, loads straight into LDS, transposing loads and matrix instructions.

use std::sync::LazyLock;

use hip_rt_emu::{FaultKind, Result, Slice};
use hip_rt_testkit::Compiler;

use crate::rig::{Builds, Rig, fault};

static BUILD: LazyLock<Builds> = LazyLock::new(|| {
    let build = (Compiler::Clang22, "gfx950", &["-O3"][..]);
    Builds::of(include_str!("tiles.hip"), &[build])
});

/// Runs two waves on two neighbouring slices, and returns the start of the second.
fn run(rig: &Rig, kernel: &str, flaw: u64, seed: u64) -> Result<Vec<u32>> {
    let data = rig.upload(0..512);
    let slices = [data, data + 1024].map(|address| Slice::new(address, 1024, true));
    rig.run(kernel, [1, 128], &[data, data + 1024, flaw], |dispatch| {
        (dispatch.slices, dispatch.confined) = (&slices, true);
        (dispatch.check_races, dispatch.seed) = (true, seed);
    })?;
    Ok(rig.download(data + 1024, 3))
}

#[test]
fn a_load_into_lds_needs_its_wait_and_then_a_barrier() {
    BUILD.each(|rig| {
        for seed in 0..4 {
            let run = |flaw| run(rig, "direct_loads", flaw, seed);
            assert_eq!(run(0).unwrap(), [127, 126, 125]);
            for (flaw, tile) in [(1, 0), (2, 0), (4, 1)] {
                let fault = fault(run(flaw));
                let loader = 127 - fault.thread[0];
                let expected = (loader, u64::from(tile * 128 + loader) * 4);
                assert!(
                    matches!(&fault.kind, FaultKind::LdsBeforeWait { access, load, .. }
                        if (load.thread[0], access.address) == expected),
                    "{fault}"
                );
            }
            let fault = fault(run(3));
            assert!(matches!(fault.kind, FaultKind::Race { .. }), "{fault}");
        }
    });
}

#[test]
fn accesses_through_buffers_may_race_or_stray() {
    BUILD.each(|rig| {
        assert_eq!(run(rig, "buffers", 0, 0).unwrap(), [127, 126, 125]);
        let [race, stray] = [1, 2].map(|flaw| fault(run(rig, "buffers", flaw, 0)));
        assert!(matches!(race.kind, FaultKind::Race { .. }), "{race}");
        assert!(matches!(stray.kind, FaultKind::OutOfBounds(_)), "{stray}");
    });
}

#[test]
fn unwritten_lds_is_followed_through_products_and_transpositions() {
    BUILD.each(|rig| {
        for (kernel, value, thread) in [("padded_product", 32, 48), ("padded_transposition", 10, 3)]
        {
            assert_eq!(run(rig, kernel, 0, 0).unwrap(), [value; 3]);
            let fault = fault(run(rig, kernel, 1, 0));
            let unwritten = matches!(fault.kind, FaultKind::UnwrittenLds { .. });
            assert!(unwritten && fault.thread[0] == thread, "{fault}");
        }
    });
}
