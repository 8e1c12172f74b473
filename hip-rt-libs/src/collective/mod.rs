//! Sums and copies among devices, in one process or in many.
//!
//! Each device is a *rank*, with a [`Communicator`] and a thread or a process of its own. All ranks
//! make the same calls in the same order.
//!
//! ```
//! use std::thread;
//! use std::time::Duration;
//!
//! use hip_rt_libs::collective::{Communicator, Reduction};
//!
//! fn work(rank: &Communicator) -> hip_rt::Result<()> {
//!     let stream = rank.device().stream()?;
//!     let mut data = stream.upload(&[1.0f32; 8])?;
//!     rank.all_reduce_in_place(&stream, Reduction::Sum, &mut data)?;
//!     assert_eq!(stream.download(&data)?, [rank.size() as f32; 8]);
//!     Ok(())
//! }
//!
//! let devices = hip_rt::Backend::selected()?.devices()?;
//! let ranks = Communicator::of_devices(&devices, Duration::from_secs(60))?;
//! thread::scope(|scope| {
//!     let threads: Vec<_> = ranks.iter().map(|rank| scope.spawn(|| work(rank))).collect();
//!     threads.into_iter().try_for_each(|thread| thread.join().unwrap())
//! })?;
//! # Ok::<(), hip_rt::Error>(())
//! ```
//!
//! Between processes, one makes an [`Id`] and gives it to the others, and each calls
//! [`Communicator::join`]. Emulated devices reach only those of their own process.

#![allow(unsafe_code)]

#[cfg(feature = "emulator")]
mod host;
mod id;
mod nccl;
mod post;
mod rank;
mod request;
mod watchdog;

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use hip_rt::{Device, DeviceSlice, LaunchTarget, Result, bf16, f16};

pub use id::Id;

use crate::Element;
use rank::Rank;
use request::{Collective, Message, Operation, Request, Transfer};

/// One rank's end of a group of devices. Clones are the same rank.
///
/// A call first waits until the other ranks have made theirs, and compares them. Then it queues the
/// work and returns. If they differ in operation, type or length, each rank gets an error and
/// nothing is queued. Across processes the comparison also waits for the previous call's work.
///
/// A rank that does not answer within the time limit gives [`Error::TimedOut`], after which this
/// communicator refuses every call. If queued work does not finish within the limit, it is stopped,
/// and since its results are then garbage, the device fails with [`Error::DeviceFailed`].
///
/// [`Error::TimedOut`]: hip_rt::Error::TimedOut
/// [`Error::DeviceFailed`]: hip_rt::Error::DeviceFailed
#[derive(Clone)]
#[doc(alias = "ncclComm_t")]
pub struct Communicator {
    rank: Arc<Rank>,
    is_checked: bool,
}

/// How the ranks' numbers are combined. Integers wrap.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Reduction {
    /// Their sum.
    Sum,
    /// Their product.
    Product,
    /// The least.
    Min,
    /// The greatest.
    Max,
}

/// A type that a [`Reduction`] combines.
pub trait Reducible: Element {}

macro_rules! reducible {
    ($($type:ty),*) => {$(impl Reducible for $type {})*};
}

reducible!(i8, u8, i32, u32, i64, u64, f16, bf16, f32, f64);

impl Communicator {
    /// A rank for each of `devices`, in their order. This loads RCCL or NCCL if need be.
    ///
    /// # Errors
    /// Fails unless the devices are distinct and of one backend, if the library is missing, or if
    /// they are remote.
    #[doc(alias = "ncclCommInitAll")]
    pub fn of_devices(devices: &[Device], time_limit: Duration) -> Result<Vec<Self>> {
        let ranks = Rank::of_devices(devices, time_limit)?;
        Ok(ranks.into_iter().map(Self::new).collect())
    }

