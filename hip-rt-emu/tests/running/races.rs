//! The race detector: each faulty kernel is reported, and its sound twin is not.

use std::sync::LazyLock;

use hip_rt_emu::{Fault, FaultKind, Footprint, Result, Site};

use crate::rig::{Builds, Rig, fault};

const SOURCE: &str = include_str!("races.hip");
static BUILDS: LazyLock<Builds> = LazyLock::new(|| Builds::new(SOURCE));

const WORDS: u32 = 4096;

/// Runs blocks of 128 threads on fresh buffers, and returns the address of `out` too.
fn launch(
    rig: &Rig,
    kernel: &str,
    blocks: u32,
    ordered: bool,
    seed: u64,
) -> (Result<Footprint>, u64) {
    let zeros = || rig.upload((0..WORDS).map(|_| 0));
    let (data, out, flags) = (rig.upload(0..WORDS), zeros(), zeros());
    let values = [data, out, flags, ordered.into()];
    let result = rig.run(kernel, [blocks, 128], &values, |dispatch| {
        (dispatch.check_races, dispatch.seed) = (true, seed);
        dispatch.threads = 1 + seed as usize;
        dispatch.cooperative = kernel == "across_the_grid";
        dispatch.output = Some(&|_, _| {});
    });
    (result, out)
}

/// In every build and in several orders, `kernel` passes when it is ordered and else fails so.
fn assert_reported(kernel: &str, blocks: u32, is_expected: impl Fn(&Fault) -> bool) {
    BUILDS.each(|rig| {
        for seed in 0..3 {
            println!("{kernel}, seed {seed}");
            if let (Err(error), _) = launch(rig, kernel, blocks, true, seed) {
                panic!("{error}");
            }
            let fault = fault(launch(rig, kernel, blocks, false, seed).0);
            assert!(is_expected(&fault), "{fault}");
        }
    });
}

fn assert_races(kernel: &str, blocks: u32, memory: &str) {
    assert_reported(kernel, blocks, |fault| {
        matches!(&fault.kind, FaultKind::Race { access, rival, .. }
            if access.place.as_ref().unwrap().name.contains(memory)
                && (access.write || rival.write)
                && rival.same_block == (blocks == 1)
                && (rival.site.block, rival.site.thread) != (fault.block, fault.thread))
    });
}

/// In every build and in several orders, `kernel` passes and leaves `expected` at the start of `out`.
fn assert_sound(kernel: &str, expected: &[u32]) {
    BUILDS.each(|rig| {
        for seed in 0..3 {
            let (result, out) = launch(rig, kernel, 4, true, seed);
            result.unwrap_or_else(|error| panic!("seed {seed}: {error}"));
            assert_eq!(rig.download(out, expected.len()), expected);
        }
    });
}

/// `kernel.hip:N`, for the line with this comment.
fn marked(mark: &str) -> String {
    let ending = format!("// {mark}");
    let index = SOURCE.lines().position(|line| line.ends_with(&ending));
    format!("kernel.hip:{}", index.unwrap() + 1)
}

fn is_at(site: &Site, mark: &str) -> bool {
    (site.source.as_ref()).is_some_and(|source| source.ends_with(&marked(mark)))
}

#[test]
fn a_missing_barrier_around_lds_is_a_race() {
    for kernel in [
        "read_after_write",
        "lucky",
        "write_after_read",
        "write_after_write",
        "bytes",
        "triples",
        "histogram",
        "search",
        "volatile_sum",
    ] {
        assert_races(kernel, 1, "LDS");
    }
}

#[test]
fn unordered_accesses_to_global_memory_are_races() {
    assert_races("between_waves", 1, "argument 0");
    assert_races("between_blocks", 4, "argument 1");
    assert_races("in_place", 4, "argument 0");
    assert_races("increment", 4, "argument 1");
    assert_races("global_variable", 4, "`shared_by_all`");
}

#[test]
fn a_plain_access_races_with_an_atomic_one() {
    assert_races("peek_at_total", 4, "argument 2");
    assert_races("reset_total", 4, "argument 2");
}

#[test]
fn fences_and_an_atomic_order_accesses_and_nothing_less_does() {
    assert_races("last_block", 8, "argument 0");
    assert_races("relay", 8, "argument 0");
    assert_races("release_and_acquire", 4, "argument 0");
    assert_races("two_locks", 8, "argument 1");
    assert_races("flag_in_lds", 1, "LDS");
}

#[test]
fn a_volatile_flag_serves_as_an_atomic() {
    assert_races("volatile_flag", 4, "argument");
}

#[test]
fn a_barrier_of_the_grid_orders_accesses() {
    assert_races("across_the_grid", 4, "argument 0");
}

