//! Collectives among all the backend's devices, each on a thread.

use std::io::{BufRead, BufReader, Read, Write};
use std::process::{Command, Stdio};
use std::sync::OnceLock;
use std::time::{Duration, Instant};
use std::{env, thread};

use hip_rt::{Backend, Device, Emulator, Error, Result, Stream, bf16, f16};
use hip_rt_libs::collective::{Communicator, Id, Reducible, Reduction};
use hip_rt_testkit::{rerun, skip_gpu};

use crate::support::{Guarded, Rig, Value, assert_refused};

const LIMIT: Duration = Duration::from_secs(200);

/// Without them the test is skipped: the libraries must be told to stay on loopback.
fn devices(rig: &Rig) -> Result<Option<Vec<Device>>> {
    if rig.is(Backend::Emulator) {
        return Emulator::new().targets(["gfx90a"; 3]).devices().map(Some);
    } else if env::var("NCCL_SOCKET_IFNAME").as_deref() != Ok("lo") {
        skip_gpu("it runs only with NCCL_SOCKET_IFNAME=lo");
        return Ok(None);
    }
    rig.device.backend().devices().map(Some)
}

fn on_threads<T: Sync, R: Send>(
    items: &[T],
    work: impl Fn(&T) -> Result<R> + Sync,
) -> Result<Vec<R>> {
    thread::scope(|scope| {
        let threads: Vec<_> = items
            .iter()
            .map(|item| scope.spawn(|| work(item)))
            .collect();
        threads
            .into_iter()
            .map(|thread| thread.join().unwrap())
            .collect()
    })
}

/// Runs `work` on every rank of two groups: one made at once, and one joined as processes would,
/// whose ranks compare their calls through the library.
fn on_each_rank(
    least: usize,
    work: impl Fn(&Communicator, &Stream) -> Result<()> + Sync,
) -> Result<()> {
    static GROUPS: OnceLock<[Vec<Communicator>; 2]> = OnceLock::new();
    let rig = Rig::new()?;
    let Some(devices) = devices(&rig)? else {
        return Ok(());
    };
    if devices.len() < least {
        skip_gpu("there is only one device");
        return Ok(());
    }
    let groups = GROUPS.get_or_init(|| {
        let id = Id::from_bytes(&Id::new(&devices[0]).unwrap().to_bytes()).unwrap();
        let join = |device: &Device| {
            Communicator::join(device, &id, device.ordinal(), devices.len(), LIMIT)
        };
        [
            Communicator::of_devices(&devices, LIMIT),
            on_threads(&devices, join),
        ]
        .map(Result::unwrap)
    });
    let run = |ranks: &Vec<_>| on_threads(ranks, |rank| work(rank, &rank.device().stream()?));
    groups.iter().try_for_each(|ranks| run(ranks).map(drop))
}

/// What `rank` puts in at `index`: 1, 2 or 3.
fn input(rank: usize, index: usize) -> f64 {
    ((rank * 5 + index * index + rank * index) % 3 + 1) as f64
}

fn inputs<T: Value>(rank: usize, len: usize) -> Vec<T> {
    (0..len).map(|index| T::real(input(rank, index))).collect()
}

fn reductions<T: Value + Reducible>(
    rank: &Communicator,
    stream: &Stream,
    how: Reduction,
    len: usize,
) -> Result<()> {
    let (own, size) = (rank.rank(), rank.size());
    let combine = match how {
        Reduction::Sum => |a, b| a + b,
        Reduction::Product => |a, b| a * b,
        Reduction::Min => f64::min,
        _ => f64::max,
    };
    let reduced = |index| {
        (0..size)
            .map(|rank| input(rank, index))
            .reduce(combine)
            .unwrap()
    };
    let whole: Vec<T> = (0..len * size)
        .map(|index| T::real(reduced(index)))
        .collect();
    let mut x = Guarded::holding(stream, own, inputs::<T>(own, len * size))?;
    let mut y = Guarded::holding(stream, 1, vec![T::real(0); len * size])?;
    let mut part = Guarded::holding(stream, 0, vec![T::real(0); len])?;

    rank.all_reduce(stream, how, &x.view(), &mut y.view_mut())?;
    rank.reduce_scatter(stream, how, &x.view(), &mut part.view_mut())?;
    rank.all_reduce_in_place(stream, how, &mut x.view_mut())?;
    part.expected = whole[own * len..][..len].to_vec();
    (x.expected, y.expected) = (whole.clone(), whole);
    for result in [x, y, part] {
        result.assert_close(stream, 0.0, (rank, how, len));
    }
    Ok(())
}