    /// Makes `device` the rank `rank` of the `size` that share `id`, and waits for the others.
    ///
    /// # Errors
    /// Fails unless `rank` is below `size` and `id` is of this backend, if the library is missing,
    /// or if the others have not joined within `time_limit`. RCCL cannot be stopped from waiting
    /// for them, so then one of its threads goes on until they come or the process ends.
    #[doc(alias = "ncclCommInitRank")]
    pub fn join(
        device: &Device,
        id: &Id,
        rank: usize,
        size: usize,
        time_limit: Duration,
    ) -> Result<Self> {
        Rank::join(device, id, rank, size, time_limit, None).map(Self::new)
    }

    fn new(rank: Rank) -> Self {
        Self {
            rank: Arc::new(rank),
            is_checked: true,
        }
    }

    /// The same rank, whose calls compare nothing and so need not wait for the others. Only these
    /// can go into a graph, whose replays nothing could compare.
    ///
    /// # Safety
    /// Each call through the result, and each replay of one, must meet the same unchecked call on
    /// the other ranks, in the same order. The time limit does not cover replays, and none may
    /// follow an error of this communicator.
    #[must_use]
    pub unsafe fn unchecked(&self) -> Self {
        Self {
            rank: Arc::clone(&self.rank),
            is_checked: false,
        }
    }

    /// The device of this rank.
    pub fn device(&self) -> &Device {
        &self.rank.device
    }

    /// The number of this rank, from 0.
    pub fn rank(&self) -> usize {
        self.rank.number
    }

    /// How many ranks there are.
    pub fn size(&self) -> usize {
        self.rank.size
    }

    /// Gives each rank's `output` the reduction of all the ranks' `input`, element by element.
    ///
    /// # Errors
    /// Fails if the lengths differ, or as [any call](Communicator) may.
    #[doc(alias = "ncclAllReduce")]
    pub fn all_reduce<E: Reducible, T: LaunchTarget>(
        &self,
        target: &T,
        reduction: Reduction,
        input: &DeviceSlice<E>,
        output: &mut DeviceSlice<E>,
    ) -> Result<T::Output> {
        self.collective(target, Operation::AllReduce(reduction), Some(input), output)
    }

    /// As [`all_reduce`](Self::all_reduce), from `data` into itself.
    ///
    /// # Errors
    /// Fails as [any call](Communicator) may.
    pub fn all_reduce_in_place<E: Reducible, T: LaunchTarget>(
        &self,
        target: &T,
        reduction: Reduction,
        data: &mut DeviceSlice<E>,
    ) -> Result<T::Output> {
        self.collective(target, Operation::AllReduce(reduction), None, data)
    }

    /// Gives each rank's `data` that of the rank `root`.
    ///
    /// # Errors
    /// Fails if there is no such rank, or as [any call](Communicator) may.
    #[doc(alias = "ncclBroadcast")]
    pub fn broadcast<E: Element, T: LaunchTarget>(
        &self,
        target: &T,
        root: usize,
        data: &mut DeviceSlice<E>,
    ) -> Result<T::Output> {
        self.collective(target, Operation::Broadcast(root), None, data)
    }

    /// Gives each rank's `output` all the ranks' `input`, in the order of the ranks.
    ///
    /// # Errors
    /// Fails unless `output` is [`size`](Self::size) times as long as `input`, or as
    /// [any call](Communicator) may.
    #[doc(alias = "ncclAllGather")]
    pub fn all_gather<E: Element, T: LaunchTarget>(
        &self,
        target: &T,
        input: &DeviceSlice<E>,
        output: &mut DeviceSlice<E>,
    ) -> Result<T::Output> {
        self.collective(target, Operation::AllGather, Some(input), output)
    }

