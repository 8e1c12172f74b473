//! Several launches on several devices in one call.

#![allow(unsafe_code)]

use std::fmt;
use std::sync::Arc;

use super::{Launch, Transfer, sealed};
use crate::api::graph::{check_turn, steps_of};
use crate::api::library::Foreign;
use crate::api::{Device, LaunchTarget, Stream, recording};
use crate::base::sync::Mutex;
use crate::driver::RawLaunch;
use crate::order::{Borrows, Joint, Mark, Use};
use crate::types::{Error, Feature, Result};
use crate::work::trace::{What, traced};
use crate::work::{self, OwnedOp};

/// Launches on any streams and devices, which are all checked before any starts.
///
/// Pass [`MultiLaunch::on`] to a kernel's launcher in place of a stream. That checks the launch
/// and keeps it, and nothing runs until [`launch`](MultiLaunch::launch).
///
/// ```no_run
/// # use hip_rt::{Device, LaunchConfig, MultiLaunch};
/// # #[hip_rt::kernels(Blas)]
/// # unsafe extern "C" {
/// #     #[requires(n <= x.len())]
/// #     safe fn scale(a: f32, x: &mut [f32], n: u32);
/// # }
/// # fn run(shards: &mut [(hip_rt::Stream, Blas, hip_rt::DeviceBuffer<f32>)]) -> hip_rt::Result<()> {
/// let all = MultiLaunch::new();
/// for (stream, blas, x) in shards {
///     blas.scale(&all.on(stream), LaunchConfig::cover(1000, 256), 2.0, x, 1000)?;
/// }
/// all.launch()
/// # }
/// ```
#[derive(Debug, Default)]
#[must_use = "nothing runs until this is launched"]
pub struct MultiLaunch<'a>(Mutex<Vec<Entry<'a>>>);

struct Entry<'a> {
    stream: &'a Stream,
    /// A launch, or a part of a copy or a fill. `None` if it covers no items.
    launch: Option<OwnedOp>,
}

/// Adds launches on one stream to a [`MultiLaunch`].
#[derive(Clone, Copy, Debug)]
pub struct MultiLaunchEntry<'m, 'a> {
    all: &'m MultiLaunch<'a>,
    stream: &'a Stream,
}

impl<'a> MultiLaunch<'a> {
    /// An empty set of launches.
    pub fn new() -> Self {
        Self::default()
    }

    /// A target whose launches are kept for `stream`.
    pub fn on(&self, stream: &'a Stream) -> MultiLaunchEntry<'_, 'a> {
        MultiLaunchEntry { all: self, stream }
    }

    /// Queues the launches in the order that they were added, with no other work between them on
    /// any of their streams.
    ///
    /// # Errors
    /// Fails, with nothing queued, if a device has failed or the host holds a guard that conflicts.
    /// If a driver refuses a launch, [`Error::MultiLaunch`] says how many were queued.
    #[doc(alias = "hipExtLaunchMultiKernelMultiDevice")]
    pub fn launch(self) -> Result<()> {
        let entries = self.0.into_inner();
        entries.iter().try_for_each(Entry::check_turn)?;
        // A recording downloads a launch's memory, for which its stream must not be locked.
        let is_straight =
            !recording::is_on() && (entries.iter()).all(|entry| entry.stream.recorder().is_none());
        let mut joint = is_straight.then(|| lock(&entries)).transpose()?;
        let launches = entries.iter().flat_map(|entry| &entry.launch);
        Use::check_host(&launches.flat_map(OwnedOp::uses).collect::<Vec<_>>())?;

        for (queued, Entry { stream, launch }) in entries.iter().enumerate() {
            let Some(launch) = launch else { continue };
            let (device, queue) = (stream.device().core(), stream.queue());
            let submitted = launch.with(|op| match &mut joint {
                Some(joint) => work::submit_within(Some(joint), device, queue, op),
                None => stream.submit(op),
            });
            submitted.map_err(|cause| Error::MultiLaunch {
                queued,
                total: entries.len(),
                cause: Arc::new(cause),
            })?;
        }
        Ok(())
    }

    /// Runs one kernel on several devices at once, so that it can synchronise across all of them.
    ///
    /// There must be one launch for each device, all of one kernel, grid, block and shared memory,
    /// and each must fit its device at once. They start after the earlier work of all the streams,
    /// which on ROCm this call waits for. They are not ordered among themselves, so only `unsafe`
    /// launches with a [`DevicePtr`](crate::DevicePtr) may share memory that one of them writes.
    /// Devices are ranked in the order of their ordinals.
    ///
    /// # Errors
    /// Fails, with nothing queued, if a device lacks [`Feature::MultiDeviceCooperativeLaunch`], if
    /// the launches or their devices differ, if they would race, or as [`launch`](Self::launch)
    /// does.
    #[doc(alias = "hipModuleLaunchCooperativeKernelMultiDevice")]
    pub fn launch_cooperative(self) -> Result<()> {
        let mut entries = self.0.into_inner();
        if (entries.iter()).any(|entry| entry.launch.is_some() && entry.raw().is_none()) {
            let reason = "it takes only kernels; make a copy or a fill on the stream itself";
            return Err(Error::invalid("launch_cooperative", reason));
        }
        entries.sort_by_key(|entry| entry.stream.device().ordinal());
        let feature = Feature::MultiDeviceCooperativeLaunch;
        for entry in &entries {
            entry.stream.check_runs("launch_cooperative")?;
            entry.stream.device().require(feature)?;
        }
        (entries.windows(2)).try_for_each(|pair| pair[0].check_alike(&pair[1]))?;

        let launches: Vec<_> = entries.iter().flat_map(|entry| &entry.launch).collect();
        let Some(first) = entries.first().and_then(Entry::raw) else {
            return Ok(());
        };
        let device = entries[0].stream.device();
        if (entries.iter()).any(|entry| entry.stream.queue().stream().as_ptr().is_null()) {
            return Err(Error::Unlaunchable {
                kernel: first.kernel.name.clone(),
reason: "a cooperative launch across devices cannot go on a default stream; use `Device::stream`".to_owned(),
            });
        }
        check_no_race(&launches)?;
        let uses: Vec<_> = launches.iter().flat_map(|launch| launch.uses()).collect();
        check_turn("launch_cooperative", &uses)?;
        let grids: Vec<_> = (entries.iter())
            .filter_map(|entry| Some((entry.stream.queue().stream(), entry.raw()?)))
            .collect();
        // The borrows of the arguments ended when their launchers returned.
        let submission = work::submission(uses.iter(), Borrows::Absent, Mark::IfShared);
        let submitted = lock(&entries)?.submit_together(submission, || {
            device.context().call(|driver| {
                let driver = driver.multi_grid().ok_or_else(|| device.lacks(feature))?;
                // SAFETY: each was checked for its device, they are alike and in order, and all
                // their uses are entered.
                unsafe { driver.launch_grids(&grids) }
            })
        });
        for (entry, launch) in entries.iter().zip(launches) {
            _ = traced(
                entry.stream,
                || submitted.clone(),
                |_| launch.with(What::of),
            );
        }
        submitted
    }
}

