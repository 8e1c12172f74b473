//! Graphs in random programs: built, changed, replayed and dropped among the other actions.

use std::collections::HashMap;
use std::ops::Range;

use hip_rt::{Graph, GraphBuilder, LaunchConfig, Node};

use super::Outcome;
use super::actor::{Actor, Memory, Slot};

const MOST_GRAPHS: usize = 2;
const MOST_NODES: usize = 7;

#[derive(Default)]
pub struct Graphs {
    all: Vec<Modelled>,
    /// By address, the models of dropped buffers, which a graph may still use.
    pub orphans: HashMap<u64, Vec<u32>>,
}

#[derive(Clone)]
struct Modelled {
    graph: Graph,
    device: usize,
    nodes: Vec<ModelledNode>,
}

#[derive(Clone)]
struct ModelledNode {
    node: Node,
    enabled: bool,
    /// Several for a child graph.
    effects: Vec<Effect>,
}

/// Changes each element of `to`, given the element of `from` and the salt.
#[derive(Clone)]
struct Effect {
    from: Part,
    to: Part,
    salt: u32,
    change: fn(u32, u32, u32) -> u32,
}

/// The address of a slot, and some of its elements.
type Part = (u64, Range<usize>);

/// Makes a random call on a builder or an update, which share no trait but for launches.
macro_rules! random_call {
    ($actor:expr, $device:expr, $target:expr) => {{
        let (kernels, target) = (&$actor.world.sites[$device].kernels, $target);
        let (salt, choice) = ($actor.random.u32(..), $actor.random.u8(..6));
        let Some([(source, from), (index, to)]) = pick_parts($actor, $device) else {
            return Ok(());
        };
        let (config, len) = (LaunchConfig::cover(to.len(), 64), to.len() as u32);
        let part =
            |index: usize, range: &Range<_>| ($actor.slots[index].memory.address(), range.clone());
        let parts = (part(source, &from), part(index, &to));
        let (output, change): (_, fn(_, _, _) -> _) =
            match $actor.slots.get_disjoint_mut([source, index]) {
                Ok([source, slot]) => {
                    let (from, to) = (&source.memory.slice(from), &mut slot.memory.slice_mut(to));
                    match choice {
                        0..=3 => (kernels.mix(target, config, from, to, salt, len)?, mix),
                        _ => (target.copy(from, to)?, |_, from, _| from),
                    }
                }
                Err(_) => {
                    let memory = &mut $actor.slots[index].memory;
                    let is_on_host = matches!(memory, Memory::Pinned(_) | Memory::Managed(_));
                    let data = &mut memory.slice_mut(to);
                    let on_host = move |data: &mut [u32]| {
                        data.iter_mut()
                            .for_each(|value| *value = scramble(*value, 0, salt));
                    };
                    match choice {
                        0..=1 => (target.fill(data, salt)?, |_, _, salt| salt),
                        2..=3 if is_on_host => (target.add_callback_with(data, on_host)?, scramble),
                        _ => (kernels.scramble(target, config, data, salt, len)?, scramble),
                    }
                }
            };
        let (from, to) = parts;
        (
            output,
            Effect {
                from,
                to,
                salt,
                change,
            },
        )
    }};
}

fn mix(to: u32, from: u32, salt: u32) -> u32 {
    to.wrapping_mul(31).wrapping_add(from ^ salt)
}

fn scramble(to: u32, _: u32, salt: u32) -> u32 {
    to.wrapping_mul(33) ^ salt
}

/// A source and a writable target of one length, in slots that the device reaches.
fn pick_parts(actor: &mut Actor<'_>, device: usize) -> Option<[(usize, Range<usize>); 2]> {
    let in_reach = |slot: &Slot<'_>| slot.home.is_none_or(|home| home == device);
    let target = actor.slot(|slot| in_reach(slot) && slot.memory.is_writable())?;
    let source = actor.slot(in_reach)?;
    let wholes = [source, target].map(|index| (index, actor.slots[index].model.len()));
    let len = actor.part_of(target).len().min(wholes[0].1);
    Some(wholes.map(|(index, whole)| (index, actor.somewhere(len, whole))))
}