    /// Reduces all the ranks' `input`, and gives rank `i`'s `output` the part `i` of the result.
    ///
    /// # Errors
    /// Fails unless `input` is [`size`](Self::size) times as long as `output`, or as
    /// [any call](Communicator) may.
    #[doc(alias = "ncclReduceScatter")]
    pub fn reduce_scatter<E: Reducible, T: LaunchTarget>(
        &self,
        target: &T,
        reduction: Reduction,
        input: &DeviceSlice<E>,
        output: &mut DeviceSlice<E>,
    ) -> Result<T::Output> {
        self.collective(
            target,
            Operation::ReduceScatter(reduction),
            Some(input),
            output,
        )
    }

    /// Sends `data` to the rank `to`, which calls [`receive`](Self::receive). No other takes part.
    ///
    /// Ranks that all send first wait for each other, so a ring uses [`exchange`](Self::exchange).
    ///
    /// # Errors
    /// Fails if there is no such rank, or as [any call](Communicator) may.
    #[doc(alias = "ncclSend")]
    pub fn send<E: Element, T: LaunchTarget>(
        &self,
        target: &T,
        to: usize,
        data: &DeviceSlice<E>,
    ) -> Result<T::Output> {
        let transfer = Transfer::Messages([Some(Message::new(to, data)), None]);
        self.submit(target, "send", transfer, Some(data), None)
    }

    /// Fills `data` with what the rank `from` [sends](Self::send).
    ///
    /// # Errors
    /// Fails if there is no such rank, or as [any call](Communicator) may.
    #[doc(alias = "ncclRecv")]
    pub fn receive<E: Element, T: LaunchTarget>(
        &self,
        target: &T,
        from: usize,
        data: &mut DeviceSlice<E>,
    ) -> Result<T::Output> {
        let transfer = Transfer::Messages([None, Some(Message::new(from, data))]);
        self.submit(target, "receive", transfer, None, Some(data))
    }

    /// Sends and receives at once. If `to` and `from` are one rank, that must exchange too.
    ///
    /// # Errors
    /// Fails as both do. If only one of two other ranks disagrees, the half that the other expects
    /// is queued all the same.
    #[doc(alias = "MPI_Sendrecv")]
    pub fn exchange<E: Element, T: LaunchTarget>(
        &self,
        target: &T,
        to: usize,
        input: &DeviceSlice<E>,
        from: usize,
        output: &mut DeviceSlice<E>,
    ) -> Result<T::Output> {
        let messages = [Message::new(to, input), Message::new(from, output)];
        let transfer = Transfer::Messages(messages.map(Some));
        self.submit(target, "exchange", transfer, Some(input), Some(output))
    }

    /// Without `input`, it works in place.
    fn collective<E: Element, T: LaunchTarget>(
        &self,
        target: &T,
        operation: Operation,
        input: Option<&DeviceSlice<E>>,
        output: &mut DeviceSlice<E>,
    ) -> Result<T::Output> {
        let source = input.unwrap_or(output);
        let transfer = Transfer::Collective(Collective {
            request: Request::new(operation, source),
            input: source.address(),
            output: output.address(),
            output_len: output.len(),
        });
        self.submit(target, operation.name(), transfer, input, Some(output))
    }

    fn submit<E: Element, T: LaunchTarget>(
        &self,
        target: &T,
        name: &'static str,
        transfer: Transfer,
        input: Option<&DeviceSlice<E>>,
        output: Option<&mut DeviceSlice<E>>,
    ) -> Result<T::Output> {
        let mut call = hip_rt::library::Call::new(self.device(), name).shape(&transfer);
        if let Some(input) = input {
            call = call.reads(input, ..);
        }
        if let Some(output) = output {
            call = call.writes(output, ..);
        }
        // SAFETY: the transfer is of exactly these slices. Whoever turned the comparison off has
        // promised that the ranks agree.
        unsafe { (self.rank).submit(target, name, call, transfer, self.is_checked) }
    }
}

impl fmt::Debug for Communicator {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (rank, size, device) = (self.rank(), self.size(), self.device());
        write!(f, "rank {rank} of {size} on {device}")
    }
}
