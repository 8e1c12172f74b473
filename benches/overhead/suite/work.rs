//! The work that every contender does, written once.

use std::hint::black_box;
use std::ops::DerefMut;
use std::sync::Barrier;
use std::thread;
use std::time::Instant;

use super::clock::{time, time_calls};
use super::{Result, heap};

pub const BLOCK: u32 = 256;

/// Hardware queues differ in speed, so each side goes through as many as HIP has.
const STREAMS: usize = 4;
const THREADS: usize = 8;

/// One run of a row, which gives a value in the row's unit.
pub type Sample<'a> = Box<dyn FnMut() -> Result<f64> + 'a>;

pub type HostMemory<'a> = Box<dyn DerefMut<Target = [f32]> + 'a>;

/// A way to drive the GPU, as its own documentation would have it.
pub trait Runtime: Sync {
    const NAME: &'static str;
    type Stream: Sync;
    type Buffer: Send + Sync;

    fn stream(&self) -> Result<Self::Stream>;
    fn synchronize(&self, stream: &Self::Stream) -> Result<()>;
    fn alloc(&self, stream: &Self::Stream, len: usize) -> Result<Self::Buffer>;
    fn upload(&self, stream: &Self::Stream, from: &[f32], to: &mut Self::Buffer) -> Result<()>;
    /// Waits for the data, as `download_new` does.
    fn download(&self, stream: &Self::Stream, from: &Self::Buffer, to: &mut [f32]) -> Result<()>;
    fn download_new(&self, stream: &Self::Stream, from: &Self::Buffer) -> Result<Vec<f32>>;
    /// `out = x + 3y`, over buffers of one length.
    fn triad(
        &self,
        stream: &Self::Stream,
        out: &mut Self::Buffer,
        inputs: [&Self::Buffer; 2],
    ) -> Result<()>;

    fn alloc_and_free(&self, stream: &Self::Stream, len: usize) -> Result<()> {
        black_box(&self.alloc(stream, len)?);
        Ok(())
    }

    /// What a large copy's host side is.
    fn host_memory(&self, len: usize) -> Result<HostMemory<'_>> {
        Ok(Box::new(vec![0.0; len]))
    }

    /// Orders two streams, unless the runtime does that by itself.
    fn hand_over(&self, _from: &Self::Stream, _to: &Self::Stream) -> Result<()> {
        Ok(())
    }

    fn start_thread(&self) -> Result<()> {
        Ok(())
    }
}

#[derive(Clone, Copy)]
pub enum Work {
    Launch,
    LaunchHeap,
    Alternate,
    Threads,
    Allocate,
    Upload,
    Download,
    DownloadNew,
    RoundTrip,
    Triad,
}

#[derive(Clone, Copy)]
pub struct Sizes {
    /// Calls between two waits: too few to fill a driver's queue, which would hide the host's cost.
    pub batch: usize,
    /// The elements of a large buffer.
    pub large: usize,
    /// Whether kernels run, so that their results can be checked.
    executes: bool,
}

impl Sizes {
    pub fn new(small: bool, executes: bool) -> Self {
        Self {
            batch: if small { 8 } else { 512 },
            large: if small { 1 << 16 } else { 1 << 28 },
            executes,
        }
    }

    pub fn check(self, result: &[f32], expected: f32) -> Result<()> {
        // A prime stride lands in every chunk of a staged copy.
        let mut probes = result.iter().step_by(1021).chain(result.last());
        match probes.find(|&&value| self.executes && value != expected) {
            Some(value) => Err(format!("the result has {value} in place of {expected}").into()),
            None => Ok(()),
        }
    }
}

/// A [`Runtime`] without its types.
pub trait Contender {
    fn name(&self) -> &'static str;
    fn prepare(&self, work: Work, sizes: Sizes) -> Result<Sample<'_>>;
}

impl<R: Runtime> Contender for R {
    fn name(&self) -> &'static str {
        R::NAME
    }

    fn prepare(&self, work: Work, sizes: Sizes) -> Result<Sample<'_>> {
        match work {
            Work::Launch => launch(self, sizes, time_calls),
            Work::LaunchHeap => launch(self, sizes, |launches| {
                let before = heap::allocations();
                launches()?;
                Ok((heap::allocations() - before) as f64)
            }),
            Work::Alternate => alternate(self, sizes),
            Work::Threads => threads(self, sizes),
            Work::Allocate => allocate(self, sizes),
            Work::Upload => upload(self, sizes),
            Work::Download => download(self, sizes),
            Work::DownloadNew => download_new(self, sizes),
            Work::RoundTrip => round_trip(self, sizes),
            Work::Triad => triad(self, sizes),
        }
    }
}

