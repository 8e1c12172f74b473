//! The 64-byte packets of the Architected Queuing Language.

use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

use crate::signal::{Condition, Signal};

const VENDOR: u8 = 0;
const INVALID: u8 = 1;
const KERNEL_DISPATCH: u8 = 2;
const BARRIER_AND: u8 = 3;

/// The format of AMD's vendor packet that waits for a signal's value.
const BARRIER_VALUE: u8 = 2;

pub struct Packet {
    pub work: Work,
    pub completion: Option<&'static Signal>,
}

pub enum Work {
    Kernel(Launch),
    /// Waits until each signal has been zero.
    Barrier([Option<&'static Signal>; 5]),
    /// Waits until the condition holds between the masked signal and `value`.
    BarrierValue {
        signal: Option<&'static Signal>,
        value: i64,
        mask: i64,
        condition: Condition,
    },
    Unknown {
        header: u32,
    },
}

pub struct Launch {
    pub block: [u32; 3],
    pub work_items: [u32; 3],
    pub lds_bytes: u32,
    /// The address of the kernel's descriptor.
    pub kernel: u64,
    pub kernarg: u64,
}

/// A place in the ring. A producer fills it, and then publishes it by storing the first word.
#[repr(C, align(64))]
pub struct Slot([AtomicU32; 16]);

impl Slot {
    pub fn empty() -> Self {
        let slot = Self(Default::default());
        slot.clear();
        slot
    }

    pub fn clear(&self) {
        self.0[0].store(INVALID.into(), Release);
    }

    pub fn is_published(&self) -> bool {
        self.0[0].load(Acquire) as u8 != INVALID
    }

    /// # Safety
    /// The slot must be published, so that the signal handles in it are real.
    pub unsafe fn read(&self) -> Packet {
        let word = |offset: usize| self.0[offset / 4].load(Relaxed);
        let wide = |offset| u64::from(word(offset)) | u64::from(word(offset + 4)) << 32;
        // SAFETY: this is used only at offsets where the packet's type has a handle.
        let signal = |offset| unsafe { Signal::from_handle(wide(offset)) };

        let header = word(0);
        let work = match header.to_le_bytes() {
            [KERNEL_DISPATCH, ..] => Work::Kernel(Launch {
                block: [word(4) & 0xFFFF, word(4) >> 16, word(8) & 0xFFFF],
                work_items: [12, 16, 20].map(word),
                lds_bytes: word(28),
                kernel: wide(32),
                kernarg: wide(40),
            }),
            [BARRIER_AND, ..] => Work::Barrier([8, 16, 24, 32, 40].map(signal)),
            [VENDOR, _, BARRIER_VALUE, _] => Work::BarrierValue {
                signal: signal(8),
                value: wide(16).cast_signed(),
                mask: wide(24).cast_signed(),
                condition: Condition(word(32)),
            },
            _ => {
                return Packet {
                    work: Work::Unknown { header },
                    completion: None,
                };
            }
        };
        let completion = signal(56);
        Packet { work, completion }
    }
}
