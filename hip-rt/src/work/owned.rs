//! An operation that is submitted after its arguments have gone.

use std::mem::discriminant;
use std::sync::Arc;

use super::{Code, Op};
use crate::base::process;
use crate::base::sync::Mutex;
use crate::driver::{Command, GraphDriver, HostFunction, HostWork, RawLaunch, RawTemplate};
use crate::order::{Access, DeviceCore, Landlord, LoadedKernel, LoadedModule, OwnedUse, Use};
use crate::types::{Error, Mode, Parameters, Result};

/// An [`Op`] that owns its arguments, its memory and its module.
pub(crate) struct OwnedOp {
    name: Option<&'static str>,
    kept: Kept,
    uses: Vec<OwnedUse>,
    /// That of a variable which it copies.
    _module: Option<Arc<LoadedModule>>,
}

/// A command, with all that it borrowed.
enum Kept {
    Plain(Command<'static>),
    Launch(Launch),
    Host(Arc<HostFunction>),
    Emulated(Arc<HostWork>),
    Template(Template),
}

struct Launch {
    kernel: Arc<LoadedKernel>,
    parameters: Parameters,
    grid: [u32; 3],
    block: [u32; 3],
    shared_bytes: u32,
    cooperative: bool,
    unchecked_pointers: bool,
    /// Words, because drivers read arguments with aligned loads.
    kernarg: Vec<u128>,
}

/// What the edges of a graph's node come from.
pub(crate) enum Reach<'a> {
    Only(Vec<Access<'a>>),
    /// It may touch anything, so it follows all earlier nodes and precedes all later ones.
    Anything,
}

impl Op<'_> {
    /// Fails for work that only its caller can queue.
    pub(crate) fn keep(&self) -> Result<OwnedOp> {
        let kept = match (self.command, self.code, self.through) {
            (Command::Launch(launch), Some(code), None) => {
                let mut kernarg = vec![0; launch.kernarg.len().div_ceil(size_of::<u128>())];
                bytemuck::cast_slice_mut(&mut kernarg)[..launch.kernarg.len()]
                    .copy_from_slice(launch.kernarg);
                Kept::Launch(Launch {
                    kernel: Arc::clone(code.kernel),
                    parameters: code.parameters.clone(),
                    grid: launch.grid,
                    block: launch.block,
                    shared_bytes: launch.shared_bytes,
                    cooperative: launch.cooperative,
                    unchecked_pointers: launch.unchecked_pointers,
                    kernarg,
                })
            }
            (.., Some(_)) | (Command::Launch(_) | Command::Template(_), ..) => {
                let reason = "this call cannot be a graph's node; make it on a stream";
                return Err(Error::Graph { reason });
            }
            (Command::Host(function, _), ..) => Kept::Host(Arc::clone(function)),
            (Command::Emulated(work), ..) => Kept::Emulated(Arc::clone(work)),
            (Command::Copy { from, to, bytes }, ..) => {
                Kept::Plain(Command::Copy { from, to, bytes })
            }
            (Command::Fill { to, with, bytes }, ..) => {
                Kept::Plain(Command::Fill { to, with, bytes })
            }
            (Command::CopyRows(copy), ..) => Kept::Plain(Command::CopyRows(copy)),
            (Command::Stream(command), ..) => Kept::Plain(Command::Stream(command)),
            (Command::Nothing, ..) => Kept::Plain(Command::Nothing),
        };
        Ok(OwnedOp::new(
            self.name,
            kept,
            self.uses.iter().map(Use::retain).collect(),
        ))
    }
}

impl OwnedOp {
    fn new(name: Option<&'static str>, kept: Kept, uses: Vec<OwnedUse>) -> Self {
        Self {
            name,
            kept,
            uses,
            _module: None,
        }
    }

    pub(crate) fn barrier() -> Self {
        Self::new(Some("barrier"), Kept::Plain(Command::Nothing), Vec::new())
    }

    pub(crate) fn captured(template: Template, uses: Vec<OwnedUse>) -> Self {
        Self::new(Some("captured work"), Kept::Template(template), uses)
    }

