//! The part of a driver that takes a kernel's times from its own dispatch.

use super::{RawEvent, RawLaunch, RawStream};
use crate::types::Result;

pub(crate) trait TimedLaunchDriver {
    /// Queues a launch that is not cooperative, with timed events for its start and its end.
    ///
    /// # Safety
    /// As for [`ModuleDriver::launch`](super::ModuleDriver::launch).
    unsafe fn launch_timed(
        &self,
        stream: &RawStream,
        launch: &RawLaunch<'_>,
        events: [&RawEvent; 2],
    ) -> Result<()>;
}
