//! What one node does: a call of the user's, checked and turned into steps.

#![allow(unsafe_code)]

use std::any::type_name;
use std::cell::RefCell;
use std::ops::{Deref, DerefMut};
use std::ptr::NonNull;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use bytemuck::Pod;

use super::snapshot::Snapshot;
use crate::api::launch::{Launch, Source, Transfer};
use crate::api::library::{Fingerprint, Foreign};
use crate::api::stream::{Grid, plan_fill};
use crate::api::{Device, DeviceBuffer, DeviceSlice, Global, Graph, Module, PinnedBuffer, Pitched};
use crate::base::sync::Mutex;
use crate::base::user_value::UserValue;
use crate::driver::Command;
use crate::order::{LoadedKernel, Use};
use crate::types::{Error, Result};
use crate::work::{Op, OwnedOp, Reach};

#[derive(Clone)]
pub(super) struct Work {
    pub kind: Kind,
    /// None for a call that does nothing, and several for some fills and for a child graph.
    pub steps: Vec<Arc<OwnedOp>>,
    pub enabled: bool,
}

/// What the user asked for.
#[derive(Clone)]
pub(super) enum Kind {
    Kernel(Arc<LoadedKernel>),
    Copy {
        bytes: usize,
    },
    Fill {
        bytes: usize,
    },
    Upload(Arc<Snapshot>),
    Host,
    Barrier,
    Child {
        nodes: usize,
    },
    Captured,
    /// With its name and its shape.
    Library(String, Option<Fingerprint>),
    /// Another call on a stream, by name.
    Other(&'static str),
}

impl Kind {
    pub(super) fn of(op: &Op<'_>) -> Self {
        match (op.as_launch(), op.command()) {
            (Some((_, code)), _) => Self::Kernel(Arc::clone(code.kernel)),
            (_, &Command::Copy { bytes, .. }) => Self::Copy { bytes },
            (_, &Command::Fill { bytes, .. }) => Self::Fill { bytes },
            _ => Self::Other(op.name().unwrap_or_default()),
        }
    }
}

impl Work {
    pub(super) fn new(
        kind: Kind,
        steps: impl IntoIterator<Item = impl Into<Arc<OwnedOp>>>,
    ) -> Self {
        Self {
            kind,
            steps: steps.into_iter().map(Into::into).collect(),
            enabled: true,
        }
    }

    /// # Safety
    /// As for [`LaunchTarget::accept`](crate::LaunchTarget::accept).
    pub(super) unsafe fn launch(device: &Device, launch: &Launch<'_>) -> Result<Self> {
        // SAFETY: passed on to the caller.
        let step = unsafe { launch.keep(device) }?;
        Ok(Self::new(
            Kind::Kernel(Arc::clone(&launch.function.loaded)),
            step,
        ))
    }

    pub(super) fn transfer(device: &Device, transfer: Transfer<'_>) -> Result<Self> {
        let bytes = transfer.to.byte_len();
        let kind = match transfer.from {
            Source::Memory(_) => Kind::Copy { bytes },
            Source::Value(_) => Kind::Fill { bytes },
        };
        Ok(Self::new(kind, steps_of(device, transfer)?))
    }

    pub(super) fn foreign(
        call: Foreign<'_>,
        workspace: &mut Option<DeviceBuffer<u8>>,
    ) -> Result<Self> {
        Ok(Self::new(
            Kind::Library(call.label(), call.fingerprint()),
            call.keep(workspace)?,
        ))
    }

    pub(super) fn copy_to_global<T: Pod>(
        device: &Device,
        from: &DeviceSlice<T>,
        to: &Global<impl ?Sized>,
    ) -> Result<Self> {
        let from = Use::read(from);
        let variable = to.copied_with("copy_to_global", device, from)?;
        Self::copy_bytes(device, from, variable, Some(to.module()))
    }

    pub(super) fn copy_from_global<T: Pod>(
        device: &Device,
        from: &Global<impl ?Sized>,
        to: &mut DeviceSlice<T>,
    ) -> Result<Self> {
        let to = Use::write(to);
        let variable = from.copied_with("copy_from_global", device, to)?;
        Self::copy_bytes(device, variable, to, Some(from.module()))
    }

    fn copy_bytes(
        device: &Device,
        from: Use<'_>,
        to: Use<'_>,
        module: Option<&Module>,
    ) -> Result<Self> {
        let module = module.map(|module| Arc::clone(&module.0));
        let step = copy_step(device, from, to)?.map(|step| step.keeping(module));
        let bytes = to.byte_len();
        Ok(Self::new(Kind::Copy { bytes }, step))
    }

    pub(super) fn copy_pitched<T: Pod>(
        device: &Device,
        from: &Pitched<impl Deref<Target = DeviceSlice<T>>>,
        to: &mut Pitched<impl DerefMut<Target = DeviceSlice<T>>>,
    ) -> Result<Self> {
        Grid::with_pair(from, to, |from, to| {
            if from.is_packed_with(to) {
                return Self::copy_bytes(device, from.memory, to.memory, None);
            }
            check_path(device, from.memory, to.memory)?;
            let (bytes, mut steps) = (to.byte_len(), Vec::new());
            from.plan_copy(to, device, |op| op.keep().map(|step| steps.push(step)))?;
            Ok(Self::new(Kind::Copy { bytes }, steps))
        })
    }

    pub(super) fn callback(device: &Device, code: impl FnMut() + Send + 'static) -> Result<Self> {
        device.context().check()?;
        Self::host(code, None)
    }

