//! What a stream can be told to do, and the call of a driver's that does it.

use std::ffi::c_void;
use std::sync::Arc;

use super::{
    ArrayCopy, Driver, HostWork, Pattern, Place, RawLaunch, RawSemaphore, RawStream, RawTemplate,
    RowCopy, Rows, Span, Word,
};
use crate::types::placement::Location;
use crate::types::{Condition, Feature, Result};

/// Each is as the driver's method of the same name takes it.
#[derive(Clone, Copy)]
pub(crate) enum Command<'a> {
    Launch(RawLaunch<'a>),
    Copy {
        from: Place,
        to: Place,
        bytes: usize,
    },
    CopyRows(RowCopy),
    Fill {
        to: Place,
        with: Pattern,
        bytes: usize,
    },
    /// With the memory that it writes, for a driver that checks accesses.
    Host(&'a Arc<HostFunction>, Option<Span>),
    /// Only for a driver that has [`Driver::host_work`].
    Emulated(&'a Arc<HostWork>),
    /// It is only ordered.
    Nothing,
    /// Only a graph takes this, and takes a copy of it.
    Template(&'a RawTemplate),
    /// A [`GraphDriver`](super::GraphDriver) takes none of these.
    Stream(StreamCommand),
}

/// Plain values, which a graph keeps as they are and replays through a stream.
#[derive(Clone, Copy)]
#[cfg_attr(not(unix), allow(dead_code))]
pub(crate) enum StreamCommand {
    FillRows(Rows, [usize; 3], u8),
    CopyArray(ArrayCopy),
    Prefetch(Span, Location),
    WriteValue(Word, u64),
    WaitValue(Word, Condition<u64>),
    SignalSemaphore(RawSemaphore, u64),
    WaitSemaphore(RawSemaphore, u64),
}

impl Command<'_> {
    /// Queues it on `stream`, unless the driver lacks the feature that it takes.
    ///
    /// # Safety
    /// It must be as the driver's method requires.
    pub(crate) unsafe fn queue(
        &self,
        driver: &dyn Driver,
        stream: &RawStream,
    ) -> Result<Result<()>, Feature> {
        // SAFETY: passed on to the caller.
        Ok(unsafe {
            match *self {
                Self::Launch(ref launch) => driver.launch(stream, launch),
                Self::Copy { from, to, bytes } => driver.copy(stream, from, to, bytes),
                Self::CopyRows(copy) => pitched(driver).copy_rows(stream, copy),
                Self::Fill { to, with, bytes } => driver.fill(stream, to, with, bytes),
                Self::Host(function, memory) => {
                    let function = Arc::clone(function);
                    let callback = Box::new(move || function());
                    match memory {
                        Some(_) => driver.add_callback_on_memory(stream, callback),
                        None => driver.add_callback(stream, callback),
                    }
                }
                Self::Emulated(work) => {
                    driver.host_work().map_or(Ok(()), |it| it.run(stream, work))
                }
                Self::Nothing => Ok(()),
                Self::Template(_) => return Err(Feature::NativeGraphs),
                Self::Stream(command) => command.queue(driver, stream)?,
            }
        })
    }
}

impl StreamCommand {
    /// # Safety
    /// As for [`Command::queue`].
    unsafe fn queue(self, driver: &dyn Driver, stream: &RawStream) -> Result<Result<()>, Feature> {
        let textures = || driver.textures().ok_or(Feature::Textures);
        let advice = || driver.advice().ok_or(Feature::MemoryAdvice);
        let signals = || driver.signals().ok_or(Feature::Signals);
        let semaphores = || driver.semaphores().ok_or(Feature::ExternalSemaphores);
        // SAFETY: passed on to the caller.
        Ok(unsafe {
            match self {
                Self::FillRows(to, extent, byte) => {
                    pitched(driver).fill_rows(stream, to, extent, byte)
                }
                Self::CopyArray(copy) => textures()?.copy_array(stream, copy),
                Self::Prefetch(Span { place, bytes, .. }, to) => {
                    advice()?.prefetch(stream, place.address, bytes, to)
                }
                Self::WriteValue(word, value) => signals()?.write_value(stream, word, value),
                Self::WaitValue(word, until) => signals()?.wait_value(stream, word, until),
                Self::SignalSemaphore(raw, value) => {
                    semaphores()?.signal_semaphore(stream, raw, value)
                }
                Self::WaitSemaphore(raw, value) => semaphores()?.wait_semaphore(stream, raw, value),
            }
        })
    }
}

fn pitched(driver: &dyn Driver) -> &dyn super::PitchedDriver {
    let pitched = driver.pitched();
    pitched.expect("work on rows is planned only for a driver that offers it")
}

/// It does not unwind.
pub(crate) type HostFunction = Box<dyn Fn() + Send + Sync>;

/// A host function as C takes it. The pointer is valid while the `Arc` lives.
pub(super) fn host_parts(
    function: &Arc<HostFunction>,
) -> (unsafe extern "C" fn(*mut c_void), *mut c_void) {
    unsafe extern "C" fn run(function: *mut c_void) {
        // SAFETY: whoever launches a graph keeps its host functions until the replay has finished.
        (unsafe { &*function.cast::<HostFunction>() })();
    }
    (run, Arc::as_ptr(function).cast_mut().cast())
}
