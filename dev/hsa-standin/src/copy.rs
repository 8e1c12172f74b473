//! Copies, and the engine that runs those which bypass the queues.

use std::{process, slice};

use hip_rt_emu::Result;
use hip_rt_testkit::standin::Event;

use crate::abi::{Out, Status, complain, give};
use crate::agent::Agent;
use crate::memory::{location, memory};
use crate::observe;
use crate::signal::Signal;
use crate::sync::now;
use crate::worker::{Job, Worker};

static ENGINE: Worker = Worker::new("hsa copies");

/// `hsa_pitched_ptr_t`: a box's first byte, and the bytes between its rows and between its slices.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct Pitched {
    pub address: u64,
    pub row_pitch: u64,
    pub slice_pitch: u64,
}

impl Pitched {
    /// Arithmetic wraps, as on a GPU, and the access that follows is checked.
    fn at(self, [x, y, z]: [u64; 3]) -> u64 {
        (self.address.wrapping_add(x))
            .wrapping_add(y.wrapping_mul(self.row_pitch))
            .wrapping_add(z.wrapping_mul(self.slice_pitch))
    }

    fn moved_to(self, origin: [u32; 3]) -> Self {
        let address = self.at(origin.map(u64::from));
        Self { address, ..self }
    }
}

pub fn linear(from: u64, to: u64, bytes: u64) -> Result<()> {
    record(from, to, bytes);
    memory().copy(from, to, bytes)
}

/// Copies a box whose width is in bytes.
pub fn rectangular(from: Pitched, to: Pitched, [width, height, depth]: [u64; 3]) -> Result<()> {
    let bytes = width.saturating_mul(height).saturating_mul(depth);
    record(from.address, to.address, bytes);
    let mut rows = (0..depth).flat_map(|z| (0..height).map(move |y| [0, y, z]));
    rows.try_for_each(|row| memory().copy(from.at(row), to.at(row), width))
}

fn record(from: u64, to: u64, bytes: u64) {
    observe::record(|| Event::Copy {
        bytes,
        from: location(from),
        to: location(to),
    });
}

/// Runs `copy` once every dependency is zero, then completes `done`.
///
/// # Safety
/// `dependencies` must point to `count` signals, unless that is zero.
unsafe fn submit(
    count: u32,
    dependencies: *const &'static Signal,
    done: &'static Signal,
    copy: impl FnOnce() -> Result<()> + Send + 'static,
) -> Status {
    let dependencies = match count {
        0 => Vec::new(),
        // SAFETY: passed on to the caller.
        _ => unsafe { slice::from_raw_parts(dependencies, count as usize) }.to_vec(),
    };
    ENGINE.add(Job {
        ready: Box::new(move || dependencies.iter().all(|signal| signal.load() == 0)),
        run: Box::new(move || {
            let start_time = now();
            if let Err(error) = copy() {
                // A copy engine has no queue to report to, and the real runtime aborts too.
                complain(format_args!("memory fault in a copy: {error}"));
                process::abort();
            }
            done.complete(start_time);
        }),
    });
    Status::SUCCESS
}

/// The last two parameters of the `on_engine` variant choose an engine, and we have only one.
macro_rules! async_copy {
    ($name:ident $(, $engine:ident: $type:ty)*) => {
        #[unsafe(no_mangle)]
        unsafe extern "C" fn $name(
            to: u64,
            _to_agent: Agent,
            from: u64,
            _from_agent: Agent,
            bytes: u64,
            count: u32,
            dependencies: *const &'static Signal,
            done: &'static Signal,
            $($engine: $type,)*
        ) -> Status {
            // SAFETY: HSA's caller provides `count` signals.
            unsafe { submit(count, dependencies, done, move || linear(from, to, bytes)) }
        }
    };
}

async_copy!(hsa_amd_memory_async_copy);
async_copy!(hsa_amd_memory_async_copy_on_engine, _engine: u32, _force: bool);

#[unsafe(no_mangle)]
unsafe extern "C" fn hsa_amd_memory_async_copy_rect(
    to: &Pitched,
    to_origin: &[u32; 3],
    from: &Pitched,
    from_origin: &[u32; 3],
    extent: &[u32; 3],
    _agent: Agent,
    _direction: u32,
    count: u32,
    dependencies: *const &'static Signal,
    done: &'static Signal,
) -> Status {
    let (from, to) = (from.moved_to(*from_origin), to.moved_to(*to_origin));
    let extent = extent.map(u64::from);
    let copy = move || rectangular(from, to, extent);
    // SAFETY: HSA's caller provides `count` signals.
    unsafe { submit(count, dependencies, done, copy) }
}

#[unsafe(no_mangle)]
extern "C" fn hsa_amd_memory_copy_engine_status(
    _to: Agent,
    _from: Agent,
    free_engines: Out<u32>,
) -> Status {
    give(free_engines, 0b11)
}

/// No engine is better than another.
#[unsafe(no_mangle)]
extern "C" fn hsa_amd_memory_get_preferred_copy_engine(
    _to: Agent,
    _from: Agent,
    preferred: Out<u32>,
) -> Status {
    give(preferred, 0)
}
