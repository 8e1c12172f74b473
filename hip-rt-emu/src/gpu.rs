//! The processors that can be emulated.

use crate::{Error, Result};

/// A group of processors with one instruction set, oldest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Family {
    Cdna2,
    Cdna3,
    Cdna4,
    Rdna2,
    Rdna3,
    Rdna35,
    Rdna4,
}

impl Family {
    pub fn is_cdna(self) -> bool {
        self <= Self::Cdna4
    }

    pub fn is_gfx11(self) -> bool {
        matches!(self, Self::Rdna3 | Self::Rdna35)
    }
}

const PROCESSORS: [(&str, Family); 20] = [
    ("gfx90a", Family::Cdna2),
    ("gfx942", Family::Cdna3),
    ("gfx950", Family::Cdna4),
    ("gfx1030", Family::Rdna2),
    ("gfx1031", Family::Rdna2),
    ("gfx1032", Family::Rdna2),
    ("gfx1033", Family::Rdna2),
    ("gfx1034", Family::Rdna2),
    ("gfx1035", Family::Rdna2),
    ("gfx1036", Family::Rdna2),
    ("gfx1100", Family::Rdna3),
    ("gfx1101", Family::Rdna3),
    ("gfx1102", Family::Rdna3),
    ("gfx1103", Family::Rdna3),
    ("gfx1150", Family::Rdna35),
    ("gfx1151", Family::Rdna35),
    ("gfx1152", Family::Rdna35),
    ("gfx1153", Family::Rdna35),
    ("gfx1200", Family::Rdna4),
    ("gfx1201", Family::Rdna4),
];

/// An emulated processor and its limits.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Gpu {
    /// The processor, such as `gfx90a`.
    pub name: &'static str,
    /// Its usual number of lanes in a wave. Each kernel states its own.
    pub wave_size: u32,
    /// The most LDS that a workgroup can have, in bytes.
    pub lds_size: u32,
    /// The most work-items in a workgroup, along any axis and in all.
    pub max_workgroup_size: u32,
    /// A small number of compute units, so that grids sized from it stay quick to run.
    pub compute_units: u32,
    /// The most waves that a compute unit of the real processor holds.
    pub max_waves_per_compute_unit: u32,
    /// SIMD units in a compute unit of the real processor.
    pub simds_per_compute_unit: u32,
    pub(crate) family: Family,
}

impl Gpu {
    /// The first flat address of LDS, for a queue's `group_segment_aperture_base_hi`.
    pub const LDS_APERTURE: u64 = 1 << 48;

    /// The first flat address of scratch, for a queue's `private_segment_aperture_base_hi`.
    pub const SCRATCH_APERTURE: u64 = 2 << 48;

    /// How often the counter behind `wall_clock64` ticks, in hertz.
    pub const WALL_CLOCK_RATE: u64 = 100_000_000;

    /// Finds a processor by name. Features, as in `gfx90a:xnack-`, make no difference.
    ///
    /// # Errors
    /// Fails if the processor cannot be emulated.
    pub fn new(target: &str) -> Result<Self> {
        let name = target.split(':').next().unwrap_or(target);
        Self::all()
            .find(|gpu| gpu.name == name)
            .ok_or_else(|| Error::UnknownGpu {
                name: name.to_owned(),
            })
    }

    /// Every processor that can be emulated.
    pub fn all() -> impl Iterator<Item = Self> {
        PROCESSORS.into_iter().map(|(name, family)| Self {
            name,
            wave_size: if family.is_cdna() { 64 } else { 32 },
            lds_size: if family == Family::Cdna4 {
                160 << 10
            } else {
                64 << 10
            },
            max_workgroup_size: 1024,
            compute_units: 4,
            max_waves_per_compute_unit: 32,
            simds_per_compute_unit: if family.is_cdna() { 4 } else { 2 },
            family,
        })
    }
}
