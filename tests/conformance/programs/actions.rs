//! What a random program can do. An action that finds nothing to work on does nothing.

use std::ops::Range;
use std::sync::Arc;
use std::thread;

use fastrand::Rng;
use hip_rt::{DeviceSlice, LaunchConfig, ManagedBuffer, PinnedBuffer};

use super::actor::{Actor, Lane, Memory, Slot, compare};
use super::{Outcome, graphs};

type Action = fn(&mut Actor<'_>) -> Outcome;

/// With their weights. Those that make the host wait are rare, as they hide missing order.
const ACTIONS: &[(u32, Action)] = &[
    (14, new_buffer),
    (4, drop_buffer),
    (16, mix),
    (8, scramble),
    (14, copy),
    (6, fill),
    (6, upload),
    (4, start_download),
    (1, download),
    (3, read_on_host),
    (3, write_on_host),
    (2, new_stream),
    (1, drop_stream),
    (2, record_event),
    (2, use_event),
    (1, callback),
    (1, tidy_up),
    (2, fork),
    (4, graphs::build),
    (6, graphs::change),
    (4, graphs::replay),
];

const MOST_BUFFERS: usize = 5;
const THREADS: usize = 3;
const ACTIONS_PER_THREAD: usize = 8;

pub fn pick(random: &mut Rng) -> Action {
    let total: u32 = ACTIONS.iter().map(|&(weight, _)| weight).sum();
    let mut rest = random.u32(..total);
    for &(weight, action) in ACTIONS {
        match rest.checked_sub(weight) {
            Some(less) => rest = less,
            None => return action,
        }
    }
    unreachable!("the weights add up to the total")
}

fn new_buffer(actor: &mut Actor<'_>) -> Outcome {
    if actor.slots.len() >= MOST_BUFFERS {
        return Ok(());
    }
    let lane = actor.lane(None);
    let len = actor.random.usize(1..200);
    let (mut model, device) = (actor.values(len), lane.device());
    let home = Some(lane.device);
    let (memory, home) = match actor.random.u8(..9) {
        0..=2 => (Memory::Device(lane.upload(&model)?), home),
        3..=4 => {
            model.fill(0);
            (Memory::Device(lane.zeros(len)?), home)
        }
        5..=6 => (
            Memory::Pinned(PinnedBuffer::from_slice(device, &model)?),
            None,
        ),
        7 => (
            Memory::Managed(ManagedBuffer::from_slice(device, &model)?),
            None,
        ),
        _ => (
            Memory::Pinned(PinnedBuffer::register(device, model.clone())?),
            home,
        ),
    };
    actor.slots.push(Slot {
        memory,
        model,
        home,
    });
    Ok(())
}

/// Its work may still be in flight when the next buffer gets its memory.
fn drop_buffer(actor: &mut Actor<'_>) -> Outcome {
    if let Some(index) = actor.slot(|slot| !matches!(slot.memory, Memory::Part(_))) {
        let Slot { memory, model, .. } = actor.slots.swap_remove(index);
        actor.graphs.orphans.insert(memory.address(), model);
    }
    Ok(())
}

/// Disjoint memory of one length, with the models of both.
struct Pair<'p> {
    from: &'p DeviceSlice<u32>,
    to: &'p mut DeviceSlice<u32>,
    from_model: &'p [u32],
    to_model: &'p mut [u32],
}

