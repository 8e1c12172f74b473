//! One rank: it agrees on each call with the others, and then queues it.

use std::sync::{Arc, Mutex};
use std::time::Duration;
use std::{panic, thread};

use hip_rt::library::Call;
use hip_rt::{Backend, Device, Error, LaunchTarget, Result};

use super::Id;
use super::nccl::Nccl;
use super::post::Post;
use super::request::{Intent, Transfer};
use crate::engine::{lock, unsupported};

pub(super) struct Rank {
    pub device: Device,
    pub number: usize,
    pub size: usize,
    limit: Duration,
    link: Link,
    /// Why the ranks are out of step for good, if they are. A call holds this throughout, so that
    /// threads which share a rank queue their work in the order that it was agreed in.
    failure: Mutex<Option<Error>>,
}

enum Link {
    /// Ranks that are known to share a process compare their calls by post, not by the library.
    Nccl(Nccl, Option<Arc<Post<Intent>>>),
    #[cfg(feature = "emulator")]
    Host(super::host::Host),
}

impl Rank {
    pub fn of_devices(devices: &[Device], limit: Duration) -> Result<Vec<Self>> {
        let Some(first) = devices.first() else {
            return Ok(Vec::new());
        };
        let is_odd = |&(index, device): &(usize, &Device)| {
            device.backend() != first.backend() || devices[..index].contains(device)
        };
        if let Some((_, odd)) = devices.iter().enumerate().find(is_odd) {
            let reason = format!("{odd} is given twice, or is of another backend than {first}");
            return Err(Error::invalid("Communicator::of_devices", reason));
        }
        let (id, post) = (Id::new(first)?, Arc::default());
        thread::scope(|scope| {
            let join = |(number, device)| {
                let post = Some(Arc::clone(&post));
                scope.spawn(move || Self::join(device, &id, number, devices.len(), limit, post))
            };
            let threads: Vec<_> = devices.iter().enumerate().map(join).collect();
            (threads.into_iter())
                .map(|thread| {
                    thread
                        .join()
                        .unwrap_or_else(|panic| panic::resume_unwind(panic))
                })
                .collect()
        })
    }

    pub fn join(
        device: &Device,
        id: &Id,
        number: usize,
        size: usize,
        limit: Duration,
        post: Option<Arc<Post<Intent>>>,
    ) -> Result<Self> {
        let refuse = |reason| Err(Error::invalid(JOIN, reason));
        let link = match device.backend() {
            Backend::Remote => return Err(unsupported(device, "collectives")),
            _ if number >= size || size > MOST_RANKS => {
                return refuse(format!(
                    "there is no rank {number} of {size}; they count from 0, and there are at most \
                     {MOST_RANKS}"
                ));
            }
            backend if backend != id.backend => {
                return refuse(format!(
                    "the id is for {} devices, not for {device}",
                    id.backend
                ));
            }
            Backend::Rocm | Backend::Cuda => {
                Link::Nccl(Nccl::join(device, id, number, size, limit)?, post)
            }
            #[cfg(feature = "emulator")]
            Backend::Emulator => {
                Link::Host(super::host::Host::join(device, id, number, size, limit)?)
            }
            _ => return Err(unsupported(device, "collectives")),
        };
        Ok(Self {
            device: device.clone(),
            number,
            size,
            limit,
            link,
            failure: Mutex::default(),
        })
    }

    /// # Safety
    /// `call` must name all that `transfer` addresses. Unless `is_checked`, the ranks must agree.
    pub unsafe fn submit<'a, T: LaunchTarget>(
        &'a self,
        target: &T,
        name: &'static str,
        call: Call<'a>,
        transfer: Transfer,
        is_checked: bool,
    ) -> Result<T::Output> {
        let mut failure = lock(&self.failure);
        if let Some(cause) = &*failure {
            let reason = format!("this communicator has failed, so make another: {cause}");
            return Err(Error::invalid(name, reason));
        }
        if is_checked && target.as_stream().is_none() {
            let reason = "nothing could compare a graph's replays between the ranks; use a stream, \
                          or `Communicator::unchecked`";
            return Err(Error::invalid(name, reason));
        }
        let own = (transfer.check(name, self.size)).and_then(|()| call.check(target));
        let (agreed, objection) = match is_checked {
            true => (self.agree(name, transfer, own.is_err()))
                .inspect_err(|cause| *failure = Some(cause.clone()))?,
            false => (transfer, None),
        };
        own?;
        let queued = match &self.link {
            _ if agreed.is_empty() => call.skip(target),
            // SAFETY: it was checked, it is what the other ranks queue, and `call` names its memory.
            Link::Nccl(nccl, _) => unsafe { nccl.submit(target, name, call, agreed) },
            #[cfg(feature = "emulator")]
            Link::Host(host) => host.submit(target, name, call, agreed),
        };
        // The others have queued their part, which the next call would be taken for.
        let output = queued.inspect_err(|cause| *failure = Some(cause.clone()))?;
        objection.map_or(Ok(output), Err)
    }

    /// Returns the part of `transfer` that the others go along with, and why that is not all.
    /// After an error, nobody knows what the others have heard.
    fn agree(
        &self,
        name: &'static str,
        transfer: Transfer,
        is_refused: bool,
    ) -> Result<(Transfer, Option<Error>)> {
        let peers = transfer.peers(self.size);
        let intent = |peer| transfer.intent(peer, is_refused);
        let intents: Vec<_> = peers.iter().map(|&peer| (peer, intent(peer))).collect();
        let answers = match &self.link {
            _ if peers.is_empty() => Vec::new(),
            Link::Nccl(nccl, None) => nccl.swap(name, &intents)?,
            Link::Nccl(_, Some(post)) => post.swap(name, self.number, intents, self.limit)?,
            #[cfg(feature = "emulator")]
            Link::Host(host) => (host.intents()).swap(name, self.number, intents, self.limit)?,
        };
        let (mut agreed, mut objection) = (transfer, None);
        for (peer, theirs) in peers.into_iter().zip(answers) {
            let own = intent(peer);
            match own.check_against(name, peer, &theirs) {
                Ok(()) => {}
                // The one has written to all ranks and the other not, so some letters are astray.
                Err(error) if own.is_collective() != theirs.is_collective() => return Err(error),
                Err(error) => {
                    agreed = agreed.without(peer);
                    objection.get_or_insert(error);
                }
            }
        }
        Ok((agreed, objection))
    }
}

pub(super) const JOIN: &str = "Communicator::join";

/// More than any machine has had.
const MOST_RANKS: usize = 1 << 20;
