//! Random numbers: their values where those are promised, and their statistics everywhere.

use std::collections::HashSet;

use hip_rt::{Backend, Device, DeviceSlice, Emulator, Result, Stream};
use hip_rt_libs::Real;
use hip_rt_libs::rand::Generator;

use crate::support::{Guarded, Rig, Value, assert_close, assert_refused};

const SEED: u64 = 0xfeed_0000_beef;

type Fill<T> = fn(&Generator, &Stream, &mut DeviceSlice<T>) -> Result<()>;

fn integers<T: hip_rt_libs::rand::Integer>() -> Fill<T> {
    |generator, stream, output| generator.integers(stream, output)
}

fn uniform<T: Real>() -> Fill<T> {
    |generator, stream, output| generator.uniform(stream, output)
}

fn normal<T: Real + Value>() -> Fill<T> {
    |generator, stream, output| generator.normal(stream, T::real(3), T::real(2), output)
}

/// `len` numbers from `offset`, made `shift` elements after an aligned address.
fn draw<T: Value>(
    device: &Device,
    fill: Fill<T>,
    [offset, len, shift]: [usize; 3],
) -> Result<Vec<T>> {
    let (stream, generator) = (device.stream()?, Generator::new(device, SEED)?);
    let mut output = Guarded::holding(&stream, shift, vec![T::real(0); len])?;
    generator.set_offset(offset as u64);
    fill(&generator, &stream, &mut output.view_mut())?;
    Ok(output.actual(&stream, [offset, len, shift]))
}

/// The first test vector of Random123, which is Philox's authors' own.
#[test]
fn the_words_are_philoxs() -> Result<()> {
    let rig = Rig::new()?;
    let (generator, mut words) = (Generator::new(&rig.device, 0)?, rig.stream.alloc::<u32>(4)?);
    generator.integers(&rig.stream, &mut words)?;
    // cuRAND starts there too, and then goes on to another counter.
    let shared = if rig.is(Backend::Cuda) { 1 } else { 4 };
    let expected = [0x6627_e8d5, 0xe169_c58d, 0xbc57_ac4c, 0x9b00_dbd8];
    assert_eq!(rig.stream.download(&words)?[..shared], expected[..shared]);
    Ok(())
}

/// On ROCm this compares rocRAND with the emulator. Elsewhere, a draw with itself in another slice.
#[test]
fn the_numbers_are_the_same_where_that_is_promised() -> Result<()> {
    fn compare<T: Value>(pair: [&Device; 2], fill: Fill<T>, tolerance: f64) -> Result<()> {
        for [offset, len, shift] in [[0, 0, 0], [0, 1, 1], [6, 301, 3], [(1 << 40) + 1, 64, 0]] {
            let own = draw(pair[0], fill, [offset, len, shift])?;
            let other = draw(pair[1], fill, [offset, len, 0])?;
            assert_close(&own, &other, tolerance, (offset, len, shift));
            let [own, other] = [own, other].map(|all| bytemuck::cast_slice::<T, u8>(&all).to_vec());
            assert!(tolerance > 0.0 || own == other);
        }
        Ok(())
    }
    let rig = Rig::new()?;
    let other = match rig.is(Backend::Rocm) {
        true => Emulator::new().device()?,
        false => rig.device.clone(),
    };
    let pair = [&rig.device, &other];
    compare::<u8>(pair, integers(), 0.0)?;
    compare::<i32>(pair, integers(), 0.0)?;
    compare::<u64>(pair, integers(), 0.0)?;
    compare::<f32>(pair, uniform(), 0.0)?;
    compare::<f64>(pair, uniform(), 0.0)?;
    compare::<f32>(pair, normal(), 1e-3)?;
    compare::<f64>(pair, normal(), 1e-10)
}

#[test]
fn the_offset_counts_the_words_that_were_taken() -> Result<()> {
    let rig = Rig::new()?;
    let (stream, generator) = (&rig.stream, Generator::new(&rig.device, 7)?);
    let (mut whole, mut parts) = (stream.alloc::<u32>(100)?, stream.alloc::<u32>(100)?);
    generator.integers(stream, &mut whole)?;
    generator.set_offset(0);
    generator.integers(stream, &mut parts.slice_mut(..37))?;
    generator.integers(stream, &mut parts.slice_mut(37..))?;
    assert_eq!(stream.download(&whole)?, stream.download(&parts)?);

    generator.normal(stream, 0.0, 1.0, &mut stream.alloc::<f64>(3)?)?;
    generator.integers(stream, &mut stream.alloc::<u8>(5)?)?;
    assert_eq!(generator.offset(), 100 + 8 + 2);
    Ok(())
}

