//! The emulator's speed: saxpy beside a native scalar loop, and a process's first launch.

use std::error::Error;
use std::hint::black_box;
use std::process::Command;
use std::time::{Duration, Instant};
use std::{array, env};

use hip_rt::LaunchConfig;
use hip_rt_codeobj::Image;
use hip_rt_emu::{Arguments, Dispatch, Emulator, Gpu, Slice};

type Result<T = ()> = std::result::Result<T, Box<dyn Error>>;

const ELEMENTS: u32 = 1 << 24;
const ROUNDS: usize = 15;
const FIRST_LAUNCH: &str = "--first-launch";

/// The same kernel for waves of 64 and of 32.
const KERNELS: [(&str, &str, &[u8]); 2] = [
    (
        "gfx90a",
        "saxpy",
        include_bytes!(concat!(env!("OUT_DIR"), "/hip-rt/saxpy.co")),
    ),
    (
        "gfx1100",
        "axpy",
        include_bytes!("../fixtures/code-objects/axpy_v6_generic.co"),
    ),
];

#[hip_rt::kernels(Blas, built = "saxpy")]
unsafe extern "C" {
    #[requires(n <= x.len(), n <= y.len())]
    safe fn saxpy(a: f32, x: &[f32], y: &mut [f32], n: u32);
}

fn main() -> Result {
    if env::args().any(|argument| argument == FIRST_LAUNCH) {
        return first_launch();
    }
    println!("saxpy on 2^24 elements, checker on; the best of {ROUNDS} interleaved runs");
    println!("target    native   1 thread  2 threads  1 thread / native  speed-up");
    for (target, kernel, image) in KERNELS {
        let [native, one, two] = saxpy(target, kernel, image)?;
        let (slowdown, speed_up) = (one.div_duration_f64(native), one.div_duration_f64(two));
        println!("{target:7} {native:8.1?} {one:10.1?} {two:10.1?} {slowdown:18.1} {speed_up:9.2}");
    }

    let mut child = Command::new(env::current_exe()?);
    child.arg(FIRST_LAUNCH);
    let [whole_process] = best([&mut || {
        child
            .status()?
            .success()
            .then_some(())
            .ok_or("the launch failed".into())
    }])?;
    println!(
        "a process that loads a kernel, launches it and downloads: {whole_process:.1?} from start to exit"
    );
    Ok(())
}

/// The shortest time of each piece of work.
fn best<const N: usize>(mut work: [&mut dyn FnMut() -> Result; N]) -> Result<[Duration; N]> {
    let mut best = array::from_fn(|_| Duration::MAX);
    for _ in 0..ROUNDS {
        for (work, best) in work.iter_mut().zip(&mut best) {
            let start = Instant::now();
            work()?;
            *best = start.elapsed().min(*best);
        }
    }
    Ok(best)
}

/// The times of the native loop, and of the emulator on one thread and on two.
fn saxpy(target: &str, kernel: &str, image: &[u8]) -> Result<[Duration; 3]> {
    let emulator = Emulator::new();
    let program = Image::parse(image)?.select(&target.parse()?)?;
    let module = emulator.load(&Gpu::new(target)?, &program.code_objects()[0])?;
    let (memory, bytes) = (emulator.memory(), u64::from(ELEMENTS) * 4);
    let (x, y) = (memory.allocate(bytes)?, memory.allocate(bytes)?);
    for address in [x, y] {
        memory.fill(address, &1f32.to_le_bytes(), ELEMENTS.into())?;
    }

    let pointers = [2f32.to_bits().into(), x, y].map(u64::to_le_bytes).concat();
    let arguments = [&pointers[..], &ELEMENTS.to_le_bytes()].concat();
    let slices = [Slice::new(x, bytes, false), Slice::new(y, bytes, true)];
    let kernel = module.kernel(kernel).ok_or("no such kernel")?;
    let mut dispatch = Dispatch::new(
        kernel,
        [ELEMENTS, 1, 1],
        [256, 1, 1],
        Arguments::Explicit(&arguments),
    );
    (dispatch.slices, dispatch.confined) = (&slices, true);
    let emulate = |threads| {
        let mut dispatch = dispatch;
        dispatch.threads = threads;
        Ok(emulator.run(&dispatch).map(drop)?)
    };

    let (host_x, mut host_y) = (vec![1f32; ELEMENTS as usize], vec![1f32; ELEMENTS as usize]);
    let mut native = || {
        scalar_saxpy(2.0, black_box(&host_x), &mut host_y);
        Ok(())
    };
    let times = best([&mut native, &mut || emulate(1), &mut || emulate(2)])?;

    let mut last = [0; 4];
    memory.read(y + bytes - 4, &mut last)?;
    assert_eq!(f32::from_le_bytes(last), 1.0 + 2.0 * 2.0 * ROUNDS as f32);
    Ok(times)
}

fn scalar_saxpy(a: f32, x: &[f32], y: &mut [f32]) {
    for (x, y) in x.iter().zip(y) {
        *y += a * x;
        // Costs no instruction, but keeps the loop from being vectorised.
        black_box(());
    }
}

fn first_launch() -> Result {
    let device = hip_rt::Emulator::new().device()?;
    let stream = device.stream()?;
    let x = stream.upload(&[1.0f32; 1000])?;
    let mut y = stream.zeros::<f32>(1000)?;
    Blas::load(&device)?.saxpy(
        &stream,
        LaunchConfig::cover(1000, 256),
        2.0,
        &x,
        &mut y,
        1000,
    )?;
    assert_eq!(stream.download(&y)?, [2.0; 1000]);
    Ok(())
}
