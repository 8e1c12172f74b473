//! Several launches on several devices in one call.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::thread;

use hip_rt::{
    Device, DeviceBuffer, Emulator, Error, Feature, Graph, LaunchConfig, MultiLaunch, PinnedBuffer,
    Result, Stream, Verdict,
};
use hip_rt_testkit::{Stack, on_each_stack};

use super::{Mailbox, Nodes, SLOW, one_thread};
use crate::support::{Rig, assert_refused, delay};

struct Site {
    stream: Stream,
    nodes: Nodes,
    mailbox: Mailbox,
    out: DeviceBuffer<u32>,
}

impl Site {
    fn new(device: &Device) -> Result<Self> {
        let stream = device.stream()?;
        Ok(Self {
            nodes: Nodes::on(device)?,
            mailbox: Mailbox::on(device)?,
            out: stream.zeros(1)?,
            stream,
        })
    }

    fn result(&self) -> Result<u32> {
        Ok(self.stream.device().stream()?.download(&self.out)?[0])
    }
}

/// On two devices where there are, and otherwise on two streams.
fn two_sites(rig: &Rig) -> Result<[Site; 2]> {
    let last = Device::new(Device::count()?.min(2) - 1)?;
    Ok([Site::new(&rig.device)?, Site::new(&last)?])
}

#[test]
fn launches_run_in_the_order_that_their_memory_needs() -> Result<()> {
    let rig = Rig::new()?;
    let [mut a, mut b] = two_sites(&rig)?;
    let (mut shared, one) = (PinnedBuffer::zeros(&rig.device, 1)?, one_thread());
    let all = MultiLaunch::new();
    let (on_a, on_b) = (all.on(&a.stream), all.on(&b.stream));
    (b.nodes).gather(&on_b, one, None, None, None, &mut shared, 2, SLOW)?;
    (a.nodes).gather(&on_a, one, Some(&shared), None, None, &mut a.out, 0, 0)?;
    a.mailbox.post(&on_a, LaunchConfig::cover(0, 1), 0)?;
    (b.nodes).gather(&on_b, one, None, Some(&shared), None, &mut b.out, 0, 0)?;
    assert_eq!(*shared.read()?, [0]);
    all.launch()?;
    assert_eq!([a.result()?, b.result()?], [6, 10]);
    MultiLaunch::new().launch()
}

#[test]
fn nothing_starts_unless_all_is_valid() -> Result<()> {
    let rig = Rig::new()?;
    let [mut a, b] = two_sites(&rig)?;
    let (mut pinned, one) = (PinnedBuffer::zeros(&rig.device, 1)?, one_thread());
    let all = MultiLaunch::new();
    let (on_a, on_b) = (all.on(&a.stream), all.on(&b.stream));
    (a.nodes).gather(&on_a, one, None, None, None, &mut a.out, 1, 0)?;
    assert_refused(
        b.mailbox.post(&on_b, LaunchConfig::new(1, 2048), 0),
        &["2048"],
    );
    if a.stream.device() != b.stream.device() {
        assert_refused(a.mailbox.post(&on_b, one, 0), &["belongs to"]);
    }
    b.mailbox.collect(&on_b, one, &mut pinned)?;
    let _guard = pinned.read()?;
    assert!(matches!(all.launch(), Err(Error::HostAccess { .. })));
    assert_eq!(a.result()?, 0);
    Ok(())
}

#[test]
fn a_failure_says_which_launches_ran() -> Result<()> {
    let launches = AtomicUsize::new(0);
    let emulator = Emulator::new().targets(["gfx90a"; 3]);
    let emulator = emulator.intercept(move |call| match call.name {
        "launch" if launches.fetch_add(1, Relaxed) == 1 => Verdict::Fail,
        _ => Verdict::Proceed,
    });
    let devices = emulator.devices()?;
    let mut sites = devices.iter().map(Site::new).collect::<Result<Vec<_>>>()?;
    let all = MultiLaunch::new();
    for Site {
        stream, nodes, out, ..
    } in &mut sites
    {
        nodes.gather(&all.on(stream), one_thread(), None, None, None, out, 9, 0)?;
    }
    let failure = all.launch().unwrap_err();
    assert!(matches!(
        failure,
        Error::MultiLaunch {
            queued: 1,
            total: 3,
            ..
        }
    ));
    assert!(failure.to_string().contains("an injected failure"));
    let results = sites.iter().map(Site::result).collect::<Result<Vec<_>>>()?;
    assert_eq!(results, [9, 0, 0]);
    Ok(())
}

#[test]
fn threads_that_name_streams_in_opposite_orders_agree_on_one() -> Result<()> {
    let rig = Rig::new()?;
    let mut sites = two_sites(&rig)?;
    let post_to_all = |order: [usize; 2], value| {
        let all = MultiLaunch::new();
        for Site {
            stream, mailbox, ..
        } in order.map(|index| &sites[index])
        {
            mailbox.post(&all.on(stream), one_thread(), value)?;
        }
        all.launch()
    };
    // That a graph is being recorded meanwhile changes nothing for these streams.
    Graph::from_fn(&rig.device, |_| {
        thread::scope(|scope| {
            let other = scope.spawn(|| (0..300).try_for_each(|_| post_to_all([0, 1], 1)));
            let own = (0..300).try_for_each(|_| post_to_all([1, 0], 2));
            own.and(other.join().unwrap())
        })
    })?;
    for Site {
        stream,
        mailbox,
        out,
        ..
    } in &mut sites
    {
        mailbox.collect(stream, one_thread(), out)?;
    }
    assert_eq!(sites[0].result()?, sites[1].result()?);
    Ok(())
}

