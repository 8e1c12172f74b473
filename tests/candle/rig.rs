//! Building the files, and calling their kernels with numbers of any type.

use std::path::Path;

use half::{bf16, f16};
use hip_rt::{Args, DeviceBuffer, Emulator, LaunchConfig, Module, Pod, Result, Stream};
use hip_rt_build::{Build, Toolchain};

pub struct Rig {
    pub stream: Stream,
    modules: Vec<Module>,
}

impl Rig {
    pub fn build(
        folder: &Path,
        files: &[&str],
        target: &str,
        toolchain: Toolchain,
    ) -> Result<Self> {
        let device = Emulator::new().targets([target]).devices()?.remove(0);
        // An unchanged build is taken up again by the next run.
        let out = Path::new(env!("CARGO_TARGET_TMPDIR"))
            .join("candle")
            .join(target);
        let load = |name: &&str| {
            let build = Build::new(*name)
                .file(format!("{name}.cu"))
                .targets([target]);
            let output = (build.toolchain(toolchain.clone()).compile_in(folder, &out))
                .unwrap_or_else(|error| panic!("{error}"));
            Module::load(&device, output.code_object.unwrap())
        };
        Ok(Self {
            modules: files.iter().map(load).collect::<Result<_>>()?,
            stream: device.stream()?,
        })
    }

    pub fn launch(&self, kernel: &str, config: LaunchConfig, args: impl Args) -> Result<()> {
        let mut functions = self
            .modules
            .iter()
            .filter_map(|module| module.function(kernel).ok());
        let function = (functions.next()).unwrap_or_else(|| panic!("no file has `{kernel}`"));
        // SAFETY: the emulator checks each access against the arguments.
        unsafe { function.launch(&self.stream, config, args) }
    }

    pub fn upload<T: Real>(&self, values: &[f64]) -> Result<DeviceBuffer<T>> {
        let values: Vec<_> = values.iter().map(|&x| T::nearest(x)).collect();
        self.stream.upload(&values)
    }

    /// Compares with `expected`, to within `T`'s tolerance of each value or of `floor`.
    pub fn check<T: Real>(
        &self,
        kernel: &str,
        got: &DeviceBuffer<T>,
        expected: impl IntoIterator<Item = f64>,
        floor: f64,
    ) -> Result<()> {
        let (got, expected) = (self.stream.download(got)?, Vec::from_iter(expected));
        assert_eq!(got.len(), expected.len(), "{kernel}");
        for (index, (got, expected)) in got.into_iter().map(T::into).zip(expected).enumerate() {
            assert!(
                (got - expected).abs() <= T::TOLERANCE * expected.abs().max(floor),
                "{kernel}: element {index} is {got}, not {expected}"
            );
        }
        Ok(())
    }
}

pub trait Real: Pod + Into<f64> {
    /// The end of its kernels' names.
    const NAME: &str;
    /// A few units in its last place.
    const TOLERANCE: f64;
    fn nearest(x: f64) -> Self;
}

macro_rules! real {
    ($($type:ident: $tolerance:expr, $from:expr;)*) => {$(
        impl Real for $type {
            const NAME: &str = stringify!($type);
            const TOLERANCE: f64 = $tolerance;
            fn nearest(x: f64) -> Self {
                $from(x)
            }
        }
    )*};
}

real! {
    f64: 1e-13, |x| x;
    f32: 2e-6, |x| x as f32;
    f16: 3e-3, f16::from_f64;
    bf16: 2e-2, bf16::from_f64;
}

/// Multiples of 1/32 from -4 to 4, but for 0. Every type has them exactly.
pub fn numbers(seed: u64, count: usize) -> Vec<f64> {
    let mut random = fastrand::Rng::with_seed(seed);
    let mut draw = || f64::from(random.u8(1..=128)) / if random.bool() { 32.0 } else { -32.0 };
    (0..count).map(|_| draw()).collect()
}
