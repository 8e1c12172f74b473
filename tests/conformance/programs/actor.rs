//! One thread of a random program, with its buffers and their models.

use std::ops::{Deref, DerefMut, Range};
use std::pin::pin;
use std::sync::Arc;
use std::task::{Context, Poll, Waker};
use std::thread;

use fastrand::Rng;
use hip_rt::{
    DeviceBuffer, DeviceSlice, DeviceViewMut, Download, Event, ManagedBuffer, PinnedBuffer, Stream,
};

use super::graphs::Graphs;
use super::{Outcome, World, actions};

pub struct Actor<'a> {
    pub world: &'a World,
    pub random: Rng,
    pub slots: Vec<Slot<'a>>,
    /// Streams of its own, besides the world's, with the number of their device.
    pub streams: Vec<(usize, Arc<Stream>)>,
    pub events: Vec<Event>,
    pub graphs: Graphs,
    /// Downloads that are under way, and what they should give.
    pub downloads: Vec<(Download<u32>, Vec<u32>)>,
    /// Whether it may start threads.
    pub is_root: bool,
}

pub struct Slot<'a> {
    pub memory: Memory<'a>,
    /// What it would hold if every action had finished before the next began.
    pub model: Vec<u32>,
    /// The only device whose kernels may take it, if there is just one.
    pub home: Option<usize>,
}

pub enum Memory<'a> {
    Device(DeviceBuffer<u32>),
    Pinned(PinnedBuffer<u32>),
    Managed(ManagedBuffer<u32>),
    /// This thread's part of a buffer that others write too.
    Part(DeviceViewMut<'a, u32>),
    /// A buffer that several threads read.
    Shared(&'a Memory<'a>),
}

impl Memory<'_> {
    pub fn is_writable(&self) -> bool {
        !matches!(self, Self::Shared(_))
    }
}

impl Deref for Memory<'_> {
    type Target = DeviceSlice<u32>;

    fn deref(&self) -> &Self::Target {
        match self {
            Self::Device(buffer) => buffer,
            Self::Pinned(buffer) => buffer,
            Self::Managed(buffer) => buffer,
            Self::Part(view) => view,
            Self::Shared(memory) => memory,
        }
    }
}

impl DerefMut for Memory<'_> {
    fn deref_mut(&mut self) -> &mut Self::Target {
        match self {
            Self::Device(buffer) => buffer,
            Self::Pinned(buffer) => buffer,
            Self::Managed(buffer) => buffer,
            Self::Part(view) => view,
            Self::Shared(_) => panic!("a shared buffer was picked for writing"),
        }
    }
}

/// A stream, and the number of its device.
pub struct Lane<'a> {
    pub device: usize,
    stream: LaneStream<'a>,
}

enum LaneStream<'a> {
    Common(&'a Stream),
    Own(Arc<Stream>),
}

impl Deref for Lane<'_> {
    type Target = Stream;

    fn deref(&self) -> &Stream {
        match &self.stream {
            LaneStream::Common(stream) => stream,
            LaneStream::Own(stream) => stream,
        }
    }
}

impl<'a> Actor<'a> {
    pub fn new(world: &'a World, seed: u64) -> Self {
        Self {
            world,
            random: Rng::with_seed(seed),
            slots: Vec::new(),
            streams: Vec::new(),
            events: Vec::new(),
            graphs: Graphs::default(),
            downloads: Vec::new(),
            is_root: true,
        }
    }

    /// Does `count` actions, then checks all that it holds.
    pub fn play(mut self, count: usize) -> Outcome {
        self.act(count)?;
        (0..self.slots.len()).try_for_each(|index| self.check(index))
    }

    /// Does `count` actions, and sees its downloads to their end.
    pub fn act(&mut self, count: usize) -> Outcome {
        for _ in 0..count {
            actions::pick(&mut self.random)(self)?;
        }
        for (download, expected) in self.downloads.drain(..) {
            compare(&block_on(download)?, &expected)?;
        }
        Ok(())
    }

    pub fn check(&mut self, index: usize) -> Outcome {
        let lane = self.lane(self.slots[index].home);
        let Slot { memory, model, .. } = &self.slots[index];
        compare(&lane.download(memory)?, model)
    }

    /// A stream of that device, or of any.
    pub fn lane(&mut self, device: Option<usize>) -> Lane<'a> {
        let device = device.unwrap_or_else(|| self.random.usize(..self.world.sites.len()));
        let common = self.world.sites[device].streams.iter();
        let own = self.streams.iter().filter(|own| own.0 == device);
        let own = own.map(|(_, stream)| LaneStream::Own(Arc::clone(stream)));
        let mut all: Vec<_> = common.map(LaneStream::Common).chain(own).collect();
        let stream = all.swap_remove(self.random.usize(..all.len()));
        Lane { device, stream }
    }

    /// The index of a slot that passes `test`.
    pub fn slot(&mut self, test: impl Fn(&Slot<'a>) -> bool) -> Option<usize> {
        let indices = (0..self.slots.len()).filter(|&index| test(&self.slots[index]));
        self.random.choice(indices.collect::<Vec<_>>())
    }

    pub fn writable_slot(&mut self) -> Option<usize> {
        self.slot(|slot| slot.memory.is_writable())
    }

    /// Some elements of a slot: often all, and sometimes none.
    pub fn part_of(&mut self, index: usize) -> Range<usize> {
        let whole = self.slots[index].model.len();
        let len = match self.random.u8(..3) {
            0 => whole,
            _ => self.random.usize(..=whole),
        };
        self.somewhere(len, whole)
    }

    pub fn somewhere(&mut self, len: usize, whole: usize) -> Range<usize> {
        let start = self.random.usize(..=whole - len);
        start..start + len
    }

    pub fn values(&mut self, len: usize) -> Vec<u32> {
        (0..len).map(|_| self.random.u32(..)).collect()
    }
}

pub fn compare(found: &[u32], expected: &[u32]) -> Outcome {
    if found == expected {
        return Ok(());
    }
    Err(format!("wrong result: {found:?}, but the model has {expected:?}").into())
}

fn block_on<F: Future>(future: F) -> F::Output {
    let mut future = pin!(future);
    loop {
        match future
            .as_mut()
            .poll(&mut Context::from_waker(Waker::noop()))
        {
            Poll::Ready(output) => return output,
            Poll::Pending => thread::yield_now(),
        }
    }
}
