//! Emulated devices, configured in code or by the environment.

mod env;
mod intercept;

use std::time::Duration;

use hip_rt_emu::Dispatch;
use intercept::Hook;
pub use intercept::{EmulatorCall, Verdict};

use crate::types::Error;

/// Makes private emulated devices, which run AMD machine code on the CPU and check what it does.
///
/// They share nothing with those of [`Device::new`](crate::Device::new) or of another call, so one
/// test's fault cannot fail another test. They are freed once every handle is dropped and their
/// work has finished.
///
/// ```
/// let devices = hip_rt::Emulator::new().targets(["gfx90a", "gfx1100"]).devices()?;
/// assert_eq!(devices[1].properties().warp_size, 32);
/// # Ok::<(), hip_rt::Error>(())
/// ```
#[derive(Clone, Debug)]
#[must_use = "nothing is made until `devices` or `device` is called"]
pub struct Emulator {
    pub(crate) targets: Vec<String>,
    pub(crate) memory: u64,
    pub(crate) peer_access: bool,
    pub(crate) checker: bool,
    pub(crate) kernel_races: bool,
    pub(crate) time_limit: Duration,
    pub(crate) seed: Option<u64>,
    race_detector: Option<bool>,
    interceptor: Option<Hook<EmulatorCall, Verdict>>,
    fault_observer: Option<Hook<Error, ()>>,
}

impl Default for Emulator {
    fn default() -> Self {
        Self {
            targets: vec!["gfx90a".to_owned()],
            memory: 4 << 30,
            peer_access: true,
            checker: true,
            kernel_races: false,
            time_limit: Dispatch::DEFAULT_TIME_LIMIT,
            seed: None,
            race_detector: None,
            interceptor: None,
            fault_observer: None,
        }
    }
}

impl Emulator {
    /// One `gfx90a` with 4 GiB of memory and the checker on, whatever the environment says.
    pub fn new() -> Self {
        Self::default()
    }

    /// One device for each target, such as `gfx90a` or `gfx942:xnack-`.
    pub fn targets(mut self, targets: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
        let owned = targets.into_iter().map(|target| target.as_ref().to_owned());
        self.targets = owned.collect();
        self
    }

    /// Bytes of memory on each device. The host provides a page only when it is first touched.
    pub fn memory(mut self, bytes: u64) -> Self {
        self.memory = bytes;
        self
    }

    /// Whether the devices have [direct paths](crate::Device::can_access_peer) to each other's
    /// memory.
    /// They do by default.
    pub fn peer_access(mut self, possible: bool) -> Self {
        self.peer_access = possible;
        self
    }

    /// Whether a kernel faults when it leaves the slices that it was passed, writes through a `&`
    /// argument, uses a dropped buffer or reads what was never written. It does by default.
    ///
    /// An access outside all allocated memory is a fault either way.
    pub fn checker(mut self, on: bool) -> Self {
        self.checker = on;
        self
    }

    /// Whether a race inside a kernel is a fault: two waves or blocks that touch the same bytes,
    /// one of them writing, with no barrier or fence to order them. By default it is not, since
    /// looking for them takes up to five times as long.
    ///
    /// A race is found whichever side runs first. So are results that depend on `__shared__` memory
    /// that nothing wrote, and registers that are used before the wait for their load.
    pub fn kernel_races(mut self, on: bool) -> Self {
        self.kernel_races = on;
        self
    }

    /// How long a kernel may run before it counts as an endless loop: 45 seconds by default.
    pub fn time_limit(mut self, limit: Duration) -> Self {
        self.time_limit = limit;
        self
    }

    /// Runs work in an order that is legal but unkind, and turns on the
    /// [race detector](Self::race_detector).
    ///
    /// The seed chooses among all the orders that streams and events allow, often running work as
    /// late as possible, and the order of each kernel's blocks and waves. Try a test with many.
    ///
    /// One thread that makes the same calls gets the same order again. The exceptions keep programs
    /// from hanging: a kernel or callback that takes 0.1 s goes on beside other work, and work is
    /// let go once it is 1 s old or the host has made no call for 0.1 s.
    pub fn seed(mut self, seed: u64) -> Self {
        self.seed = Some(seed);
        self
    }

    /// Whether it is a fault that two operations touch the same bytes, one of them writing, with
    /// nothing to order them. By default it is if there is a [seed](Self::seed).
    ///
    /// Only raw addresses and undeclared globals can race, since streams order the rest. A race is
    /// found whichever side runs first. Kernels that order themselves across streams by atomic
    /// operations are reported too. For races inside one, see [`kernel_races`](Self::kernel_races).
    pub fn race_detector(mut self, on: bool) -> Self {
        self.race_detector = Some(on);
        self
    }

    pub(crate) fn detects_races(&self) -> bool {
        self.race_detector.unwrap_or(self.seed.is_some())
    }
}
