//! Watching the calls that reach an emulated device, and making them fail.

use std::fmt;
use std::sync::Arc;

use crate::base::process;
use crate::driver::emulator::Emulator;
use crate::types::{Error, Result};

/// A call that hip-rt is about to make to an emulated device, where it would otherwise call HIP.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct EmulatorCall {
    /// Such as `allocate`, `free`, `copy`, `fill`, `launch`, `record_event`, `wait_event`,
    /// `query_event` or `synchronize_stream`.
    pub name: &'static str,
    /// The device's ordinal.
    pub device: usize,
    /// The call's stream, as a number that no other live stream of these devices has.
    pub stream: Option<usize>,
    /// The call's event, as a number that no other live event of these devices has.
    pub event: Option<usize>,
}

/// What becomes of an [intercepted](Emulator::intercept) call.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Verdict {
    /// It is made.
    Proceed,
    /// It does nothing, and fails with [`Error::Driver`].
    Fail,
    /// It does nothing, and fails with [`Error::OutOfMemory`].
    OutOfMemory,
}

/// HIP's and CUDA's code for an unknown error.
const UNKNOWN_ERROR: u32 = 999;

impl Emulator {
    /// Asks `decide` before each call to the devices, to count calls or to make some fail.
    ///
    /// Like a host callback, it cannot use a device. If it panics, the call fails.
    ///
    /// ```
    /// use hip_rt::{Emulator, Error, Verdict};
    ///
    /// let no_memory = Emulator::new().intercept(|call| match call.name {
    ///     "allocate" => Verdict::OutOfMemory,
    ///     _ => Verdict::Proceed,
    /// });
    /// let stream = no_memory.device()?.stream()?;
    /// assert!(matches!(stream.zeros::<f32>(8), Err(Error::OutOfMemory { .. })));
    /// # Ok::<(), Error>(())
    /// ```
    pub fn intercept(
        mut self,
        decide: impl Fn(&EmulatorCall) -> Verdict + Send + Sync + 'static,
    ) -> Self {
        self.interceptor = Some(Hook(Arc::new(decide)));
        self
    }

    /// Calls `observe` with each fault as it happens, even one that nothing ever waits for.
    ///
    /// Like a host callback, it cannot use a device, and a panic goes no further.
    pub fn on_fault(mut self, observe: impl Fn(&Error) + Send + Sync + 'static) -> Self {
        self.fault_observer = Some(Hook(Arc::new(observe)));
        self
    }

    pub(crate) fn admit(&self, call: &EmulatorCall) -> Result<()> {
        let interceptor = self.interceptor.as_ref();
        match interceptor.map_or(Some(Verdict::Proceed), |hook| hook.call(call)) {
            Some(Verdict::Proceed) => Ok(()),
            Some(Verdict::OutOfMemory) => Err(Error::OutOfMemory { bytes: None }),
            Some(Verdict::Fail) | None => Err(Error::Driver {
                call: call.name,
                code: UNKNOWN_ERROR,
                name: "an injected failure".to_owned(),
            }),
        }
    }

    pub(crate) fn report(&self, fault: &Error) {
        if let Some(hook) = &self.fault_observer {
            hook.call(fault);
        }
    }
}

/// A user's function.
#[derive(Clone)]
pub(super) struct Hook<In, Out>(Arc<dyn Fn(&In) -> Out + Send + Sync>);

impl<In, Out> Hook<In, Out> {
    /// `None` if it panics.
    fn call(&self, input: &In) -> Option<Out> {
        process::as_callback(|| self.0(input))
    }
}

impl<In, Out> fmt::Debug for Hook<In, Out> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("..")
    }
}