    pub(super) fn callback_with<T: Pod>(
        device: &Device,
        slice: &mut DeviceSlice<T>,
        mut code: impl FnMut(&mut [T]) + Send + 'static,
    ) -> Result<Self> {
        let memory = Use::write(slice);
        device.check_local("add_callback_with", memory)?;
        let start: NonNull<T> = match memory.host_address() {
            Some(start) => start.cast(),
            None if memory.byte_len() == 0 => NonNull::dangling(),
            None => {
                let reason = "a host node cannot reach device memory; give it a `PinnedBuffer`";
                return Err(Error::Graph { reason });
            }
        };
        // A cast checks the device's address, and the host's may be aligned otherwise.
        if !start.is_aligned() {
            return Err(Error::ElementLayout {
                element: type_name::<T>(),
                reason: format!(
                    "the host has it at {start:p}, which is not aligned to {}; register a vector \
                     of that type, or use `PinnedBuffer::zeros`",
                    align_of::<T>()
                ),
            });
        }
        let mut elements = HostElements(NonNull::slice_from_raw_parts(start, slice.len()));
        // SAFETY: this runs only in a replay that has entered `memory` in its ledger as a write,
        // and the graph's edges keep the replay's other steps away from it meanwhile.
        let run = move || code(unsafe { elements.lend() });
        Self::host(run, Some(memory))
    }

    fn host(code: impl FnMut() + Send + 'static, memory: Option<Use<'_>>) -> Result<Self> {
        // Clones and parents of a graph share the function, and may replay at the same time.
        let code = Mutex::new(UserValue::new(code));
        let function = Arc::new(Box::new(move || code.lock().call()) as _);
        let step = Op::host("host node", &function, &memory).keep()?;
        Ok(Self::new(Kind::Host, [step]))
    }

    /// The child's steps join the parent's, since HIP loses edges around a child node of its own.
    pub(super) fn child(device: &Device, child: &Graph) -> Result<Self> {
        device.context().check()?;
        if child.device != *device {
            let what = "the child graph".to_owned();
            return Err(device.foreign(what, &child.device, "build both for one device"));
        }
        child.temporaries.check()?;
        child.is_shared.store(true, Relaxed);
        let nodes = child.nodes.len();
        let steps = enabled_steps(&child.nodes).cloned();
        Ok(Self::new(Kind::Child { nodes }, steps))
    }

    /// What its steps reach together.
    pub(super) fn reach(&self) -> Reach<'_> {
        let mut all = Vec::new();
        for step in &self.steps {
            match step.reach() {
                Reach::Only(accesses) => all.extend(accesses),
                Reach::Anything => return Reach::Anything,
            }
        }
        Reach::Only(all)
    }

    pub(super) fn touches_the_same_as(&self, other: &Self) -> bool {
        let mut pairs = self.steps.iter().zip(&other.steps);
        self.steps.len() == other.steps.len() && pairs.all(|(a, b)| a.touches_the_same_as(b))
    }
}

pub(super) fn enabled_steps(nodes: &[Work]) -> impl Iterator<Item = &Arc<OwnedOp>> + Clone {
    let enabled = nodes.iter().filter(|work| work.enabled);
    enabled.flat_map(|work| &work.steps)
}

/// The operations of a copy or a fill that is submitted later.
pub(crate) fn steps_of(device: &Device, transfer: Transfer<'_>) -> Result<Vec<OwnedOp>> {
    let value = match transfer.from {
        Source::Memory(from) => return copy_step(device, from, transfer.to).map(Vec::from_iter),
        Source::Value(value) => value,
    };
    let steps = RefCell::new(Vec::new());
    let add = |step: Option<OwnedOp>| steps.borrow_mut().extend(step);
    let upload = |bytes: &[u8], to: Use<'_>| {
        let staged = PinnedBuffer::from_slice(device, bytes)?;
        copy_step(device, Use::read(&staged), to).map(add)
    };
    plan_fill(device, transfer.to, value, upload, |op| {
        op.keep().map(Some).map(add)
    })?;
    Ok(steps.into_inner())
}

/// `None` if there are no bytes.
fn copy_step(device: &Device, from: Use<'_>, to: Use<'_>) -> Result<Option<OwnedOp>> {
    check_path(device, from, to)?;
    let keep = || Op::copy(device.core(), &[from, to])?.keep();
    (to.byte_len() != 0).then(keep).transpose()
}

/// Fails unless `device` can copy between the two by itself.
pub(super) fn check_path(device: &Device, from: Use<'_>, to: Use<'_>) -> Result<()> {
    device.check_visible("copy", &[from, to])?;
    let (Some(from), Some(to)) = (from.lease(), to.lease()) else {
        return Ok(());
    };
    for (end, other) in [(from, to), (to, from)] {
        let is_near = other.device() == device && other.block().is_open_to_peers();
        if !end.is_local_to(device.core()) && !is_near {
            let remedy = "a graph copies it only to or from an ordinary buffer of its own device";
            let what = "the memory passed to `copy`".to_owned();
            return Err(device.foreign(what, end.device(), remedy));
        }
    }
    Ok(())
}

/// Aligned and initialised elements of pinned or managed memory, as the host finds them.
struct HostElements<T>(NonNull<[T]>);

// SAFETY: a `Pod` is only bytes, and `lend` leaves it to the caller when they may be used.
unsafe impl<T: Pod> Send for HostElements<T> {}

impl<T> HostElements<T> {
    /// # Safety
    /// The memory must be allocated, and used by nothing else, for as long as the result lives.
    unsafe fn lend(&mut self) -> &mut [T] {
        // SAFETY: passed on to the caller.
        unsafe { self.0.as_mut() }
    }
}