    /// Keeps a module loaded, for a use of one of its variables.
    pub(crate) fn keeping(self, module: Option<Arc<LoadedModule>>) -> Self {
        Self {
            _module: module,
            ..self
        }
    }

    /// Lets other buffers have the bytes of those from `landlord`, once their owners are gone.
    pub(crate) fn leave(&mut self, landlord: &Landlord) {
        self.uses
            .iter_mut()
            .for_each(|memory| memory.leave(landlord));
    }

    /// Whether it is known to do just what `op` would.
    pub(crate) fn is(&self, op: &Op<'_>) -> bool {
        let shape = |it: &RawLaunch<'_>| {
            (
                it.grid,
                it.block,
                it.shared_bytes,
                it.cooperative,
                it.unchecked_pointers,
            )
        };
        let is_same_command = match (&self.kept, &op.command) {
            (Kept::Launch(old), Command::Launch(new)) => {
                let old = old.raw(&self.uses);
                old.function == new.function
                    && shape(&old) == shape(new)
                    && old.kernarg == new.kernarg
            }
            (Kept::Plain(old), new) => match (old, new) {
                (Command::Copy { .. }, Command::Copy { .. }) => true,
                (Command::CopyRows(old), Command::CopyRows(new)) => old == new,
                (Command::Fill { with: old, .. }, Command::Fill { with, .. }) => old == with,
                _ => false,
            },
            _ => false,
        };
        is_same_command && self.has_arguments(op.uses, 0)
    }

    /// Whether it was given `uses`, and then just `more` others.
    pub(crate) fn has_arguments(&self, uses: &[Use<'_>], more: usize) -> bool {
        let mut pairs = self.uses.iter().zip(uses);
        self.uses.len() == uses.len() + more && pairs.all(|(own, other)| own.as_use() == *other)
    }

    /// Lends it as the operation that it was.
    pub(crate) fn with<T>(&self, call: impl FnOnce(&Op<'_>) -> T) -> T {
        let uses = self.arguments();
        let op = |command, code| Op {
            command,
            code,
            name: self.name,
            ..Op::nothing(&uses).unborrowed()
        };
        match &self.kept {
            &Kept::Plain(command) => call(&op(command, None)),
            Kept::Launch(launch) => {
                let Launch {
                    kernel, parameters, ..
                } = launch;
                call(&op(
                    Command::Launch(launch.raw(&self.uses)),
                    Some(Code { kernel, parameters }),
                ))
            }
            Kept::Host(function) => call(&op(
                Command::Host(function, uses.first().map(Use::span)),
                None,
            )),
            Kept::Emulated(work) => call(&op(Command::Emulated(work), None)),
            Kept::Template(template) => template.with(|raw| {
                call(&Op {
                    command: Command::Template(raw),
                    ..op(Command::Nothing, None)
                })
            }),
        }
    }

    pub(crate) fn as_launch(&self) -> Option<RawLaunch<'_>> {
        match &self.kept {
            Kept::Launch(launch) => Some(launch.raw(&self.uses)),
            _ => None,
        }
    }

    pub(crate) fn host_function(&self) -> Option<&Arc<HostFunction>> {
        match &self.kept {
            Kept::Host(function) => Some(function),
            _ => None,
        }
    }

    pub(crate) fn is_captured(&self) -> bool {
        matches!(self.kept, Kept::Template(_))
    }

    /// The memory that it was given.
    pub(crate) fn arguments(&self) -> Vec<Use<'_>> {
        self.uses.iter().map(OwnedUse::as_use).collect()
    }

    /// What orders it against streams: its arguments, and a kernel's variables.
    pub(crate) fn uses(&self) -> Vec<Use<'_>> {
        let mut uses = self.arguments();
        if let Kept::Launch(launch) = &self.kept {
            uses.extend(launch.kernel.module.globals_use());
        }
        uses
    }

    /// What orders it against the other nodes of a graph.
    ///
    /// A stream orders even what nobody declared, so here a doubt counts as a conflict: a raw
    /// pointer may lead anywhere, a kernel may write any variable, and a library has state.
    pub(crate) fn reach(&self) -> Reach<'_> {
        if self.is_opaque() {
            return Reach::Anything;
        }
        let mut uses = self.arguments();
        if let Kept::Launch(Launch { kernel, .. }) = &self.kept {
            let has_state =
                (kernel.module.instance.program.globals()).any(|global| global.writable);
            let mode = if has_state { Mode::Write } else { Mode::Read };
            uses.extend(kernel.module.globals_use().map(|all| all.with_mode(mode)));
        }
        Reach::Only(uses.iter().filter_map(Use::access).collect())
    }

    fn is_opaque(&self) -> bool {
        match &self.kept {
            Kept::Launch(launch) => launch.unchecked_pointers,
            Kept::Template(_) | Kept::Plain(Command::Stream(_)) => true,
            Kept::Host(_) | Kept::Emulated(_) | Kept::Plain(_) => self.uses.is_empty(),
        }
    }

    /// Whether `other` can take its place without changing any edge or ledger.
    pub(crate) fn touches_the_same_as(&self, other: &Self) -> bool {
        self.is_like(other) && self.is_opaque() == other.is_opaque() && self.uses() == other.uses()
    }

    /// Whether a driver can be asked to turn it into `other`.
    pub(crate) fn is_like(&self, other: &Self) -> bool {
        match (&self.kept, &other.kept) {
            // HIP checks new arguments against the old kernel.
            (Kept::Launch(old), Kept::Launch(new)) => {
                old.kernel.raw == new.kernel.raw && !new.cooperative
            }
            (Kept::Plain(old), Kept::Plain(new)) => discriminant(old) == discriminant(new),
            (old, new) => matches!((old, new), (Kept::Host(_), Kept::Host(_))),
        }
    }

    /// Whether it can be a node of the driver's own graphs.
    pub(crate) fn is_native_to(&self, driver: &dyn GraphDriver) -> Result<bool> {
        self.with(|op| match op.command {
            // HIP's kernel nodes launch a cooperative kernel as an ordinary one.
            Command::Launch(RawLaunch {
                cooperative: true, ..
            })
            | Command::Stream(_) => Ok(false),
            _ => driver.takes(&op.command),
        })
    }
}

