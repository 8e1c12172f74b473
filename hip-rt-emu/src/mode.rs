//! The bits of a wave's mode register.

use crate::gpu::Family;

/// The rounding and denormal fields.
pub(crate) const FLOAT: u32 = 0xff;
/// Clamping takes a NaN to zero.
pub(crate) const DX10_CLAMP: u32 = 1 << 8;
/// A signalling NaN wins a minimum or a maximum, and output modifiers do nothing.
pub(crate) const IEEE: u32 = 1 << 9;
/// `fp16_overflow`: a float of 16 or 8 bits that overflows becomes the greatest finite one.
pub(crate) const SATURATE: u32 = 1 << 23;

/// What compilers ask for: rounding to nearest, with denormals in every format. gfx12 has no bits
/// for [`DX10_CLAMP`] and [`IEEE`].
pub(crate) fn usual(family: Family) -> u32 {
    0xf0 | if family == Family::Rdna4 {
        0
    } else {
        DX10_CLAMP | IEEE
    }
}

/// The bits that a kernel may change, given the [`usual`] mode.
pub(crate) fn modelled(usual: u32) -> u32 {
    usual | FLOAT | SATURATE
}
