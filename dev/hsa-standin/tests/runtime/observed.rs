//! Tests that watch or stall the whole process.

use std::ptr::null_mut;
use std::thread;
use std::time::Duration;

use hip_rt_testkit::standin::{Event, Location, Mode};
use hip_rt_testkit::{Standin, on_each_stack};
use hip_sys::*;

use crate::hip::*;
use crate::{DEVICES, has_compilers};

#[track_caller]
fn assert_stalled(stream: hipStream_t) {
    thread::sleep(Duration::from_millis(10));
    assert_eq!(
        status!(hipStreamQuery(stream)),
        hipError_t::hipErrorNotReady
    );
}

#[test]
fn the_log_shows_loads_copies_fills_and_dispatches() {
    if !has_compilers() {
        return;
    }
    on_each_stack(DEVICES, |_| {
        let standin = Standin::get().unwrap();
        assert!(!standin.is_answering());
        call!(hipSetDevice(1));
        let (x, stream) = (upload(&[0u32; 1 << 18]), stream());
        assert_eq!(standin.take_log(), []);

        standin.set_logging(true);
        let add = Module::load().kernel(c"add");
        let is_load = |event: &Event| matches!(event, Event::Load { device: 1, image } if image.starts_with(b"\x7fELF"));
        assert_eq!(standin.take_log().into_iter().filter(is_load).count(), 1);

        let mut pinned = null_mut();
        call!(hipHostMalloc(&mut pinned, 1 << 20, 0));
        call!(hipMemsetAsync(x, 1, 4096, stream));
        call!(hipMemcpyDtoHAsync(pinned, x, 1 << 20, stream));
        call!(hipMemcpyHtoDAsync(x, pinned, 100, stream));
        call!(hipStreamSynchronize(stream));
        let copy = |bytes, from, to| Event::Copy { bytes, from, to };
        let (host, device) = (Location::Host, Location::Device(1));
        let fill = Event::Fill { bytes: 4096 };
        let expected = [fill, copy(1 << 20, device, host), copy(100, host, device)];
        assert_eq!(standin.take_log(), expected);

        standin.set_mode(Mode::Retire);
        Kernel {
            blocks: 3,
            shared_bytes: 32,
            ..add
        }
        .launch(stream, x, 0xC0FFEE);
        call!(hipStreamSynchronize(stream));
        let [dispatch] = &standin.take_dispatches()[..] else {
            panic!("expected one dispatch");
        };
        assert_eq!((dispatch.device, &*dispatch.kernel), (1, "add"));
        assert_eq!(
            (dispatch.work_items, dispatch.block),
            ([192, 1, 1], [64, 1, 1])
        );
        assert_eq!((dispatch.shared_bytes, dispatch.cooperative), (32, false));
        assert_eq!(dispatch.kernarg[..8], (x as u64).to_le_bytes());
        assert_eq!(dispatch.kernarg[8..12], 0xC0FFEEu32.to_le_bytes());
        assert_eq!(download::<u32>(x, 1), [0x0101_0101], "it was only retired");

        let before = standin.device_bytes();
        call!(hipFree(x));
        assert_eq!(before - standin.device_bytes(), 1 << 20);
    });
}

#[test]
fn a_held_kernel_stalls_what_depends_on_it() {
    if !has_compilers() {
        return;
    }
    on_each_stack(DEVICES, |_| {
        let standin = Standin::get().unwrap();
        let add = Module::load().kernel(c"add");
        let (x, y) = (upload(&[1u32; 64]), upload(&[0u32; 64]));
        let (first, second, event) = (stream(), stream(), event());

        standin.set_mode(Mode::Hold);
        add.launch(first, x, 2);
        call!(hipEventRecord(event, first));
        call!(hipStreamWaitEvent(second, event, 0));
        call!(hipMemcpyDtoDAsync(y, x, 256, second));
        assert_stalled(second);
        assert_eq!(download::<u32>(y, 64), [0; 64]);

        standin.set_mode(Mode::Execute);
        call!(hipStreamSynchronize(second));
        assert_eq!(download::<u32>(y, 64), [3; 64]);
    });
}

#[test]
fn streams_wait_for_values_that_other_streams_write() {
    on_each_stack(DEVICES, |_| {
        let (waiter, writer, mut flag) = (stream(), stream(), null_mut());
        call!(hipExtMallocWithFlags(&mut flag, 8, hipMallocSignalMemory));
        let write = |value| {
            call!(hipStreamWriteValue64(writer, flag, value, 0));
            call!(hipStreamSynchronize(writer));
        };
        for (comparison, reference, too_soon, enough) in [
            (hipStreamWaitValueGte, 5, 4, 6),
            (hipStreamWaitValueEq, 5, 6, 0x105),
            (hipStreamWaitValueAnd, 6, 9, 4),
            (hipStreamWaitValueNor, 0xF0, 0x0F, 0x07),
        ] {
            write(too_soon);
            call!(hipStreamWaitValue32(
                waiter, flag, reference, comparison, 0xFF
            ));
            assert_stalled(waiter);
            write(enough);
            call!(hipStreamSynchronize(waiter));
        }
    });
}