/// Takes a graph out, so that the actor can be used beside it.
fn with_graph(
    actor: &mut Actor<'_>,
    work: impl FnOnce(&mut Actor<'_>, &mut Modelled) -> Outcome,
) -> Outcome {
    let Some(index) = actor.random.choice(0..actor.graphs.all.len()) else {
        return Ok(());
    };
    let mut modelled = actor.graphs.all.swap_remove(index);
    work(actor, &mut modelled)?;
    actor.graphs.all.push(modelled);
    Ok(())
}

/// It may take the place of a graph whose replays are in flight.
pub fn build(actor: &mut Actor<'_>) -> Outcome {
    let device = actor.lane(None).device;
    let (builder, mut nodes) = (actor.world.sites[device].device.graph(), Vec::new());
    for _ in 0..actor.random.usize(1..=MOST_NODES) {
        add_node(actor, device, &builder, &mut nodes)?;
    }
    let graph = builder.build()?;
    actor.graphs.all.truncate(MOST_GRAPHS - 1);
    actor.graphs.all.push(Modelled {
        graph,
        device,
        nodes,
    });
    replay(actor)
}

fn add_node(
    actor: &mut Actor<'_>,
    device: usize,
    builder: &GraphBuilder,
    nodes: &mut Vec<ModelledNode>,
) -> Outcome {
    let child = actor.graphs.all.iter().find(|other| other.device == device);
    let (node, effects) = match child.filter(|_| actor.random.u8(..12) == 0) {
        Some(child) => (
            builder.child(&child.graph)?,
            child.effects().cloned().collect(),
        ),
        None => {
            let (node, effect) = random_call!(actor, device, builder);
            (node, vec![effect])
        }
    };
    nodes.push(ModelledNode {
        node,
        enabled: true,
        effects,
    });
    Ok(())
}

pub fn change(actor: &mut Actor<'_>) -> Outcome {
    with_graph(actor, |actor, modelled| {
        let Some(own) = actor.random.choice(&mut modelled.nodes) else {
            return Ok(());
        };
        if actor.random.u8(..4) == 0 {
            own.enabled = !own.enabled;
            return Ok(modelled.graph.set_enabled(own.node, own.enabled)?);
        }
        let update = modelled.graph.update(own.node);
        let ((), effect) = random_call!(actor, modelled.device, &update);
        own.effects = vec![effect];
        Ok(())
    })?;
    replay(actor)
}

pub fn replay(actor: &mut Actor<'_>) -> Outcome {
    with_graph(actor, |actor, modelled| {
        if actor.random.u8(..16) == 0 {
            *modelled = modelled.clone();
        }
        // A graph keeps no memory for an empty slice, so its address may be another slot's by now.
        for effect in modelled.effects().filter(|effect| !effect.to.1.is_empty()) {
            let from = model_of(actor, &effect.from).to_vec();
            for (to, from) in model_of(actor, &effect.to).iter_mut().zip(from) {
                *to = (effect.change)(*to, from, effect.salt);
            }
        }
        Ok(modelled.graph.launch(&actor.lane(Some(modelled.device)))?)
    })
}

fn model_of<'a>(actor: &'a mut Actor<'_>, (address, range): &Part) -> &'a mut [u32] {
    let slot = (actor.slots.iter_mut()).find(|slot| slot.memory.address() == *address);
    let orphan = actor.graphs.orphans.get_mut(address);
    let model = slot.map(|slot| &mut slot.model).or(orphan);
    &mut model.expect("a buffer is live or was dropped")[range.clone()]
}

impl Modelled {
    fn effects(&self) -> impl Iterator<Item = &Effect> {
        let enabled = self.nodes.iter().filter(|node| node.enabled);
        enabled.flat_map(|node| &node.effects)
    }
}
