//! An address must stay in the slice that it was computed from.

use hip_rt_emu::{FaultKind, Footprint, Result, Slice};

use crate::rig::{Rig, fault, on_each_build};

/// Runs one block of 64 threads, confined to 256 bytes at each of `buffers`.
fn confined(rig: &Rig, kernel: &str, buffers: &[u64], values: &[u64]) -> Result<Footprint> {
    let slices = buffers
        .iter()
        .map(|&address| Slice::new(address, 256, true));
    let slices: Vec<_> = slices.collect();
    rig.run(kernel, [1, 64], values, |dispatch| {
        (dispatch.slices, dispatch.confined) = (&slices, true);
    })
}

/// Unoptimised code keeps its pointers on the stack, where they are lost from sight.
#[track_caller]
fn assert_strays(rig: &Rig, result: Result<Footprint>, start: u64, offset: i64) {
    if rig.name.contains("-O0") {
        return drop(result.unwrap());
    }
    let fault = fault(result);
    let FaultKind::OutOfBounds(access) = &fault.kind else {
        panic!("{fault}")
    };
    let found = access.place.as_ref().unwrap().offset;
    let expected = (offset, start.wrapping_add_signed(offset));
    assert_eq!((found, access.address), expected, "{fault}");
}

#[test]
fn an_index_that_lands_in_another_slice_is_reported() {
    on_each_build(|rig| {
        let from = rig.upload(0..128);
        let (next, far) = (from + 256, rig.upload(0..64));
        let copy = |to, shifts: [i64; 2]| {
            let values = [from, to, shifts[0] as u64, shifts[1] as u64];
            confined(rig, "copy", &[from, to], &values)
        };
        copy(next, [0, 0]).unwrap();
        assert_strays(rig, copy(next, [1, 0]), from, 256);
        assert_strays(rig, copy(next, [0, -64]), next, -256);
        let distance = (far - from) as i64;
        assert_strays(rig, copy(far, [distance / 4, 0]), from, distance);
        let uniform = confined(rig, "first", &[from, next], &[from, next, 70]);
        assert_strays(rig, uniform, from, 280);
    });
}

#[test]
fn an_index_from_memory_and_a_pointer_in_a_struct_are_followed_too() {
    on_each_build(|rig| {
        let from = rig.upload(0..128);
        let (to, indices) = (from + 256, rig.upload(1..65));
        let gather = |n| confined(rig, "gather", &[from, indices, to], &[from, indices, to, n]);
        gather(63).unwrap();
        assert_strays(rig, gather(64), from, 256);

        let slices = [
            Slice::new(from, 128, false),
            Slice::new(from + 128, 256, true),
        ];
        let views = rig.run("copy_views", [1, 64], &[from, 33, from + 128], |dispatch| {
            (dispatch.slices, dispatch.confined) = (&slices, true);
        });
        assert_strays(rig, views, from, 128);
    });
}

#[test]
fn a_choice_of_pointers_and_a_difference_between_them_raise_nothing() {
    on_each_build(|rig| {
        let [even, odd, third, to] = [0, 100, 200, 0].map(|first| rig.upload(first..first + 64));
        let table = rig.upload([third as u32, (third >> 32) as u32].repeat(32));
        let buffers = [even, odd, table, to, third];
        confined(rig, "either", &buffers, &buffers[..4]).unwrap();
        assert_eq!(rig.download(to, 4), [0, 101, 2, 203]);
        let table = rig.upload([to as u32, (to >> 32) as u32].repeat(32));
        let buffers = [even, odd, table, to];
        confined(rig, "either", &buffers, &buffers).unwrap();

        confined(rig, "same_place", &[even, to], &[even, to, 20]).unwrap();
        assert_eq!(rig.download(to + 80, 1), [1]);
    });
}

#[test]
fn a_pointer_from_a_table_is_not_blamed_on_an_argument() {
    on_each_build(|rig| {
        let [row, to] = [(); 2].map(|()| rig.upload(0..64));
        let table = rig.upload([row as u32, (row >> 32) as u32].repeat(32));
        let run = |buffers: &[u64]| confined(rig, "through_table", buffers, &[table, to]);
        run(&[table, to, row]).unwrap();

        let place = format!("at byte offset 0 of the allocation at {row:#x} (256 bytes long)");
        let withheld = fault(run(&[table, to]));
        assert!(
            matches!(withheld.kind, FaultKind::NotGiven(_)),
            "{withheld}"
        );
        assert!(withheld.to_string().contains(&place), "{withheld}");

        rig.emulator.memory().free(row).unwrap();
        let freed = fault(run(&[table, to]));
        assert!(matches!(freed.kind, FaultKind::UseAfterFree(_)), "{freed}");
        assert!(freed.to_string().contains(&place), "{freed}");
    });
}
