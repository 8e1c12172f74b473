//! One operation of a graph, with all that it needs to run.

#![allow(unsafe_code)]

use std::mem::discriminant;
use std::sync::Arc;

use super::capture::Template;
use super::edges::Reach;
use crate::api::launch::SavedLaunch;
use crate::api::{Module, Stream};
use crate::driver::{Command, Driver, GraphDriver, HostFunction, Pattern, RawStream, RowCopy};
use crate::order::{OwnedUse, Use};
use crate::types::{Mode, Result};
use crate::work::trace::{What, traced};

/// Each was checked for the graph's device, and touches at least one byte of any memory it names.
pub(super) enum Step {
    Launch(SavedLaunch),
    /// The two are disjoint and of one length.
    Copy {
        from: OwnedUse,
        to: OwnedUse,
        /// Keeps an end that is one of its variables.
        _module: Option<Module>,
    },
    /// The same for two local spans, on a device that copies rows.
    CopyRows {
        from: OwnedUse,
        to: OwnedUse,
        rows: RowCopy,
    },
    /// `to` is as a driver's `fill` needs it.
    Fill {
        to: OwnedUse,
        with: Pattern,
    },
    Host {
        function: Arc<HostFunction>,
        /// Without any, nothing says what the function has to do with other steps.
        memory: Option<OwnedUse>,
    },
    Barrier,
    Captured {
        template: Template,
        memory: Vec<OwnedUse>,
    },
}

impl Step {
    /// What orders a replay of it against streams.
    pub(super) fn uses(&self) -> Vec<Use<'_>> {
        match self {
            Self::Launch(launch) => launch.uses(),
            Self::Copy { from, to, .. } | Self::CopyRows { from, to, .. } => {
                vec![from.as_use(), to.as_use()]
            }
            Self::Barrier => Vec::new(),
            Self::Fill { to, .. } => vec![to.as_use()],
            Self::Host { memory, .. } => memory.iter().map(OwnedUse::as_use).collect(),
            Self::Captured { memory, .. } => memory.iter().map(OwnedUse::as_use).collect(),
        }
    }

    /// What orders it against other steps.
    ///
    /// A stream orders even what nobody declared, so here a doubt counts as a conflict: a raw
    /// pointer may lead anywhere, a kernel may write any variable, and a library has state.
    pub(super) fn reach(&self) -> Reach<'_> {
        let uses = match self {
            Self::Launch(launch) if launch.unchecked_pointers => return Reach::Anything,
            Self::Host { memory: None, .. } | Self::Barrier | Self::Captured { .. } => {
                return Reach::Anything;
            }
            Self::Launch(launch) => {
                let module = launch.function.module();
                let has_state = (module.program().globals()).any(|global| global.writable);
                let mode = if has_state { Mode::Write } else { Mode::Read };
                let mut uses = launch.arguments();
                uses.extend(module.globals_use().map(|globals| globals.with_mode(mode)));
                uses
            }
            _ => self.uses(),
        };
        Reach::Only(uses.iter().filter_map(Use::access).collect())
    }

    /// Whether `other` can take its place without changing any edge or ledger.
    pub(super) fn touches_the_same_as(&self, other: &Self) -> bool {
        let is_opaque = |step: &Self| match step {
            Self::Launch(launch) => launch.unchecked_pointers,
            _ => false,
        };
        self.is_like(other) && is_opaque(self) == is_opaque(other) && self.uses() == other.uses()
    }

    /// Whether a driver can be asked to turn it into `other`.
    pub(super) fn is_like(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Launch(old), Self::Launch(new)) => {
                // HIP checks new arguments against the old kernel.
                old.function.raw() == new.function.raw() && !new.cooperative
            }
            (Self::Captured { .. }, _) => false,
            _ => discriminant(self) == discriminant(other),
        }
    }

    pub(super) fn host_function(&self) -> Option<&Arc<HostFunction>> {
        match self {
            Self::Host { function, .. } => Some(function),
            _ => None,
        }
    }

    pub(super) fn is_captured(&self) -> bool {
        matches!(self, Self::Captured { .. })
    }

    /// Whether it can be a node of the driver's own graphs.
    pub(super) fn is_native_to(&self, driver: &dyn GraphDriver) -> Result<bool> {
        match self {
            // HIP's kernel nodes launch a cooperative kernel as an ordinary one.
            Self::Launch(launch) if launch.cooperative => Ok(false),
            _ => self.with_operation(|operation| driver.takes(operation)),
        }
    }

    pub(super) fn with_operation<T>(&self, call: impl FnOnce(&Command<'_>) -> T) -> T {
        match self {
            Self::Launch(launch) => call(&Command::Launch(launch.raw(&launch.arguments()))),
            &Self::CopyRows { rows, .. } => call(&Command::CopyRows(rows)),
            Self::Barrier => call(&Command::Nothing),
            Self::Copy { from, to, .. } => call(&Command::Copy {
                from: from.as_use().place(),
                to: to.as_use().place(),
                bytes: to.as_use().byte_len(),
            }),
            &Self::Fill { ref to, with } => call(&Command::Fill {
                to: to.as_use().place(),
                with,
                bytes: to.as_use().byte_len(),
            }),
            Self::Host { function, memory } => call(&Command::Host(
                function,
                memory.as_ref().map(OwnedUse::as_use),
            )),
            Self::Captured { template, .. } => template.with(|raw| call(&Command::Template(raw))),
        }
    }

    /// Queues it through `enqueue`, and traces and records it as a stream's own call.
    pub(super) fn observe(
        &self,
        stream: &Stream,
        enqueue: impl FnOnce() -> Result<()>,
    ) -> Result<()> {
        let what = match self {
            Self::Launch(launch) => return launch.observe(stream, enqueue),
            Self::Copy { from, to, .. } => {
                What::copy("copy", Some(from.as_use()), Some(to.as_use()))
            }
            Self::CopyRows { from, to, rows } => {
                let bytes = 0..rows.extent.iter().product();
                let [from, to] = [from, to].map(|end| Some(end.as_use().part(bytes.clone())));
                What::copy("copy_pitched", from, to)
            }
            Self::Barrier => What::Other("barrier"),
            Self::Fill { to, .. } => What::Fill {
                bytes: to.as_use().byte_len(),
            },
            Self::Host { .. } => What::Other("host node"),
            Self::Captured { .. } => What::Other("captured work"),
        };
        traced(stream, enqueue, |_| what)
    }

    /// Queues it as a stream's own methods would.
    ///
    /// # Safety
    /// Its uses must be entered in their ledgers for `stream`, and it must not be captured.
    pub(super) unsafe fn enqueue(&self, driver: &dyn Driver, stream: &RawStream) -> Result<()> {
        // SAFETY: the step was checked when it was made, and the rest is the caller's.
        self.with_operation(|operation| unsafe {
            match *operation {
                Command::Launch(ref launch) => driver.launch(stream, launch),
                Command::Copy { from, to, bytes } => driver.copy(stream, from, to, bytes),
                Command::Fill { to, with, bytes } => driver.fill(stream, to, with, bytes),
                Command::Host(function, memory) => {
                    let function = Arc::clone(function);
                    let callback = Box::new(move || function());
                    match memory {
                        Some(_) => driver.add_callback_on_memory(stream, callback),
                        None => driver.add_callback(stream, callback),
                    }
                }
                Command::CopyRows(copy) => {
                    (driver.pitched()).map_or(Ok(()), |driver| driver.copy_rows(stream, copy))
                }
                Command::Nothing => Ok(()),
                Command::Template(_) => unreachable!("captured work needs a native graph"),
            }
        })
    }
}
