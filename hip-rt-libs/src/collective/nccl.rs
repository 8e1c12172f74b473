//! Collectives through RCCL and NCCL, which have one interface.
//!
//! Communicators are of the kind that does not block, since only those can be given up on. RCCL
//! 2.27 blocks all the same, so a call that may meet no peer is made on a thread of its own.

use std::ffi::{c_int, c_void};
use std::sync::{Arc, Mutex, mpsc};
use std::time::{Duration, Instant};
use std::{mem, thread};

use hip_rt::library::{Call, Resource};
use hip_rt::{Backend, Device, Error, Event, LaunchTarget, Result, Stream};

use super::rank::JOIN;
use super::request::{Collective, Intent, Message, Operation, Transfer, Wire};
use super::watchdog::Watchdog;
use super::{Id, Reduction};
use crate::bindings::nccl::*;
use crate::bindings::{NCCL, RCCL};
use crate::element::Type;
use crate::engine::{Handle, lock, pointer};

pub(super) struct Nccl {
    /// It ends the connection once no work and no graph uses this.
    watchdog: Resource<Watchdog>,
    connection: Arc<Connection>,
    /// For the comparing of calls.
    stream: Stream,
    size: usize,
}

pub(super) struct Connection {
    api: &'static Functions,
    pub device: Device,
    pub limit: Duration,
    /// `None` once it has ended.
    handle: Mutex<Option<Handle>>,
}

fn load(device: &Device) -> Result<&'static Functions> {
    match device.backend() {
        Backend::Rocm => RCCL.load(device),
        _ => NCCL.load(device),
    }
}

pub(super) fn new_id(device: &Device) -> Result<[u8; 128]> {
    let (api, mut id) = (load(device)?, ncclUniqueId { internal: [0; 128] });
    // SAFETY: it gets a place for the id.
    device.with_current(|| unsafe { api.ncclGetUniqueId(&mut id) })?;
    Ok(bytemuck::cast(id.internal))
}

impl Nccl {
    /// `size` must fit in an `int`.
    pub fn join(
        device: &Device,
        id: &Id,
        rank: usize,
        size: usize,
        limit: Duration,
    ) -> Result<Self> {
        let (api, stream) = (load(device)?, device.stream()?);
        let (own, id) = (device.clone(), *id);
        let connection = within(limit, JOIN, device, move || {
            let connection = Connection {
                api,
                device: own,
                limit,
                handle: Mutex::new(Some(begin_joining(api, &id, rank, size)?)),
            };
            connection.call(JOIN, |_| Ok(()))?;
            Ok(Arc::new(connection))
        })?;
        Ok(Self {
            watchdog: Resource::new(device, Watchdog::start(&connection)?)?,
            connection,
            stream,
            size,
        })
    }

    /// # Safety
    /// `call` must name all that `transfer` addresses, and the other ranks queue its counterpart.
    pub unsafe fn submit<'a, T: LaunchTarget>(
        &'a self,
        target: &T,
        name: &'static str,
        call: Call<'a>,
        transfer: Transfer,
    ) -> Result<T::Output> {
        let (connection, mut has_failed) = (&self.connection, false);
        let queued = call.locks(&self.watchdog).lend(target, |lent| {
            // SAFETY: passed on to the caller.
            let queue = |comm| unsafe { queue(connection.api, comm, &transfer, lent.stream()) };
            // It is unknown how much of this work runs, and earlier work is stopped with it.
            (connection.call(name, queue)).inspect_err(|cause| {
                has_failed = true;
                connection.device.abandon(cause.clone());
            })
        });
        if has_failed {
            connection.abort();
        }
        let output = queued?;
        if let Some(stream) = target.as_stream() {
            self.watchdog.watch(name, stream.record()?);
        }
        Ok(output)
    }

    /// Tells each peer an intent, and returns theirs. That is well defined whatever they intend.
    pub fn swap(&self, name: &'static str, intents: &[(usize, Intent)]) -> Result<Vec<Intent>> {
        const BYTES: usize = size_of::<Wire>();
        let (connection, stream, api) = (&self.connection, &self.stream, self.connection.api);
        // This would follow that work anyway, and may now be given up on without spoiling it.
        self.watchdog.wait()?;
        let is_collective = intents[0].1.is_collective();
        let told = if is_collective {
            &intents[..1]
        } else {
            intents
        };
        let own: Vec<Wire> = told.iter().map(|(_, intent)| intent.encode()).collect();
        let peers: Vec<c_int> = told.iter().map(|&(peer, _)| peer as c_int).collect();
        let own = stream.upload(&own)?;
        let mut heard = stream.alloc::<Wire>(if is_collective { self.size } else { told.len() })?;
        let (from, to) = (own.address(), heard.address());

        // SAFETY: each rank gives `BYTES` and has room for as many from each that it hears from.
        // If this comes too late, the buffers and the stream have been leaked for it.
        let queue = move |comm, raw: Handle| unsafe {
            if is_collective {
                let (from, to) = (pointer(from), pointer(to));
                return api.ncclAllGather(from, to, BYTES, ncclUint8, comm, raw.get());
            }
            grouped(api, || {
                (peers.iter().zip((0..).step_by(BYTES))).try_for_each(|(&peer, offset)| {
                    let (from, to) = (pointer(from + offset), pointer(to + offset));
                    api.ncclSend(from, BYTES, ncclUint8, peer, comm, raw.get())?;
                    api.ncclRecv(to, BYTES, ncclUint8, peer, comm, raw.get())
                })
            })
        };
        let call = Call::new(&connection.device, "comparing calls").locks(&self.watchdog);
        let queued = (call.reads(&own, ..).writes(&mut heard, ..)).lend(stream, |lent| {
            let (shared, raw) = (Arc::clone(connection), Handle::of(lent.stream()));
            within(connection.limit, name, lent.device(), move || {
                (shared.call(name, |comm| queue(comm, raw))).inspect_err(|_| shared.abort_here())
            })
        });
        if let Err(cause) = queued.and_then(|()| connection.wait(name, &stream.record()?, SPIN)) {
            mem::forget((own, heard, stream.clone()));
            connection.abort();
            return Err(cause);
        }
        Ok(stream
            .download(&heard)?
            .into_iter()
            .map(Intent::decode)
            .collect())
    }
}

