//! The last steps of a launch: checking its shape and its devices, and submitting it.

#![allow(unsafe_code)]

mod multi;
mod occupancy;
mod pointers;
mod timed;
mod transfer;

use bytemuck::Pod;
pub use multi::{MultiLaunch, MultiLaunchEntry};
pub use occupancy::{BlockSuggestion, FunctionAttributes, Occupancy};
pub use timed::{LaunchTime, TimedStream};
pub(crate) use transfer::{Source, Transfer};

use crate::api::library::Foreign;
use crate::api::{Device, DeviceSlice, Function, Stream};
use crate::driver::RawLaunch;
use crate::order::Use;
use crate::types::{Feature, Geometry, GeometryError, LaunchConfig, Parameters, Result};
use crate::work::{Code, Op, OwnedOp};

/// A launch whose arguments have been checked and marshalled.
#[doc(hidden)]
#[derive(Clone, Copy, Debug)]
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
/// [`NodeUpdate`](crate::NodeUpdate) or a [`MultiLaunchEntry`]. A reference, a `Box`, an `Rc` or an
/// `Arc` of a target is one too.
///
/// ```
/// use hip_rt::{DeviceSlice, LaunchTarget, Result};
///
/// fn shift(target: &impl LaunchTarget, x: &mut DeviceSlice<f32>) -> Result<()> {
///     let (mut front, mut back) = x.split_at_mut(x.len() / 2);
///     target.copy(&back, &mut front)?;
///     target.fill(&mut back, 0.0).map(drop)
/// }
///
/// let stream = std::sync::Arc::new(hip_rt::Device::new(0)?.stream()?);
/// let mut x = stream.upload(&[1.0, 2.0])?;
/// shift(&stream, &mut x)?;
/// assert_eq!(stream.download(&x)?, [2.0, 0.0]);
/// # Ok::<(), hip_rt::Error>(())
/// ```
pub trait LaunchTarget: sealed::Sealed {
    /// What a launch returns.
    type Output;

    /// The device that runs what it is given.
    fn device(&self) -> &Device;

    /// Gives it a copy, as [`Stream::copy`] or [`GraphBuilder::copy`](crate::GraphBuilder::copy).
    ///
    /// # Errors
    /// Fails if the lengths differ. A target that keeps its work for later also fails if its device
    /// cannot reach a slice.
    fn copy<T: Pod>(&self, from: &DeviceSlice<T>, to: &mut DeviceSlice<T>) -> Result<Self::Output>
    where
        Self: Sized,
    {
        self.accept_transfer(Transfer::copy(from, to)?)
    }

    /// Has it set every element of `slice` to `value`.
    ///
    /// # Errors
    /// Fails if `slice` is another device's.
    fn fill<T: Pod>(&self, slice: &mut DeviceSlice<T>, value: T) -> Result<Self::Output>
    where
        Self: Sized,
    {
        self.accept_transfer(Transfer::fill(slice, &value))
    }