pub fn filled<R: Runtime>(gpu: &R, on: &R::Stream, len: usize, value: f32) -> Result<R::Buffer> {
    let (host, mut buffer) = (vec![value; len], gpu.alloc(on, len)?);
    gpu.upload(on, &host, &mut buffer)?;
    gpu.synchronize(on)?;
    Ok(buffer)
}

/// A stream with three buffers of its own.
struct Lane<R: Runtime> {
    stream: R::Stream,
    out: R::Buffer,
    ones: [R::Buffer; 2],
}

impl<R: Runtime> Lane<R> {
    fn new(gpu: &R, len: usize) -> Result<Self> {
        let stream = gpu.stream()?;
        let buffer = |value| filled(gpu, &stream, len, value);
        let (out, ones) = (buffer(0.0)?, [buffer(1.0)?, buffer(1.0)?]);
        Ok(Self { stream, out, ones })
    }

    fn several(gpu: &R, count: usize) -> Result<Vec<Self>> {
        (0..count).map(|_| Self::new(gpu, BLOCK as usize)).collect()
    }

    fn launch(&mut self, gpu: &R, times: usize) -> Result<()> {
        (0..times).try_for_each(|_| gpu.triad(&self.stream, &mut self.out, self.ones.each_ref()))
    }
}

fn launch<R: Runtime>(
    gpu: &R,
    sizes: Sizes,
    measure: fn(&mut dyn FnMut() -> Result<()>) -> Result<f64>,
) -> Result<Sample<'_>> {
    let mut lanes = Lane::several(gpu, STREAMS)?;
    Ok(Box::new(move || {
        let mut total = 0.0;
        for lane in &mut lanes {
            total += measure(&mut || lane.launch(gpu, sizes.batch))?;
            gpu.synchronize(&lane.stream)?;
        }
        Ok(total / (STREAMS * sizes.batch) as f64)
    }))
}

/// Each launch reads what the last one wrote, on the other stream.
fn alternate<R: Runtime>(gpu: &R, sizes: Sizes) -> Result<Sample<'_>> {
    let mut lanes = Lane::several(gpu, STREAMS)?;
    let (rounds, mut expected) = (sizes.batch / 4, 0.0);
    Ok(Box::new(move || {
        let mut total = 0.0;
        expected += 6.0 * rounds as f32;
        for [a, b] in lanes.as_chunks_mut().0 {
            total += time_calls(&mut || {
                (0..rounds).try_for_each(|_| {
                    gpu.triad(&b.stream, &mut b.out, [&a.out, &b.ones[0]])?;
                    gpu.hand_over(&b.stream, &a.stream)?;
                    gpu.triad(&a.stream, &mut a.out, [&b.out, &a.ones[0]])?;
                    gpu.hand_over(&a.stream, &b.stream)
                })
            })?;
            sizes.check(&gpu.download_new(&a.stream, &a.out)?, expected)?;
            gpu.synchronize(&b.stream)?;
        }
        Ok(total / (STREAMS * rounds) as f64)
    }))
}

fn threads<R: Runtime>(gpu: &R, sizes: Sizes) -> Result<Sample<'_>> {
    let mut lanes = Lane::several(gpu, THREADS)?;
    let shared = filled(gpu, &lanes[0].stream, BLOCK as usize, 1.0)?;
    Ok(Box::new(move || {
        let barrier = Barrier::new(THREADS);
        let run = |stream: &R::Stream, out: &mut R::Buffer, own: &R::Buffer| -> Result<_> {
            let started = gpu.start_thread();
            barrier.wait();
            let start = started.map(|()| Instant::now())?;
            (0..sizes.batch).try_for_each(|_| gpu.triad(stream, out, [&shared, own]))?;
            gpu.synchronize(stream)?;
            Ok((start, Instant::now()))
        };
        let spans: Result<Vec<_>> = thread::scope(|scope| {
            let threads: Vec<_> = (lanes.iter_mut())
                .map(|Lane { stream, out, ones }| (&*stream, out, &ones[0]))
                .map(|(stream, out, own)| scope.spawn(move || run(stream, out, own)))
                .collect();
            let results = threads.into_iter().map(|thread| thread.join());
            results.map(|span| span.expect("it panicked")).collect()
        });
        let hull = |a: (Instant, Instant), b: (Instant, Instant)| (a.0.min(b.0), a.1.max(b.1));
        let (start, end) = spans?.into_iter().reduce(hull).ok_or("no thread ran")?;
        Ok((THREADS * sizes.batch) as f64 / (end - start).as_secs_f64())
    }))
}