/// The device must be current, and `size` fit in an `int`.
fn begin_joining(api: &Functions, id: &Id, rank: usize, size: usize) -> Result<Handle> {
    // SAFETY: its fields are integers and pointers.
    let mut config: ncclConfig_t = unsafe { mem::zeroed() };
    // That of NCCL 2.14, which ends with `blocking`. The library gives the rest its defaults.
    config.size = mem::offset_of!(ncclConfig_t, blocking) + size_of::<c_int>();
    (config.magic, config.version, config.blocking) = (0xcafe_beef, 21400, 0);
    let internal = bytemuck::cast(id.inner);
    let (id, rank, size) = (ncclUniqueId { internal }, rank as c_int, size as c_int);
    Handle::new(|new| {
        // SAFETY: both pointers are valid for the call, which copies the configuration.
        begun(unsafe { api.ncclCommInitRankConfig(new, size, id, rank, &mut config) })
    })
}

/// Runs `work` on a new thread, with `device` current. After `limit` that thread is left behind,
/// and drops its own result.
fn within<R: Send + 'static>(
    limit: Duration,
    name: &'static str,
    device: &Device,
    work: impl FnOnce() -> Result<R> + Send + 'static,
) -> Result<R> {
    let ((sender, result), device) = (mpsc::sync_channel(0), device.clone());
    spawn(name, move || _ = sender.send(device.with_current(work)))?;
    (result.recv_timeout(limit)).map_err(|_| Error::timed_out(name, "the other ranks", limit))?
}

pub(super) fn spawn(call: &'static str, work: impl FnOnce() + Send + 'static) -> Result<()> {
    let thread = thread::Builder::new().name("hip-rt collective".to_owned());
    (thread.spawn(work).map(drop))
        .map_err(|cause| Error::invalid(call, format!("cannot start a thread: {cause}")))
}

/// How long a caller waits for the library to stop a connection's work.
const PATIENCE: Duration = Duration::from_secs(5);

/// How long a caller's wait stays awake, before it starts to sleep between looks.
const SPIN: Duration = Duration::from_millis(2);

impl Connection {
    /// Makes a call, and waits until the library has done its part on the host. After a failure the
    /// connection must be aborted. The device must be current.
    fn call(&self, name: &'static str, call: impl FnOnce(ncclComm_t) -> Result<()>) -> Result<()> {
        let handle = lock(&self.handle);
        let comm = handle.ok_or_else(|| ended(name))?.get();
        let settle = || self.poll(name, SPIN, || self.is_settled(comm));
        begun(call(comm)).and_then(|()| settle())
    }

    /// Waits for `event`, unless the library reports an error or the limit passes first.
    pub fn wait(&self, name: &'static str, event: &Event, spin: Duration) -> Result<()> {
        self.poll(name, spin, || {
            if event.is_finished()? {
                return Ok(true);
            }
            self.device.with_current(|| match self.handle.try_lock() {
                Ok(handle) => self.is_settled(handle.ok_or_else(|| ended(name))?.get()),
                // The thread that has it is asking the same.
                Err(_) => Ok(false),
            })?;
            Ok(false)
        })
    }

    /// Stops all its work. That may be what the device is waiting for.
    pub fn abort(self: &Arc<Self>) {
        let own = Arc::clone(self);
        let abort = move || {
            own.abort_here();
            Ok(())
        };
        _ = within(PATIENCE, "stopping", &self.device, abort);
    }

    /// As [`Self::abort`], on a thread that may be stuck for good.
    fn abort_here(&self) {
        if let Some(comm) = lock(&self.handle).take() {
            // SAFETY: it is live, and nothing will use it again.
            _ = (self.device).with_current(|| unsafe { self.api.ncclCommAbort(comm.get()) });
        }
    }

