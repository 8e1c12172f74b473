//! Copy nodes keep to their edges, whatever is at their ends.

use std::ops::DerefMut;

use hip_rt::{Device, DeviceSlice, Error, Feature, GrowableBuffer, PinnedBuffer, Pitched, Result};

use super::{Mailbox, Nodes, SLOW, one_thread};
use crate::support::{Rig, assert_refused};

type Memory = Box<dyn DerefMut<Target = DeviceSlice<u32>>>;

fn kinds_of_memory(own: &Device, other: Option<&Device>) -> Result<Vec<Memory>> {
    let mut kinds: Vec<Memory> = vec![Box::new(PinnedBuffer::register(own, vec![0; 3])?)];
    for device in [own].into_iter().chain(other) {
        kinds.push(Box::new(device.stream()?.zeros(3)?));
        kinds.push(Box::new(PinnedBuffer::zeros(device, 3)?));
    }
    if own.supports(Feature::VirtualMemory) {
        let mut growable = GrowableBuffer::new(own, 3)?;
        growable.resize(&own.stream()?, 3, 0)?;
        kinds.push(Box::new(growable));
    }
    Ok(kinds)
}

/// HIP gives some of these copies to another device's stream, so the graph is on the last device.
#[test]
fn a_copy_runs_between_its_neighbours_for_every_pair_of_ends() -> Result<()> {
    let rig = Rig::new()?;
    let device = rig.second_device()?.unwrap_or(rig.device.clone());
    let peer = Some(&rig.device).filter(|peer| device.enable_peer_access(peer).is_ok());
    let (stream, nodes) = (device.stream()?, Nodes::on(&device)?);
    let (mut sources, mut targets) = (
        kinds_of_memory(&device, peer)?,
        kinds_of_memory(&device, peer)?,
    );
    let (mut out, one, kinds) = (stream.zeros(1)?, one_thread(), sources.len());
    for case in 0..2 * kinds * kinds {
        let (is_pitched, salt) = (case % 2 == 1, case as u32 + 1);
        let (from, to) = (
            &mut **sources[case / 2 % kinds],
            &mut **targets[case / 2 / kinds],
        );
        let builder = device.graph();
        nodes.gather(
            &builder,
            one,
            None,
            None,
            None,
            &mut from.slice_mut(2..),
            salt,
            SLOW / 4,
        )?;
        let added = match is_pitched {
            true => builder.copy_pitched(
                &Pitched::new(&*from, (1, 2), 2)?,
                &mut Pitched::new(&mut *to, (1, 2), 2)?,
            ),
            false => builder.copy(from, to),
        };
        if let Err(Error::WrongDevice { .. }) = added {
            assert!(from.device() != &device || to.device() != &device);
            continue;
        }
        added?;
        nodes.gather(
            &builder,
            one,
            Some(&to.slice(2..)),
            None,
            None,
            &mut out,
            0,
            0,
        )?;
        builder.build()?.launch(&stream)?;
        assert_eq!(
            stream.download(&out)?,
            [3 * salt],
            "case {case} of {kinds} kinds"
        );
    }
    Ok(())
}

#[test]
fn copies_of_a_variable_are_ordered_with_its_kernels() -> Result<()> {
    let rig = Rig::new()?;
    let (stream, nodes, post) = (
        &rig.stream,
        Nodes::on(&rig.device)?,
        Mailbox::on(&rig.device)?,
    );
    let (mut first, mut out) = (stream.zeros(1)?, stream.zeros::<u32>(2)?);
    let (builder, one) = (rig.device.graph(), one_thread());
    nodes.gather(&builder, one, None, None, None, &mut first, 4, SLOW)?;
    let input = builder.copy_to_global(&first, &post.mailbox())?;
    post.collect(&builder, one, &mut out.slice_mut(..1))?;
    post.post(&builder, one, 9)?;
    let output = builder.copy_from_global(&post.mailbox(), &mut out.slice_mut(1..))?;
    assert_refused(
        builder.copy_to_global(&out, &post.mailbox()),
        &["4 bytes", "is 8"],
    );
    let mut graph = builder.build()?;
    graph.launch(stream)?;
    assert_eq!(stream.download(&out)?, [4, 9]);

    // Only the graph keeps this module.
    let (other, mut host) = (
        Mailbox::on(&rig.device)?,
        PinnedBuffer::from_slice(&rig.device, &[6u32])?,
    );
    graph
        .update(input)
        .copy_to_global(&host, &other.mailbox())?;
    graph
        .update(output)
        .copy_from_global(&other.mailbox(), &mut out.slice_mut(1..))?;
    drop(other);
    rig.device.trim()?;
    graph.launch(stream)?;
    assert_eq!(stream.download(&out)?, [9, 6]);

    stream.copy_to_global(&first, &post.mailbox())?;
    rig.device
        .stream()?
        .copy_from_global(&post.mailbox(), &mut host)?;
    assert_eq!(*host.read()?, [4]);
    Ok(())
}
