//! The last steps of a launch: checking its shape and its devices, and submitting it.

#![allow(unsafe_code)]

mod multi;
mod occupancy;
mod saved;
mod timed;

pub use multi::{MultiLaunch, MultiLaunchEntry};
pub use occupancy::{BlockSuggestion, FunctionAttributes, Occupancy};
pub(crate) use saved::SavedLaunch;
pub use timed::{LaunchTime, TimedStream};

use crate::api::stream::submission;
use crate::api::{Device, Function, Stream, recording};
use crate::driver::{Driver, RawLaunch, RawStream};
use crate::order::{Borrows, Mark, Use};
use crate::types::{Feature, LaunchConfig, Parameters, Result};
use crate::work::trace::{self, What, traced};

/// A launch whose arguments have been checked and marshalled.
#[doc(hidden)]
#[derive(Debug)]
pub struct Launch<'a> {
    pub(crate) function: &'a Function,
    pub(crate) config: LaunchConfig,
    /// Ends where the last explicit argument does.
    pub(crate) kernarg: &'a [u8],
    pub(crate) uses: &'a [Use<'a>],
    /// Whether an argument is a raw pointer, which no borrow stands behind.
    pub(crate) unchecked_pointers: bool,
    pub(crate) parameters: &'a Parameters,
}

/// Where a launch goes: a [`Stream`], a [`TimedStream`], a [`GraphBuilder`](crate::GraphBuilder), a
/// [`NodeUpdate`](crate::NodeUpdate) or a [`MultiLaunchEntry`].
pub trait LaunchTarget: sealed::Sealed {
    /// What a launch returns.
    type Output;

    /// # Safety
    /// The kernel must touch only `uses` and its module's variables, and write only where they
    /// allow it; or, given raw pointers, memory that its caller keeps alive and ordered.
    #[doc(hidden)]
    unsafe fn submit(&self, launch: Launch<'_>) -> Result<Self::Output>;
}

pub(crate) mod sealed {
    pub trait Sealed {}
}

impl sealed::Sealed for Stream {}

impl LaunchTarget for Stream {
    type Output = ();

    // In the launcher, most of the checks fold into constants or into the contract's.
    #[cfg_attr(not(debug_assertions), inline(always))]
    unsafe fn submit(&self, launch: Launch<'_>) -> Result<()> {
        let Some(raw) = launch.check(self.device())? else {
            return self.device().context().check();
        };
        // SAFETY: `check` passed, and the rest is the caller's promise.
        unsafe { self.launch_checked(launch.function, launch.parameters, &raw) }
    }
}

impl Stream {
    /// # Safety
    /// `raw` must come from [`Launch::check`] for this stream's device, and the kernel keep the
    /// promise of [`LaunchTarget::submit`].
    pub(crate) unsafe fn launch_checked(
        &self,
        function: &Function,
        parameters: &Parameters,
        raw: &RawLaunch<'_>,
    ) -> Result<()> {
        // SAFETY: the launch was checked, the kernel stays within its uses, and their ledgers
        // order other uses and any release after it. A dropped module waits for every stream of
        // its device.
        let queue = |driver: &dyn Driver, stream: &RawStream| unsafe { driver.launch(stream, raw) };
        let globals = function.module().globals_use();
        if globals.is_some() || trace::is_on() || recording::is_on() {
            return self.launch_through(function, parameters, raw, &queue);
        }
        let submission = submission(raw.uses.iter(), raw.borrows(), Mark::IfShared);
        let context = self.device().context();
        (self.queue()).submit(submission, |stream, _| {
            context.call(|driver| queue(driver, stream))
        })
    }

    /// Orders a launch by its memory and its module's, and has `queue` hand it to the driver.
    #[inline(never)]
    fn launch_through(
        &self,
        function: &Function,
        parameters: &Parameters,
        raw: &RawLaunch<'_>,
        queue: &dyn Fn(&dyn Driver, &RawStream) -> Result<()>,
    ) -> Result<()> {
        let globals = function.module().globals_use();
        let uses = raw.uses.iter().chain(&globals);
        let enqueue = || self.enqueue(uses, raw.borrows(), Mark::IfShared, queue);
        self.observe_launch(function, parameters, raw, enqueue)
    }

    /// Makes a launch through `enqueue`, and traces and records it if that was asked for.
    #[inline]
    fn observe_launch(
        &self,
        function: &Function,
        parameters: &Parameters,
        raw: &RawLaunch<'_>,
        enqueue: impl FnOnce() -> Result<()>,
    ) -> Result<()> {
        let submit = || traced(self, enqueue, |_| What::launch(function, parameters, raw));
        if recording::is_on() {
            return recording::record(self, function, parameters, raw, submit);
        }
        submit()
    }
}

impl RawLaunch<'_> {
    fn borrows(&self) -> Borrows {
        if self.unchecked_pointers {
            Borrows::Absent
        } else {
            Borrows::Held
        }
    }
}

impl Launch<'_> {
    /// Checks all that depends on the device. `None` if there is nothing to launch.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(crate) fn check(&self, device: &Device) -> Result<Option<RawLaunch<'_>>> {
        let (function, kernel) = (self.function, self.function.kernel());
        // A driver reads each argument at its offset, whatever length it is told.
        assert_eq!(self.kernarg.len(), kernel.explicit_size() as usize);
        self.check_devices(device)?;

        let geometry = self
            .config
            .geometry()
            .map_err(|problem| function.bad_geometry(problem))?;
        if geometry.is_empty() {
            return Ok(None);
        }
        let properties = device.properties();
        geometry
            .check(kernel, properties)
            .map_err(|problem| function.bad_geometry(problem))?;
        let cooperative = self.config.is_cooperative();
        if cooperative && !properties.cooperative_launch {
            return Err(device.lacks(Feature::CooperativeLaunch));
        }
        Ok(Some(RawLaunch {
            function: function.raw(),
            kernel,
            grid: geometry.grid.map(|size| size as u32),
            block: geometry.block.map(|size| size as u32),
            shared_bytes: geometry.shared_bytes as u32,
            cooperative,
            kernarg: self.kernarg,
            uses: self.uses,
            argument_names: function.argument_names().get(),
            unchecked_pointers: self.unchecked_pointers,
        }))
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn check_devices(&self, device: &Device) -> Result<()> {
        let is_own = |memory: &Use<'_>| memory.lease().is_none_or(|lease| lease.device() == device);
        if self.function.module().device() == device && self.uses.iter().all(is_own) {
            return Ok(());
        }
        check_other_devices(self.function, self.uses, device)
    }
}

#[inline(never)]
fn check_other_devices(function: &Function, uses: &[Use<'_>], device: &Device) -> Result<()> {
    let owner = function.module().device();
    if owner != device {
        let what = format!("the kernel `{}`", function.name());
        return Err(device.foreign(what, owner, "load its module on each device"));
    }
    for memory in uses {
        if let Some(lease) = memory.lease()
            && !lease.is_visible_to(device.core())
        {
            let what = format!(
                "argument {} of `{}`",
                memory.argument_index(),
                function.name()
            );
            let remedy = "copy it over with `Stream::copy`, or enable peer access";
            return Err(device.foreign(what, lease.device(), remedy));
        }
    }
    Ok(())
}
