//! Copies and fills, between any kinds of memory and with any pitch.

use hip_rt::{Backend, DeviceBuffer, DeviceSlice, PinnedBuffer, Pitched, Stream};

use super::allocations::Place;
use super::work::let_callbacks_run;
use crate::boundary::{Address, HostBytes};
use crate::error::{Error, Result};

/// The first byte of some rows, and how many bytes apart they and their layers start.
#[derive(Clone, Copy)]
pub struct Rows {
    pub start: Address,
    pub pitch: usize,
    pub layer_pitch: usize,
    /// What the program says of it, which need not be true.
    pub is_said_to_be_host: bool,
}

/// The bytes in a row, the rows in a layer, and the layers. None is zero, and no row is wider than
/// its pitch.
pub type Extent = [usize; 3];

#[derive(Clone)]
pub struct Transfer {
    pub to: Rows,
    pub from: Rows,
    pub extent: Extent,
}

#[derive(Clone)]
pub struct Fill {
    pub to: Rows,
    pub value: Value,
    pub extent: Extent,
}

#[derive(Clone, Copy)]
pub enum Value {
    U8(u8),
    U16(u16),
    U32(u32),
}

/// All the bytes from the start of the first row to the end of the last.
pub enum Span {
    /// HIP allocated or registered them.
    Known(DeviceBuffer<u8>),
    Pageable(HostBytes),
}

impl Rows {
    pub fn new(start: Address, pitch: usize, rows_per_layer: usize) -> Self {
        Self {
            start,
            pitch,
            layer_pitch: pitch.saturating_mul(rows_per_layer),
            is_said_to_be_host: false,
        }
    }

    pub fn place(&self) -> Option<Place> {
        let place = Place::of(self.start)?;
        // A server's address may by chance be one of this process's too.
        let is_remote = place.allocation.buffer.device().backend() == Backend::Remote;
        match is_remote && self.is_said_to_be_host && self.start.on_host(1).is_ok() {
            true => Place::on_host(self.start),
            false => Some(place),
        }
    }

    /// Fails if the rows run past their allocation, or are in no memory at all.
    pub fn span(&self, [width, height, depth]: Extent) -> Result<Span> {
        let last_row = (self.pitch.saturating_mul(height - 1))
            .saturating_add(self.layer_pitch.saturating_mul(depth - 1));
        let len = last_row.saturating_add(width);
        match self.place() {
            Some(place) => place.bytes(len).map(Span::Known),
            None => self.start.on_host(len).map(Span::Pageable),
        }
    }

    pub fn moved(self, bytes: usize) -> Self {
        Self {
            start: self.start.plus(bytes),
            ..self
        }
    }

    fn layer(self, index: usize) -> Self {
        self.moved(index * self.layer_pitch)
    }
}

/// The same bytes in as few layers, and then rows, as the gaps of `ends` allow.
fn merged([width, height, depth]: Extent, ends: &[Rows]) -> Extent {
    let (height, depth) = match ends
        .iter()
        .all(|end| end.layer_pitch == end.pitch.saturating_mul(height))
    {
        true => (height * depth, 1),
        false => (height, depth),
    };
    match ends.iter().all(|end| end.pitch == width) {
        true => [width * height, 1, depth],
        false => [width, height, depth],
    }
}

impl Transfer {
    pub fn perform(&self, stream: &Stream) -> Result {
        let [width, height, depth] = merged(self.extent, &[self.to, self.from]);
        (0..depth).try_for_each(|index| {
            let (to, from) = (self.to.layer(index), self.from.layer(index));
            match height {
                1 => copy_row(stream, to, from, width),
                _ => copy_layer(stream, to, from, [width, height]),
            }
        })
    }
}

fn copy_row(stream: &Stream, to: Rows, from: Rows, len: usize) -> Result {
    if to.start == from.start {
        return Ok(());
    }
    prepare_to_read(stream, from)?;
    match (to.span([len, 1, 1])?, from.span([len, 1, 1])?) {
        // HIP leaves the result open, but lets the call succeed.
        (Span::Known(mut to), Span::Known(from)) if overlap(&to, &from) => {
            let mut staged = stream.alloc(len)?;
            stream.copy(&from, &mut staged)?;
            Ok(stream.copy(&staged, &mut to)?)
        }
        (Span::Known(mut to), Span::Known(from)) => Ok(stream.copy(&from, &mut to)?),
        (Span::Known(mut to), Span::Pageable(from)) => {
            on_own_device(stream, &mut to, |stream, to| {
                stream.upload_into(from.get(), to)
            })
        }
        (Span::Pageable(mut to), Span::Known(mut from)) => {
            on_own_device(stream, &mut from, |stream, from| {
                stream.download_into(from, to.get_mut())
            })
        }
        (Span::Pageable(mut to), Span::Pageable(from)) => {
            stream.synchronize()?;
            to.copy_from(&from);
            Ok(())
        }
    }
}

