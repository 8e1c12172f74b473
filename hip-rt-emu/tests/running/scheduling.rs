//! Geometry, barriers, and the order in which waves and workgroups run.

use hip_rt_emu::FaultKind;

use crate::rig::{fault, on_each_build};

#[test]
fn every_work_item_of_an_uneven_grid_runs_once() {
    on_each_build(|rig| {
        let (grid, block) = ([23, 7, 5], [10, 3, 4]);
        let out = rig.allocate(23 * 7 * 5);
        rig.run(
            "indices",
            [1, 1],
            &[out, 23, 7, 10 | 3 << 32, 4],
            |dispatch| {
                (dispatch.grid, dispatch.workgroup, dispatch.seed) = (grid, block, 7);
            },
        )
        .unwrap();
        let expected = (0..23 * 7 * 5).map(|index| {
            let (x, y, z) = (index % 23, index / 23 % 7, index / 23 / 7);
            x | y << 8 | z << 16
        });
        assert_eq!(rig.download(out, 23 * 7 * 5), expected.collect::<Vec<_>>());
    });
}

#[test]
fn the_order_of_atomics_depends_on_the_seed_and_not_on_the_threads() {
    on_each_build(|rig| {
        let tickets = |seed, threads| {
            let out = rig.allocate(40 * 128);
            rig.run(
                "tickets",
                [40, 128],
                &[rig.upload([0]), out, 100],
                |dispatch| {
                    (dispatch.seed, dispatch.threads) = (seed, threads);
                },
            )
            .unwrap();
            rig.download(out, 40 * 128)
        };
        assert!(tickets(0, 4).into_iter().eq(0..40 * 128));
        let mut shuffled = tickets(1, 1);
        assert!(shuffled == tickets(1, 4) && shuffled != tickets(2, 4));
        shuffled.sort_unstable();
        assert!(shuffled.into_iter().eq(0..40 * 128));
    });
}

#[test]
fn the_first_faulty_workgroup_is_the_one_reported() {
    on_each_build(|rig| {
        let (from, to) = (rig.upload(0..64 * 700), rig.allocate(64 * 2000));
        let result = rig.run("copy", [2000, 64], &[from, to, 0, 0], |dispatch| {
            dispatch.threads = 4
        });
        assert_eq!(fault(result).block, [700, 0, 0]);
    });
}

#[test]
fn waves_that_have_ended_do_not_hold_up_a_barrier() {
    on_each_build(|rig| {
        let data = rig.allocate(100);
        rig.run("early_exit", [1, 256], &[data, 100], |_| {})
            .unwrap();
        assert!(rig.download(data, 100).into_iter().eq((0..100).rev()));
    });
}

#[test]
fn a_spinning_wave_lets_the_others_run() {
    on_each_build(|rig| {
        let out = rig.allocate(1);
        rig.run("hand_over", [1, 128], &[out], |_| {}).unwrap();
        assert_eq!(rig.download(out, 1), [7]);
    });
}

#[test]
fn workgroups_that_wait_for_each_other_finish_in_any_order() {
    on_each_build(|rig| {
        for (step, seed) in [(-1i64, 0), (-1, 5), (1, 0)] {
            let totals = rig.upload([0; 8]);
            rig.run("chain", [8, 128], &[totals, step as u64], |dispatch| {
                (dispatch.seed, dispatch.threads) = (seed, 3)
            })
            .unwrap();
            let expected = (0..8).map(|block| if step < 0 { block + 1 } else { 8 - block });
            assert!(rig.download(totals, 8).into_iter().eq(expected));
        }
    });
}

#[test]
fn a_cooperative_grid_synchronises() {
    on_each_build(|rig| {
        let data = rig.upload(0..5 * 96);
        rig.run("rotate", [5, 96], &[data, 3, 99], |dispatch| {
            dispatch.cooperative = true
        })
        .unwrap();
        assert!(
            rig.download(data, 5 * 96)
                .into_iter()
                .eq((3 * 96..5 * 96).chain(0..3 * 96))
        );
    });
}

#[test]
fn a_grid_barrier_that_cannot_complete_is_reported_at_once() {
    on_each_build(|rig| {
        let assert_stuck = |cooperative, leaver, cause| {
            let data = rig.upload(0..5 * 96);
            let stuck = fault(rig.run("rotate", [5, 96], &[data, 1, leaver], |dispatch| {
                dispatch.cooperative = cooperative
            }));
            assert!(
                matches!(&stuck.kind, FaultKind::Deadlock { reason } if reason.contains(cause)),
                "{stuck}"
            );
        };
        assert_stuck(false, 99, "cooperative launch");
        // The other targets spin on a counter, which only the time limit ends.
        if matches!(rig.gpu.name, "gfx90a" | "gfx1030") {
            assert_stuck(true, 2, "other blocks ended");
        }
    });
}