#[test]
fn reductions_agree_with_loops() -> Result<()> {
    use Reduction::*;
    on_each_rank(1, |rank, stream| {
        reductions::<f32>(rank, stream, Sum, 301)?;
        reductions::<f32>(rank, stream, Sum, 0)?;
        reductions::<f64>(rank, stream, Product, 5)?;
        reductions::<f16>(rank, stream, Max, 7)?;
        reductions::<bf16>(rank, stream, Sum, 9)?;
        reductions::<i8>(rank, stream, Min, 3)?;
        reductions::<u8>(rank, stream, Sum, 1)?;
        reductions::<i32>(rank, stream, Product, 4)?;
        reductions::<u32>(rank, stream, Max, 6)?;
        reductions::<i64>(rank, stream, Sum, 2)?;
        reductions::<u64>(rank, stream, Min, 8)
    })
}

#[test]
fn data_is_broadcast_gathered_and_passed_round_a_ring() -> Result<()> {
    on_each_rank(1, |rank, stream| {
        let (own, size, len) = (rank.rank(), rank.size(), 37);
        let holding = |values| Guarded::<f16>::holding(stream, 1, values);
        let (x, mut all) = (holding(inputs(own, len))?, holding(inputs(9, len * size))?);
        let (mut copy, mut passed) = (holding(inputs(own, len))?, holding(inputs(9, len))?);
        let (next, previous) = ((own + 1) % size, (own + size - 1) % size);

        rank.all_gather(stream, &x.view(), &mut all.view_mut())?;
        rank.broadcast(stream, size - 1, &mut copy.view_mut())?;
        rank.exchange(stream, next, &x.view(), previous, &mut passed.view_mut())?;
        all.expected = (0..size)
            .flat_map(|rank| inputs::<f16>(rank, len))
            .collect();
        (copy.expected, passed.expected) = (inputs(size - 1, len), inputs(previous, len));
        for result in [x, all, copy, passed] {
            result.assert_close(stream, 0.0, rank);
        }
        Ok(())
    })
}

#[test]
fn two_ranks_send_and_receive_without_the_others() -> Result<()> {
    on_each_rank(2, |rank, stream| {
        let mut x = stream.upload(&[rank.rank() as u32 + 7; 5])?;
        match rank.rank() {
            0 => {
                assert_refused(
                    rank.send(stream, 1, &x),
                    &["sends u32 [5]", "receives u32 [4]"],
                );
                rank.send(stream, 1, &x)
            }
            1 => {
                assert_refused(
                    rank.receive(stream, 0, &mut x.slice_mut(..4)),
                    &["rank 0 sends"],
                );
                rank.receive(stream, 0, &mut x)?;
                assert_eq!(stream.download(&x)?, [7; 5]);
                Ok(())
            }
            _ => Ok(()),
        }
    })
}

#[test]
fn ranks_that_disagree_all_get_an_error_and_go_on() -> Result<()> {
    on_each_rank(2, |rank, stream| {
        let (is_odd, sum) = (rank.rank() == 1, Reduction::Sum);
        let mut x = stream.upload(&[1.0f32; 8])?;
        let len = if is_odd { 7 } else { 8 };
        assert_refused(
            rank.all_reduce_in_place(stream, sum, &mut x.slice_mut(..len)),
            &["[7]", "[8]"],
        );
        let how = if is_odd { Reduction::Max } else { sum };
        assert_refused(
            rank.all_reduce_in_place(stream, how, &mut x),
            &["Max", "Sum"],
        );
        let (types, operations, root) = match is_odd {
            true => (
                rank.all_reduce_in_place(stream, sum, &mut x.cast_mut::<i32>()?),
                rank.broadcast(stream, 0, &mut x),
                (rank.broadcast(stream, 99, &mut x), "no rank 99"),
            ),
            false => (
                rank.all_reduce_in_place(stream, sum, &mut x),
                rank.all_reduce_in_place(stream, sum, &mut x),
                (
                    rank.broadcast(stream, 0, &mut x),
                    "rank 1 was given wrong arguments",
                ),
            ),
        };
        assert_refused(types, &["i32", "f32"]);
        assert_refused(operations, &["`broadcast`", "`all_reduce`"]);
        assert_refused(root.0, &[root.1]);

        rank.all_reduce_in_place(stream, sum, &mut x)?;
        assert_eq!(stream.download(&x)?, [rank.size() as f32; 8]);
        Ok(())
    })
}