#[test]
fn a_generator_that_goes_on_gives_what_a_new_one_does_from_that_offset() -> Result<()> {
    fn check<T: Value>(rig: &Rig, generator: &Generator, fill: Fill<T>, len: usize) -> Result<()> {
        let offset = generator.offset() as usize;
        let mut output = rig.stream.alloc(len)?;
        fill(generator, &rig.stream, &mut output)?;
        let expected = draw(&rig.device, fill, [offset, len, 0])?;
        assert_close(&rig.stream.download(&output)?, &expected, 0.0, offset);
        Ok(())
    }
    let rig = Rig::new()?;
    let generator = Generator::new(&rig.device, SEED)?;
    // The second is more than cuRAND has threads.
    for len in [37, if rig.is(Backend::Cuda) { 300_001 } else { 6 }] {
        check::<u8>(&rig, &generator, integers(), len)?;
        check::<f32>(&rig, &generator, normal(), len)?;
        check::<f32>(&rig, &generator, uniform(), len)?;
        check::<f64>(&rig, &generator, uniform(), len)?;
        check::<i64>(&rig, &generator, integers(), len)?;
        check::<f64>(&rig, &generator, normal(), len)?;
    }
    Ok(())
}

/// Each bound is five standard errors. Many short calls must be as good as one long one.
#[test]
fn the_distributions_have_their_moments_and_calls_do_not_repeat() -> Result<()> {
    fn check<T: Value>(rig: &Rig, fill: Fill<T>, mean: f64, variance: f64) -> Result<Vec<f64>> {
        let (generator, mut output) = (Generator::new(&rig.device, 1)?, rig.stream.alloc(4004)?);
        (output.chunks_mut(1001))
            .try_for_each(|mut part| fill(&generator, &rig.stream, &mut part))?;
        let values: Vec<_> = (rig.stream.download(&output)?.iter().map(|x| x.wide().re)).collect();
        let count = values.len() as f64;
        let moment = |power| values.iter().map(|x| (x - mean).powi(power)).sum::<f64>() / count;
        assert!(
            moment(1).abs() < 5.0 * (variance / count).sqrt(),
            "{}",
            moment(1)
        );
        assert!(
            (moment(2) / variance - 1.0).abs() < 5.0 * (2.0 / count).sqrt(),
            "{}",
            moment(2)
        );
        let distinct: HashSet<_> = values.iter().map(|x| x.to_bits()).collect();
        assert!(distinct.len() > 3990, "{}", distinct.len());
        Ok(values)
    }
    let rig = Rig::new()?;
    let singles = check::<f32>(&rig, uniform(), 0.5, 1.0 / 12.0)?;
    let doubles = check::<f64>(&rig, uniform(), 0.5, 1.0 / 12.0)?;
    assert!(singles.iter().chain(&doubles).all(|&x| 0.0 < x && x <= 1.0));
    check::<f32>(&rig, normal(), 3.0, 4.0)?;
    check::<f64>(&rig, normal(), 3.0, 4.0)?;
    check::<i64>(&rig, integers(), 0.0, 2f64.powi(128) / 12.0).map(drop)
}

#[test]
fn a_refused_call_takes_no_words() -> Result<()> {
    let rig = Rig::new()?;
    let (stream, generator) = (&rig.stream, Generator::new(&rig.device, 0)?);
    let mut x = stream.alloc::<f32>(8)?;
    assert_refused(
        generator.normal(stream, 0.0, -1.0, &mut x),
        &["deviation -1"],
    );
    assert_refused(
        generator.normal(stream, f32::NAN, 1.0, &mut x),
        &["mean is NaN"],
    );
    let elsewhere = Emulator::new().device()?.stream()?;
    assert_refused(generator.uniform(&elsewhere, &mut x), &["belongs to"]);
    assert_eq!(generator.offset(), 0);
    generator.set_offset(u64::MAX - 3);
    assert_refused(
        generator.uniform(stream, &mut x),
        &["8 words", "another seed"],
    );
    Ok(())
}
