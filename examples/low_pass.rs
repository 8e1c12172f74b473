//! Takes a high tone out of a signal: transform, clear the upper frequencies, and transform back.

use std::f64::consts::TAU;

use hip_rt::Device;
use hip_rt_examples::{check_close, flags, or_skip};
use hip_rt_libs::Complex;
use hip_rt_libs::fft::RealFft;

fn main() -> anyhow::Result<()> {
    let [len] = flags([("--samples", 64)]).map(|len| len as usize);
    anyhow::ensure!(len >= 8, "two tones need at least 8 samples");
    let device = Device::new(0)?;
    let stream = device.stream()?;
    let fft = or_skip(RealFft::<f32>::new(&device, [len], 1))?;

    let tone = |turns: usize| (0..len).map(move |i| (TAU * (turns * i) as f64 / len as f64).sin());
    let both = tone(1)
        .zip(tone(len / 4))
        .map(|(low, high)| (low + high) as f32);
    let mut signal = stream.upload(&both.collect::<Vec<_>>())?;
    let mut spectrum = stream.alloc(fft.spectrum_len())?;

    fft.forward(&stream, &signal, &mut spectrum)?;
    stream.fill(&mut spectrum.slice_mut(len / 4..), Complex::ZERO)?;
    fft.inverse(&stream, &mut spectrum, &mut signal)?;

    // Neither direction scales.
    let filtered = stream.download(&signal)?;
    let filtered: Vec<_> = filtered.iter().map(|x| x / len as f32).collect();
    let low: Vec<_> = tone(1).map(|x| x as f32).collect();
    check_close(&filtered, &low, 1e-4)
}
