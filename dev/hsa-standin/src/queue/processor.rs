//! Executes a queue's packets, one at a time and in order.

use std::fmt::Display;
use std::sync::atomic::Ordering::{Release, SeqCst};
use std::time::Duration;
use std::{process, thread};

use hip_rt_codeobj::Kernel;
use hip_rt_emu::{Arguments, Dispatch, Error, Result};
use hip_rt_testkit::standin::{self, Event, Mode};

use super::packet::{Launch, Work};
use super::{COOPERATIVE, Queue};
use crate::abi::{Status, complain};
use crate::memory::{EMULATOR, memory};
use crate::signal::CHANGES;
use crate::sync::now;
use crate::{blit, observe};

impl Queue {
    /// Returns when the queue is destroyed, or after a fault.
    pub(super) fn process(&self) {
        for (index, slot) in (0..).zip(self.ring.iter().cycle()) {
            self.wait_for_doorbell(|| self.public.doorbell.load() >= index && slot.is_published());
            if self.is_stopping() {
                return;
            }
            // SAFETY: the wait ended because the slot is published.
            let packet = unsafe { slot.read() };
            let start_time = packet.completion.map_or(0, |_| now());
            match packet.work {
                Work::Kernel(launch) => match self.launch(&launch) {
                    Ok(()) => {}
                    Err(error @ Error::Fault(_)) => return self.fail(Status::EXCEPTION, error),
                    Err(error) => return self.fail(Status::MEMORY_FAULT, error),
                },
                Work::Barrier(signals) => {
                    for signal in signals.into_iter().flatten() {
                        self.wait(|| signal.load() == 0);
                    }
                }
                Work::BarrierValue {
                    signal,
                    value,
                    mask,
                    condition,
                } => self.wait_for_memory(|| {
                    signal.is_none_or(|signal| condition.holds(signal.load() & mask, value))
                }),
                Work::Unknown { header } => {
                    let reason = format!("unknown packet with header {header:#x}");
                    return self.fail(Status::INVALID_PACKET_FORMAT, reason);
                }
            }
            if self.is_stopping() {
                return;
            }
            slot.clear();
            self.public.read_index.store(index as u64 + 1, Release);
            if let Some(signal) = packet.completion {
                signal.complete(start_time);
            }
        }
    }

    fn launch(&self, launch: &Launch) -> Result<()> {
        let address = launch.kernel;
        let kernel = (EMULATOR.kernel_at(address)).ok_or(Error::UnknownKernel { address })?;
        if blit::is_blit(&kernel) {
            if blit::run(self, &kernel, launch.kernarg)? {
                return Ok(());
            }
            // One that is no copy or fill, such as that which sets up the heap.
            observe::record(|| Event::Dispatch(self.describe(&kernel, launch)));
        } else {
            self.wait(|| observe::mode() != Mode::Hold);
            observe::record(|| Event::Dispatch(self.describe(&kernel, launch)));
            if observe::mode() == Mode::Retire || self.is_stopping() {
                return Ok(());
            }
        }

        let arguments = Arguments::Prepared {
            kernarg: launch.kernarg,
            packet: 0,
            queue: self.address(),
        };
        let mut dispatch = Dispatch::new(address, launch.work_items, launch.block, arguments);
        dispatch.dynamic_lds = launch.lds_bytes.saturating_sub(kernel.group_segment_size);
        dispatch.cooperative = self.public.kind == COOPERATIVE;
        dispatch.on_interrupt = Some(&|| CHANGES.notify());
        // Programs written for real hardware may read what they never wrote, and discard it.
        dispatch.check_unwritten = false;
        dispatch.check_lds = false;
        EMULATOR.run(&dispatch)?;
        // The kernel may have written what another queue is waiting for.
        CHANGES.notify();
        Ok(())
    }

    fn describe(&self, kernel: &Kernel, launch: &Launch) -> standin::Dispatch {
        let mut kernarg = vec![0; kernel.kernarg_size as usize];
        if memory().read(launch.kernarg, &mut kernarg).is_err() {
            kernarg.clear();
        }
        standin::Dispatch {
            device: self.device.ordinal,
            kernel: kernel.name.clone(),
            work_items: launch.work_items,
            block: launch.block,
            shared_bytes: launch.lds_bytes,
            cooperative: self.public.kind == COOPERATIVE,
            kernarg,
        }
    }

    /// Reports a fault as hardware would, which makes libamdhip64 abort before release 7.
    fn fail(&self, status: Status, reason: impl Display) {
        let ordinal = self.device.ordinal;
        complain(format_args!("fault on GPU {ordinal}: {reason}"));
        match self.on_error {
            Some((callback, data)) => callback(status, self, data),
            None => process::abort(),
        }
    }

    fn is_stopping(&self) -> bool {
        self.stopping.load(SeqCst)
    }

    fn wait_for_doorbell(&self, has_packet: impl Fn() -> bool) {
        const NAP: Duration = Duration::from_micros(200);
        const NAPS: u32 = 500;

        // Waking a sleeper costs more than a launch does, and would swamp a benchmark's figures.
        if observe::mode() == Mode::Retire {
            let idle = |_: &u32| !has_packet() && !self.is_stopping();
            (0..NAPS).take_while(idle).for_each(|_| thread::sleep(NAP));
        }
        (self.public.doorbell.rung).wait(|| has_packet() || self.is_stopping());
    }

    fn wait(&self, done: impl Fn() -> bool) {
        CHANGES.wait(|| done() || self.is_stopping());
    }

    /// Waits for something that the host may bring about with a plain store.
    pub fn wait_for_memory(&self, mut done: impl FnMut() -> bool) {
        CHANGES.poll(Duration::from_millis(1), || done() || self.is_stopping());
    }
}
