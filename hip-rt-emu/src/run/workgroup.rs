//! One workgroup: its waves, its LDS and its barrier.

use hip_rt_codeobj::demangle;

use super::start::WaveStart;
use crate::exec::{BlockWatch, Executor, GARBAGE, Pause, Trouble, Wave};
use crate::gpu::Family;
use crate::instruction::EXEC;
use crate::launch::{Launch, mix, thread_index};
use crate::simd::{Row, lanes_in, low_bits};
use crate::{Fault, FaultKind};

/// How many instructions a wave runs before others get a turn.
const TIME_SLICE: usize = 20_000;

/// How many more blocks it may run in order to finish a hostcall: far more than one takes.
const HOSTCALL_BLOCKS: usize = 10_000;

#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum Status {
    #[default]
    Running,
    AtBarrier,
    /// Waiting until this many waves of the grid are.
    AtGridBarrier(u64),
    Ended,
}

/// Where a wave is in the workgroup's barrier, which gfx12 signals and waits for separately.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum Arrival {
    #[default]
    Absent,
    Signalled,
    Released,
}

#[derive(Clone, Default, PartialEq)]
struct Slot {
    wave: Wave,
    status: Status,
    arrival: Arrival,
    /// The registers that hold the work-items' indices at the start.
    thread_ids: Vec<Row>,
}

/// How a workgroup stands after a round.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Progress {
    Running,
    /// Only the grid's barrier can let it go on.
    Blocked,
    Ended,
}

/// Storage for a workgroup, reused for one after another.
pub(super) struct Workgroup<'a> {
    launch: &'a Launch<'a>,
    position: u64,
    index: [u32; 3],
    size: [u32; 3],
    slots: Vec<Slot>,
    /// The slots, in the order in which they take turns.
    order: Vec<usize>,
    lds: Vec<u8>,
    /// Whether a wave has used up a time slice or slept since the last look for a spin.
    yielded: bool,
    watch: Option<Box<BlockWatch>>,
}

/// Notices a workgroup that goes round in circles, and so waits for something outside itself.
///
/// It compares each state with one saved at ever longer intervals (Brent's algorithm).
#[derive(Default)]
pub(super) struct SpinDetector {
    looks: u64,
    saved: (Vec<Slot>, Vec<u8>),
}

impl SpinDetector {
    /// To be asked after each round.
    pub fn is_spinning(&mut self, workgroup: &mut Workgroup<'_>) -> bool {
        if !std::mem::take(&mut workgroup.yielded) {
            return false;
        }
        let (slots, lds) = &mut self.saved;
        if *slots == workgroup.slots && *lds == workgroup.lds {
            return true;
        }
        self.looks += 1;
        if self.looks.is_power_of_two() {
            slots.clone_from(&workgroup.slots);
            lds.clone_from(&workgroup.lds);
        }
        false
    }
}

impl<'a> Workgroup<'a> {
    pub fn new(launch: &'a Launch<'a>) -> Self {
        let lds = vec![0; launch.geometry.lds_size];
        Self {
            launch,
            position: 0,
            index: [0; 3],
            size: [0; 3],
            slots: Vec::new(),
            order: Vec::new(),
            lds,
            yielded: false,
            watch: launch.dispatch.check_races.then(Box::default),
        }
    }

    /// Becomes the workgroup at `position` in the order of execution, about to start.
    pub fn start(&mut self, position: u64, start: &WaveStart<'_>) {
        let (index, size) = self.launch.geometry.workgroup_at(position);
        (self.position, self.index) = (position, index);
        if size != self.size {
            self.reshape(size);
        }
        self.lds.fill(GARBAGE);
        let (wave_size, count) = (self.launch.descriptor.wave_size, self.slots.len() as u32);
        let threads: u32 = size.iter().product();
        for (number, slot) in (0..).zip(&mut self.slots) {
            (slot.status, slot.arrival) = Default::default();
            start.apply(&mut slot.wave, index, number, count);
            slot.wave
                .set_mask(EXEC, low_bits(wave_size.min(threads - number * wave_size)));
            slot.wave.reset_vgprs(&slot.thread_ids);
        }
        if let Some(watch) = &mut self.watch {
            watch.start(position, self.slots.len(), self.lds.len());
        }
        let seed = self.launch.dispatch.seed;
        if seed != 0 {
            self.order
                .sort_by_key(|&slot| mix(mix(seed, position), slot as u64));
        }
    }

