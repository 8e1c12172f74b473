//! The ways in which one source is compiled.

use std::fmt;

use anyhow::{Context, Result};
use hip_rt_codeobj::{CodeObject, Image};
use hip_rt_testkit::Compiler::{self, Clang19, Clang22, Hipcc5};

/// Each target, with the processor that runs its code.
const TARGETS: [(&str, &str); 11] = [
    ("gfx90a", "gfx90a"),
    ("gfx942", "gfx942"),
    ("gfx950", "gfx950"),
    ("gfx1030", "gfx1030"),
    ("gfx1100", "gfx1100"),
    ("gfx1151", "gfx1151"),
    ("gfx1201", "gfx1201"),
    ("gfx9-4-generic", "gfx942"),
    ("gfx10-3-generic", "gfx1030"),
    ("gfx11-generic", "gfx1100"),
    ("gfx12-generic", "gfx1201"),
];

/// A compiler, a target, a wave size and a level of optimisation.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Variant {
    /// The compiler.
    pub compiler: Compiler,
    /// What follows `--offload-arch=`.
    pub target: &'static str,
    /// The number of lanes in a wave.
    pub wave: u32,
    /// What follows `-O`.
    pub level: u8,
}

impl Variant {
    /// A few variants that between them have every processor, compiler and wave size.
    pub const SAMPLE: [Self; 9] = [
        Self::new(Hipcc5, "gfx90a", 64, 3),
        Self::new(Clang19, "gfx90a", 64, 0),
        Self::new(Clang22, "gfx942", 64, 2),
        Self::new(Clang22, "gfx950", 64, 3),
        Self::new(Clang19, "gfx1030", 32, 3),
        Self::new(Clang22, "gfx1100", 32, 3),
        Self::new(Clang22, "gfx1151", 32, 2),
        Self::new(Clang19, "gfx1201", 64, 1),
        Self::new(Clang22, "gfx1201", 32, 0),
    ];

    /// The variant with these fields.
    pub const fn new(compiler: Compiler, target: &'static str, wave: u32, level: u8) -> Self {
        Self {
            compiler,
            target,
            wave,
            level,
        }
    }

    /// Every variant that its compiler supports.
    pub fn all() -> Vec<Self> {
        let mut all = Vec::new();
        for compiler in Compiler::ALL {
            for (target, _) in TARGETS {
                for wave in [32, 64] {
                    all.extend((0..=3).map(|level| Self::new(compiler, target, wave, level)));
                }
            }
        }
        all.retain(Self::exists);
        all
    }

    fn exists(&self) -> bool {
        let knows_target = match self.compiler {
            Hipcc5 => matches!(self.target, "gfx90a" | "gfx1030"),
            Clang19 => !matches!(self.target, "gfx950" | "gfx9-4-generic"),
            Clang22 => true,
        };
        knows_target && (self.wave == 64 || self.is_rdna())
    }

    fn is_rdna(&self) -> bool {
        self.target.starts_with("gfx1")
    }

    /// The processor on which its code runs.
    pub fn processor(&self) -> &'static str {
        let known = TARGETS.iter().find(|(target, _)| *target == self.target);
        known.map_or(self.target, |(_, processor)| processor)
    }

    /// Its compiler options, besides the target.
    pub fn options(&self) -> Vec<String> {
        let mut options = vec![format!("-O{}", self.level), format!("-DWAVE={}", self.wave)];
        if self.is_rdna() && self.wave == 64 {
            options.push("-mwavefrontsize64".into());
        }
        if self.target.ends_with("generic") {
            options.push("-mcode-object-version=6".into());
        }
        options
    }

    /// Compiles `source`, with `options` besides its own.
    pub fn compile(&self, source: &str, options: &[String]) -> Result<CodeObject> {
        let compilation = self.compiler.source(source).targets([self.target]);
        let file = compilation
            .options(self.options())
            .options(options)
            .try_build()?;
        self.select(&Image::open(file)?)
    }

    /// The code in `image` that runs on this variant's processor.
    pub fn select(&self, image: &Image) -> Result<CodeObject> {
        let program = image.select(&self.processor().parse()?)?;
        program
            .code_objects()
            .first()
            .cloned()
            .context("no code object")
    }
}

impl fmt::Display for Variant {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self {
            compiler,
            target,
            wave,
            level,
        } = self;
        write!(f, "{compiler} {target} wave{wave} -O{level}")
    }
}