fn allocate<R: Runtime>(gpu: &R, sizes: Sizes) -> Result<Sample<'_>> {
    let stream = gpu.stream()?;
    // A driver's pool gives its memory back at a wait, so this one is left to run.
    Ok(Box::new(move || {
        let mut pairs = || (0..sizes.batch).try_for_each(|_| gpu.alloc_and_free(&stream, 1 << 18));
        Ok(time_calls(&mut pairs)? / sizes.batch as f64)
    }))
}

fn bandwidth(len: usize, seconds: f64) -> f64 {
    (len * size_of::<f32>()) as f64 / seconds
}

fn upload<R: Runtime>(gpu: &R, sizes: Sizes) -> Result<Sample<'_>> {
    let stream = gpu.stream()?;
    let mut buffer = gpu.alloc(&stream, sizes.large)?;
    let mut host = gpu.host_memory(sizes.large)?;
    host.fill(2.0);
    Ok(Box::new(move || {
        let seconds = time(|| {
            gpu.upload(&stream, &host, &mut buffer)?;
            gpu.synchronize(&stream)
        })?;
        Ok(bandwidth(sizes.large, seconds))
    }))
}

fn download<R: Runtime>(gpu: &R, sizes: Sizes) -> Result<Sample<'_>> {
    let stream = gpu.stream()?;
    let buffer = filled(gpu, &stream, sizes.large, 2.0)?;
    let mut host = gpu.host_memory(sizes.large)?;
    host.fill(1.0);
    Ok(Box::new(move || {
        let seconds = time(|| gpu.download(&stream, &buffer, &mut host))?;
        sizes.check(&host, 2.0)?;
        Ok(bandwidth(sizes.large, seconds))
    }))
}

fn download_new<R: Runtime>(gpu: &R, sizes: Sizes) -> Result<Sample<'_>> {
    let stream = gpu.stream()?;
    let buffer = filled(gpu, &stream, sizes.large, 2.0)?;
    Ok(Box::new(move || {
        let start = Instant::now();
        let host = gpu.download_new(&stream, &buffer)?;
        let seconds = start.elapsed().as_secs_f64();
        sizes.check(&host, 2.0)?;
        Ok(bandwidth(sizes.large, seconds))
    }))
}

fn round_trip<R: Runtime>(gpu: &R, sizes: Sizes) -> Result<Sample<'_>> {
    const LEN: usize = 1024;
    let mut lane = Lane::new(gpu, LEN)?;
    let (input, mut output, trips) = (vec![2.0; LEN], vec![0.0; LEN], sizes.batch / 8);
    Ok(Box::new(move || {
        let seconds = time(|| {
            (0..trips).try_for_each(|_| {
                gpu.upload(&lane.stream, &input, &mut lane.ones[0])?;
                lane.launch(gpu, 1)?;
                gpu.download(&lane.stream, &lane.out, &mut output)
            })
        })?;
        sizes.check(&output, 5.0)?;
        Ok(seconds / trips as f64)
    }))
}

fn triad<R: Runtime>(gpu: &R, sizes: Sizes) -> Result<Sample<'_>> {
    const LAUNCHES: usize = 20;
    let len = sizes.large / 4;
    let mut lane = Lane::new(gpu, len)?;
    lane.launch(gpu, 1)?;
    sizes.check(&gpu.download_new(&lane.stream, &lane.out)?, 4.0)?;
    Ok(Box::new(move || {
        let seconds = time(|| {
            lane.launch(gpu, LAUNCHES)?;
            gpu.synchronize(&lane.stream)
        })?;
        Ok(bandwidth(3 * len * LAUNCHES, seconds))
    }))
}
