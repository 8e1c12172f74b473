//! Events, callbacks and threads.

use std::ptr::null_mut;
use std::sync::mpsc::{self, Sender};
use std::thread;
use std::time::{Duration, Instant};

use hip_sys::*;

use crate::hip::*;

#[test]
#[ignore = "runs on a stack"]
fn events_time_what_lies_between_them() {
    unsafe extern "C" fn pause(_: hipStream_t, _: hipError_t, sender: Pointer) {
        // SAFETY: the test gives this callback a boxed sender to keep.
        let sender = unsafe { Box::from_raw(sender.cast::<Sender<thread::ThreadId>>()) };
        thread::sleep(Duration::from_millis(30));
        sender.send(thread::current().id()).unwrap();
    }
    let (stream, start, end, x) = (stream(), event(), event(), allocate(64));
    let (sender, receiver) = mpsc::channel::<thread::ThreadId>();
    let before = Instant::now();
    call!(hipMemsetAsync(x, 0, 64, stream));
    call!(hipEventRecord(start, stream));
    let sender = Box::into_raw(Box::new(sender));
    call!(hipStreamAddCallback(stream, Some(pause), sender.cast(), 0));
    call!(hipMemsetAsync(x, 0, 64, stream));
    call!(hipEventRecord(end, stream));
    call!(hipEventSynchronize(end));

    assert_ne!(receiver.try_recv().unwrap(), thread::current().id());
    let mut milliseconds = 0.0;
    call!(hipEventElapsedTime(&mut milliseconds, start, end));
    let possible = 30.0..=before.elapsed().as_secs_f32() * 1000.0;
    assert!(possible.contains(&milliseconds), "{milliseconds}");
}

/// Streams share four hardware queues, and the work is enough to wrap 5.2's rings.
#[test]
#[ignore = "runs on a stack"]
fn many_threads_chain_work_across_streams() {
    let work = |thread: i32| {
        call!(hipSetDevice(thread % 2));
        let (streams, event) = ([stream(), stream()], event());
        let (a, b) = (allocate(64), allocate(64));
        let mut pinned = null_mut();
        call!(hipHostMalloc(&mut pinned, 64, 0));
        for round in 0..1000 {
            let value = thread << 16 | round;
            call!(hipMemsetD32Async(a, value, 16, streams[0]));
            call!(hipEventRecord(event, streams[0]));
            call!(hipStreamWaitEvent(streams[1], event, 0));
            call!(hipMemcpyDtoDAsync(b, a, 64, streams[1]));
            call!(hipMemcpyDtoHAsync(pinned, b, 64, streams[1]));
            call!(hipStreamSynchronize(streams[1]));
            // SAFETY: the copy into these 64 bytes has finished.
            assert_eq!(unsafe { pinned.cast::<[i32; 16]>().read() }, [value; 16]);
        }
        for stream in streams {
            call!(hipStreamDestroy(stream));
        }
    };
    thread::scope(|scope| (0..8).for_each(|thread| drop(scope.spawn(move || work(thread)))));
}