/// Finds a pair in two slots or in one, and a stream whose kernels can take it if `for_kernel`.
fn with_pair(
    actor: &mut Actor<'_>,
    for_kernel: bool,
    work: impl FnOnce(&Lane<'_>, Pair<'_>) -> Outcome,
) -> Outcome {
    let Some(target) = actor.writable_slot() else {
        return Ok(());
    };
    let home = actor.slots[target].home;
    let in_reach = |slot: &Slot<'_>| !for_kernel || home.zip(slot.home).is_none_or(|(a, b)| a == b);
    let source = actor.slot(in_reach).unwrap_or(target);
    let lane = actor.lane(home.or(actor.slots[source].home).filter(|_| for_kernel));

    let [from_len, to_len] = [source, target].map(|index| actor.slots[index].model.len());
    let (from, to) = if source == target {
        let mid = actor.random.usize(..=to_len);
        let len = actor.random.usize(..=mid.min(to_len - mid));
        let (low, high) = (mid - len..mid, to_len - len..to_len);
        if actor.random.bool() {
            (low, high)
        } else {
            (high, low)
        }
    } else {
        let len = actor.part_of(target).len().min(from_len);
        (actor.somewhere(len, from_len), actor.somewhere(len, to_len))
    };
    let from_model = &actor.slots[source].model[from.clone()].to_vec();

    let Ok([source, target]) = actor.slots.get_disjoint_mut([source, target]) else {
        let Slot { memory, model, .. } = &mut actor.slots[target];
        let mid = from.start.max(to.start);
        let (mut low, mut high) = memory.split_at_mut(mid);
        let shifted = |range: &Range<usize>| range.start - mid..range.end - mid;
        let (from, mut to_view) = match from.start < to.start {
            true => (low.slice(from), high.slice_mut(shifted(&to))),
            false => (high.slice(shifted(&from)), low.slice_mut(to.clone())),
        };
        let (from, to_model, to) = (&*from, &mut model[to], &mut *to_view);
        return work(
            &lane,
            Pair {
                from,
                to,
                from_model,
                to_model,
            },
        );
    };
    let (from, to_model) = (&source.memory.slice(from), &mut target.model[to.clone()]);
    let to = &mut target.memory.slice_mut(to);
    work(
        &lane,
        Pair {
            from,
            to,
            from_model,
            to_model,
        },
    )
}