fn copy_layer(
    stream: &Stream,
    to: Rows,
    from: Rows,
    extent @ [width, height]: [usize; 2],
) -> Result {
    let copy = |source: &DeviceSlice<u8>, from_pitch, target: &mut DeviceSlice<u8>, to_pitch| {
        let source = Pitched::new(source, extent, from_pitch)?;
        stream.copy_pitched(&source, &mut Pitched::new(target, extent, to_pitch)?)
    };
    let staging = || PinnedBuffer::zeros(stream.device(), width * height);
    prepare_to_read(stream, from)?;
    match (to.span([width, height, 1])?, from.span([width, height, 1])?) {
        (Span::Known(mut target), Span::Known(source)) if !overlap(&target, &source) => {
            copy(&source, from.pitch, &mut target, to.pitch)?;
        }
        (Span::Known(mut target), Span::Pageable(source)) => {
            let mut packed = staging()?;
            repitch(source.get(), from.pitch, &mut packed.write()?, width, width);
            copy(&packed, width, &mut target, to.pitch)?;
        }
        (Span::Pageable(mut target), Span::Known(source)) => {
            let mut packed = staging()?;
            copy(&source, from.pitch, &mut packed, width)?;
            repitch(&packed.read()?, width, target.get_mut(), to.pitch, width);
        }
        // Both are the host's, or they are columns of one array.
        _ => (0..height).try_for_each(|row| {
            copy_row(
                stream,
                to.moved(row * to.pitch),
                from.moved(row * from.pitch),
                width,
            )
        })?,
    }
    Ok(())
}

fn repitch(from: &[u8], from_pitch: usize, to: &mut [u8], to_pitch: usize, width: usize) {
    for (from, to) in from.chunks(from_pitch).zip(to.chunks_mut(to_pitch)) {
        to[..width].copy_from_slice(&from[..width]);
    }
}

fn overlap(one: &DeviceSlice<u8>, other: &DeviceSlice<u8>) -> bool {
    let end = |slice: &DeviceSlice<u8>| slice.address() + slice.len() as u64;
    one.address() < end(other) && other.address() < end(one)
}

/// hip-rt reads pageable memory, and any host memory for a server, when the work is submitted.
fn prepare_to_read(stream: &Stream, from: Rows) -> Result {
    let is_remote = stream.device().backend() == Backend::Remote;
    match from
        .place()
        .is_none_or(|place| is_remote && place.allocation.host.is_some())
    {
        true => let_callbacks_run(stream),
        false => Ok(()),
    }
}

/// HIP lets a stream of any device upload, download and fill.
fn on_own_device(
    stream: &Stream,
    memory: &mut DeviceSlice<u8>,
    work: impl FnOnce(&Stream, &mut DeviceSlice<u8>) -> hip_rt::Result<()>,
) -> Result {
    if memory.device() == stream.device() {
        return Ok(work(stream, memory)?);
    }
    let side = memory.device().stream()?;
    side.wait(&stream.record()?)?;
    work(&side, memory)?;
    Ok(stream.wait(&side.record()?)?)
}

impl Fill {
    pub fn perform(&self, stream: &Stream) -> Result {
        let [width, height, depth] = merged(self.extent, &[self.to]);
        (0..depth).try_for_each(|index| {
            let Span::Known(mut layer) = self.to.layer(index).span([width, height, 1])? else {
                return Err(Error::InvalidValue);
            };
            let extent = [width, height];
            on_own_device(stream, &mut layer, |stream, layer| match self.value {
                Value::U8(value) => self.fill_layer(stream, layer, extent, value),
                Value::U16(value) => self.fill_layer(stream, layer, extent, value.to_le_bytes()),
                Value::U32(value) => self.fill_layer(stream, layer, extent, value.to_le_bytes()),
            })
        })
    }

    fn fill_layer<T: hip_rt::Pod>(
        &self,
        stream: &Stream,
        layer: &mut DeviceSlice<u8>,
        [width, height]: [usize; 2],
        value: T,
    ) -> hip_rt::Result<()> {
        let (mut elements, size) = (layer.cast_mut()?, size_of::<T>());
        if height == 1 {
            return stream.fill(&mut elements, value);
        }
        let mut rows = Pitched::new(elements, [width / size, height], self.to.pitch / size)?;
        stream.fill_pitched(&mut rows, value)
    }
}
