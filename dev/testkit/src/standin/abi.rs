//! The C interface between the stand-in and [`Standin`](super::Standin).

use std::ffi::c_void;
use std::marker::PhantomData;
use std::slice;

use super::{Dispatch, Event, Location, Mode};

/// The signature of `hsa_standin_controls`.
pub type Entry = extern "C" fn() -> &'static Controls;

pub type Receiver = unsafe extern "C" fn(context: *mut c_void, record: &Record<'_>);

#[repr(C)]
#[derive(Debug)]
pub struct Controls {
    pub is_answering: extern "C" fn() -> bool,
    pub set_logging: extern "C" fn(bool),
    pub take_log: unsafe extern "C" fn(Receiver, context: *mut c_void),
    pub set_mode: extern "C" fn(Mode),
    pub device_bytes: extern "C" fn() -> u64,
}

/// A `&[u8]` with a C layout.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct Bytes<'a>(*const u8, usize, PhantomData<&'a [u8]>);

impl<'a> Bytes<'a> {
    fn new(bytes: &'a [u8]) -> Self {
        Self(bytes.as_ptr(), bytes.len(), PhantomData)
    }

    fn get(self) -> &'a [u8] {
        // SAFETY: `new` took these from a slice that lives for `'a`.
        unsafe { slice::from_raw_parts(self.0, self.1) }
    }
}

/// An [`Event`] with a C layout. A location is a GPU's ordinal, or negative for the host.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub enum Record<'a> {
    Dispatch {
        device: usize,
        kernel: Bytes<'a>,
        work_items: [u32; 3],
        block: [u32; 3],
        shared_bytes: u32,
        cooperative: bool,
        kernarg: Bytes<'a>,
    },
    Copy {
        bytes: u64,
        from: isize,
        to: isize,
    },
    Fill {
        bytes: u64,
    },
    Load {
        device: usize,
        image: Bytes<'a>,
    },
}

impl<'a> Record<'a> {
    pub fn new(event: &'a Event) -> Self {
        let number = |location| match location {
            Location::Host => -1,
            Location::Device(ordinal) => ordinal as isize,
        };
        match *event {
            Event::Dispatch(ref dispatch) => Self::Dispatch {
                device: dispatch.device,
                kernel: Bytes::new(dispatch.kernel.as_bytes()),
                work_items: dispatch.work_items,
                block: dispatch.block,
                shared_bytes: dispatch.shared_bytes,
                cooperative: dispatch.cooperative,
                kernarg: Bytes::new(&dispatch.kernarg),
            },
            Event::Copy { bytes, from, to } => Self::Copy {
                bytes,
                from: number(from),
                to: number(to),
            },
            Event::Fill { bytes } => Self::Fill { bytes },
            Event::Load { device, ref image } => Self::Load {
                device,
                image: Bytes::new(image),
            },
        }
    }

    pub(super) fn to_event(self) -> Event {
        let location = |number| usize::try_from(number).map_or(Location::Host, Location::Device);
        match self {
            Self::Dispatch {
                device,
                kernel,
                work_items,
                block,
                shared_bytes,
                cooperative,
                kernarg,
            } => Event::Dispatch(Dispatch {
                device,
                kernel: String::from_utf8_lossy(kernel.get()).into_owned(),
                work_items,
                block,
                shared_bytes,
                cooperative,
                kernarg: kernarg.get().to_vec(),
            }),
            Self::Copy { bytes, from, to } => Event::Copy {
                bytes,
                from: location(from),
                to: location(to),
            },
            Self::Fill { bytes } => Event::Fill { bytes },
            Self::Load { device, image } => Event::Load {
                device,
                image: image.get().to_vec(),
            },
        }
    }
}
