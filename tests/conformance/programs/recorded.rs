//! Random closures for `Graph::from_fn`, which are updated, cloned, nested and replayed at random.
//!
//! The model gives every buffer a vector of its own, so it shows any sharing that should not be.

use std::collections::HashMap;
use std::ops::Range;

use fastrand::Rng;
use hip_rt::{DeviceBuffer, Graph, LaunchConfig, Result, Stream};

use super::actor::compare;
use super::{Outcome, Site};

const ROUNDS: usize = 14;
const MOST_GRAPHS: usize = 3;
const MOST_CALLS: usize = 14;

/// Buffers that are never dropped, so that closures of one shape often make the same calls.
const INPUTS: usize = 2;

/// A number for a buffer, and some of its elements.
type Part = (usize, Range<usize>);

#[derive(Clone)]
enum Effect {
    Set(Part, Vec<u32>),
    Copy(Part, Part),
    Mix(Part, Part, u32),
}

#[derive(Clone)]
struct Modelled {
    graph: Graph,
    effects: Vec<Effect>,
    shape: u64,
}

struct Held {
    memory: DeviceBuffer<u32>,
    part: Part,
}

struct Program<'a> {
    site: &'a Site,
    random: Rng,
    held: Vec<Held>,
    models: HashMap<usize, Vec<u32>>,
}

pub fn play(site: &Site, seed: u64) -> Outcome {
    let mut program = Program {
        site,
        random: Rng::with_seed(seed),
        held: Vec::new(),
        models: HashMap::new(),
    };
    for _ in 0..INPUTS {
        let effect = program.allocate(program.site.streams.first().unwrap(), 300, 0)?;
        program.apply(&[effect]);
    }
    let mut graphs = Vec::new();
    for _ in 0..ROUNDS {
        program.round(&mut graphs)?;
    }
    (0..program.held.len()).try_for_each(|index| program.check(index))
}

