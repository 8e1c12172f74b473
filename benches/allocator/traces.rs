//! Programs that only allocate and drop, in steps of varying size.

use std::mem;

use fastrand::Rng;
use hip_rt::{DeviceBuffer, Result, Stream};

const MIB: usize = 1 << 20;

/// Steps come in sizes from a quarter of this, up to this.
const LARGEST: usize = 512;

pub struct Trace {
    pub name: &'static str,
    step: fn(&mut Meter<'_>, usize, &mut Rng) -> Result<()>,
}

pub const TRAINING: Trace = Trace {
    name: "training",
    step: training,
};
pub const KEYS: Trace = Trace {
    name: "a growing cache of keys",
    step: keys,
};
pub const RANDOM: Trace = Trace {
    name: "random sizes",
    step: random_sizes,
};
pub const CHURN: Trace = Trace {
    name: "random sizes and lives",
    step: churn,
};

/// When the first step of the largest size comes.
#[derive(Clone, Copy, Debug)]
pub enum Order {
    LargestFirst,
    Ascending,
    Shuffled,
}

pub const ORDERS: [Order; 3] = [Order::LargestFirst, Order::Ascending, Order::Shuffled];

#[derive(Debug)]
pub struct Outcome {
    /// The most that was reserved, over the most that was live.
    pub ratio: f64,
    /// The driver's allocations after the largest step.
    pub late_calls: u64,
}

impl Trace {
    /// Runs `steps` steps in `order`, and then as many again of random sizes.
    pub fn run(&self, stream: &Stream, order: Order, steps: usize, seed: u64) -> Result<Outcome> {
        let mut random = Rng::with_seed(seed);
        let mut sizes: Vec<_> = (0..2 * steps)
            .map(|_| random.usize(LARGEST / 4..LARGEST))
            .collect();
        let largest = match order {
            Order::LargestFirst => 0,
            Order::Shuffled => random.usize(1..steps),
            Order::Ascending => {
                sizes[..steps].sort_unstable();
                steps
            }
        };
        sizes[largest] = LARGEST;
        sizes.push(LARGEST);

        let device = stream.device();
        device.trim()?;
        let mut meter = Meter {
            stream,
            live: 0,
            most_live: 0,
            most_reserved: 0,
        };
        let mut settled = 0;
        for (index, size) in sizes.into_iter().enumerate() {
            (self.step)(&mut meter, size, &mut random)?;
            if index == largest {
                settled = device.memory_stats().device.misses;
            }
        }
        Ok(Outcome {
            ratio: meter.most_reserved as f64 / meter.most_live as f64,
            late_calls: device.memory_stats().device.misses - settled,
        })
    }
}

struct Meter<'a> {
    stream: &'a Stream,
    live: usize,
    most_live: usize,
    most_reserved: usize,
}

impl Meter<'_> {
    fn alloc(&mut self, bytes: usize) -> Result<DeviceBuffer<u8>> {
        let buffer = self.stream.alloc(bytes)?;
        let stats = self.stream.device().memory_stats().device;
        self.live += bytes;
        self.most_live = self.most_live.max(self.live);
        self.most_reserved = (self.most_reserved).max(stats.in_use_bytes + stats.cached_bytes);
        Ok(buffer)
    }

    fn drop(&mut self, buffers: impl IntoIterator<Item = DeviceBuffer<u8>>) {
        buffers.into_iter().for_each(|it| self.live -= it.len());
    }
}

/// Forward, each of 24 layers keeps four activations. Backward, it drops them.
fn training(meter: &mut Meter<'_>, tokens: usize, _: &mut Rng) -> Result<()> {
    const LAYERS: usize = 24;
    let (hidden, scores) = (tokens << 13, tokens * tokens * 32);
    let mut kept = Vec::new();
    for layer in 0..2 * LAYERS {
        let scratch = [meter.alloc(scores)?, meter.alloc(4 * hidden)?];
        if layer < LAYERS {
            for bytes in [hidden, scores, hidden, 4 * hidden] {
                kept.push(meter.alloc(bytes)?);
            }
        } else {
            meter.drop(kept.split_off(kept.len() - 4));
        }
        meter.drop(scratch);
    }
    meter.drop(kept);
    Ok(())
}

/// One sequence. Every few tokens, each of 16 layers replaces its keys with a longer copy.
fn keys(meter: &mut Meter<'_>, tokens: usize, _: &mut Rng) -> Result<()> {
    const TOKEN_BYTES: usize = 32 << 10;
    let layers = (0..16).map(|_| meter.alloc(TOKEN_BYTES));
    let mut layers = layers.collect::<Result<Vec<_>>>()?;
    for len in (2..tokens).step_by(7).chain([tokens]) {
        for keys in &mut layers {
            let (scores, longer) = (meter.alloc(len * 128)?, meter.alloc(len * TOKEN_BYTES)?);
            meter.drop([mem::replace(keys, longer), scores]);
        }
    }
    meter.drop(layers);
    Ok(())
}

/// 64 buffers of any size up to a limit, which the largest step reaches with all of them.
fn random_sizes(meter: &mut Meter<'_>, size: usize, random: &mut Rng) -> Result<()> {
    let limit = size * 16 * MIB / LARGEST;
    let least = if size == LARGEST { limit } else { 1 };
    replace_at_random(meter, 64, random, |random| random.usize(least..=limit))
}

/// The same, but no step's buffers bound another's: only their total is about the same.
fn churn(meter: &mut Meter<'_>, size: usize, random: &mut Rng) -> Result<()> {
    let limit = size * 8 * MIB / LARGEST;
    replace_at_random(meter, 200, random, |random| random.usize(1..=limit))
}

fn replace_at_random(
    meter: &mut Meter<'_>,
    count: usize,
    random: &mut Rng,
    bytes: impl Fn(&mut Rng) -> usize,
) -> Result<()> {
    let mut live = Vec::new();
    for _ in 0..4 * count {
        if live.len() == count {
            meter.drop([live.swap_remove(random.usize(..count))]);
        }
        live.push(meter.alloc(bytes(random))?);
    }
    meter.drop(live);
    Ok(())
}