    /// Ends it in good order, since the others may still be reading what this rank has sent.
    pub fn close(&self) {
        // SAFETY: it is live, its work has finished, and nothing will use it again.
        _ = self.device.with_current(|| unsafe {
            self.call("closing", |comm| self.api.ncclCommFinalize(comm))?;
            (lock(&self.handle).take()).map_or(Ok(()), |comm| self.api.ncclCommDestroy(comm.get()))
        });
        self.abort_here();
    }

    /// `comm` is the handle, locked.
    #[expect(non_upper_case_globals, reason = "they are the header's names")]
    fn is_settled(&self, comm: ncclComm_t) -> Result<bool> {
        let mut status = ncclSuccess;
        // SAFETY: the handle is live, and the status has a place.
        unsafe { self.api.ncclCommGetAsyncError(comm, &mut status) }?;
        match status {
            ncclSuccess => Ok(true),
            ncclInProgress => Ok(false),
            failure => Err(error("ncclCommGetAsyncError", failure)),
        }
    }

    fn poll(
        &self,
        name: &'static str,
        spin: Duration,
        is_done: impl Fn() -> Result<bool>,
    ) -> Result<()> {
        let since = Instant::now();
        while !is_done()? {
            match since.elapsed() {
                waited if waited > self.limit => {
                    return Err(Error::timed_out(name, "the other ranks", self.limit));
                }
                waited if waited < spin => thread::yield_now(),
                waited => thread::sleep(
                    (waited / 8).clamp(Duration::from_micros(200), Duration::from_millis(20)),
                ),
            }
        }
        Ok(())
    }
}

impl Drop for Connection {
    fn drop(&mut self) {
        self.abort_here();
    }
}

fn ended(call: &'static str) -> Error {
    Error::invalid(call, "this communicator was stopped; make another")
}

/// A call that goes on in the background has not failed.
fn begun(result: Result<()>) -> Result<()> {
    match result {
        Err(Error::Driver { code, .. }) if code == ncclInProgress => Ok(()),
        result => result,
    }
}

/// Starts the calls in `queue` together.
fn grouped(api: &Functions, queue: impl FnOnce() -> Result<()>) -> Result<()> {
    // SAFETY: they take nothing, and are paired on this thread.
    unsafe {
        api.ncclGroupStart()?;
        queue().and(api.ncclGroupEnd())
    }
}

/// # Safety
/// `comm` must be live and locked, all that `transfer` addresses lent, and the ranks agreed.
#[rustfmt::skip]
unsafe fn queue(api: &Functions, comm: ncclComm_t, transfer: &Transfer, stream: *mut c_void) -> Result<()> {
    let stream = stream.cast();
    // SAFETY: passed on to the caller. Where nothing is computed, elements go as bytes.
    unsafe {
        match *transfer {
            Transfer::Messages(messages) => grouped(api, || {
                let [sent, received] = messages.map(|m| m.filter(|m| m.request.len != 0));
                if let Some(Message { request, peer, address }) = sent {
                    api.ncclSend(pointer(address), request.bytes(), ncclUint8, peer as c_int, comm, stream)?;
                }
                received.map_or(Ok(()), |Message { request, peer, address }| {
                    api.ncclRecv(pointer(address), request.bytes(), ncclUint8, peer as c_int, comm, stream)
                })
            }),
            Transfer::Collective(Collective { request, input, output, output_len }) => {
                let (from, to, element) = (pointer(input), pointer(output), datatype(request.element));
                match request.operation {
                    Operation::AllReduce(how) =>
                        api.ncclAllReduce(from, to, output_len, element, operator(how), comm, stream),
                    Operation::ReduceScatter(how) =>
                        api.ncclReduceScatter(from, to, output_len, element, operator(how), comm, stream),
                    Operation::Broadcast(root) =>
                        api.ncclBroadcast(from, to, request.bytes(), ncclUint8, root as c_int, comm, stream),
                    Operation::AllGather | Operation::Message =>
                        api.ncclAllGather(from, to, request.bytes(), ncclUint8, comm, stream),
                }
            }
        }
    }
}

fn operator(reduction: Reduction) -> ncclRedOp_t {
    match reduction {
        Reduction::Sum => ncclSum,
        Reduction::Product => ncclProd,
        Reduction::Min => ncclMin,
        Reduction::Max => ncclMax,
    }
}

/// That of a `Reducible`.
fn datatype(element: Type) -> ncclDataType_t {
    match element {
        Type::I8 => ncclInt8,
        Type::I32 => ncclInt32,
        Type::U32 => ncclUint32,
        Type::I64 => ncclInt64,
        Type::U64 => ncclUint64,
        Type::F16 => ncclFloat16,
        Type::Bf16 => ncclBfloat16,
        Type::F32 => ncclFloat32,
        Type::F64 => ncclFloat64,
        _ => ncclUint8,
    }
}