impl Program<'_> {
    fn round(&mut self, graphs: &mut Vec<Modelled>) -> Outcome {
        let chosen = self.random.choice(0..graphs.len());
        let mut own = chosen.map(|index| graphs.swap_remove(index));
        match self.random.u8(..12) {
            0 => graphs.extend(own.take()),
            1 => graphs.extend(own.clone()),
            2 => own = None,
            3 => own
                .iter_mut()
                .try_for_each(|own| self.fail_to_update(own))?,
            _ => {}
        }
        match self.random.u8(..4) {
            0 => self.held.truncate(INPUTS + 2),
            1 => self.held.truncate(INPUTS),
            _ => {}
        }
        let own = self.record(own, graphs.first())?;
        self.replay(&own)?;
        graphs.truncate(MOST_GRAPHS - 1);
        graphs.push(own);

        for _ in 0..self.random.usize(..3) {
            let any = self.random.usize(..graphs.len());
            self.replay(&graphs[any])?;
        }
        // Waiting hides missing order, but a later replay may hide a wrong value.
        if self.random.u8(..3) == 0 {
            (0..self.held.len()).try_for_each(|index| self.check(index))?;
        }
        Ok(())
    }

    fn record(&mut self, old: Option<Modelled>, child: Option<&Modelled>) -> Result<Modelled> {
        let kept_shape = old.as_ref().filter(|_| self.random.u8(..4) != 0);
        let (shape, device) = (
            kept_shape.map_or(self.random.u64(..), |old| old.shape),
            &self.site.device,
        );
        let record = |stream: &Stream| self.calls(stream, shape, child);
        let (graph, effects) = match old {
            Some(Modelled { mut graph, .. }) => {
                graph.update_from_fn(record).map(|new| (graph, new))?
            }
            None => Graph::from_fn(device, record)?,
        };
        Ok(Modelled {
            graph,
            effects,
            shape,
        })
    }

    fn fail_to_update(&mut self, own: &mut Modelled) -> Outcome {
        let first_new = self.models.len();
        let failed = own.graph.update_from_fn(|stream| {
            self.calls(stream, own.shape, None)?;
            stream.synchronize()
        });
        assert!(failed.is_err());
        self.held.retain(|held| held.part.0 < first_new);
        self.replay(own)
    }

    fn calls(
        &mut self,
        stream: &Stream,
        shape: u64,
        child: Option<&Modelled>,
    ) -> Result<Vec<Effect>> {
        let (mut shape, mut effects) = (Rng::with_seed(shape), Vec::new());
        for _ in 0..shape.usize(..=MOST_CALLS) {
            let (choice, len) = (shape.u8(..20), shape.usize(1..500));
            // The newest buffers are likeliest, as in a chain of layers.
            let [one, other] =
                [3, 6].map(|depth| self.held.len().saturating_sub(shape.usize(1..=depth)));
            match choice {
                0..=6 => effects.push(self.allocate(stream, len, choice)?),
                7..=11 if one >= INPUTS => drop(self.held.remove(one)),
                12 if one >= INPUTS => self.split(one, len),
                13 => {
                    for child in child.iter().filter(|child| child.effects.len() < 40) {
                        child.graph.launch(stream)?;
                        effects.extend_from_slice(&child.effects);
                    }
                }
                _ => effects.extend(self.combine(stream, [other, one], choice % 3 == 0)?),
            }
        }
        Ok(effects)
    }

    /// Mostly the same as last time, so that an update finds both equal and changed calls.
    fn salt(&mut self) -> u32 {
        self.random.u32(..8).saturating_sub(5)
    }

    fn allocate(&mut self, stream: &Stream, len: usize, how: u8) -> Result<Effect> {
        let (salt, part) = (self.salt(), (self.models.len(), 0..len));
        let (memory, values) = match how % 3 {
            0 => {
                let values: Vec<_> = (salt..).take(len).collect();
                (stream.upload(&values)?, values)
            }
            1 => (stream.zeros(len)?, vec![0; len]),
            _ => {
                let mut memory = stream.alloc(len)?;
                stream.fill(&mut memory, salt + 77)?;
                (memory, vec![salt + 77; len])
            }
        };
        self.models.insert(part.0, vec![u32::MAX; len]);
        self.held.push(Held {
            memory,
            part: part.clone(),
        });
        Ok(Effect::Set(part, values))
    }

    fn split(&mut self, index: usize, at: usize) {
        let Held { memory, part } = &mut self.held[index];
        let at = at % (memory.len() + 1);
        let rest = Held {
            memory: memory.split_off(at),
            part: (part.0, part.1.start + at..part.1.end),
        };
        part.1.end = rest.part.1.start;
        self.held.push(rest);
    }

    fn combine(
        &mut self,
        stream: &Stream,
        ends: [usize; 2],
        is_copy: bool,
    ) -> Result<Option<Effect>> {
        let salt = self.salt();
        let Ok([from, to]) = self.held.get_disjoint_mut(ends) else {
            return Ok(None);
        };
        let len = from.memory.len().min(to.memory.len());
        let [source, target] =
            [&from.part, &to.part].map(|(id, all)| (*id, all.start..all.start + len));
        let (from, to) = (&from.memory.slice(..len), &mut to.memory.slice_mut(..len));
        if is_copy {
            return stream
                .copy(from, to)
                .map(|()| Some(Effect::Copy(source, target)));
        }
        let config = LaunchConfig::cover(len, 64);
        (self.site.kernels).mix(stream, config, from, to, salt, len as u32)?;
        Ok(Some(Effect::Mix(source, target, salt)))
    }

    fn any_stream(&mut self) -> Stream {
        self.random.choice(&self.site.streams).unwrap().clone()
    }

    fn replay(&mut self, modelled: &Modelled) -> Outcome {
        self.apply(&modelled.effects);
        Ok(modelled.graph.launch(&self.any_stream())?)
    }

    fn apply(&mut self, effects: &[Effect]) {
        for effect in effects {
            let (to, values) = match effect {
                Effect::Set(to, values) => (to, values.clone()),
                Effect::Copy(from, to) => (to, self.model(from).to_vec()),
                Effect::Mix(from, to, salt) => {
                    let from = self.model(from).to_vec();
                    let mix =
                        |(to, from): (&u32, u32)| to.wrapping_mul(31).wrapping_add(from ^ salt);
                    (to, self.model(to).iter().zip(from).map(mix).collect())
                }
            };
            self.model(to).copy_from_slice(&values);
        }
    }

    fn model(&mut self, (id, range): &Part) -> &mut [u32] {
        &mut self.models.get_mut(id).unwrap()[range.clone()]
    }

    fn check(&mut self, index: usize) -> Outcome {
        let found = self.any_stream().download(&self.held[index].memory)?;
        compare(&found, self.model(&self.held[index].part.clone()))
    }
}
