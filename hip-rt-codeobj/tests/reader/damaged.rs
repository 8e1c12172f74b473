//! No damaged copy of a fixture makes the reader panic.

use std::panic::catch_unwind;

use fastrand::Rng;
use hip_rt_codeobj::{CodeObject, Declared, Image, Result, Scalar};
use hip_rt_testkit::fixture;

use crate::support::load;

fn samples() -> Vec<(String, Vec<u8>)> {
    let files = ["code-objects", "bad-images", "foreign", "nvidia"].into_iter();
    let paths = files
        .flat_map(|folder| fixture(folder).read_dir().unwrap())
        .map(|entry| entry.unwrap().path());
    let is_image = |extension| {
        ["co", "hsaco", "so", "ptx", "cubin", "fatbin"]
            .iter()
            .any(|known| extension == *known)
    };
    let mut samples: Vec<_> = paths
        .filter(|path| {
            path.extension()
                .and_then(|extension| extension.to_str())
                .map(str::to_owned)
                .is_some_and(is_image)
        })
        .map(|path| (path.display().to_string(), std::fs::read(path).unwrap()))
        .collect();
    samples.sort();
    assert!(samples.len() >= 31);
    samples
}

/// Asks for everything that is worked out lazily.
fn exercise(bytes: &[u8]) -> Result<()> {
    for program in Image::parse(bytes)?.programs()? {
        let _ = program.find_kernel("scale<f32, 2>");
        program.code_objects().iter().for_each(exercise_object);
    }
    Ok(())
}

fn exercise_object(object: &CodeObject) {
    const FLOAT: Declared = Declared::scalar(Scalar::F32);
    for kernel in object.kernels() {
        assert!(!kernel.signature().to_string().is_empty());
        let by_size: Vec<_> = kernel
            .args
            .iter()
            .map(|arg| Declared::array(&FLOAT, arg.size / 4))
            .collect();
        let _ = kernel
            .check(&by_size)
            .map_err(|mismatches| mismatches[0].to_string());
        object.source_line(kernel.entry_address);
    }
    for global in object.globals() {
        let _ = global.check(&FLOAT);
    }
    if let Some(layout) = object.layout().filter(|layout| layout.size() < 1 << 20) {
        layout.link(u64::MAX).unwrap();
    }
}

fn damage(bytes: &mut [u8], rng: &mut Rng) {
    // Headers and tables lie at the ends, and most of the rest is code or padding.
    let span = bytes
        .len()
        .min(rng.choice([128, 2048, usize::MAX]).unwrap());
    let at = if rng.bool() {
        rng.usize(..span)
    } else {
        bytes.len() - 1 - rng.usize(..span)
    };
    let extremes = [
        0,
        1,
        u64::MAX,
        u64::MAX - 7,
        1 << 63,
        1 << 32,
        u32::MAX.into(),
        bytes.len() as u64,
    ];
    match rng.u8(..4) {
        0 => bytes[at] ^= 1 << rng.u8(..8),
        1 => bytes[at] = rng.u8(..),
        2 => bytes[at & !7..]
            .iter_mut()
            .zip(rng.choice(extremes).unwrap().to_le_bytes())
            .for_each(|(byte, new)| *byte = new),
        _ => {
            let from = rng.usize(..bytes.len());
            bytes.copy_within(
                from..from + rng.usize(1..32).min(bytes.len() - from.max(at)),
                at,
            );
        }
    }
}

/// `HIP_RT_DAMAGE_ROUNDS` makes the run longer.
#[test]
fn no_damaged_copy_panics() {
    let rounds =
        std::env::var("HIP_RT_DAMAGE_ROUNDS").map_or(300, |rounds| rounds.parse().unwrap());
    let (mut accepted, mut refused) = (0, 0);
    for (name, original) in samples() {
        for seed in 0..rounds {
            let (mut bytes, mut rng) = (original.clone(), Rng::with_seed(seed));
            (0..rng.u8(1..=4)).for_each(|_| damage(&mut bytes, &mut rng));
            match catch_unwind(|| exercise(&bytes).map_err(|error| error.to_string())) {
                Ok(Ok(())) => accepted += 1,
                Ok(Err(_)) => refused += 1,
                Err(_) => panic!("{name} panicked with seed {seed}"),
            }
        }
    }
    assert!(
        accepted > rounds && refused > rounds,
        "{accepted} accepted, {refused} refused"
    );
}

#[test]
fn every_cut_off_binary_is_refused() {
    let mut rng = Rng::with_seed(1);
    for (name, bytes) in samples().iter().filter(|(name, _)| !name.ends_with(".ptx")) {
        let random: Vec<_> = (0..40).map(|_| rng.usize(..bytes.len())).collect();
        for len in (0..80).chain(random).chain([bytes.len() - 1]) {
            assert!(
                load(&bytes[..len]).is_err(),
                "{name} was accepted with {len} bytes"
            );
        }
    }
}