    #[doc(hidden)]
    fn accept_transfer(&self, transfer: Transfer<'_>) -> Result<Self::Output>;

    /// The stream on which that is queued at once; `None` if it is kept for later, as by a graph.
    fn as_stream(&self) -> Option<&Stream> {
        None
    }

    #[doc(hidden)]
    fn accept_foreign(&self, call: Foreign<'_>) -> Result<Self::Output>;

    /// # Safety
    /// The kernel must touch only `uses` and its module's variables, and write only where they
    /// allow it; or, given raw pointers, memory that its caller keeps alive and ordered.
    #[doc(hidden)]
    unsafe fn accept(&self, launch: Launch<'_>) -> Result<Self::Output>;
}

pub(crate) mod sealed {
    pub trait Sealed {}
}

impl sealed::Sealed for Stream {}

impl LaunchTarget for Stream {
    type Output = ();

    #[inline]
    fn device(&self) -> &Device {
        Self::device(self)
    }

    fn accept_transfer(&self, transfer: Transfer<'_>) -> Result<()> {
        transfer.submit(self)
    }

    fn as_stream(&self) -> Option<&Stream> {
        self.recorder().is_none().then_some(self)
    }

    #[inline]
    fn accept_foreign(&self, call: Foreign<'_>) -> Result<()> {
        call.submit(self, None)
    }

    // In the launcher, most of the checks fold into constants or into the contract's.
    #[cfg_attr(not(debug_assertions), inline(always))]
    unsafe fn accept(&self, launch: Launch<'_>) -> Result<()> {
        // SAFETY: passed on to the caller.
        match unsafe { launch.with_op(self.device(), |op| self.submit(op)) }? {
            Some(()) => Ok(()),
            None => self.check_usable("launch"),
        }
    }
}

impl Launch<'_> {
    /// Checks it for `device`, and gives `take` its operation. `None` if there is nothing to launch.
    ///
    /// # Safety
    /// As for [`LaunchTarget::accept`].
    #[cfg_attr(not(debug_assertions), inline(always))]
    unsafe fn with_op<T>(
        self,
        device: &Device,
        take: impl FnOnce(&Op<'_>) -> Result<T>,
    ) -> Result<Option<T>> {
        let (loaded, uses) = (&self.function.loaded, self.uses);
        // A driver reads each argument at its offset, whatever length it is told.
        assert!(self.kernarg.len() == loaded.kernarg_bytes);
        let (positive, cooperative) = (
            self.config.positive_geometry(),
            self.config.is_cooperative(),
        );
        if !matches!(positive, Some(geometry) if self.is_plainly_right(device, geometry)) {
            Self::check(
                self.function,
                self.config.geometry(),
                cooperative,
                uses,
                device,
            )?;
        }
        let Some(geometry) = positive else {
            return Ok(None);
        };
        let launch = RawLaunch {
            function: &loaded.raw,
            kernel: &loaded.kernel,
            grid: geometry.grid.map(|size| size as u32),
            block: geometry.block.map(|size| size as u32),
            shared_bytes: geometry.shared_bytes as u32,
            cooperative,
            kernarg: self.kernarg,
            uses: &uses,
            argument_names: &loaded.argument_names,
            unchecked_pointers: self.unchecked_pointers,
        };
        let code = Code {
            kernel: loaded,
            parameters: self.parameters,
        };
        // SAFETY: it fits the kernel and the device, and the rest is the caller's.
        take(&unsafe { Op::launch(launch, code, uses) }).map(Some)
    }

    /// As [`Launch::with_op`], for a launch that is submitted later.
    ///
    /// # Safety
    /// As for [`LaunchTarget::accept`].
    pub(crate) unsafe fn keep(self, device: &Device) -> Result<Option<OwnedOp>> {
        device.context().check()?;
        // SAFETY: passed on to the caller.
        unsafe { self.with_op(device, |op| op.keep()) }
    }

    /// Whether it is sure to pass [`Launch::check`], which costs less to know than why it does not.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn is_plainly_right(self, device: &Device, geometry: Geometry) -> bool {
        let is_own = |memory: &Use<'_>| memory.lease().is_none_or(|lease| lease.device() == device);
        self.function.module().device() == device
            && self.uses.iter().all(is_own)
            && !self.config.is_cooperative()
            && geometry
                .check(self.function.kernel(), device.properties())
                .is_ok()
    }

    /// Checks all that depends on the device.
    ///
    /// It takes no `LaunchConfig`, which the launcher would have to keep in memory, where its
    /// constants no longer fold.
    #[cold]
    #[inline(never)]
    pub(crate) fn check(
        function: &Function,
        geometry: Result<Geometry, GeometryError>,
        cooperative: bool,
        uses: &[Use<'_>],
        device: &Device,
    ) -> Result<()> {
        check_devices(function, uses, device)?;
        let refuse = |problem| function.bad_geometry(problem);
        let (geometry, properties) = (geometry.map_err(refuse)?, device.properties());
        if geometry.is_empty() {
            return Ok(());
        }
        geometry
            .check(function.kernel(), properties)
            .map_err(refuse)?;
        if cooperative && !properties.cooperative_launch {
            return Err(device.lacks(Feature::CooperativeLaunch));
        }
        Ok(())
    }
}

fn check_devices(function: &Function, uses: &[Use<'_>], device: &Device) -> Result<()> {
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
