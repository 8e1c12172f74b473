//! Whether ordinary work costs more beside ten times as many idle modules, graphs and buffers, and
//! what waiting futures cost.
//!
//! ```text
//! cargo xtask on 7 --release -- cargo bench --bench idle
//! ```

#[path = "overhead/suite/clock.rs"]
#[allow(dead_code, reason = "the rest serves the other benchmark")]
mod clock;

use std::pin::Pin;
use std::sync::mpsc;
use std::task::{Context, Waker};
use std::thread;
use std::time::{Duration, Instant};

use hip_rt::{Device, DeviceBuffer, Graph, LaunchConfig, Module, Result, Stream};

#[hip_rt::kernels(Kernels, built = "programs")]
unsafe extern "C" {
    #[requires(n <= from.len(), n <= to.len())]
    safe fn mix(from: &[u32], to: &mut [u32], salt: u32, n: u32);
}

const IMAGE: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/hip-rt/programs.co"));

/// The usual numbers. As many buffers again are dropped between the live ones.
const MODULES: usize = 30;
const GRAPHS: usize = 100;
const BUFFERS: usize = 2000;

const FUTURES: usize = 1000;

/// The two populations take turns, and each figure is the best of its tries.
const ROUNDS: usize = 3;
const TRIES: usize = 30;

struct Bench {
    device: Device,
    stream: Stream,
    kernels: Kernels,
    x: DeviceBuffer<u32>,
    graph: Graph,
}

type Work = fn(&Bench, &mut DeviceBuffer<u32>) -> Result<()>;

const WORK: [(&str, Work); 5] = [
    ("100 launches and a wait", |bench, y| {
        (0..100).try_for_each(|_| bench.launch(&bench.kernels, y))?;
        bench.device.synchronize()
    }),
    ("100 replays and a wait", |bench, _| {
        (0..100).try_for_each(|_| bench.graph.launch(&bench.stream))?;
        bench.stream.synchronize()
    }),
    ("100 buffers of different sizes", |bench, _| {
        (1..=100).try_for_each(|size| bench.stream.alloc::<u8>(size << 9).map(drop))
    }),
    ("Building, replaying and freeing a graph", |bench, y| {
        graph(&bench.kernels, &bench.x, y)?.launch(&bench.stream)?;
        bench.device.synchronize()
    }),
    ("Loading, using and unloading a module", |bench, y| {
        bench.launch(&bench.module()?, y)?;
        bench.device.synchronize()
    }),
];

fn main() -> Result<()> {
    let device = Device::new(0)?;
    let (stream, kernels) = (device.stream()?, Kernels::load(&device)?);
    let (x, mut y) = (stream.zeros(1)?, stream.zeros(1)?);
    let bench = Bench {
        graph: graph(&kernels, &x, &mut y)?,
        device,
        stream,
        kernels,
        x,
    };
    let mut best = [[f64::MAX; 2]; WORK.len()];
    for (column, times) in [(0, 1), (1, 10)].repeat(ROUNDS) {
        let idle = bench.populate(times, &mut y)?;
        for ((_, work), best) in WORK.iter().zip(&mut best) {
            for _ in 0..TRIES {
                let start = Instant::now();
                work(&bench, &mut y)?;
                best[column] = best[column].min(start.elapsed().as_secs_f64() * 1e6);
            }
        }
        drop(idle);
        bench.device.trim()?;
    }
    println!("{}\n", bench.device.backend().describe()?);
    println!("| Work | Usual | Ten times as many | Ratio |\n|---|---|---|---|");
    for ((name, _), [usual, many]) in WORK.iter().zip(best) {
        let ratio = many / usual;
        println!("| {name} | {usual:.0} µs | {many:.0} µs | {ratio:.2} |");
    }
    let percent = 100.0 * share_of_a_core_while_waiting(&bench.device)?;
    println!("\n{FUTURES} futures that wait on as many streams take {percent:.1}% of a core");
    Ok(())
}

fn share_of_a_core_while_waiting(device: &Device) -> Result<f64> {
    const WATCHED: Duration = Duration::from_secs(4);
    let (first, (key, lock)) = (device.stream()?, mpsc::channel::<()>());
    first.add_callback(move || _ = lock.recv())?;
    let (gate, mut waiting) = (first.record()?, Vec::new());
    for _ in 0..FUTURES {
        let stream = device.stream()?;
        stream.wait(&gate)?;
        waiting.push((stream.record()?.into_future(), stream));
    }
    // A new future only yields. The poller watches it from a later poll.
    for _ in 0..2 {
        for (future, _) in &mut waiting {
            _ = Pin::new(future).poll(&mut Context::from_waker(Waker::noop()));
        }
        thread::sleep(Duration::from_millis(500));
    }
    let before = clock::processor_time();
    thread::sleep(WATCHED);
    let used = clock::processor_time() - before;
    drop(key);
    device.synchronize()?;
    Ok(used.div_duration_f64(WATCHED))
}

fn graph(kernels: &Kernels, x: &DeviceBuffer<u32>, y: &mut DeviceBuffer<u32>) -> Result<Graph> {
    let builder = x.device().graph();
    kernels.mix(&builder, LaunchConfig::new(1, 1), x, y, 0, 1)?;
    builder.build()
}

impl Bench {
    fn module(&self) -> Result<Kernels> {
        // SAFETY: it is the image that `Kernels` declares.
        unsafe { Kernels::bind(&Module::from_bytes(&self.device, IMAGE)?) }
    }

    fn launch(&self, kernels: &Kernels, y: &mut DeviceBuffer<u32>) -> Result<()> {
        kernels.mix(&self.stream, LaunchConfig::new(1, 1), &self.x, y, 0, 1)
    }

    /// Things that were each used once.
    fn populate(&self, times: usize, y: &mut DeviceBuffer<u32>) -> Result<impl Sized + use<>> {
        let (mut modules, mut graphs, mut buffers) = (Vec::new(), Vec::new(), Vec::new());
        for index in 0..times * MODULES {
            modules.push(self.module()?);
            self.launch(&modules[index], y)?;
        }
        for index in 0..times * GRAPHS {
            graphs.push(graph(&self.kernels, &self.x, y)?);
            graphs[index].launch(&self.stream)?;
        }
        drop(self.stream.alloc::<u8>(times * BUFFERS * (5 << 10))?);
        for index in 0..2 * times * BUFFERS {
            buffers.push(Some(self.stream.alloc::<u8>((1 + index % 8) << 9)?));
        }
        buffers.iter_mut().step_by(2).for_each(|it| *it = None);
        self.device.synchronize()?;
        Ok((modules, graphs, buffers))
    }
}
