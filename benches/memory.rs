//! Whether memory stays flat in programs that never wait, and what a cached allocation costs.
//!
//! ```text
//! cargo xtask on 7 -- cargo bench --bench memory
//! ```
//!
//! An argument picks one part: `launches`, `views`, `streams` or `allocation`. Run alone, a part
//! cannot grow unseen into memory that an earlier one freed.

use std::hint::black_box;
use std::time::Instant;
use std::{env, fs, ptr};

use hip_rt::{Backend, Device, LaunchConfig, Result};
use hip_rt_testkit::Standin;
use hip_rt_testkit::standin::Mode;
use hip_sys::{Hip, hipError_t};

#[hip_rt::kernels(Kernels, built = "programs")]
unsafe extern "C" {
    #[requires(n <= from.len(), n <= to.len())]
    safe fn mix(from: &[u32], to: &mut [u32], salt: u32, n: u32);
}

type Part = fn(&Device) -> Result<()>;

const PARTS: [(&str, Part); 4] = [
    ("streams", streams),
    ("views", views),
    ("launches", launches),
    // Last, since HIP 5.2 hangs in `hipStreamDestroy` once `hipMallocAsync` has been used.
    ("allocation", allocation),
];

fn main() -> Result<()> {
    let device = Device::new(0)?;
    println!("{}", device.backend().describe()?);
    // Interpreting the kernels would only make this slower.
    if let Some(standin) = Standin::get() {
        standin.set_mode(Mode::Retire);
    }
    let chosen = env::args().skip(1).find(|word| !word.starts_with('-'));
    for (name, part) in PARTS {
        if chosen.as_ref().is_none_or(|chosen| chosen == name) {
            part(&device)?;
            device.synchronize()?;
        }
    }
    Ok(())
}

fn one_thread() -> LaunchConfig {
    LaunchConfig::new(1, 1)
}

fn launches(device: &Device) -> Result<()> {
    let (kernels, stream) = (Kernels::load(device)?, device.stream()?);
    let (x, mut y) = (stream.zeros(1)?, stream.zeros(1)?);
    growth("launches", 10_000_000, |_| {
        kernels.mix(&stream, one_thread(), &x, &mut y, 0, 1)
    })
}

/// Two streams take turns, so that neighbouring ranges cannot simply be joined.
fn views(device: &Device) -> Result<()> {
    const VIEWS: usize = 1_000_000;
    let (kernels, streams) = (Kernels::load(device)?, [device.stream()?, device.stream()?]);
    let (x, mut y) = (streams[0].zeros(VIEWS)?, streams[1].zeros(VIEWS)?);
    growth("distinct views", VIEWS, |index| {
        let (from, to) = (&x.slice(index..=index), &mut y.slice_mut(index..=index));
        kernels.mix(&streams[index % 2], one_thread(), from, to, 0, 1)
    })
}

fn streams(device: &Device) -> Result<()> {
    let kernels = Kernels::load(device)?;
    let x = device.stream()?.zeros(1)?;
    growth("streams made and dropped", 100_000, |_| {
        let stream = device.stream()?;
        kernels.mix(&stream, one_thread(), &x, &mut stream.zeros(1)?, 0, 1)
    })
}

/// Prints resident memory after a tenth of the steps, half and all.
fn growth(what: &str, steps: usize, mut step: impl FnMut(usize) -> Result<()>) -> Result<()> {
    let mut done = 0;
    let mut sizes = Vec::new();
    for end in [steps / 10, steps / 2, steps] {
        (done..end).try_for_each(&mut step)?;
        sizes.extend(resident_mib());
        done = end;
    }
    match sizes[..] {
        [tenth, half, all] => println!(
            "{steps} {what}: {tenth:.1}, {half:.1} and {all:.1} MiB resident after 10%, 50% and \
             100% (ratio {:.2})",
            all / tenth
        ),
        _ => println!("{steps} {what}: this system does not tell resident memory"),
    }
    Ok(())
}

fn resident_mib() -> Option<f64> {
    let status = fs::read_to_string("/proc/self/status").ok()?;
    let line = status.lines().find(|line| line.starts_with("VmRSS:"))?;
    Some(line.split_whitespace().nth(1)?.parse::<f64>().ok()? / 1024.0)
}

fn allocation(device: &Device) -> Result<()> {
    const BYTES: usize = 1 << 20;
    const ROUNDS: usize = 200;
    let stream = device.stream()?;
    // The block that comes back each time has work of this stream in its ledger.
    drop(stream.zeros::<u8>(BYTES)?);
    let ours = || drop(black_box(stream.alloc::<u8>(BYTES).expect("it is cached")));
    let pool = HipPool::new(device);

    let (mut cached, mut pooled) = (f64::MAX, f64::MAX);
    for _ in 0..ROUNDS {
        cached = cached.min(nanoseconds(ours));
        if let Some(pool) = &pool {
            pooled = pooled.min(nanoseconds(|| pool.allocate_and_free(BYTES)));
        }
    }
    println!("cached allocation and free: {cached:.0} ns");
    if pool.is_some() {
        let ratio = cached / pooled;
        println!("hipMallocAsync and hipFreeAsync: {pooled:.0} ns (ratio {ratio:.3})");
    }
    Ok(())
}

fn nanoseconds(work: impl Fn()) -> f64 {
    const REPEATS: u32 = 200;
    let start = Instant::now();
    (0..REPEATS).for_each(|_| work());
    start.elapsed().as_secs_f64() * 1e9 / f64::from(REPEATS)
}

/// HIP's own stream-ordered allocator.
struct HipPool {
    hip: &'static Hip,
    stream: hip_sys::hipStream_t,
}

impl HipPool {
    fn new(device: &Device) -> Option<Self> {
        let hip = (device.backend() == Backend::Rocm).then(Hip::load)?.ok()?;
        let (mut stream, flags) = (ptr::null_mut(), hip_sys::hipStreamNonBlocking);
        // SAFETY: `stream` is valid for a write.
        let created = unsafe { hip.hipStreamCreateWithFlags(&mut stream, flags) }.ok()?;
        let is_usable = created == hipError_t::hipSuccess && hip.has("hipMallocAsync");
        is_usable.then_some(Self { hip, stream })
    }

    fn allocate_and_free(&self, bytes: usize) {
        let mut memory = ptr::null_mut();
        // SAFETY: the stream is live, and `memory` is valid for a write.
        let allocated = unsafe { self.hip.hipMallocAsync(&mut memory, bytes, self.stream) };
        assert!(matches!(allocated, Ok(hipError_t::hipSuccess)));
        // SAFETY: it was just allocated, and nothing uses it.
        let freed = unsafe { self.hip.hipFreeAsync(memory, self.stream) };
        assert!(matches!(freed, Ok(hipError_t::hipSuccess)));
    }
}
