//! The part of a driver that runs one kernel on several devices as one grid of grids.

use super::{RawLaunch, RawStream};
use crate::types::Result;

pub(crate) trait MultiGridDriver {
    /// Queues each launch on its stream. It may first wait for the streams' earlier work.
    ///
    /// # Safety
    /// As for [`ModuleDriver::launch`](super::ModuleDriver::launch), for each of at least one.
    /// They must be of one kernel and shape, on alike devices opened together, by rising ordinal.
    unsafe fn launch_grids(&self, grids: &[(&RawStream, RawLaunch<'_>)]) -> Result<()>;
}
