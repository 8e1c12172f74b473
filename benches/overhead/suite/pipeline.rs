//! Upload, compute and download on three streams, through two pairs of device buffers.

use hip_rt::PinnedBuffer;

use super::Result;
use super::clock::time;
use super::raw::Raw;
use super::safe::Safe;
use super::work::{Runtime, Sample, Sizes};

const STAGES: usize = 64;

/// Makes the computing of a stage last about as long as its copies.
const PASSES: usize = 16;

pub fn prepare<'a>(safe: &'a Safe, raw: &'a Raw, sizes: Sizes) -> Result<Vec<Sample<'a>>> {
    let chunk = sizes.large / 2 / STAGES;
    Ok(vec![
        with_no_events(safe, chunk, sizes)?,
        by_hand(raw, chunk, sizes)?,
    ])
}

/// The device buffers of every other stage.
struct Slot<R: Runtime> {
    input: R::Buffer,
    output: R::Buffer,
}

impl<R: Runtime> Slot<R> {
    fn new(gpu: &R, stream: &R::Stream, len: usize) -> Result<Self> {
        Ok(Self {
            input: gpu.alloc(stream, len)?,
            output: gpu.alloc(stream, len)?,
        })
    }

    fn compute(&mut self, gpu: &R, stream: &R::Stream) -> Result<()> {
        (0..PASSES).try_for_each(|_| gpu.triad(stream, &mut self.output, [&self.input; 2]))
    }
}

fn with_no_events(gpu: &Safe, chunk: usize, sizes: Sizes) -> Result<Sample<'_>> {
    let [up, compute, down] = [gpu.stream()?, gpu.stream()?, gpu.stream()?];
    let mut slots = [Slot::new(gpu, &up, chunk)?, Slot::new(gpu, &up, chunk)?];
    let mut input = PinnedBuffer::<f32>::zeros(&gpu.device, STAGES * chunk)?;
    let mut output = PinnedBuffer::<f32>::zeros(&gpu.device, STAGES * chunk)?;
    input.write()?.fill(1.0);
    Ok(Box::new(move || {
        let seconds = time(|| {
            for stage in 0..STAGES {
                let (slot, part) = (&mut slots[stage % 2], stage * chunk..(stage + 1) * chunk);
                up.copy(&input.slice(part.clone()), &mut slot.input)?;
                slot.compute(gpu, &compute)?;
                down.copy(&slot.output, &mut output.slice_mut(part))?;
            }
            gpu.synchronize(&down)
        })?;
        sizes.check(&output.read()?, 4.0)?;
        Ok(seconds)
    }))
}

fn by_hand(gpu: &Raw, chunk: usize, sizes: Sizes) -> Result<Sample<'_>> {
    let [up, compute, down] = [gpu.stream()?, gpu.stream()?, gpu.stream()?];
    let mut slots = [Slot::new(gpu, &up, chunk)?, Slot::new(gpu, &up, chunk)?];
    let three_events = || -> Result<_> { Ok([gpu.event()?, gpu.event()?, gpu.event()?]) };
    let events = [three_events()?, three_events()?];
    let mut input = gpu.pinned(STAGES * chunk, false)?;
    let mut output = gpu.pinned(STAGES * chunk, false)?;
    input.fill(1.0);
    Ok(Box::new(move || {
        let seconds = time(|| {
            let parts = input.chunks(chunk).zip(output.chunks_mut(chunk));
            for (stage, (from, to)) in parts.enumerate() {
                let slot = &mut slots[stage % 2];
                let [uploaded, computed, downloaded] = &events[stage % 2];

                gpu.wait(&up, computed)?;
                gpu.upload(&up, from, &mut slot.input)?;
                gpu.record(uploaded, &up)?;

                gpu.wait(&compute, uploaded)?;
                gpu.wait(&compute, downloaded)?;
                slot.compute(gpu, &compute)?;
                gpu.record(computed, &compute)?;

                gpu.wait(&down, computed)?;
                gpu.start_download(&down, &slot.output, to)?;
                gpu.record(downloaded, &down)?;
            }
            gpu.synchronize(&down)
        })?;
        sizes.check(&output, 4.0)?;
        Ok(seconds)
    }))
}