#[test]
fn a_report_names_both_accesses() {
    BUILDS.each(|rig| {
        let report = |kernel, blocks| fault(launch(rig, kernel, blocks, false, 0).0).to_string();
        // Line tables may give a folder before the file's name.
        let assert_says = |report: String, parts: [&str; 3]| {
            let ends = parts.iter().try_fold(0, |from, part| {
                Some(from + report[from..].find(part)? + part.len())
            });
            assert_eq!(ends, Some(report.len()), "{report}");
        };
        assert_says(
            report("lucky", 1),
            [
                "kernel `lucky`, block (0, 0, 0), thread (70, 0, 0), at ",
                &format!(
                    "{}: data race: nothing orders this read of 4 bytes at byte offset 0 of LDS \
                     (4 bytes long) and the write by block (0, 0, 0), thread (3, 0, 0), at ",
                    marked("lucky read")
                ),
                &format!(
                    "{}; put `__syncthreads()` between them, or make both atomic",
                    marked("lucky write")
                ),
            ],
        );
        assert_says(
            report("between_blocks", 2),
            [
                "kernel `between_blocks`, block (1, 0, 0), thread (9, 0, 0), at ",
                "write of 4 bytes at byte offset 20 of the allocation behind argument 1",
                "; make both atomic, or order them with `__threadfence()` and an atomic",
            ],
        );
    });
}

#[test]
fn the_threads_of_a_report_are_those_that_touched_its_bytes() {
    let threads_at = |fault: &Fault| match &fault.kind {
        FaultKind::Race { access, rival, .. } => {
            let mut pair = [
                (fault.thread[0], access.write),
                (rival.site.thread[0], rival.write),
            ];
            pair.sort_by_key(|&(_, write)| write);
            (pair.map(|(thread, _)| thread), access.address as u32)
        }
        _ => panic!("{fault}"),
    };
    assert_reported("read_after_write", 1, |fault| {
        let ([reader, writer], offset) = threads_at(fault);
        reader == 127 - writer && offset == writer * 4
    });
    assert_reported("triples", 1, |fault| threads_at(fault).0 == [5, 101]);
}

#[test]
fn lanes_of_one_store_must_agree() {
    assert_reported("one_store", 1, |fault| {
        matches!(&fault.kind, FaultKind::LanesDisagree { access, rival, .. }
            if access.place.as_ref().unwrap().offset == 4
                && [rival.site.thread[0], fault.thread[0]] == [2, 7])
    });
    assert_reported("one_store_to_lds", 1, |fault| {
        matches!(fault.kind, FaultKind::LanesDisagree { .. })
    });
}

#[test]
fn a_result_may_not_depend_on_unwritten_lds() {
    assert_reported("unwritten_value", 1, |fault| {
        matches!(&fault.kind, FaultKind::UnwrittenLds { access, reader, .. }
            if (access.address, reader.thread[0], fault.thread[0]) == (400, 100, 100)
                && is_at(reader, "garbage")
                && fault.source.as_ref().unwrap().ends_with(&marked("result")))
    });
    for kernel in ["branch", "address", "maximum", "counter"] {
        assert_reported(&format!("unwritten_{kernel}"), 1, |fault| {
            matches!(fault.kind, FaultKind::UnwrittenLds { .. })
        });
    }
}

#[test]
fn a_register_may_not_be_used_before_the_wait_for_its_load() {
    for kernel in ["early_use", "early_use_of_lds"] {
        assert_reported(kernel, 1, |fault| {
            matches!(&fault.kind, FaultKind::MissingWait { register, load, .. }
                if register == "v21" && load.code_address < fault.code_address)
        });
    }
}

#[test]
fn atomics_do_not_race_with_each_other() {
    assert_sound("atomics", &[127, 512]);
}

#[test]
fn writes_of_the_same_value_do_not_race() {
    assert_sound("same_value", &[7]);
}

#[test]
fn lanes_of_one_wave_may_exchange_data() {
    assert_sound("within_a_wave", &[(0..32).sum()]);
}

#[test]
fn a_plain_load_may_start_a_compare_and_swap_loop() {
    let half = 256f32.to_bits();
    assert_sound("compare_and_swap", &[1024, half, half, 127]);
}

#[test]
fn unwritten_lds_may_be_read_if_nothing_comes_of_it() {
    assert_sound("masked_garbage", &[1, 2, 3]);
    assert_sound("padding", &[0xcdcd_cd01, 2]);
}

#[test]
fn the_device_library_raises_nothing() {
    assert_sound("printing", &[1]);
}

#[test]
fn nothing_is_looked_for_unless_asked() {
    BUILDS.each(|rig| {
        let [data, out] = [(); 2].map(|()| rig.upload(5..133));
        rig.run("lucky", [1, 128], &[data, out, 0, 0], |_| {})
            .unwrap();
    });
}
