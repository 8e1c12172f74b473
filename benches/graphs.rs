//! Replays a graph of 100 kernels through hip-rt, and the same graph through the raw driver.
//!
//! ```sh
//! cargo bench --bench graphs                              # on a GPU
//! cargo xtask on 7 -- cargo bench --bench graphs        # on AMD's runtime, with no GPU
//! ```

use std::ffi::{c_uint, c_void};
use std::ptr;
use std::time::Instant;

use hip_rt::{Backend, Declared, Device, DeviceBuffer, LaunchConfig, LaunchTarget, Result, Stream};
use hip_rt_testkit::standin::{Mode, Standin};
use libloading::Library;

#[hip_rt::kernels(Kernels, built = "conformance")]
unsafe extern "C" {
    #[requires(n <= from.len(), n <= to.len())]
    safe fn add_scalar(from: &[u32], to: &mut [u32], value: u32, n: u32);
}

const KERNELS: usize = 100;
const THREADS: u32 = 256;
const REPLAYS_PER_SAMPLE: u32 = 20;
const SAMPLES: usize = 101;

type Handle = *mut c_void;

fn main() -> Result<()> {
    let device = Device::new(0)?;
    let Some(raw) = RawDriver::of(&device) else {
        println!("skipped: {device} has no raw driver to compare with");
        return Ok(());
    };
    if let Some(standin) = Standin::get() {
        standin.set_mode(Mode::Retire);
    }
    let (stream, kernels) = (device.stream()?, Kernels::load(&device)?);
    println!(
        "{}, {}",
        device.properties().name,
        device.backend().describe()?
    );
    println!("A chain of {KERNELS} kernels, in µs from submission to completion:");
    println!("buffers  raw graph  hip-rt graph  ratio  hip-rt launches");
    for buffers in [2, KERNELS + 1] {
        compare(&raw, &stream, &kernels, buffers)?;
    }
    Ok(())
}

fn compare(raw: &RawDriver, stream: &Stream, kernels: &Kernels, buffers: usize) -> Result<()> {
    let buffers = (0..buffers).map(|_| stream.zeros(THREADS as usize));
    let mut buffers = buffers.collect::<Result<Vec<_>>>()?;
    let builder = stream.device().graph();
    chain(kernels, &builder, &mut buffers)?;
    let graph = builder.build()?;

    let (function, handle) = (kernels.function("add_scalar")?.as_raw()?, stream.as_raw()?);
    let addresses: Vec<_> = buffers.iter().map(|buffer| buffer.address()).collect();
    // `lend` makes the device current, once for a whole sample.
    let executable = stream.lend((), |_, ()| raw.instantiate_chain(function, &addresses))?;
    let on_raw_driver = || stream.lend((), |_, ()| time(|| raw.replay(executable, handle)).0);
    let repeated = |submit: &mut dyn FnMut() -> Result<()>| {
        let (micros, outcome) = time(|| {
            (0..REPLAYS_PER_SAMPLE).try_for_each(|_| submit())?;
            stream.synchronize()
        });
        outcome.map(|()| micros)
    };

    let mut samples = Vec::new();
    for _ in 0..SAMPLES {
        // Each side goes first once, since one finds the device as the other left it.
        let ours = || repeated(&mut || graph.launch(stream));
        let (a, b, c, d) = (on_raw_driver()?, ours()?, ours()?, on_raw_driver()?);
        let (theirs, ours) = ((a + d) / 2.0, (b + c) / 2.0);
        let launches = repeated(&mut || chain(kernels, stream, &mut buffers))?;
        samples.push([theirs, ours, ours / theirs, launches]);
    }
    let [theirs, ours, ratio, launches] = [0, 1, 2, 3].map(|column| {
        samples.sort_by(|a, b| a[column].total_cmp(&b[column]));
        samples[SAMPLES / 2][column]
    });
    let count = buffers.len();
    println!("{count:7}  {theirs:9.1}  {ours:12.1}  {ratio:5.3}  {launches:15.1}");
    Ok(())
}

/// Each kernel reads the buffer that the one before it wrote.
fn chain(
    kernels: &Kernels,
    target: &impl LaunchTarget,
    buffers: &mut [DeviceBuffer<u32>],
) -> Result<()> {
    for kernel in 0..KERNELS {
        let pair = [kernel, kernel + 1].map(|index| index % buffers.len());
        let [from, to] = buffers
            .get_disjoint_mut(pair)
            .expect("there are two or more");
        kernels.add_scalar(target, LaunchConfig::new(1, THREADS), from, to, 1, THREADS)?;
    }
    Ok(())
}

