//! A faulty launch for each kind of report, beside the correct one that raises none.

use std::time::Duration;

use hip_rt_emu::{Access, Error, Fault, FaultKind, Footprint, Result, Slice};

use crate::rig::{Rig, SOURCE, fault, on_each_build};

/// Copies 256 words, confined to two slices of that length.
fn copy(rig: &Rig, [from, to]: [u64; 2], shifts: [i64; 2], writable: bool) -> Result<Footprint> {
    let mut slices = [
        Slice::new(from, 1024, false),
        Slice::new(to, 1024, writable),
    ];
    slices[0].element_size = 4;
    slices[1].name = Some("to");
    rig.run(
        "copy",
        [2, 128],
        &[from, to, shifts[0] as u64, shifts[1] as u64],
        |dispatch| {
            (dispatch.slices, dispatch.confined, dispatch.footprint) = (&slices, true, true);
        },
    )
}

/// The argument, the byte offset and whether it is a write.
fn placed(access: &Access) -> (Option<usize>, i64, bool) {
    let place = access.place.as_ref().unwrap();
    (place.argument, place.offset, access.write)
}

/// Asserts the kind of a fault, its access, and the X of its block and thread.
macro_rules! assert_access {
    ($result:expr, $kind:ident, $placed:expr, $culprit:expr) => {{
        let fault: Fault = fault($result);
        let FaultKind::$kind(access) = &fault.kind else {
            panic!("{fault}")
        };
        assert_eq!(
            (placed(access), [fault.block[0], fault.thread[0]]),
            ($placed, $culprit),
            "{fault}"
        );
    }};
}

#[test]
fn a_correct_kernel_raises_nothing_and_reports_its_footprint() {
    on_each_build(|rig| {
        let (from, to) = (rig.upload(0..256), rig.allocate(256));
        let mut footprint = copy(rig, [from, to], [0, 0], true).unwrap();
        // Unoptimised code also reads constants of the module, which was loaded first.
        footprint.reads.retain(|range| range.start >= from);
        assert!(rig.download(to, 256).into_iter().eq(0..256));
        assert_eq!(
            [footprint.reads, footprint.writes],
            [from, to].map(|start| Vec::from_iter(Some(start..start + 1024)))
        );
    });
}

#[test]
fn an_access_outside_its_slice_is_reported_even_inside_the_allocation() {
    on_each_build(|rig| {
        let whole = rig.upload(0..2048);
        let slices = [whole + 1024, whole + 4096];
        assert_access!(
            copy(rig, slices, [1, 0], true),
            OutOfBounds,
            (Some(0), 1024, false),
            [1, 127]
        );
        assert_access!(
            copy(rig, slices, [0, -1], true),
            OutOfBounds,
            (Some(1), -4, true),
            [0, 0]
        );
        assert_access!(
            copy(rig, slices, [0, 1 << 20], true),
            OutOfBounds,
            (Some(1), 4 << 20, true),
            [0, 0]
        );
        assert_eq!(rig.download(whole + 4092, 1), [1023]);

        let granted = [
            Slice::new(slices[0], 1024, false),
            Slice::new(slices[1], 4, true),
        ];
        let uniform = rig.run("first", [1, 1], &[slices[0], slices[1], 256], |dispatch| {
            (dispatch.slices, dispatch.confined) = (&granted, true);
        });
        assert_access!(uniform, OutOfBounds, (Some(0), 1024, false), [0, 0]);
    });
}

#[test]
fn a_report_names_everything() {
    let line = SOURCE
        .lines()
        .position(|line| line.contains("to[ID + to_shift]"))
        .unwrap()
        + 1;
    on_each_build(|rig| {
        let report = fault(copy(
            rig,
            [rig.upload(0..256), rig.allocate(256)],
            [0, 3],
            true,
        ))
        .to_string();
        assert!(
            report.starts_with("kernel `copy`, block (1, 0, 0), thread (125, 0, 0), at "),
            "{report}"
        );
        assert!(report.contains(&format!("kernel.hip:{line}")), "{report}");
        let ending = "out-of-bounds write of 4 bytes at byte offset 1024 of argument 1, `to` (1024 bytes long)";
        assert!(report.ends_with(ending), "{report}");
    });
}

#[test]
fn a_write_to_a_read_only_slice_or_a_constant_is_reported() {
    on_each_build(|rig| {
        let slices = [rig.upload(0..256), rig.upload(0..256)];
        assert_access!(
            copy(rig, slices, [0, 0], false),
            ReadOnly,
            (Some(1), 0, true),
            [0, 0]
        );

        let poke = |constant| {
            rig.run("poke_global", [1, 1], &[constant], |dispatch| {
                dispatch.confined = true
            })
        };
        poke(0).unwrap();
        assert_eq!(rig.download(rig.module.symbol("total").unwrap().0, 1), [9]);
        assert_access!(poke(1), ReadOnly, (None, 4, true), [0, 0]);
    });
}

#[test]
fn raw_pointers_are_checked_against_live_allocations() {
    on_each_build(|rig| {
        let (from, to) = (rig.upload(0..300), rig.allocate(256));
        let copy = |from, shift| rig.run("copy", [2, 128], &[from, to, shift, 0], |_| {});
        copy(from, 44).unwrap();
        assert_access!(
            copy(from, 45),
            OutOfBounds,
            (Some(0), 1200, false),
            [1, 127]
        );
        let null = fault(copy(0, 0));
        assert!(
            matches!(
                null.kind,
                FaultKind::OutOfBounds(Access {
                    address: 0,
                    place: None,
                    ..
                })
            ),
            "{null}"
        );
        let wrapped = fault(copy(u64::MAX - 7, 0));
        assert!(
            matches!(wrapped.kind, FaultKind::OutOfBounds(_)),
            "{wrapped}"
        );

        rig.emulator.memory().free(from).unwrap();
        rig.upload(0..300);
        assert_access!(copy(from, 2), UseAfterFree, (Some(0), 8, false), [0, 0]);
    });
}

