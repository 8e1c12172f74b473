//! What AMD's runtime makes of our launches, seen in the packets that it writes.

use hip_rt::{LaunchConfig, Result};
use hip_rt_testkit::standin::Dispatch;
use hip_rt_testkit::{Standin, on_each_stack};

use crate::support::{Rig, cover};

fn dispatches_of(rig: &Rig, work: impl FnOnce() -> Result<()>) -> Result<Vec<Dispatch>> {
    let standin = Standin::get().expect("this process runs on the stand-in");
    rig.device.synchronize()?;
    standin.set_logging(true);
    let result = work().and_then(|()| rig.device.synchronize());
    standin.set_logging(false);
    let dispatches = standin.take_dispatches();
    result.map(|()| dispatches)
}

/// Compares by field, since HIP 6.3 leaves stale bytes in the padding.
#[track_caller]
fn assert_fields(dispatch: &Dispatch, fields: &[(usize, &[u8])]) {
    for &(offset, bytes) in fields {
        assert_eq!(
            &dispatch.kernarg[offset..][..bytes.len()],
            bytes,
            "at offset {offset}"
        );
    }
}

#[test]
fn packets_carry_the_arguments_and_the_geometry() {
    on_each_stack("gfx90a", |_| check_packets().unwrap());
}

fn check_packets() -> Result<()> {
    let rig = Rig::new()?;
    let (stream, module) = (&rig.stream, rig.module()?);
    let (x, mut y) = (stream.zeros::<f32>(1000)?, stream.zeros::<f32>(1000)?);
    let (mut out, mut cells) = (
        stream.zeros::<f64>(5)?,
        stream.zeros::<u32>(2 * 3 * 4 * 5 * 6 * 7)?,
    );
    let (mixed, coordinates) = (module.function("mixed")?, module.function("coordinates")?);

    let dispatches = dispatches_of(&rig, || {
        rig.kernels
            .saxpy(stream, cover(900), 2.5, &x.slice(100..), &mut y, 900)?;
        rig.kernels.saxpy(stream, cover(0), 2.5, &x, &mut y, 0)?;
        assert!(
            rig.kernels
                .saxpy(stream, cover(1001), 2.5, &x, &mut y, 1001)
                .is_err()
        );
        let config = LaunchConfig::new((2, 3, 4), (5, 6, 7)).shared_bytes(96);
        // SAFETY: `mixed` writes five elements, and `coordinates` one for each thread.
        unsafe {
            mixed.launch(
                stream,
                LaunchConfig::new(1, 1),
                (-3i8, 1.5f64, 300i16, &mut out, 0.25f32, 9u8),
            )?;
            coordinates.launch(stream, config, (&mut cells,))
        }
    })?;

    let [saxpy, mixed, coordinates] = &dispatches[..] else {
        panic!("{dispatches:#?}")
    };
    assert_eq!(
        (&*saxpy.kernel, saxpy.work_items, saxpy.block),
        ("saxpy", [1024, 1, 1], [256, 1, 1])
    );
    assert_fields(
        saxpy,
        &[
            (0, &2.5f32.to_le_bytes()),
            (8, &(x.address() + 400).to_le_bytes()),
            (16, &y.address().to_le_bytes()),
            (24, &900u32.to_le_bytes()),
        ],
    );
    assert_fields(
        mixed,
        &[
            (0, &[0xfd]),
            (8, &1.5f64.to_le_bytes()),
            (16, &300i16.to_le_bytes()),
            (24, &out.address().to_le_bytes()),
            (32, &0.25f32.to_le_bytes()),
            (36, &[9]),
        ],
    );
    assert_eq!(
        (coordinates.work_items, coordinates.block),
        ([10, 18, 28], [5, 6, 7])
    );
    assert_eq!(coordinates.shared_bytes, 96);
    Ok(())
}
