//! What the workers do. Each request checks its own result against plain arithmetic.

use std::sync::mpsc;
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use fastrand::Rng;
use hip_rt::{
    Device, DeviceBuffer, DeviceSlice, Error, Feature, GrowableBuffer, LaunchConfig, Module,
    PinnedBuffer, Stream, trace,
};
use hip_rt_testkit::block_on;

#[hip_rt::kernels(Kernels, built = "conformance")]
unsafe extern "C" {
    #[requires(n <= from.len(), n <= to.len())]
    safe fn add_scalar(from: &[u32], to: &mut [u32], value: u32, n: u32);

    #[requires(n <= data.len())]
    safe fn increment(data: &mut [u32], n: u32);
}

const IMAGE: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/hip-rt/conformance.co"));

/// How many elements each kernel works on.
const N: u32 = 200;

type Request = fn(&mut Worker<'_>) -> Result<()>;

/// Each with its name, and how often it comes.
const REQUESTS: [(&str, u32, Request); 7] = [
    ("pipeline", 30, pipeline),
    ("scratch", 30, scratch),
    ("graph", 15, graph),
    ("pinned", 12, pinned),
    ("module", 6, module),
    ("growing", 5, growing),
    ("too much", 2, too_much),
];

/// What all workers share.
pub struct Service {
    device: Device,
    kernels: Kernels,
    streams: Vec<Stream>,
    /// Each element is its index.
    weights: DeviceBuffer<u32>,
}

impl Service {
    pub fn new(device: &Device) -> Result<Self> {
        let streams = (0..6).map(|_| device.stream());
        let streams = streams.collect::<hip_rt::Result<Vec<_>>>()?;
        Ok(Self {
            device: device.clone(),
            kernels: Kernels::load(device)?,
            weights: streams[0].upload(&weights_plus(0))?,
            streams,
        })
    }
}

pub struct Worker<'a> {
    service: &'a Service,
    random: Rng,
    /// The device's own count of the requests, raised on a different stream each time.
    counter: DeviceBuffer<u32>,
    served: u32,
}

impl<'a> Worker<'a> {
    pub fn new(service: &'a Service, seed: u64) -> Result<Self> {
        Ok(Self {
            service,
            random: Rng::with_seed(seed),
            counter: service.streams[0].zeros(N as usize)?,
            served: 0,
        })
    }

    pub fn serve_until(&mut self, deadline: Instant) -> Result<()> {
        loop {
            let mut left = self
                .random
                .u32(..REQUESTS.iter().map(|it| it.1).sum::<u32>());
            let is_drawn = |&(_, share, _): &_| left.checked_sub(share).map(|l| left = l).is_none();
            let (name, _, request) = REQUESTS.into_iter().find(is_drawn).expect("shares add up");
            let _range = trace::range(name);
            request(self).with_context(|| format!("in a request `{name}`"))?;
            let stream = self.shared_stream();
            (self.service.kernels).increment(stream, cover(), &mut self.counter, N)?;
            self.served += 1;
            if Instant::now() >= deadline {
                return Ok(());
            }
        }
    }

    /// How many requests it served.
    pub fn finish(&self) -> Result<u32> {
        let counted = self.service.streams[0].download(&self.counter)?;
        ensure!(counted == [self.served; N as usize], "a launch was lost");
        Ok(self.served)
    }

    fn shared_stream(&mut self) -> &'a Stream {
        &self.service.streams[self.random.usize(..self.service.streams.len())]
    }

    /// Of any size up to 4 MiB, with small ones the likeliest.
    fn buffer(&mut self) -> Result<DeviceBuffer<u32>> {
        let most = 256 << self.random.u32(..=12);
        let len = self.random.usize(N as usize..=most);
        Ok(self.shared_stream().alloc(len)?)
    }

    fn expect(&mut self, data: &DeviceSlice<u32>, added: u32) -> Result<()> {
        let (stream, data) = (self.shared_stream(), data.slice(..N as usize));
        let found = match self.random.bool() {
            true => stream.download(&data)?,
            false => block_on(stream.download_async(&data)?)?,
        };
        ensure!(found == weights_plus(added), "wrong result: {found:?}");
        Ok(())
    }
}

fn cover() -> LaunchConfig {
    LaunchConfig::cover(N, 64)
}

fn weights_plus(added: u32) -> Vec<u32> {
    (added..added + N).collect()
}

