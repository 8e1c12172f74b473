//! An operation: a command for the driver, with the memory that it touches.

#![allow(unsafe_code)]

use std::sync::Arc;

use crate::driver::{
    Command, Driver, HostFunction, HostWork, Pattern, RawLaunch, RawStream, RowCopy, StreamCommand,
};
use crate::order::{Borrows, Context, DeviceCore, Lease, LoadedKernel, Mark, Use};
use crate::types::{Error, Parameters, Result};

/// One piece of work that has been checked for one device. It may be submitted only to that.
#[derive(Clone, Copy)]
pub(crate) struct Op<'a> {
    pub(super) command: Command<'a>,
    /// All that it touches, besides the variables of a kernel's module.
    pub(super) uses: &'a [Use<'a>],
    pub(super) borrows: Borrows,
    /// That of a launch.
    pub(super) code: Option<Code<'a>>,
    /// The user's call, as traces and errors give it. Without one, it gets no record of its own.
    pub(super) name: Option<&'static str>,
    pub(super) through: Option<Call<'a>>,
    /// What orders it besides its own memory.
    pub(super) turn: Option<&'a Use<'a>>,
}

/// A kernel, and the Rust types of the arguments that it is given.
#[derive(Clone, Copy)]
pub(crate) struct Code<'a> {
    pub kernel: &'a Arc<LoadedKernel>,
    pub parameters: &'a Parameters,
}

/// Code that queues work on a raw stream by itself.
pub(crate) type Call<'a> = &'a dyn Fn(&dyn Driver, &RawStream) -> Result<()>;