#[test]
fn a_read_of_what_was_never_written_is_reported() {
    on_each_build(|rig| {
        let (memory, [from, to]) = (
            rig.emulator.memory(),
            [256, 256].map(|count| rig.allocate(count)),
        );
        assert_access!(
            copy(rig, [from, to], [0, 0], true),
            NeverWritten,
            (Some(0), 0, false),
            [0, 0]
        );
        memory.fill(from, &[1; 4], 255).unwrap();
        assert_access!(
            copy(rig, [from, to], [0, 0], true),
            NeverWritten,
            (Some(0), 1020, false),
            [1, 127]
        );

        // Neither a copy of such memory nor a reused block counts as written.
        memory.mark_unwritten(from, 1024).unwrap();
        memory.copy(from, to, 1024).unwrap();
        assert_access!(
            rig.run("count", [1, 1], &[to], |_| {}),
            NeverWritten,
            (Some(0), 0, false),
            [0, 0]
        );
        rig.run("count", [1, 1], &[to], |dispatch| {
            dispatch.check_unwritten = false
        })
        .unwrap();
    });
}

#[test]
fn copying_padding_is_no_fault() {
    on_each_build(|rig| {
        for element_size in [0, 64] {
            let (from, to) = (rig.allocate(16 * 70), rig.allocate(16 * 70));
            let mut slices = [Slice::new(from, 64 * 70, true)];
            slices[0].element_size = element_size;
            rig.run("make_padded", [1, 70], &[from], |_| {}).unwrap();
            rig.run("copy_padded", [1, 70], &[from, to], |dispatch| {
                dispatch.slices = &slices
            })
            .unwrap();
            assert_eq!(rig.download(to + 64 * 69 + 32, 1)[0] & 0xffff, 3);
        }
    });
}

#[test]
fn a_misaligned_atomic_is_reported() {
    on_each_build(|rig| {
        let counter = rig.upload([0, 0]);
        assert_access!(
            rig.run("count", [1, 1], &[counter + 2], |_| {}),
            Misaligned,
            (Some(0), 2, true),
            [0, 0]
        );
    });
}

#[test]
fn lds_and_scratch_out_of_range_are_reported() {
    on_each_build(|rig| {
        let data = rig.upload(0..100);
        let reverse = |bytes| {
            rig.run("reverse", [1, 100], &[data], |dispatch| {
                dispatch.dynamic_lds = bytes
            })
        };
        reverse(400).unwrap();
        assert!(rig.download(data, 100).into_iter().eq((0..100).rev()));
        assert_access!(reverse(396), LdsOutOfRange, (None, 396, true), [0, 99]);

        let local = |index| rig.run("local_array", [1, 1], &[data, index], |_| {});
        local(5).unwrap();
        assert_eq!(rig.download(data, 1), [5]);
        let overflow = fault(local(100_000));
        assert!(
            matches!(overflow.kind, FaultKind::ScratchOutOfRange(_)),
            "{overflow}"
        );
    });
}

#[test]
fn an_endless_loop_and_the_barrier_that_waits_for_it_are_reported() {
    let limit = Duration::from_millis(20);
    on_each_build(|rig| {
        let run = |kernel, flag| {
            rig.run(kernel, [3, 128], &[rig.upload([flag])], |dispatch| {
                dispatch.time_limit = limit
            })
        };
        assert_eq!(fault(run("wait_for", 0)).kind, FaultKind::Timeout { limit });
        let stuck = fault(run("wait_before_barrier", 0));
        assert!(
            matches!(&stuck.kind, FaultKind::Deadlock { reason } if reason.contains("thread (64, 0, 0)")),
            "{stuck}"
        );
        rig.run("wait_before_barrier", [3, 128], &[rig.upload([1])], |_| {})
            .unwrap();
    });
}

#[test]
fn a_wild_jump_and_an_unmodelled_instruction_are_reported() {
    on_each_build(|rig| {
        assert_eq!(
            fault(rig.run("call", [1, 1], &[0x1000], |_| {})).kind,
            FaultKind::BadJump { address: 0x1000 }
        );
        let cube = fault(rig.run("cube_map", [1, 1], &[], |_| {})).to_string();
        assert!(
            cube.ends_with("the emulator does not support the instruction `v_cubeid_f32`"),
            "{cube}"
        );
    });
}

#[test]
fn an_impossible_dispatch_is_refused() {
    on_each_build(|rig| {
        for (geometry, lds, reason) in [
            ([0, 64], 0, "empty"),
            ([1, 1025], 0, "larger"),
            ([1, 1], u32::MAX, "LDS"),
        ] {
            let error = rig
                .run("count", geometry, &[0], |dispatch| {
                    dispatch.dynamic_lds = lds
                })
                .unwrap_err();
            assert!(
                matches!(error, Error::Dispatch { .. }) && error.to_string().contains(reason),
                "{error}"
            );
        }
        let short = rig
            .run("copy", [1, 1], &[0, 0, 0], |_| {})
            .unwrap_err()
            .to_string();
        assert!(
            short.contains("takes 32 bytes of arguments, but was given 24"),
            "{short}"
        );
        let unknown = rig.run("count", [1, 1], &[0], |dispatch| dispatch.kernel += 4);
        assert!(matches!(unknown, Err(Error::UnknownKernel { .. })));
    });
}
