//! `printf`, `assert` and `malloc`, served by the emulator itself.

use std::sync::Mutex;

use hip_rt_emu::{FaultKind, OutputStream};

use crate::rig::{fault, on_each_build};

#[test]
fn printf_writes_whole_lines_in_order() {
    on_each_build(|rig| {
        let (lengths, printed) = (rig.allocate(3 * 70), Mutex::new(Vec::new()));
        let sink = |stream, text: &[u8]| {
            printed
                .lock()
                .unwrap()
                .push((stream, String::from_utf8(text.to_vec()).unwrap()))
        };
        rig.run("greet", [3, 70], &[lengths], |dispatch| {
            dispatch.output = Some(&sink);
            dispatch.threads = 3;
        })
        .unwrap();

        let line = |id: usize| {
            let (parity, quarter) = (["even", "odd"][id % 2], id as f64 / 4.0);
            format!(
                "{parity} {id} of a line long enough to need several packets: {quarter:5.2} -1099511627776!\n"
            )
        };
        let mut printed = printed.into_inner().unwrap();
        // Within a block, the order of the waves is the scheduler's.
        printed.chunks_mut(70).for_each(|block| {
            block.sort_by_key(|(_, text)| text.split(' ').nth(1).unwrap().parse::<u32>().unwrap())
        });
        assert_eq!(
            printed,
            Vec::from_iter((0..3 * 70).map(|id| (OutputStream::Stdout, line(id))))
        );
        assert!(
            rig.download(lengths, 3 * 70)
                .into_iter()
                .eq((0..3 * 70).map(|id| line(id).len() as u32))
        );
    });
}

#[test]
fn a_failed_assert_is_a_fault_with_its_message() {
    on_each_build(|rig| {
        let insist = |limit| {
            rig.run("insist", [2, 64], &[limit], |dispatch| {
                dispatch.output = Some(&|stream, _| assert_eq!(stream, OutputStream::Stderr));
                dispatch.confined = true;
            })
        };
        insist(128).unwrap();
        let failure = fault(insist(100));
        assert!(
            matches!(&failure.kind, FaultKind::Trap { message } if message.contains("ID < limit")),
            "{failure}"
        );
        assert_eq!([failure.block[0], failure.thread[0]], [1, 36]);
    });
}

#[test]
fn kernels_can_allocate_small_and_large_blocks() {
    on_each_build(|rig| {
        if rig.module.kernel("allocate").is_none() {
            return;
        }
        for count in [3, 10_000] {
            let out = rig.allocate(2 * 40);
            rig.run("allocate", [2, 40], &[out, count], |_| {}).unwrap();
            assert!(rig.download(out, 2 * 40).into_iter().eq(0..2 * 40));
        }
    });
}