impl<'a> Op<'a> {
    /// Takes its place among the uses of some memory, and does nothing there.
    #[inline(always)]
    pub(crate) fn nothing(uses: &'a [Use<'a>]) -> Self {
        Self {
            command: Command::Nothing,
            uses,
            borrows: Borrows::Held,
            code: None,
            name: None,
            through: None,
            turn: None,
        }
    }

    /// # Safety
    /// `launch` must fit `code` and the device. The kernel must touch only `uses` and its module's
    /// variables, and write only where they allow it; or, given raw pointers, memory that the user
    /// keeps alive and ordered.
    #[inline(always)]
    pub(crate) unsafe fn launch(
        launch: RawLaunch<'a>,
        code: Code<'a>,
        uses: &'a [Use<'a>],
    ) -> Self {
        Self {
            borrows: if launch.unchecked_pointers {
                Borrows::Absent
            } else {
                Borrows::Held
            },
            code: Some(code),
            ..Self::new("launch", Command::Launch(launch), uses)
        }
    }

    /// A copy from the first of `ends` to the second, which are of one length, and not empty.
    pub(crate) fn copy(device: &Arc<DeviceCore>, ends: &'a [Use<'a>; 2]) -> Result<Self> {
        let ([from, to], bytes) = (ends.map(|end| end.place()), ends[1].byte_len());
        assert_eq!(ends[0].byte_len(), bytes);
        check_ends(device, ends)?;
        Ok(Self::new("copy", Command::Copy { from, to, bytes }, ends))
    }

    /// # Safety
    /// The rows of `copy` must lie within `ends`, which are local to a device that copies rows.
    pub(crate) unsafe fn copy_rows(
        device: &Arc<DeviceCore>,
        copy: RowCopy,
        ends: &'a [Use<'a>; 2],
    ) -> Result<Self> {
        check_ends(device, ends)?;
        Ok(Self::new("copy_pitched", Command::CopyRows(copy), ends))
    }

    /// # Safety
    /// `to` must be local to the device, and as a driver's `fill` needs it.
    pub(crate) unsafe fn fill(to: &'a [Use<'a>; 1], with: Pattern) -> Self {
        let (place, bytes) = (to[0].place(), to[0].byte_len());
        Self::new(
            "fill",
            Command::Fill {
                to: place,
                with,
                bytes,
            },
            to,
        )
    }

    /// A host function, with the pinned or managed memory that it writes, if any.
    pub(crate) fn host(
        name: &'static str,
        function: &'a Arc<HostFunction>,
        memory: &'a Option<Use<'a>>,
    ) -> Self {
        let command = Command::Host(function, memory.as_ref().map(Use::span));
        Self::new(name, command, memory.as_slice())
    }

    /// Host code in a library's place, whose spans are among `uses`.
    pub(crate) fn emulated(work: &'a Arc<HostWork>, uses: &'a [Use<'a>]) -> Self {
        Self::new(work.name, Command::Emulated(work), uses)
    }

    /// # Safety
    /// `command` must be as the driver's method requires, given that `uses` are local to the
    /// device, stay allocated and are free of conflicting use.
    pub(crate) unsafe fn stream_command(
        name: &'static str,
        command: StreamCommand,
        uses: &'a [Use<'a>],
    ) -> Self {
        Self::new(name, Command::Stream(command), uses)
    }

    #[inline(always)]
    fn new(name: &'static str, command: Command<'a>, uses: &'a [Use<'a>]) -> Self {
        Self {
            command,
            ..Self::nothing(uses).named(name)
        }
    }

    #[inline(always)]
    pub(crate) fn named(self, name: &'static str) -> Self {
        Self {
            name: Some(name),
            ..self
        }
    }

    /// Says that no borrow stands behind its uses, so that a host guard may conflict with them.
    pub(crate) fn unborrowed(self) -> Self {
        Self {
            borrows: Borrows::Absent,
            ..self
        }
    }

    /// Has `call` queue it, in place of the driver's usual method. No graph can keep the result.
    pub(crate) fn through(self, call: Call<'a>) -> Self {
        Self {
            through: Some(call),
            ..self
        }
    }

    /// Orders it as if it also used `turn`.
    pub(crate) fn in_turn(self, turn: &'a Use<'a>) -> Self {
        Self {
            turn: Some(turn),
            ..self
        }
    }

    /// Whether a graph could run it again and again in place of this once.
    pub(crate) fn can_repeat(&self) -> bool {
        self.through.is_none() && !matches!(self.command, Command::Host(..) | Command::Nothing)
    }

    pub(crate) fn command(&self) -> &Command<'a> {
        &self.command
    }

    pub(crate) fn uses(&self) -> &'a [Use<'a>] {
        self.uses
    }

    pub(crate) fn name(&self) -> Option<&'static str> {
        self.name
    }

    pub(crate) fn as_launch(&self) -> Option<(&RawLaunch<'a>, Code<'a>)> {
        match &self.command {
            Command::Launch(launch) => Some((launch, self.code?)),
            _ => None,
        }
    }

    /// What orders it besides [`Op::uses`]: its module's variables, and its turn.
    #[inline]
    pub(crate) fn implied_uses(&self) -> [Option<Use<'a>>; 2] {
        let variables = self.code.and_then(|code| code.kernel.module.globals_use());
        [variables, self.turn.copied()]
    }

    #[inline]
    pub(super) fn has_implied_uses(&self) -> bool {
        self.turn.is_some() || self.code.is_some_and(|code| code.kernel.has_globals)
    }

    #[inline]
    pub(super) fn mark(&self) -> Mark {
        match self.command {
            Command::Copy { .. } | Command::CopyRows(_) => Mark::Always,
            _ => Mark::IfShared,
        }
    }

    /// # Safety
    /// `stream` must be `driver`'s, and in a submission that has entered all that this uses.
    #[inline]
    pub(crate) unsafe fn queue(
        &self,
        context: &Context,
        driver: &dyn Driver,
        stream: &RawStream,
    ) -> Result<()> {
        // SAFETY: it was checked when it was made. The ledgers order every other use of its memory,
        // and any release, around it, and a dropped module waits for all its device's streams.
        unsafe {
            match (self.through, &self.command) {
                (Some(call), _) => call(driver, stream),
                (None, Command::Launch(launch)) => driver.launch(stream, launch),
                (None, command) => {
                    (command.queue(driver, stream)).map_err(|feature| context.lacks(feature))?
                }
            }
        }
    }
}

/// Borrows do not always keep the ends of a copy apart: a variable is shared, a fill copies within
/// one slice, and a server is given bare addresses.
fn check_ends(device: &Arc<DeviceCore>, ends: &[Use<'_>; 2]) -> Result<()> {
    let is_near = |lease: &Lease| {
        let is_peers = lease.block().is_open_to_peers() && lease.core().family == device.family;
        is_peers || lease.is_local_to(device)
    };
    assert!(ends.iter().all(|end| end.lease().is_some_and(is_near)));
    let [from, to] =
        ends.map(|end| end.place().address..end.place().address + end.byte_len() as u64);
    if from.start < to.end && to.start < from.end {
        return Err(Error::invalid(
            "copy",
            "its ends overlap; copy through another buffer",
        ));
    }
    Ok(())
}
