//! What the exported functions share: status codes, attribute queries and iteration.

use std::ffi::c_void;
use std::fmt::Display;
use std::io::{self, Write};
use std::mem::MaybeUninit;
use std::ptr;

use bytemuck::NoUninit;

/// `hsa_status_t`.
#[repr(transparent)]
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Status(u32);

impl Status {
    pub const SUCCESS: Self = Self(0);
    pub const MEMORY_FAULT: Self = Self(43);
    pub const ERROR: Self = Self(0x1000);
    pub const INVALID_ARGUMENT: Self = Self(0x1001);
    pub const OUT_OF_RESOURCES: Self = Self(0x1008);
    pub const INVALID_PACKET_FORMAT: Self = Self(0x1009);
    pub const INVALID_CODE_OBJECT: Self = Self(0x1010);
    pub const INVALID_SYMBOL_NAME: Self = Self(0x1013);
    pub const EXCEPTION: Self = Self(0x1016);
}

/// A pointer through which a function returns a value.
pub type Out<'a, T> = &'a mut MaybeUninit<T>;

/// Returns `value` to the caller.
pub fn give<T>(out: Out<'_, T>, value: T) -> Status {
    out.write(value);
    Status::SUCCESS
}

/// A caller's pointer, which is only ever handed back to it.
#[repr(transparent)]
#[derive(Clone, Copy)]
pub struct UserData(*mut c_void);

// SAFETY: it is never dereferenced here, and HSA says that callbacks may run on any thread.
unsafe impl Send for UserData {}
// SAFETY: as above.
unsafe impl Sync for UserData {}

/// The callback of an `iterate` function.
pub type Visitor<T> = extern "C" fn(T, UserData) -> Status;

/// Calls `visit` on each item, until it returns something other than success.
pub fn iterate<T>(items: impl IntoIterator<Item = T>, visit: impl FnMut(T) -> Status) -> Status {
    let mut statuses = items.into_iter().map(visit);
    (statuses.find(|&status| status != Status::SUCCESS)).unwrap_or(Status::SUCCESS)
}

/// The value of an attribute, in exactly the width that HSA gives it.
pub struct Answer(Vec<u8>);

impl Answer {
    pub fn of<T: NoUninit>(value: T) -> Self {
        Self::bytes(bytemuck::bytes_of(&value))
    }

    pub fn bytes(bytes: &[u8]) -> Self {
        Self(bytes.to_vec())
    }

    pub fn c_string(text: &str) -> Self {
        Self([text.as_bytes(), &[0]].concat())
    }
}

/// Writes the answer to a query, or complains that `attribute` of `subject` is unknown.
///
/// # Safety
/// `out` must have room for the attribute.
pub unsafe fn reply(subject: &str, attribute: u32, answer: Option<Answer>, out: *mut u8) -> Status {
    let Some(Answer(bytes)) = answer else {
        complain(format_args!("unknown {subject} attribute {attribute:#x}"));
        return Status::INVALID_ARGUMENT;
    };
    // SAFETY: the answer has the attribute's width, which the caller has room for.
    unsafe { ptr::copy_nonoverlapping(bytes.as_ptr(), out, bytes.len()) };
    Status::SUCCESS
}

/// Says on stderr what a status code cannot.
pub fn complain(message: impl Display) {
    let _ = io::stderr().write_all(format!("hsa-standin: {message}\n").as_bytes());
}
