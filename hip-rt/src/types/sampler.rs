//! How a texture turns coordinates into values.

use super::{Error, Result};

/// How a texture is read. The default clamps, takes the nearest element as it is, and counts
/// coordinates in elements.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[must_use]
#[doc(alias = "hipTextureDesc")]
pub struct Sampler {
    pub(crate) addressing: Addressing,
    pub(crate) filter: Filter,
    pub(crate) has_normalized_coordinates: bool,
    pub(crate) has_normalized_values: bool,
}

/// What lies outside a texture, along every axis.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Addressing {
    /// The texture repeats. This needs normalized coordinates.
    Wrap,
    /// The element at the edge.
    #[default]
    Clamp,
    /// The texture repeats as its mirror image. This needs normalized coordinates.
    Mirror,
    /// Zeros.
    Border,
}

/// What lies between the centres of elements.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Filter {
    /// The nearest element.
    #[default]
    Nearest,
    /// A blend of the neighbours, with weights of 8 bits. The kernel must read floats.
    Linear,
}

impl Sampler {
    /// The default sampler.
    pub fn new() -> Self {
        Self::default()
    }

    /// Sets what lies outside the texture.
    pub fn addressing(self, addressing: Addressing) -> Self {
        Self { addressing, ..self }
    }

    /// Sets what lies between elements.
    pub fn filter(self, filter: Filter) -> Self {
        Self { filter, ..self }
    }

    /// Makes coordinates run from 0 to 1.
    pub fn normalized_coordinates(self) -> Self {
        Self {
            has_normalized_coordinates: true,
            ..self
        }
    }

    /// Makes the kernel read 8- and 16-bit integers as floats from 0, or -1 if signed, to 1.
    pub fn normalized_values(self) -> Self {
        Self {
            has_normalized_values: true,
            ..self
        }
    }

    /// The runtimes would quietly do something else.
    pub(crate) fn check(self, call: &'static str, format: Format) -> Result<()> {
        let is_integer = format.channel != Channel::Float;
        let repeats = matches!(self.addressing, Addressing::Wrap | Addressing::Mirror);
        let reason = if repeats && !self.has_normalized_coordinates {
            "wrapping and mirroring need `normalized_coordinates`"
        } else if self.has_normalized_values && !(is_integer && format.bits <= 16) {
            "only integers of 8 or 16 bits can have `normalized_values`"
        } else if self.filter == Filter::Linear && is_integer && !self.has_normalized_values {
            "a linear filter gives floats; use float elements, or `normalized_values`"
        } else {
            return Ok(());
        };
        Err(Error::invalid(call, reason))
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Format {
    pub(crate) channel: Channel,
    pub(crate) bits: u8,
    pub(crate) channels: u8,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Channel {
    Signed,
    Unsigned,
    Float,
}

impl Format {
    pub(crate) fn size(self) -> usize {
        usize::from(self.bits / 8 * self.channels)
    }
}
