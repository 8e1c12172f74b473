//! A workgroup's local data share.

use crate::{Access, FaultKind};

/// The `size` bytes at `offset`.
#[inline]
pub(super) fn bytes(
    lds: &mut [u8],
    offset: u64,
    size: usize,
    write: bool,
) -> Result<&mut [u8], Box<FaultKind>> {
    let total = lds.len() as u64;
    let offset = offset as u32;
    lds.get_mut(offset as usize..)
        .and_then(|rest| rest.get_mut(..size))
        .ok_or_else(|| {
            Box::new(FaultKind::LdsOutOfRange(Access::within(
                "LDS",
                total,
                offset.into(),
                size,
                write,
            )))
        })
}