    pub fn waves(&self) -> usize {
        self.slots.len()
    }

    /// Sorts workgroups in the order in which hardware starts them.
    pub fn rank(&self) -> [u32; 3] {
        let [x, y, z] = self.index;
        [z, y, x]
    }

    fn reshape(&mut self, size: [u32; 3]) {
        self.size = size;
        let descriptor = &self.launch.descriptor;
        let (wave_size, axes) = (descriptor.wave_size as usize, descriptor.thread_axes());
        let threads = size.iter().product::<u32>() as usize;
        // Only gfx10 gives each axis a register; the others pack them into ten bits each.
        let packed = self.launch.family() != Family::Rdna2;
        self.slots
            .resize_with(threads.div_ceil(wave_size), Slot::default);
        self.order = (0..self.slots.len()).collect();
        for (number, slot) in self.slots.iter_mut().enumerate() {
            slot.thread_ids = vec![Row::ZERO; if packed { 1 } else { axes }];
            for lane in 0..wave_size.min(threads - number * wave_size) {
                for (axis, id) in thread_index(size, number * wave_size + lane)
                    .into_iter()
                    .take(axes)
                    .enumerate()
                {
                    let (row, shift) = if packed { (0, 10 * axis) } else { (axis, 0) };
                    slot.thread_ids[row][lane] |= id << shift;
                }
            }
        }
    }

    /// Gives each wave that can run one time slice.
    pub fn round(&mut self, executor: &mut Executor<'_>) -> Result<Progress, Box<Fault>> {
        let mut suspect = None;
        for turn in 0..self.order.len() {
            let number = self.order[turn];
            if self.slots[number].status == Status::Running
                && let Err(trouble) = self.run_wave(number, executor)
            {
                let fault = self.fault(number, *trouble);
                if !matches!(fault.kind, FaultKind::UnwrittenLds { .. }) {
                    return Err(fault);
                }
                // If another wave is about to write it, that race is the better report.
                suspect.get_or_insert(fault);
            }
        }
        suspect.map_or(Ok(()), Err)?;

        // As in hardware, a wave that has ended no longer counts towards the barrier.
        let arrived =
            |slot: &Slot| slot.status == Status::Ended || slot.arrival == Arrival::Signalled;
        let complete = self.slots.iter().all(arrived);
        if let (Some(watch), true) = (&mut self.watch, complete) {
            executor.pass_barrier(watch);
        }
        for slot in &mut self.slots {
            if complete {
                slot.arrival = Arrival::Released;
            }
            if (slot.status, slot.arrival) == (Status::AtBarrier, Arrival::Released) {
                (slot.status, slot.arrival) = Default::default();
            }
        }

        if self.find(|status| status == Status::Running).is_some() {
            Ok(Progress::Running)
        } else if self.grid_waiters().next().is_some() {
            Ok(Progress::Blocked)
        } else if self.find(|status| status == Status::AtBarrier).is_some() {
            Err(self
                .deadlock("this wave waits at it, but not every wave has signalled it".to_owned()))
        } else {
            Ok(Progress::Ended)
        }
    }

