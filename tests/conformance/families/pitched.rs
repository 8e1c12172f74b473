//! Pitched memory, which every backend has.

use hip_rt::{DeviceSlice, Emulator, Graph, Node, PinnedBuffer, Pitched, Result, Stream};

use crate::support::{Rig, assert_refused, cover, delay, iota};

/// Copies a random window between two random grids and then fills it, and compares with loops on
/// the host.
fn copy_a_window(
    stream: &Stream,
    through: Option<&mut (Graph, Node)>,
    from: &mut DeviceSlice<u16>,
    to: &mut DeviceSlice<u16>,
    random: &mut fastrand::Rng,
) -> Result<()> {
    let source: Vec<_> = (0..from.len()).map(|_| random.u16(..)).collect();
    let mut expected = vec![0xdead; to.len()];
    stream.copy(&stream.upload(&source)?, from)?;
    stream.copy(&stream.upload(&expected)?, to)?;

    let extent = [random.usize(0..9), random.usize(1..5), random.usize(1..4)];
    let [(from_at, from_size, from_pitch), (to_at, to_size, to_pitch)] = [(); 2].map(|()| {
        let origin = [(); 3].map(|()| random.usize(0..3));
        let size = [0, 1, 2].map(|axis| origin[axis] + extent[axis] + random.usize(0..2));
        (origin, size, size[0] + random.usize(0..4))
    });
    let index = |at: [usize; 3], size: [usize; 3], pitch, [x, y, z]: [usize; 3]| {
        ((at[2] + z) * size[1] + at[1] + y) * pitch + at[0] + x
    };
    let mut written = Vec::new();
    for n in 0..extent.iter().product() {
        let place = [
            n % extent[0],
            n / extent[0] % extent[1],
            n / extent[0] / extent[1],
        ];
        written.push(index(to_at, to_size, to_pitch, place));
        expected[index(to_at, to_size, to_pitch, place)] =
            source[index(from_at, from_size, from_pitch, place)];
    }

    let from = Pitched::new(&*from, from_size, from_pitch)?;
    let mut grid = Pitched::new(&mut *to, to_size, to_pitch)?;
    let (source, target) = (
        &from.window(from_at, extent),
        &mut grid.window_mut(to_at, extent),
    );
    match through {
        Some((graph, node)) => {
            graph.update(*node).copy_pitched(source, target)?;
            graph.launch(stream)?;
        }
        None => stream.copy_pitched(source, target)?,
    }
    let case = format!("{extent:?} from {from:?} to {to_at:?} of {to_size:?}");
    let mut result = stream.alloc(expected.len())?;
    stream.copy(grid.as_slice(), &mut result)?;
    assert_eq!(stream.download(&result)?, expected, "{case}");

    let value = [0x0707, 0x0708][random.usize(0..2)];
    stream.fill_pitched(&mut grid.window_mut(to_at, extent), value)?;
    written.into_iter().for_each(|at| expected[at] = value);
    stream.copy(grid.as_slice(), &mut result)?;
    assert_eq!(stream.download(&result)?, expected, "{case}");
    Ok(())
}

#[test]
fn windows_copy_and_fill_in_every_kind_of_memory() -> Result<()> {
    const LEN: usize = 14 * 7 * 6;
    let rig = Rig::new()?;
    let (stream, random) = (&rig.stream, &mut fastrand::Rng::with_seed(7));
    let (mut a, mut b) = (stream.alloc(LEN)?, stream.alloc(LEN)?);
    let (mut pinned, mut registered) = (
        PinnedBuffer::zeros(&rig.device, LEN)?,
        PinnedBuffer::register(&rig.device, vec![0; LEN])?,
    );
    let mut far = rig
        .second_device()?
        .map(|device| device.stream()?.alloc(LEN))
        .transpose()?;
    let mut foreign = Emulator::new().devices()?[0].stream()?.alloc(LEN)?;
    let builder = rig.device.graph();
    let node = builder.barrier();
    let mut graph = (builder.build()?, node);
    for round in 0..24 {
        let mut through = (round % 2 == 1).then_some(&mut graph);
        let mut copy = |from: &mut DeviceSlice<u16>, to: &mut DeviceSlice<u16>| {
            copy_a_window(stream, through.as_deref_mut(), from, to, random)
        };
        copy(&mut a, &mut b)?;
        copy(&mut b, &mut a)?;
        copy(&mut a, &mut pinned)?;
        copy(&mut registered, &mut b)?;
        copy(&mut pinned, &mut registered)?;
        for far in far.iter_mut().chain([&mut foreign]) {
            let (from, to) = if round % 2 == 0 {
                (&mut a, far)
            } else {
                (far, &mut a)
            };
            copy_a_window(stream, None, from, to, random)?;
        }
    }
    Ok(())
}

#[test]
fn pitched_work_is_ordered_with_kernels_on_other_streams() -> Result<()> {
    let rig = Rig::new()?;
    let late = rig.device.stream()?;
    let mut image = rig.stream.zeros_pitched::<u32>([5, 3, 2])?;
    assert_eq!((image.pitch(), image.as_slice().len()), (64, 64 * 6));
    delay(&late)?;
    late.upload_pitched(&iota(30), &mut image)?;
    rig.kernels
        .increment(&rig.stream, cover(384), image.as_mut_slice(), 384)?;
    late.fill_pitched(&mut image.window_mut([4, 2, 0], [1, 1, 2]), 99)?;
    let mut expected = iota(31).split_off(1);
    (expected[14], expected[29]) = (99, 99);
    assert_eq!(rig.stream.download_pitched(&image)?, expected);
    assert_eq!(
        rig.stream.download(&image.as_slice().slice(4..7))?,
        [5, 1, 1]
    );
    Ok(())
}

#[test]
fn shapes_that_do_not_fit_are_refused() -> Result<()> {
    let Rig { stream, .. } = &Rig::new()?;
    let buffer = stream.zeros::<u8>(14)?;
    Pitched::new(&*buffer, [4, 3], 5)?;
    assert_refused(Pitched::new(&*buffer, [5, 3], 5), &["does not fit in 14"]);
    assert_eq!(
        Pitched::packed(&*buffer, (2u8, 3, 2u64))?.extent(),
        [2, 3, 2]
    );
    assert_eq!(Pitched::packed(&*buffer, 14)?.extent(), [14, 1, 1]);
    assert_refused(Pitched::packed(&*buffer, -1), &["does not fit"]);
    assert_refused(Pitched::new(&*buffer, [4, 2], 3), &["3 apart"]);
    assert_refused(Pitched::new(&*buffer, [1, 3], 1 << 63), &["does not fit"]);
    assert_refused(
        stream.zeros_pitched::<u8>([1, usize::MAX]),
        &["out of memory"],
    );
    assert_eq!(
        stream.zeros_pitched::<[u8; 12]>([5, 2])?.pitch() * 12 % 256,
        0
    );

    let mut image = stream.zeros_pitched::<u8>([2, 7])?;
    assert_refused(
        stream.copy_pitched(&Pitched::packed(&*buffer, [7, 2])?, &mut image),
        &["[7, 2, 1]", "[2, 7, 1]"],
    );
    assert_refused(
        stream.upload_pitched(&[1], &mut image),
        &["1 elements into 14"],
    );
    Ok(())
}

#[test]
#[should_panic = "out of range"]
fn a_window_past_the_edge_panics() {
    let image = Rig::new()
        .unwrap()
        .stream
        .zeros_pitched::<u8>([4, 4])
        .unwrap();
    image.window([1, 0], [4, 1]);
}
