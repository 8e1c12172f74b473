//! An integer that streams and the host write, and that streams wait for.

#![allow(unsafe_code)]

use std::fmt;
use std::marker::PhantomData;
use std::sync::Arc;

use crate::api::{Device, PinnedBuffer, Stream};
use crate::base::process;
use crate::driver::{MemoryKind, StreamCommand, Word};
use crate::order::Use;
use crate::types::{Condition, Error, Feature, HostFlags, Result};
use crate::work::Op;

/// A `u32` or a `u64` that streams can write and wait for, and the host can read and write, all at
/// the same time. Clones are the same signal.
///
/// Unlike an [`Event`](crate::Event), it can be waited for before the write has been submitted.
/// That can deadlock: streams share hardware queues, and freeing memory waits for all of them. So
/// end each wait with a write that was submitted before it, or with one from the host.
#[derive(Clone)]
pub struct Signal<T = u32> {
    /// Every submission counts as reading it, which keeps it alive and orders nothing.
    memory: Arc<PinnedBuffer<u64>>,
    value: PhantomData<T>,
}

/// `u32` or `u64`.
pub trait SignalValue: sealed::Integer {}

impl<T: sealed::Integer> SignalValue for T {}

mod sealed {
    pub trait Integer: Copy + Into<u64> {
        fn narrow(value: u64) -> Self;
    }

    impl Integer for u32 {
        fn narrow(value: u64) -> Self {
            value as u32
        }
    }

    impl Integer for u64 {
        fn narrow(value: u64) -> Self {
            value
        }
    }
}

impl<T: SignalValue> Signal<T> {
    /// A signal for the streams of `device`, and for those of the other devices of its backend.
    ///
    /// # Errors
    /// Fails if the device lacks [`Feature::Signals`], or if memory runs out.
    pub fn new(device: &Device, value: T) -> Result<Self> {
        device.require(Feature::Signals)?;
        let mut memory = PinnedBuffer::alloc(device, MemoryKind::Pinned(HostFlags::Coherent), 1)?;
        memory.write()?[0] = 0;
        let signal = Self {
            memory: Arc::new(memory),
            value: PhantomData,
        };
        signal.store(value)?;
        Ok(signal)
    }

    /// The device that this signal was made for.
    pub fn device(&self) -> &Device {
        self.memory.device()
    }

    /// Reads the signal's current value.
    ///
    /// # Errors
    /// Fails after a `fork`, which pinned memory does not survive.
    pub fn load(&self) -> Result<T> {
        check_not_forked()?;
        // SAFETY: the word lives as long as this signal.
        Ok(T::narrow(unsafe { self.word().load() }))
    }

    /// Sets the signal's value at once.
    ///
    /// # Errors
    /// Fails after a `fork`, which pinned memory does not survive.
    pub fn store(&self, value: T) -> Result<()> {
        check_not_forked()?;
        // SAFETY: the word lives as long as this signal.
        unsafe { self.word().store(value.into()) };
        Ok(())
    }

    /// The signal's address on the device. Kernels must access it with atomics, and end before its
    /// last clone is dropped.
    pub fn address(&self) -> u64 {
        self.memory.address()
    }

    /// `command` is on its word.
    fn submit(&self, stream: &Stream, name: &'static str, command: StreamCommand) -> Result<()> {
        let uses = [Use::read(&self.memory)];
        // SAFETY: the word is all of `uses`, and is only ever accessed atomically.
        stream.submit_local(&unsafe { Op::stream_command(name, command, &uses) })
    }

    fn word(&self) -> Word {
        Word {
            place: Use::read(&self.memory).place(),
            is_wide: size_of::<T>() == 8,
        }
    }
}

impl<T: SignalValue> fmt::Debug for Signal<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Signal")
            .field(&self.load().map(Into::<u64>::into))
            .finish()
    }
}

/// The host may use a signal anywhere else, even in a callback.
fn check_not_forked() -> Result<()> {
    if process::is_forked() {
        Err(Error::Forked)
    } else {
        Ok(())
    }
}

impl Stream {
    /// Queues a write of `value` to `signal`.
    ///
    /// # Errors
    /// Fails if the device lacks [`Feature::Signals`], or if `signal` is another backend's.
    #[doc(alias("hipStreamWriteValue32", "hipStreamWriteValue64"))]
    pub fn write_value<T: SignalValue>(&self, signal: &Signal<T>, value: T) -> Result<()> {
        let write = StreamCommand::WriteValue(signal.word(), value.into());
        signal.submit(self, "Stream::write_value", write)
    }

    /// Makes later work on this stream wait until `signal` meets a condition.
    ///
    /// # Errors
    /// Fails if the device lacks [`Feature::Signals`], or if `signal` is another backend's.
    #[doc(alias("hipStreamWaitValue32", "hipStreamWaitValue64"))]
    pub fn wait_value<T: SignalValue>(
        &self,
        signal: &Signal<T>,
        until: Condition<T>,
    ) -> Result<()> {
        let until = match until {
            Condition::AtLeast(value) => Condition::AtLeast(value.into()),
            Condition::Equal(value) => Condition::Equal(value.into()),
            Condition::AnyBit(bits) => Condition::AnyBit(bits.into()),
        };
        let wait = StreamCommand::WaitValue(signal.word(), until);
        signal.submit(self, "Stream::wait_value", wait)
    }
}