#[test]
fn wrong_lengths_are_refused() -> Result<()> {
    on_each_rank(1, |rank, stream| {
        let (x, mut y) = (stream.zeros::<f32>(5)?, stream.zeros::<f32>(7)?);
        assert_refused(rank.all_gather(stream, &x, &mut y), &["has 5", "output 7"]);
        assert_refused(
            rank.all_reduce(stream, Reduction::Sum, &x, &mut y),
            &["equal"],
        );
        assert_refused(
            rank.reduce_scatter(stream, Reduction::Sum, &x, &mut y),
            &["output for each"],
        );
        assert_refused(rank.send(stream, 99, &x), &["no rank 99"]);
        Ok(())
    })
}

#[test]
fn only_an_unchecked_call_goes_into_a_graph() -> Result<()> {
    on_each_rank(1, |rank, stream| {
        let (x, mut y) = (stream.upload(&[1, 2])?, stream.zeros::<i32>(2)?);
        let (builder, sum) = (rank.device().graph(), Reduction::Sum);
        assert_refused(rank.all_reduce(&builder, sum, &x, &mut y), &["unchecked"]);
        // SAFETY: every rank makes this call, and replays it twice.
        unsafe { rank.unchecked() }.all_reduce(&builder, sum, &x, &mut y)?;
        let (graph, size) = (builder.build()?, rank.size() as i32);
        for _ in 0..2 {
            stream.fill(&mut y, 0)?;
            graph.launch(stream)?;
            assert_eq!(stream.download(&y)?, [size, 2 * size]);
        }
        Ok(())
    })
}

#[test]
fn a_rank_that_never_joins_is_an_error_after_the_time_limit() -> Result<()> {
    const NAME: &str = "collective::a_rank_that_never_joins_is_an_error_after_the_time_limit";
    let rig = Rig::new()?;
    let Some(devices) = devices(&rig)? else {
        return Ok(());
    };
    // The thread that is left in the library would slow the other tests down.
    if !rig.is(Backend::Emulator) && !env::args().any(|word| word == "alone") {
        rerun("a process of its own", &["--exact", NAME, "alone"], |_| {});
        return Ok(());
    }
    let (device, limit) = (&devices[0], Duration::from_millis(500));
    let (id, start) = (Id::new(device)?, Instant::now());
    assert_refused(
        Communicator::join(device, &id, 2, 2, limit),
        &["no rank 2 of 2"],
    );
    let joined = Communicator::join(device, &id, 0, 2, limit);
    assert!(matches!(joined, Err(Error::TimedOut { .. })), "{joined:?}");
    assert!(start.elapsed() >= limit);

    let twice = [device.clone(), device.clone()];
    assert_refused(Communicator::of_devices(&twice, limit), &["twice"]);
    assert_refused(Id::from_bytes(&id.to_bytes()[1..]), &["131 bytes"]);
    assert_refused(Id::from_bytes(&[0; Id::BYTES]), &["no id"]);
    Ok(())
}