impl Launch {
    #[allow(clippy::ptr_arg, reason = "a slice makes no trait object")]
    fn raw<'a>(&'a self, uses: &'a Vec<OwnedUse>) -> RawLaunch<'a> {
        let LoadedKernel {
            raw,
            kernel,
            argument_names,
            ..
        } = &*self.kernel;
        RawLaunch {
            function: raw,
            kernel,
            grid: self.grid,
            block: self.block,
            shared_bytes: self.shared_bytes,
            cooperative: self.cooperative,
            kernarg: &bytemuck::cast_slice(&self.kernarg)[..self.kernel.kernarg_bytes],
            uses,
            argument_names,
            unchecked_pointers: self.unchecked_pointers,
        }
    }
}

/// Another library's recorded work, of which each executable graph takes a copy.
pub(crate) struct Template {
    device: Arc<DeviceCore>,
    /// Locked since not even reading a graph is safe from two threads. `None` only during `drop`.
    raw: Mutex<Option<RawTemplate>>,
}

impl Template {
    pub(crate) fn new(device: &Arc<DeviceCore>, raw: RawTemplate) -> Self {
        Self {
            device: Arc::clone(device),
            raw: Mutex::new(Some(raw)),
        }
    }

    pub(crate) fn with<T>(&self, call: impl FnOnce(&RawTemplate) -> T) -> T {
        call(self.raw.lock().as_ref().expect("taken only when dropped"))
    }
}

impl Drop for Template {
    fn drop(&mut self) {
        if let Some(raw) = self.raw.get_mut().take().filter(|_| !process::is_forked()) {
            self.device.retired.add(Vec::new(), |driver| {
                (driver.capture()).map_or(Ok(()), |driver| driver.destroy_template(raw))
            });
        }
    }
}