/// Each stage has another stream, and drops its input while that is in use.
fn pipeline(worker: &mut Worker<'_>) -> Result<()> {
    let Service {
        device, kernels, ..
    } = worker.service;
    let (own, stages) = (device.stream()?, worker.random.u32(1..8));
    let mut data = own.upload(&weights_plus(0))?;
    for _ in 0..stages {
        let (stream, mut next) = (worker.shared_stream(), worker.buffer()?);
        let stream = if worker.random.bool() { stream } else { &own };
        kernels.add_scalar(stream, cover(), &data, &mut next, 3, N)?;
        data = next;
    }
    worker.expect(&data, 3 * stages)
}

/// Nobody waits for this work, so its memory goes to others while it is in use.
fn scratch(worker: &mut Worker<'_>) -> Result<()> {
    let buffers = (0..worker.random.usize(1..6)).map(|_| worker.buffer());
    for mut buffer in buffers.collect::<Result<Vec<_>>>()? {
        let start = worker.random.usize(..=buffer.len() - N as usize);
        for start in [0, start] {
            let part = &mut buffer.slice_mut(start..start + N as usize);
            worker.shared_stream().fill(part, u32::MAX)?;
        }
    }
    Ok(())
}

fn graph(worker: &mut Worker<'_>) -> Result<()> {
    let Service {
        device,
        kernels,
        weights,
        ..
    } = worker.service;
    let (mut data, builder) = (worker.buffer()?, device.graph());
    let first = kernels.add_scalar(&builder, cover(), weights, &mut data, 0, N)?;
    kernels.increment(&builder, cover(), &mut data, N)?;
    let (sender, calls) = mpsc::channel();
    builder.add_callback(move || _ = sender.send(()))?;
    let (mut graph, replays) = (builder.build()?, worker.random.u32(1..5));
    for replay in 0..replays {
        kernels.add_scalar(&graph.update(first), cover(), weights, &mut data, replay, N)?;
        graph.launch(worker.shared_stream())?;
    }
    drop(graph);
    worker.expect(&data, replays)?;
    ensure!(calls.iter().take(replays as usize).count() == replays as usize);
    Ok(())
}

fn pinned(worker: &mut Worker<'_>) -> Result<()> {
    let Service {
        device, kernels, ..
    } = worker.service;
    let mut host = match worker.random.bool() {
        true => PinnedBuffer::from_slice(device, &weights_plus(5))?,
        false => PinnedBuffer::register(device, weights_plus(5)).map_err(Error::from)?,
    };
    let stream = worker.shared_stream();
    kernels.increment(stream, cover(), &mut host, N)?;
    block_on(stream.record()?)?;
    ensure!(*host.read()? == weights_plus(6));
    Ok(())
}

/// It is dropped before its launch has run.
fn module(worker: &mut Worker<'_>) -> Result<()> {
    let Service {
        device, weights, ..
    } = worker.service;
    let mut data = worker.buffer()?;
    // SAFETY: it is the image that `Kernels` declares.
    let kernels = unsafe { Kernels::bind(&Module::from_bytes(device, IMAGE)?) }?;
    kernels.add_scalar(worker.shared_stream(), cover(), weights, &mut data, 9, N)?;
    drop(kernels);
    worker.expect(&data, 9)
}

fn growing(worker: &mut Worker<'_>) -> Result<()> {
    let Service {
        device,
        kernels,
        weights,
        ..
    } = worker.service;
    if !device.supports(Feature::VirtualMemory) {
        return Ok(());
    }
    let mut data = GrowableBuffer::new(device, 1 << 20)?;
    data.resize(worker.shared_stream(), N as usize, 0)?;
    kernels.add_scalar(worker.shared_stream(), cover(), weights, &mut data, 2, N)?;
    let len = worker.random.usize(N as usize..40_000);
    data.resize(worker.shared_stream(), len, 1)?;
    worker.expect(&data, 2)
}

/// The driver refuses it, and that empties the caches under the other workers.
fn too_much(worker: &mut Worker<'_>) -> Result<()> {
    let all = worker.service.device.properties().total_memory as usize;
    let refused = worker.shared_stream().alloc::<u8>(all);
    ensure!(
        matches!(refused, Err(Error::OutOfMemory { .. })),
        "{refused:?}"
    );
    Ok(())
}
