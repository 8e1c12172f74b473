//! What the reader of one format finds.

use std::sync::Arc;

use crate::bytes::AlignedBytes;
use crate::dwarf::DebugInfo;
use crate::{Format, Global, Kernel, Layout, Target};

#[derive(Debug)]
pub(crate) struct Contents {
    pub bytes: Arc<AlignedBytes>,
    pub format: Format,
    pub target: Target,
    pub version: u32,
    pub kernels: Vec<Arc<Kernel>>,
    pub unusable_kernels: Vec<Arc<Kernel>>,
    pub globals: Vec<Arc<Global>>,
    pub layout: Option<Layout>,
    pub debug_info: Option<Arc<DebugInfo>>,
}
