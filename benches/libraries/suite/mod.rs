//! Products and transforms through `hip-rt-libs`, the raw library and, in `benches/peers`, cudarc.

#[path = "../../overhead/suite/clock.rs"]
#[expect(dead_code, reason = "it is shared with another benchmark")]
mod clock;
mod raw;

use hip_rt::{Backend, Device, DeviceBuffer, Pod, Stream, bf16};
use hip_rt_libs::blas::{Blas, Matrix, MatrixMut, Multiply, Product};
use hip_rt_libs::fft::Fft;
use hip_rt_testkit::standin::{Mode, Standin};

pub type Result<T> = std::result::Result<T, Box<dyn std::error::Error + Send + Sync>>;

/// Its inputs are zeros, and no output is an input.
#[derive(Clone, Copy)]
pub enum Work {
    /// A product of square matrices of `f32`, with this side.
    Single(usize),
    /// The same of `bf16`.
    Half(usize),
    /// A batch of complex transforms of `f32`, with this shape and count.
    Transform(&'static [usize], usize),
}

/// Makes this many calls and waits. Returns the seconds of the calls, and those of the wait.
pub type Side = Box<dyn FnMut(usize) -> Result<[f64; 2]>>;

/// Each has its name, its work, and whether it times only the calls.
#[rustfmt::skip]
const ROWS: [(&str, Work, bool); 6] = [
    ("The call of a 64 × 64 product of `f32`", Work::Single(64), true),
    ("The call of a transform of 256 points", Work::Transform(&[256], 1), true),
    ("A 4096 × 4096 product of `f32`", Work::Single(4096), false),
    ("An 8192 × 8192 product of `bf16`", Work::Half(8192), false),
    ("16,384 transforms of 4,096 points", Work::Transform(&[4096], 16384), false),
    ("A transform of 384 × 384 × 384 points", Work::Transform(&[384; 3], 1), false),
];

pub fn side(
    mut call: impl FnMut() -> Result<()> + 'static,
    wait: impl Fn() -> Result<()> + 'static,
) -> Side {
    Box::new(move |count| {
        let calls = clock::time_calls(&mut || (0..count).try_for_each(|_| call()))?;
        Ok([calls, clock::time(&wait)?])
    })
}

pub fn main(peer: fn(&Device, Work) -> Result<Option<Side>>) -> Result<()> {
    let device = Device::new(0)?;
    if !matches!(device.backend(), Backend::Rocm | Backend::Cuda) {
        println!("skipped: {device} has no vendor's library; use a GPU, or `cargo xtask on 7`");
        return Ok(());
    }
    // The stand-in's kernels take an emulator's time, so only the host's costs mean anything.
    let standin = Standin::get();
    standin.inspect(|standin| standin.set_mode(Mode::Retire));

    println!("{device}, {}\n", device.properties().name);
    println!("| Work | hip-rt | Raw library | cudarc | Ratio | Ratio to cudarc |");
    println!("|---|---|---|---|---|---|");
    for (name, work, is_call) in ROWS {
        if is_call || standin.is_none() {
            let mut sides = vec![safe(&device, work)?, raw::side(&device, work)?];
            sides.extend(peer(&device, work)?);
            print_row(name, &measure(&mut sides, is_call)?);
        }
    }
    Ok(())
}

/// The seconds for one piece of work, by side and round. The sides take turns in every order.
fn measure(sides: &mut [Side], is_call: bool) -> Result<Vec<Vec<f64>>> {
    let (rounds, count) = if is_call { (301, 200) } else { (31, 10) };
    let warm_up = rounds / 10;
    let mut seconds = vec![Vec::new(); sides.len()];
    for round in 0..warm_up + rounds {
        let mut order: Vec<_> = (0..sides.len()).collect();
        order.rotate_left(round / 2 % sides.len());
        if round % 2 == 1 {
            order.reverse();
        }
        for side in order {
            let [calls, wait] = sides[side](count)?;
            let all = if is_call { calls } else { calls + wait };
            seconds[side].extend((round >= warm_up).then_some(all / count as f64));
        }
    }
    Ok(seconds)
}

fn print_row(name: &str, seconds: &[Vec<f64>]) {
    let median = |mut values: Vec<f64>| {
        values.sort_by(f64::total_cmp);
        values[values.len() / 2]
    };
    let time = |side: &Vec<f64>| format!("{:.2} µs", median(side.clone()) * 1e6);
    // Neighbours in time share their noise.
    let ratio = |side: &Vec<f64>| {
        let ratios = seconds[0].iter().zip(side).map(|(own, other)| own / other);
        format!("{:.3}", median(ratios.collect()))
    };
    let times = [0, 1, 2].map(|side| seconds.get(side).map(time).unwrap_or_default());
    let ratios = [1, 2].map(|side| seconds.get(side).map(ratio).unwrap_or_default());
    println!(
        "| {name} | {} | {} |",
        times.join(" | "),
        ratios.join(" | ")
    );
}

fn safe(device: &Device, work: Work) -> Result<Side> {
    let stream = device.stream()?;
    match work {
        Work::Single(n) => product::<f32>(stream, n),
        Work::Half(n) => product::<bf16>(stream, n),
        Work::Transform(shape, batch) => {
            let fft = Fft::<f32>::new(device, shape, batch)?;
            let [x, mut y] = zeros(&stream, fft.len())?;
            Ok(on(stream, move |stream| {
                Ok(fft.forward(stream, &x, &mut y)?)
            }))
        }
    }
}

fn product<T: Multiply<T, T> + Product<Scalar = f32>>(stream: Stream, n: usize) -> Result<Side> {
    let (blas, [a, b, mut c]) = (Blas::new(stream.device())?, zeros::<T, 3>(&stream, n * n)?);
    Ok(on(stream, move |stream| {
        let (a, b) = (Matrix::new(&a, [n, n])?, Matrix::new(&b, [n, n])?);
        Ok(blas.gemm(stream, 1.0, a, b, 0.0, MatrixMut::new(&mut c, [n, n])?)?)
    }))
}

fn on(stream: Stream, mut call: impl FnMut(&Stream) -> Result<()> + 'static) -> Side {
    let stream = std::rc::Rc::new(stream);
    let own = stream.clone();
    side(move || call(&own), move || Ok(stream.synchronize()?))
}

fn zeros<T: Pod, const N: usize>(stream: &Stream, len: usize) -> Result<[DeviceBuffer<T>; N]> {
    let buffers: hip_rt::Result<Vec<_>> = (0..N).map(|_| stream.zeros(len)).collect();
    Ok(buffers?.try_into().expect("there are `N`"))
}