/// The first is found while comparing. The second only a stream finds, whose output is then garbage.
#[test]
fn an_emulated_rank_that_has_gone_is_an_error_after_the_time_limit() -> Result<()> {
    let devices = Emulator::new().targets(["gfx90a"; 2]).devices()?;
    let join =
        || Ok::<_, Error>(Communicator::of_devices(&devices, Duration::from_secs(1))?.remove(0));
    let (stream, sum) = (devices[0].stream()?, Reduction::Sum);
    let (rank, mut x) = (join()?, stream.upload(&[1.0f32])?);
    assert_refused(
        rank.all_reduce_in_place(&stream, sum, &mut x),
        &["gave up on rank 1"],
    );
    assert_refused(
        rank.all_reduce_in_place(&stream, sum, &mut x),
        &["make another"],
    );
    assert_eq!(stream.download(&x)?, [1.0]);

    // SAFETY: on the emulator, a call that nothing meets is only a fault.
    unsafe { join()?.unchecked() }.all_reduce_in_place(&stream, sum, &mut x)?;
    assert_refused(stream.download(&x), &["has failed", "gave up on rank 1"]);
    Ok(())
}

/// Two children are the ranks of two groups. After a sum in each the second exits, and the first
/// must find that out: in one group while it compares a call, in the other with its kernel spinning.
#[test]
fn processes_sum_and_survive_a_peer_that_has_gone() -> Result<()> {
    const NAME: &str = "collective::processes_sum_and_survive_a_peer_that_has_gone";
    let rig = Rig::new()?;
    if let Some(number) = env::args().find_map(|word| word.strip_prefix("rank=")?.parse().ok()) {
        return rank_in_a_process(number);
    }
    let devices = devices(&rig)?.filter(|all| all.len() > 1 && !rig.is(Backend::Emulator));
    let Some(devices) = devices else {
        skip_gpu("it needs RCCL or NCCL, with two devices");
        return Ok(());
    };
    let ids = [Id::new(&devices[0])?, Id::new(&devices[0])?].map(|id| id.to_bytes());
    let mut children = ["rank=0", "rank=1"].map(|rank| {
        let mut command = Command::new(env::current_exe().unwrap());
        command.args(["--exact", NAME, "--nocapture", rank]);
        (command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()).unwrap()
    });
    let mut outputs =
        (children.each_mut()).map(|child| BufReader::new(child.stdout.take().unwrap()).lines());
    for lines in &mut outputs {
        assert!(lines.any(|line| line.unwrap().ends_with("ready")));
    }
    for child in &mut children {
        let mut input = child.stdin.take().unwrap();
        input.write_all(ids.as_flattened()).unwrap();
    }
    for (mut child, lines) in children.into_iter().zip(outputs) {
        let lines: Vec<_> = lines.map(Result::unwrap).collect();
        assert!(child.wait().unwrap().success(), "{lines:#?}");
        assert!(lines.iter().any(|line| line == "summed"), "{lines:#?}");
    }
    Ok(())
}

fn rank_in_a_process(number: usize) -> Result<()> {
    let (device, sum) = (Device::new(number)?, Reduction::Sum);
    // Loading the library's kernels would take most of the time limit.
    let _alone = Communicator::of_devices(std::slice::from_ref(&device), LIMIT)?;
    println!("ready");
    let mut ids = Vec::new();
    std::io::stdin().read_to_end(&mut ids).unwrap();
    let limit = Duration::from_secs(20);
    let join = |id| Communicator::join(&device, &Id::from_bytes(id)?, number, 2, limit);
    let groups: Vec<_> = ids.chunks(Id::BYTES).map(join).collect::<Result<_>>()?;

    let stream = device.stream()?;
    let mut x = stream.upload(&[number as f32 + 1.0; 64])?;
    for group in &groups {
        group.all_reduce_in_place(&stream, sum, &mut x)?;
    }
    assert_eq!(stream.download(&x)?, [6.0; 64]);
    println!("summed");
    if number == 0 {
        assert!(groups[0].all_reduce_in_place(&stream, sum, &mut x).is_err());
        assert_eq!(stream.download(&x)?, [6.0; 64]);
        // SAFETY: the other rank makes no call that this could be taken for.
        let queued = unsafe { groups[1].unchecked() }.all_reduce_in_place(&stream, sum, &mut x);
        assert_refused(queued.and_then(|()| stream.download(&x)), &["has failed"]);
    }
    Ok(())
}
