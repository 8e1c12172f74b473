//! Measures copies to, from and within a device, for pageable and for pinned host memory.
//!
//! For a sweep worth quoting: `--release -- --max-kib 65536 --trials 50`.

use std::time::Instant;

use hip_rt::{Device, PinnedBuffer, Result, Stream};
use hip_rt_examples::{check, flags};

fn main() -> anyhow::Result<()> {
    let [max_kib, trials] = flags([("--max-kib", 256), ("--trials", 5)]);
    let device = Device::new(0)?;
    let stream = device.stream()?;

    println!("GB/s on {device}");
    println!("       KiB  pageable up  pageable down  pinned up  pinned down  on device");
    let (mut sent, mut returned) = (Vec::new(), Vec::new());
    for kib in (0..=max_kib.ilog(4)).map(|power| 4usize.pow(power)) {
        let len = kib * 1024 / size_of::<u32>();
        sent = (0..len as u32).collect();
        returned = vec![0; len];
        let mut pinned = PinnedBuffer::zeros(&device, len)?;
        let (mut first, mut second) = (stream.zeros(len)?, stream.zeros(len)?);

        // Each copy hands the data to the next, so the last result vouches for all five.
        let rate = |copy: &mut dyn FnMut() -> Result<()>| measure(&stream, kib, trials, copy);
        let up = rate(&mut || stream.upload_into(&sent, &mut first))?;
        let within = rate(&mut || stream.copy(&first, &mut second))?;
        let pinned_down = rate(&mut || stream.copy(&second, &mut pinned))?;
        stream.fill(&mut first, 0)?;
        let pinned_up = rate(&mut || stream.copy(&pinned, &mut first))?;
        let down = rate(&mut || stream.download_into(&first, &mut returned))?;
        println!("{kib:10}{up:13.2}{down:15.2}{pinned_up:11.2}{pinned_down:13.2}{within:11.2}");
    }
    check(&returned, &sent)
}

/// Gigabytes per second, after one copy to warm up.
fn measure(
    stream: &Stream,
    kib: usize,
    trials: u32,
    mut copy: impl FnMut() -> Result<()>,
) -> Result<f64> {
    copy()?;
    stream.synchronize()?;
    let start = Instant::now();
    (0..trials).try_for_each(|_| copy())?;
    stream.synchronize()?;
    Ok(kib as f64 * 1024e-9 * f64::from(trials) / start.elapsed().as_secs_f64())
}
