//! Carries out a client's requests on this machine's devices.
//!
//! It works through the same buffers, streams and ordering as any program, so no order of requests
//! can make it free memory that is in use or copy outside an allocation.

mod link;
mod memory;
mod modules;
mod streams;

use std::io::{Read, Write};
use std::sync::Arc;

use link::Link;
use memory::Allocations;
use modules::Modules;
use streams::Streams;

use crate::api::Device;
use crate::driver::remote::protocol::{
    Answer, CHUNK_BYTES, DeviceInfo, Launch, Notice, Question, Refusal, Request, Work,
};
use crate::driver::remote::{error, frame};
use crate::types::{Error, GeometryError, Mode, Result};

/// How much is consumed between two notices that say so.
const ACKNOWLEDGE_BYTES: usize = 1 << 20;

struct Server {
    devices: Vec<Device>,
    link: Arc<Link>,
    allocations: Allocations,
    modules: Modules,
    streams: Streams,
}

/// # Safety
/// The client's kernels must be safe to run.
pub(super) unsafe fn serve(
    offer: impl FnOnce() -> Result<(String, Vec<Device>)>,
    input: Box<dyn Read + Send>,
    output: Box<dyn Write + Send>,
) -> Result<()> {
    let (link, requests) = Link::open(input, output)?;
    let served = offer().and_then(|(description, devices)| {
        let info = devices
            .iter()
            .map(|device| DeviceInfo(device.properties().clone()))
            .collect();
        link.send(&Notice::Hello {
            description: &description,
            devices: info,
        });
        let mut server = Server {
            streams: Streams::new(&link, devices.len()),
            devices,
            link: Arc::clone(&link),
            allocations: Allocations::default(),
            modules: Modules::default(),
        };
        let mut consumed = 0;
        for payload in requests {
            let payload = payload.map_err(error)?;
            // SAFETY: passed on to the caller.
            unsafe { server.handle(frame::decode(&payload).map_err(error)?) }?;
            consumed += link.count_consumed(&payload);
            if consumed >= ACKNOWLEDGE_BYTES {
                link.send(&Notice::Consumed {
                    bytes: std::mem::take(&mut consumed),
                });
            }
        }
        Ok(())
    });
    link.close(served.as_ref().err());
    served
}

/// The error for a request that no correct client makes.
fn invalid(what: impl std::fmt::Display) -> Error {
    error(format_args!("the server refused a request: {what}"))
}

impl Server {
    /// An error ends the connection.
    ///
    /// # Safety
    /// The client's kernels must be safe to run.
    unsafe fn handle(&mut self, request: Request<'_>) -> Result<()> {
        match request {
            Request::Ping | Request::Resume { .. } => Ok(()),
            Request::Ask {
                ticket,
                device,
                question,
            } => {
                // SAFETY: passed on to the caller.
                let answer = match unsafe { self.answer(&self.device(device)?, question) } {
                    Ok(answer) => Ok(answer),
                    Err(violation @ Error::Remote { .. }) => return Err(violation),
                    Err(Error::OutOfMemory { .. }) => Err(Refusal::OutOfMemory),
                    Err(other) => Err(Refusal::Other(other.to_string())),
                };
                self.link.send(&Notice::Answer { ticket, answer });
                Ok(())
            }
            Request::Queue { stream, work } => {
                let device = self.streams.device_of(stream)?;
                // SAFETY: passed on to the caller.
                let queued = unsafe { self.queue(stream, work) };
                self.report(device, queued)
            }
            Request::OpenStream {
                stream,
                device,
                priority,
            } => {
                let opened = self
                    .streams
                    .open(stream, device, &self.device(device)?, priority);
                self.report(device, opened)
            }
            Request::CloseStream { stream } => self.streams.close(stream),
            Request::Free { address } => self.allocations.free(address),
            Request::Image { image, bytes } => self.modules.append_to_image(image, bytes),
            Request::ForgetImage { image } => self.modules.forget_image(image),
            Request::Unload { module } => {
                self.allocations.forget_variables_of(module);
                self.modules.unload(module)
            }
        }
    }

    /// The client has moved on from work that it queued, so a failure can only end the device.
    fn report(&self, device: usize, result: Result<()>) -> Result<()> {
        match result {
            Err(violation @ Error::Remote { .. }) => return Err(violation),
            Err(failure) => self.link.fail_device(device, &failure),
            Ok(()) => {}
        }
        Ok(())
    }

