//! The controls that tests reach through `hip_rt_testkit::Standin`.

use std::ffi::c_void;
use std::mem;
use std::sync::Mutex;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicU8};

use hip_rt_testkit::standin::abi::{Controls, Entry, Receiver, Record};
use hip_rt_testkit::standin::{Event, Mode};

use crate::signal::CHANGES;
use crate::sync::lock;
use crate::{agent, system};

static LOGGING: AtomicBool = AtomicBool::new(false);
static LOG: Mutex<Vec<Event>> = Mutex::new(Vec::new());
static MODE: AtomicU8 = AtomicU8::new(Mode::Execute as u8);

/// Logs an event, which is made only if the log is on.
pub fn record(event: impl FnOnce() -> Event) {
    if LOGGING.load(SeqCst) {
        let event = event();
        lock(&LOG).push(event);
    }
}

pub fn mode() -> Mode {
    let number = MODE.load(SeqCst);
    let mut others = [Mode::Retire, Mode::Hold].into_iter();
    (others.find(|&mode| mode as u8 == number)).unwrap_or(Mode::Execute)
}

const _: Entry = hsa_standin_controls;

#[unsafe(no_mangle)]
extern "C" fn hsa_standin_controls() -> &'static Controls {
    &Controls {
        is_answering,
        set_logging,
        take_log,
        set_mode,
        device_bytes,
    }
}

extern "C" fn is_answering() -> bool {
    system::STARTED.load(SeqCst)
}

extern "C" fn set_logging(on: bool) {
    LOGGING.store(on, SeqCst);
}

unsafe extern "C" fn take_log(receive: Receiver, context: *mut c_void) {
    let events = mem::take(&mut *lock(&LOG));
    for event in events {
        // SAFETY: the caller gives the context that its receiver expects.
        unsafe { receive(context, &Record::new(&event)) };
    }
}

extern "C" fn set_mode(mode: Mode) {
    MODE.store(mode as u8, SeqCst);
    CHANGES.notify();
}

extern "C" fn device_bytes() -> u64 {
    let devices = agent::devices().iter();
    devices.map(|device| device.used_bytes.load(SeqCst)).sum()
}