    #[inline(always)]
    fn run_wave(&mut self, number: usize, executor: &mut Executor<'_>) -> Result<(), Box<Trouble>> {
        let slot = &mut self.slots[number];
        let mut run = |executor: &mut Executor<'_>, budget| match &mut self.watch {
            None => executor.run(&mut slot.wave, &mut self.lds, budget),
            Some(watch) => {
                executor.run_watched((watch, number), &mut slot.wave, &mut self.lds, budget)
            }
        };
        let mut pause = run(executor, TIME_SLICE)?;
        if let Pause::Barrier { wait: false, .. } = pause {
            slot.arrival = Arrival::Signalled;
            pause = run(executor, TIME_SLICE)?;
        }
        // The device libraries assume that a packet is always free, so no other wave may run yet.
        for _ in 0..HOSTCALL_BLOCKS {
            if pause != Pause::Yield
                || !executor.checker.turn.has_come()
                || !self.launch.host.packet_is_taken()
            {
                break;
            }
            pause = run(executor, 1)?;
        }
        match pause {
            Pause::Yield => self.yielded = true,
            Pause::End => slot.status = Status::Ended,
            Pause::GridBarrier(count) => slot.status = Status::AtGridBarrier(count),
            Pause::Barrier { signal, wait } => {
                if signal {
                    slot.arrival = Arrival::Signalled;
                }
                if wait {
                    slot.status = Status::AtBarrier;
                }
            }
        }
        Ok(())
    }

    /// For each wave at the grid's barrier, how many waves it waits for.
    pub fn grid_waiters(&self) -> impl Iterator<Item = u64> {
        self.slots.iter().filter_map(|slot| match slot.status {
            Status::AtGridBarrier(count) => Some(count),
            _ => None,
        })
    }

    pub fn pass_grid_barrier(&mut self) {
        for slot in self
            .slots
            .iter_mut()
            .filter(|slot| matches!(slot.status, Status::AtGridBarrier(_)))
        {
            slot.status = Status::Running;
        }
    }

    fn find(&self, test: impl Fn(Status) -> bool) -> Option<usize> {
        self.slots.iter().position(|slot| test(slot.status))
    }

    /// The fault of a wave that waits at a barrier.
    pub fn deadlock(&self, reason: String) -> Box<Fault> {
        let waiting = self.find(|status| matches!(status, Status::AtGridBarrier(_)));
        let number = waiting
            .or_else(|| self.find(|status| status == Status::AtBarrier))
            .unwrap_or(0);
        let kind = FaultKind::Deadlock { reason };
        // A waiting wave has moved past its barrier, whose last word this is.
        self.fault_at(
            number,
            Trouble { kind, lane: None },
            self.slots[number].wave.pc - 4,
        )
    }

    /// The fault of a workgroup that has run past the time limit.
    pub fn timeout(&self) -> Box<Fault> {
        let limit = self.launch.dispatch.time_limit;
        let number = self.find(|status| status == Status::Running).unwrap_or(0);
        let timeout = self.fault(
            number,
            Trouble {
                kind: FaultKind::Timeout { limit },
                lane: None,
            },
        );
        if self.find(|status| status == Status::AtBarrier).is_none() {
            return timeout;
        }
        let [x, y, z] = timeout.thread;
        self.deadlock(format!("thread ({x}, {y}, {z}) has not reached it after {limit:?}, so is probably in an endless loop"))
    }

    fn fault(&self, number: usize, trouble: Trouble) -> Box<Fault> {
        self.fault_at(number, trouble, self.slots[number].wave.pc)
    }

    #[cold]
    fn fault_at(&self, number: usize, trouble: Trouble, code_address: u64) -> Box<Fault> {
        let lane = trouble
            .lane
            .or_else(|| lanes_in(self.slots[number].wave.exec()).next())
            .unwrap_or(0);
        let site = self.launch.site(self.position, number, lane, code_address);
        Box::new(Fault {
            kind: trouble.kind,
            kernel: demangle(&self.launch.kernel.name),
            block: site.block,
            thread: site.thread,
            code_address,
            source: site.source,
        })
    }
}