    fn device(&self, ordinal: usize) -> Result<Device> {
        self.devices
            .get(ordinal)
            .cloned()
            .ok_or_else(|| invalid(format_args!("there is no device {ordinal}")))
    }

    /// # Safety
    /// The client's kernels must be safe to run.
    unsafe fn answer(&mut self, device: &Device, question: Question<'_>) -> Result<Answer> {
        Ok(match question {
            Question::FreeMemory => {
                // The client has a cache of its own, and takes what it freed for free.
                Answer::Number(
                    device.free_memory()? + device.memory_stats().device.cached_bytes as u64,
                )
            }
            Question::CanAccessPeer { peer } => {
                Answer::Number(device.can_access_peer(&self.device(peer)?)?.into())
            }
            Question::EnablePeerAccess { peer } => device
                .enable_peer_access(&self.device(peer)?)
                .map(|()| Answer::Number(1))?,
            Question::Allocate { memory, bytes } => {
                Answer::Number(self.allocations.allocate(device, memory, bytes)?)
            }
            Question::Load { module, image } => {
                // SAFETY: passed on to the caller.
                Answer::Kernels(unsafe { self.modules.load(module, device, image) }?)
            }
            Question::Variable { module, name } => {
                // SAFETY: the client answers for what it uploads, as for its kernels.
                let variable = unsafe { self.modules.get(module)?.global_bytes(name) }?;
                let answer = Answer::Variable {
                    address: variable.address(),
                    size: variable.size(),
                };
                self.allocations.add_variable(module, variable);
                answer
            }
            // SAFETY: passed on to the caller.
            Question::Launch { stream, launch } => match unsafe { self.launch(stream, &launch) } {
                Err(Error::Geometry {
                    problem: GeometryError::NotResident { .. },
                    ..
                }) => Answer::Number(0),
                launched => launched.map(|()| Answer::Number(1))?,
            },
        })
    }

    /// # Safety
    /// The client's kernels must be safe to run.
    unsafe fn queue(&mut self, id: u64, work: Work<'_>) -> Result<()> {
        let stream = self.streams.get(id)?;
        let resolve = |address, bytes, mode| self.allocations.resolve(stream, address, bytes, mode);
        match work {
            Work::Upload { to, bytes } => {
                stream.upload_bytes(bytes, resolve(to, bytes.len(), Mode::Write)?)
            }
            Work::Copy { from, to, bytes } if from.abs_diff(to) < bytes as u64 => {
                Err(invalid("the ends of a copy overlap"))
            }
            Work::Copy { from, to, bytes } => stream.copy_bytes(
                resolve(from, bytes, Mode::Read)?,
                resolve(to, bytes, Mode::Write)?,
            ),
            Work::Fill { pattern, bytes, .. }
                if pattern.is_empty() || !bytes.is_multiple_of(pattern.len()) =>
            {
                Err(invalid("a fill is no whole number of its pattern"))
            }
            Work::Fill { to, pattern, bytes } => {
                stream.fill_bytes(resolve(to, bytes, Mode::Write)?, pattern)
            }
            // SAFETY: passed on to the caller.
            Work::Launch(launch) => unsafe { self.launch(id, &launch) },
            Work::ReadBack { bytes, .. } if bytes > CHUNK_BYTES => {
                Err(invalid("a read is larger than a message"))
            }
            Work::ReadBack {
                serial,
                from,
                bytes,
            } => self
                .streams
                .read_back(id, serial, resolve(from, bytes, Mode::Read)?),
            Work::Mark { serial } => self.streams.mark(id, serial),
            Work::Wait {
                stream: other,
                serial,
            } => self.streams.wait(id, other, serial),
            Work::Callback { callback } => stream.add_callback(self.link.callback(callback)),
        }
    }

    /// # Safety
    /// The kernel must be safe to run with these arguments.
    unsafe fn launch(&self, stream: u64, launch: &Launch<'_>) -> Result<()> {
        let stream = self.streams.get(stream)?;
        let resolve = |slice: &crate::driver::remote::protocol::Slice| {
            let mode = if slice.writable {
                Mode::Write
            } else {
                Mode::Read
            };
            Ok(self
                .allocations
                .resolve(stream, slice.address, slice.bytes, mode)?
                .argument(slice.argument.into()))
        };
        let uses = launch
            .slices
            .iter()
            .map(resolve)
            .collect::<Result<Vec<_>>>()?;
        // SAFETY: passed on to the caller.
        unsafe { self.modules.launch(stream, launch, &uses) }
    }
}