/// Microseconds for each replay of a sample.
fn time<T>(sample: impl FnOnce() -> T) -> (f64, T) {
    let start = Instant::now();
    let outcome = sample();
    let micros = start.elapsed().as_secs_f64() * 1e6;
    (micros / f64::from(REPLAYS_PER_SAMPLE), outcome)
}

/// HIP's or CUDA's graph calls, which differ only in their names and in one struct.
struct RawDriver {
    is_hip: bool,
    create: unsafe extern "C" fn(&mut Handle, c_uint) -> c_uint,
    add_kernel: unsafe extern "C" fn(&mut Handle, Handle, *const Handle, usize, Handle) -> c_uint,
    instantiate: unsafe extern "C" fn(&mut Handle, Handle, u64) -> c_uint,
    launch: unsafe extern "C" fn(Handle, Handle) -> c_uint,
    synchronize: unsafe extern "C" fn(Handle) -> c_uint,
}

/// `CUDA_KERNEL_NODE_PARAMS_v2`: the function, the grid, block and shared bytes, the parameters,
/// and three fields that stay null.
#[repr(C)]
struct CudaKernelNode(Handle, [c_uint; 7], *mut Handle, [usize; 3]);

impl RawDriver {
    fn of(device: &Device) -> Option<Self> {
        let (path, prefix, suffix) = match device.backend() {
            Backend::Rocm => (hip_sys::Hip::load().ok()?.path(), "hip", ""),
            Backend::Cuda => ("libcuda.so.1".as_ref(), "cu", "_v2"),
            _ => return None,
        };
        // SAFETY: hip-rt has loaded the library for good, and the signatures are the vendors'.
        unsafe {
            let library = Library::new(path).ok()?;
            let name = |name: &str| format!("{prefix}{name}").into_bytes();
            Some(Self {
                is_hip: prefix == "hip",
                create: *library.get(&name("GraphCreate")).ok()?,
                add_kernel: *library
                    .get(&name(&format!("GraphAddKernelNode{suffix}")))
                    .ok()?,
                instantiate: *library.get(&name("GraphInstantiateWithFlags")).ok()?,
                launch: *library.get(&name("GraphLaunch")).ok()?,
                synchronize: *library.get(&name("StreamSynchronize")).ok()?,
            })
        }
    }

    /// The graph that `chain` describes, which is never destroyed.
    fn instantiate_chain(&self, function: Handle, buffers: &[u64]) -> Handle {
        let [mut graph, mut node, mut executable] = [ptr::null_mut(); 3];
        // SAFETY: `graph` is valid for a write.
        assert_eq!(unsafe { (self.create)(&mut graph, 0) }, 0);
        for kernel in 0..KERNELS {
            let [from, to] = [kernel, kernel + 1].map(|index| buffers[index % buffers.len()]);
            let mut values = [from, to, 1, THREADS.into()];
            let mut parameters = values.each_mut().map(|value| ptr::from_mut(value).cast());
            let parameters = parameters.as_mut_ptr();
            let dimensions = |x| hip_sys::dim3 { x, y: 1, z: 1 };
            let mut hip = hip_sys::hipKernelNodeParams {
                func: function,
                gridDim: dimensions(1),
                blockDim: dimensions(THREADS),
                sharedMemBytes: 0,
                kernelParams: parameters,
                extra: ptr::null_mut(),
            };
            let mut cuda =
                CudaKernelNode(function, [1, 1, 1, THREADS, 1, 1, 0], parameters, [0; 3]);
            let described = match self.is_hip {
                true => (&raw mut hip).cast(),
                false => (&raw mut cuda).cast(),
            };
            let previous = node;
            let (after, count) = match kernel {
                0 => (ptr::null(), 0),
                _ => (&raw const previous, 1),
            };
            // SAFETY: these are the kernel's parameters, and the driver copies them.
            let added = unsafe { (self.add_kernel)(&mut node, graph, after, count, described) };
            assert_eq!(added, 0);
        }
        // SAFETY: the graph is live, and `executable` is valid for a write.
        assert_eq!(unsafe { (self.instantiate)(&mut executable, graph, 0) }, 0);
        executable
    }

    fn replay(&self, executable: Handle, stream: Handle) {
        // SAFETY: both are live, and nothing else uses the buffers until the wait is over.
        unsafe {
            for _ in 0..REPLAYS_PER_SAMPLE {
                assert_eq!((self.launch)(executable, stream), 0);
            }
            assert_eq!((self.synchronize)(stream), 0);
        }
    }
}