/// Finds part of a slot with its model, and a stream that can write it.
fn with_part(
    actor: &mut Actor<'_>,
    work: impl FnOnce(&Lane<'_>, &mut DeviceSlice<u32>, &mut [u32]) -> Outcome,
) -> Outcome {
    let Some(index) = actor.writable_slot() else {
        return Ok(());
    };
    let (part, lane) = (actor.part_of(index), actor.lane(actor.slots[index].home));
    let Slot { memory, model, .. } = &mut actor.slots[index];
    work(&lane, &mut memory.slice_mut(part.clone()), &mut model[part])
}

fn cover(len: usize) -> LaunchConfig {
    LaunchConfig::cover(len, 64)
}

fn mix(actor: &mut Actor<'_>) -> Outcome {
    let (world, salt) = (actor.world, actor.random.u32(..));
    with_pair(actor, true, |lane, pair| {
        for (to, from) in pair.to_model.iter_mut().zip(pair.from_model) {
            *to = to.wrapping_mul(31).wrapping_add(from ^ salt);
        }
        let (kernels, len) = (&world.sites[lane.device].kernels, pair.to.len());
        Ok(kernels.mix(&**lane, cover(len), pair.from, pair.to, salt, len as u32)?)
    })
}

fn scramble(actor: &mut Actor<'_>) -> Outcome {
    let (world, salt) = (actor.world, actor.random.u32(..));
    with_part(actor, |lane, data, model| {
        for value in model {
            *value = value.wrapping_mul(33) ^ salt;
        }
        let (kernels, len) = (&world.sites[lane.device].kernels, data.len());
        Ok(kernels.scramble(&**lane, cover(len), data, salt, len as u32)?)
    })
}

fn copy(actor: &mut Actor<'_>) -> Outcome {
    with_pair(actor, false, |lane, pair| {
        pair.to_model.copy_from_slice(pair.from_model);
        Ok(lane.copy(pair.from, pair.to)?)
    })
}

fn fill(actor: &mut Actor<'_>) -> Outcome {
    let value = actor.random.u32(..);
    with_part(actor, |lane, data, model| {
        model.fill(value);
        Ok(lane.fill(data, value)?)
    })
}

fn upload(actor: &mut Actor<'_>) -> Outcome {
    let mut random = actor.random.fork();
    with_part(actor, |lane, data, model| {
        model.fill_with(|| random.u32(..));
        Ok(lane.upload_into(model, data)?)
    })
}

/// It is checked at the end, so it reads the model's past without making the host wait now.
fn start_download(actor: &mut Actor<'_>) -> Outcome {
    if let Some(index) = actor.slot(|_| true) {
        let (part, lane) = (actor.part_of(index), actor.lane(actor.slots[index].home));
        let Slot { memory, model, .. } = &actor.slots[index];
        let download = lane.download_async(&memory.slice(part.clone()))?;
        if actor.random.u8(..4) != 0 {
            actor.downloads.push((download, model[part].to_vec()));
        }
    }
    Ok(())
}

fn download(actor: &mut Actor<'_>) -> Outcome {
    actor
        .slot(|_| true)
        .map_or(Ok(()), |index| actor.check(index))
}

fn read_on_host(actor: &mut Actor<'_>) -> Outcome {
    fn read(memory: &Memory<'_>, model: &[u32]) -> Outcome {
        match memory {
            Memory::Pinned(buffer) => compare(&buffer.read()?, model),
            Memory::Managed(buffer) => compare(&buffer.read()?, model),
            Memory::Shared(memory) => read(memory, model),
            Memory::Device(_) | Memory::Part(_) => Ok(()),
        }
    }
    let slot = actor.slot(|slot| !matches!(slot.memory, Memory::Device(_)));
    slot.map_or(Ok(()), |index| {
        read(&actor.slots[index].memory, &actor.slots[index].model)
    })
}

fn write_on_host(actor: &mut Actor<'_>) -> Outcome {
    let on_host = |slot: &Slot<'_>| matches!(slot.memory, Memory::Pinned(_) | Memory::Managed(_));
    let Some(index) = actor.slot(on_host) else {
        return Ok(());
    };
    let part = actor.part_of(index);
    let values = actor.values(part.len());
    let Slot { memory, model, .. } = &mut actor.slots[index];
    let mut guard = match memory {
        Memory::Pinned(buffer) => buffer.write()?,
        Memory::Managed(buffer) => buffer.write()?,
        _ => unreachable!("it was picked for being on the host"),
    };
    guard[part.clone()].copy_from_slice(&values);
    model[part].copy_from_slice(&values);
    compare(&guard, model)
}

fn new_stream(actor: &mut Actor<'_>) -> Outcome {
    let lane = actor.lane(None);
    let stream = lane.device().stream()?;
    actor.streams.push((lane.device, Arc::new(stream)));
    Ok(())
}

fn drop_stream(actor: &mut Actor<'_>) -> Outcome {
    actor.streams.pop();
    Ok(())
}

fn record_event(actor: &mut Actor<'_>) -> Outcome {
    let event = actor.lane(None).record()?;
    actor.events.push(event);
    Ok(())
}

fn use_event(actor: &mut Actor<'_>) -> Outcome {
    let Some(event) = actor.events.pop() else {
        return Ok(());
    };
    match actor.random.u8(..4) {
        0 => event.synchronize()?,
        1 => _ = event.is_finished()?,
        _ => actor.lane(None).wait(&event)?,
    }
    Ok(())
}

/// The callback drops a buffer, on the runtime's thread.
fn callback(actor: &mut Actor<'_>) -> Outcome {
    let lane = actor.lane(None);
    let buffer = lane.zeros::<u32>(100)?;
    Ok(lane.add_callback(move || drop(buffer))?)
}

fn tidy_up(actor: &mut Actor<'_>) -> Outcome {
    let lane = actor.lane(None);
    let device = &actor.world.sites[lane.device].device;
    match actor.random.u8(..4) {
        0 => lane.synchronize()?,
        1 => device.synchronize()?,
        _ => device.trim()?,
    }
    Ok(())
}

/// Runs threads that all read some buffers, and each write their own part of the others.
fn fork(actor: &mut Actor<'_>) -> Outcome {
    if !actor.is_root {
        return Ok(());
    }
    let mut children = [(); THREADS].map(|()| Actor {
        is_root: false,
        streams: actor.streams.clone(),
        events: actor.events.clone(),
        ..Actor::new(actor.world, actor.random.u64(..))
    });
    let mut split_models = Vec::new();
    for Slot {
        memory,
        model,
        home,
    } in &mut actor.slots
    {
        let slot = |memory, model: &[u32]| Slot {
            memory,
            model: model.to_vec(),
            home: *home,
        };
        if actor.random.u8(..3) == 0 {
            let memory = &*memory;
            for child in &mut children {
                child.slots.push(slot(Memory::Shared(memory), model));
            }
        } else {
            let size = model.len().div_ceil(THREADS);
            let parts = memory.chunks_mut(size).zip(model.chunks_mut(size));
            for (child, (part, model)) in children.iter_mut().zip(parts) {
                child.slots.push(slot(Memory::Part(part), model));
                split_models.push((child.slots.last().unwrap().memory.address(), model));
            }
        }
    }
    thread::scope(|scope| {
        let threads =
            (children.each_mut()).map(|child| scope.spawn(|| child.act(ACTIONS_PER_THREAD)));
        threads
            .into_iter()
            .try_for_each(|thread| thread.join().unwrap())
    })?;
    let slots: Vec<_> = children.iter().flat_map(|child| &child.slots).collect();
    for (address, model) in split_models {
        let slot = slots.iter().find(|slot| slot.memory.address() == address);
        model.copy_from_slice(&slot.expect("threads keep their parts").model);
    }
    Ok(())
}
