//! Starting, stopping, and facts about the whole system.

use std::ffi::{c_char, c_void};
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use crate::abi::{Answer, Out, Status, complain, give, reply};
use crate::{agent, signal};

pub static STARTED: AtomicBool = AtomicBool::new(false);

#[unsafe(no_mangle)]
extern "C" fn hsa_init() -> Status {
    if let Err(error) = &*agent::DEVICES {
        complain(format_args!("HSA_STANDIN_DEVICES: {error}"));
        return Status::ERROR;
    }
    STARTED.store(true, Relaxed);
    Status::SUCCESS
}

#[unsafe(no_mangle)]
extern "C" fn hsa_shut_down() -> Status {
    // A handler would call into a libamdhip64 that is being torn down.
    signal::HANDLERS.cancel();
    Status::SUCCESS
}

#[unsafe(no_mangle)]
extern "C" fn hsa_status_string(_status: Status, out: Out<*const c_char>) -> Status {
    give(out, c"hsa-standin gave the reason on stderr".as_ptr())
}

#[unsafe(no_mangle)]
unsafe extern "C" fn hsa_system_get_info(attribute: u32, out: *mut u8) -> Status {
    const TIMESTAMP_FREQUENCY: u32 = 3;
    const SVM_SUPPORTED: u32 = 0x201;
    const SVM_ACCESSIBLE_BY_DEFAULT: u32 = 0x202;
    const VIRTUAL_MEMORY_SUPPORTED: u32 = 0x205;

    let answer = match attribute {
        TIMESTAMP_FREQUENCY => Some(Answer::of(1_000_000_000u64)),
        SVM_SUPPORTED | SVM_ACCESSIBLE_BY_DEFAULT => Some(Answer::of(false)),
        VIRTUAL_MEMORY_SUPPORTED => Some(Answer::of(true)),
        _ => None,
    };
    // SAFETY: HSA's caller provides room for the attribute.
    unsafe { reply("system", attribute, answer, out) }
}

#[unsafe(no_mangle)]
extern "C" fn hsa_system_extension_supported(
    _extension: u16,
    _major: u16,
    _minor: u16,
    out: Out<bool>,
) -> Status {
    give(out, false)
}

#[unsafe(no_mangle)]
extern "C" fn hsa_agent_extension_supported(
    _extension: u16,
    _agent: u64,
    _major: u16,
    _minor: u16,
    out: Out<bool>,
) -> Status {
    give(out, false)
}

/// libamdhip64 asks for the loader's table, and does without the functions that are null.
#[unsafe(no_mangle)]
unsafe extern "C" fn hsa_system_get_major_extension_table(
    _extension: u16,
    _major: u16,
    size: usize,
    table: *mut c_void,
) -> Status {
    // SAFETY: HSA's caller provides `size` bytes.
    unsafe { table.cast::<u8>().write_bytes(0, size) };
    Status::SUCCESS
}
