//! The test kernels, loaded for each target.

use std::fmt::Debug;
use std::sync::LazyLock;

use hip_rt_codeobj::{CodeObject, Image};
use hip_rt_emu::{Arguments, Dispatch, Emulator, Error, Fault, Footprint, Gpu, Module, Result};
use hip_rt_testkit::Compiler;

pub const SOURCE: &str = include_str!("kernels.hip");

/// A compiler, a target and options.
type Build = (Compiler, &'static str, &'static [&'static str]);

/// Every compiler, both wave sizes, and both kinds of scratch without optimisation.
const BUILDS: [Build; 7] = [
    (Compiler::Hipcc5, "gfx90a", &["-O3"]),
    (Compiler::Clang19, "gfx942", &["-O3"]),
    (Compiler::Clang22, "gfx1030", &["-O3"]),
    (Compiler::Clang22, "gfx1100", &["-O2", "-mwavefrontsize64"]),
    (Compiler::Clang22, "gfx1201", &["-O3"]),
    (Compiler::Clang22, "gfx90a", &["-O0"]),
    (Compiler::Clang19, "gfx1100", &["-O0"]),
];

static BUILT: LazyLock<Builds> = LazyLock::new(|| Builds::new(SOURCE));

/// One source, built in several ways.
pub struct Builds(Vec<(String, Gpu, CodeObject)>);

impl Builds {
    pub fn new(source: &str) -> Self {
        Self::of(source, &BUILDS)
    }

    pub fn of(source: &str, builds: &[Build]) -> Self {
        let build = |&(compiler, target, options): &Build| {
            let compilation = compiler.or_skip()?.source(source).targets([target]);
            let file = compilation
                .options(options.iter().copied())
                .options(["-gline-tables-only"])
                .build();
            let code = Image::open(file)
                .unwrap()
                .code_objects()
                .next()
                .unwrap()
                .unwrap();
            Some((
                format!("{compiler} {target} {options:?}"),
                Gpu::new(target).unwrap(),
                code,
            ))
        };
        Self(builds.iter().filter_map(build).collect())
    }

    /// Runs `test` with a fresh emulator for each build.
    pub fn each(&self, mut test: impl FnMut(&Rig)) {
        for (name, gpu, code) in &self.0 {
            println!("{name}");
            let emulator = Emulator::new();
            test(&Rig {
                module: emulator.load(gpu, code).unwrap(),
                emulator,
                gpu: *gpu,
                name: name.clone(),
            });
        }
    }
}

pub struct Rig {
    pub emulator: Emulator,
    pub module: Module,
    pub gpu: Gpu,
    /// The compiler, the target and the options.
    pub name: String,
}

/// Runs `test` on each build of [`SOURCE`].
pub fn on_each_build(test: impl Fn(&Rig)) {
    BUILT.each(test);
}

impl Rig {
    /// Room for `count` words, never written.
    pub fn allocate(&self, count: u64) -> u64 {
        self.emulator.memory().allocate(count * 4).unwrap()
    }

    pub fn upload(&self, words: impl IntoIterator<Item = u32>) -> u64 {
        let words: Vec<u32> = words.into_iter().collect();
        let address = self.allocate(words.len() as u64);
        self.emulator
            .memory()
            .write(address, bytemuck::cast_slice(&words))
            .unwrap();
        address
    }

    pub fn download(&self, address: u64, count: usize) -> Vec<u32> {
        let mut words = vec![0; count];
        self.emulator
            .memory()
            .read(address, bytemuck::cast_slice_mut(&mut words))
            .unwrap();
        words
    }

    /// Runs `blocks` blocks of `threads`. `values` has a number for every 8 bytes, or part of them,
    /// of each argument.
    pub fn run<'a>(
        &self,
        kernel: &str,
        [blocks, threads]: [u32; 2],
        values: &[u64],
        adjust: impl FnOnce(&mut Dispatch<'a>),
    ) -> Result<Footprint> {
        let address = self.module.kernel(kernel).unwrap();
        let (mut bytes, mut values) = (Vec::new(), values.iter());
        for argument in &self.emulator.kernel_at(address).unwrap().args {
            bytes.resize(argument.offset as usize, 0);
            let all = values.by_ref().flat_map(|value| value.to_le_bytes());
            bytes.extend(all.take(argument.size as usize));
        }
        let mut dispatch = Dispatch::new(
            address,
            [blocks * threads, 1, 1],
            [threads, 1, 1],
            Arguments::Explicit(&[]),
        );
        adjust(&mut dispatch);
        // A copy can borrow for less long than `adjust` does.
        let mut complete = dispatch;
        complete.arguments = Arguments::Explicit(&bytes);
        self.emulator.run(&complete)
    }
}

#[track_caller]
pub fn fault(result: Result<impl Debug>) -> Fault {
    match result {
        Err(Error::Fault(fault)) => *fault,
        other => panic!("expected a fault, got {other:?}"),
    }
}