/// Whoever passes raw pointers answers for how the kernels share memory.
fn check_no_race(launches: &[&OwnedOp]) -> Result<()> {
    for (index, one) in launches.iter().enumerate() {
        let Some(raw) = one.as_launch() else { continue };
        for other in &launches[..index] {
            if raw.unchecked_pointers && other.as_launch().is_some_and(|it| it.unchecked_pointers) {
                continue;
            }
            let others = other.arguments();
            let is_shared = |own: &Use<'_>| others.iter().any(|other| own.conflicts_with(other));
            if let Some(shared) = one.arguments().into_iter().find(is_shared) {
                return Err(Error::Unlaunchable {
                    kernel: raw.kernel.name.clone(),
                    reason: format!(
                        "argument {} would race with another of the cooperative launches; give \
                         each its own part, or share it through a `DevicePtr`",
                        shared.argument_index()
                    ),
                });
            }
        }
    }
    Ok(())
}

fn lock<'a>(entries: &[Entry<'a>]) -> Result<Joint<'a>> {
    Joint::lock(
        entries
            .iter()
            .map(|entry| &**entry.stream.queue())
            .collect(),
    )
}

impl fmt::Debug for Entry<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let kernel = self.raw().map(|launch| &launch.kernel.name);
        (self.stream, kernel).fmt(f)
    }
}

impl Entry<'_> {
    fn raw(&self) -> Option<RawLaunch<'_>> {
        self.launch.as_ref()?.as_launch()
    }

    /// Fails if it would run ahead of what a graph is recording.
    fn check_turn(&self) -> Result<()> {
        self.stream.check_usable("MultiLaunch")?;
        match (&self.launch, self.stream.recorder()) {
            (Some(launch), None) => check_turn("MultiLaunch", &launch.uses()),
            _ => Ok(()),
        }
    }

    /// HIP checks each launch only as its turn comes, and leaves the earlier ones waiting for it.
    /// Among alike ones, a refusal comes first.
    fn check_alike(&self, other: &Self) -> Result<()> {
        let Some(any) = self.raw().or(other.raw()) else {
            return Ok(());
        };
        let shape = |entry: &Self| {
            let launch = entry.raw();
            launch.map(|launch| (launch.grid, launch.block, launch.shared_bytes))
        };
        let hardware = |entry: &Self| {
            let properties = entry.stream.device().properties();
            (properties.target.clone(), properties.compute_units)
        };
        let is_other_kernel = |entry: &Self| {
            (entry.raw()).is_some_and(|launch| launch.kernel.name != any.kernel.name)
        };
        let (one, another) = (self.stream.device(), other.stream.device());
        let reason = if one == another {
            format!("{one} has two of the cooperative launches; give each device one")
        } else if !one.is_related_to(another) || hardware(self) != hardware(other) {
            format!("{one} and {another} differ; a cooperative launch needs alike devices")
        } else if shape(self) != shape(other) || is_other_kernel(other) {
            format!(
                "the cooperative launches on {one} and {another} differ; give all the same kernel \
                 and configuration"
            )
        } else {
            return Ok(());
        };
        let kernel = any.kernel.name.clone();
        Err(Error::Unlaunchable { kernel, reason })
    }
}

impl sealed::Sealed for MultiLaunchEntry<'_, '_> {}

impl LaunchTarget for MultiLaunchEntry<'_, '_> {
    type Output = ();

    fn device(&self) -> &Device {
        self.stream.device()
    }

    fn accept_transfer(&self, transfer: Transfer<'_>) -> Result<()> {
        let (stream, steps) = (self.stream, steps_of(self.device(), transfer)?);
        let entries = (steps.into_iter().map(Some)).map(|launch| Entry { stream, launch });
        self.all.0.lock().extend(entries);
        Ok(())
    }

    fn accept_foreign(&self, _: Foreign<'_>) -> Result<()> {
        let reason = "it takes no library's call; make that on the stream itself";
        Err(Error::invalid("MultiLaunch", reason))
    }

    unsafe fn accept(&self, launch: Launch<'_>) -> Result<()> {
        // SAFETY: passed on to the caller.
        let (stream, launch) = (self.stream, unsafe { launch.keep(self.stream.device()) }?);
        self.all.0.lock().push(Entry { stream, launch });
        Ok(())
    }
}
