//! What the examples share: their flags, their verdict, and the references that several check against.

use std::fmt::{Debug, Display};
use std::path::PathBuf;
use std::{env, process};

use anyhow::{Result, bail, ensure};
use hip_rt::{Error, codeobj};

/// The values of flags such as `--size 1000`, given their names and defaults. All are positive.
/// Anything else on the command line ends the program with a line of usage.
pub fn flags<const N: usize>(defaults: [(&str, u32); N]) -> [u32; N] {
    flags_after(1, defaults)
}

/// As [`flags`], after a path that may be left out.
pub fn path_and_flags<const N: usize>(defaults: [(&str, u32); N]) -> (Option<PathBuf>, [u32; N]) {
    let path = (env::args_os().nth(1)).filter(|word| !word.as_encoded_bytes().starts_with(b"--"));
    let values = flags_after(1 + usize::from(path.is_some()), defaults);
    (path.map(PathBuf::from), values)
}

fn flags_after<const N: usize>(skipped: usize, defaults: [(&str, u32); N]) -> [u32; N] {
    let mut values = defaults.map(|(_, value)| value);
    let mut words = (env::args_os().skip(skipped)).map(|word| word.to_string_lossy().into_owned());
    while let Some(word) = words.next() {
        let index = defaults.iter().position(|(name, _)| *name == word);
        match (index, words.next().map(|value| value.parse())) {
            (Some(index), Some(Ok(value @ 1..))) => values[index] = value,
            _ => {
                let list = defaults.map(|(name, value)| format!(" [{name} {value}]"));
                eprintln!("flags, each with a positive integer:{}", list.concat());
                process::exit(if word == "--help" { 0 } else { 2 });
            }
        }
    }
    values
}

/// Ends the program with success, because this machine cannot run it.
pub fn skip(reason: impl Display) -> ! {
    println!("Skipped: {reason}");
    process::exit(0)
}

/// [`skip`]s if a call failed only for want of a feature, a compiler, a library, or code for this GPU.
pub fn or_skip<T>(result: hip_rt::Result<T>) -> hip_rt::Result<T> {
    result.inspect_err(|error| match error {
        Error::Unsupported { .. } | Error::CannotCompile { .. } | Error::MissingLibrary { .. } => {
            skip(error)
        }
        Error::Image { cause, .. } if matches!(**cause, codeobj::Error::WrongTarget { .. }) => {
            skip(error)
        }
        _ => {}
    })
}

/// Fails unless the results are exactly those expected.
pub fn check<T: PartialEq + Debug>(got: &[T], expected: &[T]) -> Result<()> {
    compare(got, expected, T::eq)
}

/// Fails unless each result is within `tolerance` of what is expected.
pub fn check_close(got: &[f32], expected: &[f32], tolerance: f32) -> Result<()> {
    compare(got, expected, |a, b| (a - b).abs() <= tolerance)
}

fn compare<T: Debug>(got: &[T], expected: &[T], agree: impl Fn(&T, &T) -> bool) -> Result<()> {
    let (count, wanted) = (got.len(), expected.len());
    ensure!(count == wanted, "got {count} values, not {wanted}");
    if let Some(i) = (0..count).find(|&i| !agree(&got[i], &expected[i])) {
        bail!("value {i} is {:?}, not {:?}", got[i], expected[i]);
    }
    println!("Validation passed: {count} of {count} values are right.");
    Ok(())
}

/// A square matrix that counts up from zero, row by row.
pub fn counting_matrix(width: u32) -> Vec<f32> {
    (0..u64::from(width).pow(2)).map(|i| i as f32).collect()
}

/// The transpose of a square matrix.
pub fn transposed(matrix: &[f32]) -> Vec<f32> {
    let width = matrix.len().isqrt();
    let mirrored = |i| matrix[i % width * width + i / width];
    (0..matrix.len()).map(mirrored).collect()
}

/// What `kernels/height_map.hip` computes.
pub fn height_map(width: u32, time: f32) -> Vec<f32> {
    let phase = move |x: u32| 10.0 * (2.0 * x as f32 / width as f32 - 1.0) + time;
    let row = |y| (0..width).map(move |x| phase(x).sin() * phase(y).cos());
    (0..width).flat_map(row).collect()
}

/// Makes doctests of the Rust blocks in each page.
macro_rules! pages {
    ($($name:ident: $path:literal,)*) => {$(
        #[cfg(doctest)]
        #[doc = include_str!(concat!("../../", $path))]
        struct $name;
    )*};
}

pages! {
    Readme: "README.md",
    BuildingKernels: "docs/building-kernels.md",
    CodeObjects: "docs/code-objects.md",
    CudaSource: "docs/cuda-source.md",
    Devices: "docs/devices.md",
    Frameworks: "docs/frameworks.md",
    Graphs: "docs/graphs.md",
    Interop: "docs/interop.md",
    DeclaringKernels: "docs/kernels.md",
    Libraries: "docs/libraries.md",
    Memory: "docs/memory.md",
    Nvidia: "docs/nvidia.md",
    Porting: "docs/porting.md",
    RunTimeCompilation: "docs/run-time-compilation.md",
    Stacks: "docs/stacks.md",
    TestingKernels: "docs/testing.md",
    Wrapping: "docs/wrapping.md",
    ReadmeOfBuild: "hip-rt-build/README.md",
    ReadmeOfCodeobj: "hip-rt-codeobj/README.md",
    ReadmeOfSys: "hip-sys/README.md",
    ReadmeOfToolkit: "hip-rt-toolkit/README.md",
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_wrong_missing_or_nan_value_fails_the_check() {
        let error = check(&[1, 5, 3], &[1, 2, 3]).unwrap_err();
        assert_eq!(error.to_string(), "value 1 is 5, not 2");
        assert!(check(&[1], &[1, 2]).is_err());
        assert!(check_close(&[f32::NAN], &[0.0], 1.0).is_err());
        assert!(check_close(&[1.2], &[1.0], 0.1).is_err());
        assert!(check_close(&[1.05], &[1.0], 0.1).is_ok());
    }
}