/// Each site adds `value` and its rank, with `blocks[rank]` blocks.
fn sum_across(
    sites: &mut [Site],
    slots: &PinnedBuffer<u32>,
    value: u32,
    blocks: [u32; 2],
) -> Result<()> {
    let (all, ranks) = (MultiLaunch::new(), sites.len() as u32);
    for (
        rank,
        Site {
            stream, nodes, out, ..
        },
    ) in sites.iter_mut().enumerate().rev()
    {
        let (target, config) = (all.on(stream), LaunchConfig::new(blocks[rank], 64));
        let (slots, rank) = (slots.as_ptr(), rank as u32);
        // SAFETY: there is a slot for each rank, and the devices run together.
        unsafe {
            nodes.sum_across_devices(&target, config, slots, out, rank, ranks, value + rank)
        }?;
    }
    all.launch_cooperative()
}

#[test]
fn a_kernel_synchronises_across_devices() -> Result<()> {
    let rig = Rig::new()?;
    let mut sites = Vec::from(two_sites(&rig)?);
    sites.truncate(Device::count()?);
    let mut slots = PinnedBuffer::zeros(&rig.device, 2)?;
    let feature = Feature::MultiDeviceCooperativeLaunch;
    if !rig.has(feature, || sum_across(&mut sites, &slots, 1, [2, 2])) {
        return Ok(());
    }
    for value in [10, 20] {
        delay(&rig.stream)?;
        rig.stream.fill(&mut slots, 0)?;
        sum_across(&mut sites, &slots, value, [2, 2])?;
        let expected: u32 = (value..).take(sites.len()).sum();
        for site in sites.iter().rev() {
            assert_eq!(site.result()?, expected);
        }
    }
    Ok(())
}

/// A release that would start the first grid and refuse the second must start neither.
#[test]
fn a_cooperative_launch_that_skips_a_device_runs_whole_or_not_at_all() {
    on_each_stack("gfx90a,gfx90a,gfx90a", |stack| {
        let devices = [0, 2].map(|ordinal| Device::new(ordinal).unwrap());
        if !devices[0].supports(Feature::MultiDeviceCooperativeLaunch) {
            return;
        }
        let mut sites = devices.each_ref().map(|device| Site::new(device).unwrap());
        let slots = PinnedBuffer::zeros(&devices[0], 2).unwrap();
        let launched = sum_across(&mut sites, &slots, 10, [1, 1]);
        let sum = if stack >= Stack::Hip7 {
            assert_refused(
                launched,
                &["device 2 but not device 1", "HIP_VISIBLE_DEVICES"],
            );
            0
        } else {
            launched.map(|()| 21).unwrap()
        };
        assert_eq!(sites.map(|site| site.result().unwrap()), [sum; 2]);
    });
}

#[test]
fn cooperative_launches_that_could_never_meet_are_refused() -> Result<()> {
    let rig = Rig::new()?;
    let slots = PinnedBuffer::zeros(&rig.device, 2)?;
    let mut twins = [Site::new(&rig.device)?, Site::new(&rig.device)?];
    let mut on_one_device = || sum_across(&mut twins, &slots, 1, [1, 1]);
    if !rig.has(Feature::MultiDeviceCooperativeLaunch, &mut on_one_device) {
        return Ok(());
    }
    assert_refused(on_one_device(), &["give each device one"]);
    twins[0].stream = rig.device.default_stream()?;
    assert_refused(
        sum_across(&mut twins[..1], &slots, 1, [1, 1]),
        &["default stream"],
    );
    if rig.second_device()?.is_some() {
        let mut sites = two_sites(&rig)?;
        assert_refused(
            sum_across(&mut sites, &slots, 1, [1, 2]),
            &["the same kernel"],
        );
        assert_refused(
            sum_across(&mut sites, &slots, 1, [1 << 16; 2]),
            &["do not fit"],
        );
    }
    assert_eq!(*slots.read()?, [0, 0]);
    rig.assert_usable()
}

#[test]
fn cooperative_launches_share_only_what_none_of_them_writes() -> Result<()> {
    let rig = Rig::new()?;
    let [a, b] = two_sites(&rig)?;
    let feature = Feature::MultiDeviceCooperativeLaunch;
    if rig.second_device()?.is_none() || !rig.device.supports(feature) {
        return Ok(());
    }
    let mut cells = PinnedBuffer::from_slice(&rig.device, &[1, 0, 0])?;
    // Each launch is a cell to read and a cell to write.
    let mut launch = |launches: [(usize, usize); 2]| {
        let all = MultiLaunch::new();
        for (site, (from, to)) in [&a, &b].into_iter().zip(launches) {
            let mut cells: Vec<_> = cells.chunks_mut(1).collect();
            let [from, to] = cells.get_disjoint_mut([from, to]).unwrap();
            let target = all.on(&site.stream);
            (site.nodes).gather(&target, one_thread(), Some(from), None, None, to, 0, 0)?;
        }
        all.launch_cooperative()
    };
    assert_refused(launch([(0, 1), (0, 1)]), &["argument 3 would race"]);
    assert_refused(launch([(0, 1), (1, 2)]), &["argument 0 would race"]);
    assert_refused(launch([(1, 2), (0, 1)]), &["argument 3 would race"]);
    launch([(0, 1), (0, 2)])?;
    assert_eq!(*cells.read()?, [1, 3, 3]);
    Ok(())
}
