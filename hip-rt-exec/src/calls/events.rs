//! Events.

use hip_sys::{
    hipEventBlockingSync, hipEventDisableSystemFence, hipEventDisableTiming, hipEventInterprocess,
    hipEventReleaseToDevice, hipEventReleaseToSystem,
};

use crate::boundary::{Out, exports};
use crate::error::{Error, Result, require};
use crate::runtime::event::{EVENTS, Event};
use crate::runtime::gpu::{Gpu, waited};
use crate::runtime::queue::Queue;
use crate::runtime::table::Handle;

exports!(
    fn hipEventCreate(event: Out<Handle>) -> Result {
        event.make(|| create(hip_sys::hipEventDefault))
    }

    fn hipEventCreateWithFlags(event: Out<Handle>, flags: u32) -> Result {
        event.make(|| create(flags))
    }

    fn hipEventDestroy(event: Handle) -> Result {
        require(!event.is_null(), Error::InvalidHandle)?;
        EVENTS
            .remove(event)
            .map(drop)
            .ok_or(Error::ContextIsDestroyed)
    }

    #[also(hipEventRecord_spt)]
    fn hipEventRecord(event: Handle, stream: Handle) -> Result {
        Event::get(event)?.record(&Queue::get(stream)?)
    }

    fn hipEventRecordWithFlags(event: Handle, stream: Handle, flags: u32) -> Result {
        require(flags == hip_sys::hipEventRecordDefault, Error::InvalidValue)?;
        Event::get(event)?.record(&Queue::get(stream)?)
    }

    #[also(hipStreamWaitEvent_spt)]
    fn hipStreamWaitEvent(stream: Handle, event: Handle, flags: u32) -> Result {
        let (queue, event) = (
            Queue::get_or(stream, Error::InvalidHandle)?,
            Event::get(event)?,
        );
        require(flags == hip_sys::hipEventWaitDefault, Error::InvalidValue)?;
        event.make_wait(&queue)
    }

    fn hipEventSynchronize(event: Handle) -> Result {
        let recorded = Event::get(event)?.on_stream()?;
        recorded.map_or(Ok(()), |event| waited(event.synchronize()))
    }

    fn hipEventQuery(event: Handle) -> Result {
        let recorded = Event::get(event)?.on_stream()?;
        recorded.map_or(Ok(()), |event| {
            require(event.is_finished()?, Error::NotReady)
        })
    }

    fn hipEventElapsedTime(millis: Out<f32>, start: Handle, stop: Handle) -> Result {
        let timed = |handle| {
            let event = Event::get(handle)?;
            (event.on_stream()?.filter(|_| event.is_timed)).ok_or(Error::InvalidHandle)
        };
        millis.make(|| {
            let (start, stop) = (timed(start)?, timed(stop)?);
            require(start.is_finished()? && stop.is_finished()?, Error::NotReady)?;
            // One of the two is zero.
            let (forward, back) = (stop.elapsed_since(&start)?, start.elapsed_since(&stop)?);
            Ok((forward.as_secs_f32() - back.as_secs_f32()) * 1e3)
        })
    }
);

fn create(flags: u32) -> Result<Handle> {
    const SCOPES: u32 =
        hipEventReleaseToDevice | hipEventReleaseToSystem | hipEventDisableSystemFence;
    const KNOWN: u32 = SCOPES | hipEventBlockingSync | hipEventDisableTiming | hipEventInterprocess;
    let is_timed = flags & hipEventDisableTiming == 0;
    require(
        flags & !KNOWN == 0 && (flags & SCOPES).count_ones() <= 1,
        Error::InvalidValue,
    )?;
    require(
        !is_timed || flags & hipEventInterprocess == 0,
        Error::InvalidValue,
    )?;
    Ok(EVENTS.add(Event::new(Gpu::current()?, is_timed)))
}
