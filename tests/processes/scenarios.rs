//! The programs that the checks start.

use std::cell::RefCell;
use std::pin::pin;
use std::process::{self, ExitCode};
use std::sync::{Arc, mpsc};
use std::task::{Context, Wake};
use std::time::Duration;
use std::{panic, thread};

use hip_rt::{Device, DeviceBuffer, DevicePtr, LaunchConfig, Module, PinnedBuffer, Result};

/// The status of a scenario that ends by its own choice after a fault.
pub const CHOSEN_STATUS: u8 = 7;

#[hip_rt::kernels(Probes, built = "probes")]
unsafe extern "C" {
    #[requires(index < target.len())]
    safe fn store(target: &mut [u32], index: u32, value: u32);

    #[link_name = "store"]
    fn store_raw(target: *mut u32, index: u32, value: u32);

    fn wait_for(flag: *const u32);

    safe fn greet(number: i32);
}

thread_local! {
    static KEPT: RefCell<Option<DeviceBuffer<u32>>> = const { RefCell::new(None) };
}

pub fn play(name: &str) -> Result<ExitCode> {
    let device = Device::new(0)?;
    match name {
        "busy_exit" => busy_exit(&device),
        "unloading_exit" => unloading_exit(&device),
        "stuck_exit" => stuck_exit(&device),
        "callback_exit" => callback_exit(&device),
        "late_device" => late_device(device),
        "bad_waker" => bad_waker(&device),
        "fault" => return fault(&device),
        #[cfg(unix)]
        "fork" => fork(&device),
        "greet" => greet(&device),
        "compile" => compile(&device),
        "describe" => describe(),
        "overrun" => overrun(&device),
        "race" => race(&device),
        "spin" => spin(&device)?.synchronize(),
        _ => panic!("there is no scenario {name}"),
    }?;
    Ok(ExitCode::SUCCESS)
}

fn one_thread() -> LaunchConfig {
    LaunchConfig::new(1, 1)
}

/// Returns while other threads allocate, launch and drop, and thread-locals hold buffers.
fn busy_exit(device: &Device) -> Result<()> {
    const THREADS: usize = 3;
    let (sender, rounds) = mpsc::channel();
    let probes = Probes::load(device)?;
    for _ in 0..THREADS {
        let (device, probes, sender) = (device.clone(), probes.clone(), sender.clone());
        let round = move |len: usize| -> Result<()> {
            let stream = device.stream()?;
            let mut x = stream.upload(&vec![1; len])?;
            probes.store(&stream, one_thread(), &mut x, 0, 2)?;
            let mut host = PinnedBuffer::zeros(&device, len)?;
            stream.copy(&x, &mut host)?;
            assert_eq!(host.read()?[0], 2);
            KEPT.set(Some(x));
            device.trim()
        };
        thread::spawn(move || {
            for len in (1..5000).step_by(700).cycle() {
                _ = sender.send(round(len));
            }
        });
    }
    KEPT.set(Some(device.stream()?.zeros(100)?));
    // The threads are at a different point in each run.
    rounds.iter().take(fastrand::usize(1..8)).collect()
}

/// Returns while HIP's own thread still destroys the modules that finished launches held.
fn unloading_exit(device: &Device) -> Result<()> {
    let stream = device.stream()?;
    let (x, mut y) = (stream.zeros::<f32>(1)?, stream.zeros::<f32>(1)?);
    for _ in 0..200 {
        let image = include_bytes!("../../examples/kernels/prebuilt/saxpy.co");
        let saxpy = Module::from_bytes(device, image)?.function("saxpy")?;
        // SAFETY: it touches one element of each buffer.
        unsafe { saxpy.launch(&stream, one_thread(), (2.0f32, &x, &mut y, 1u32)) }?;
    }
    device.synchronize()
}

fn spin(device: &Device) -> Result<hip_rt::Stream> {
    let stream = device.stream()?;
    let flag = stream.zeros::<u32>(1)?;
    // SAFETY: it only reads the flag.
    unsafe { Probes::load(device)?.wait_for(&stream, one_thread(), flag.as_ptr()) }?;
    Ok(stream)
}

/// Returns while a kernel and a callback never end, and a thread waits for them.
fn stuck_exit(device: &Device) -> Result<()> {
    let (spinning, sleeping) = (spin(device)?, device.stream()?);
    sleeping.add_callback(|| thread::sleep(Duration::MAX))?;
    thread::spawn(move || spinning.synchronize());
    thread::sleep(Duration::from_millis(20));
    Ok(())
}

fn callback_exit(device: &Device) -> Result<()> {
    let stream = device.stream()?;
    stream.add_callback(|| process::exit(CHOSEN_STATUS.into()))?;
    _ = stream.synchronize();
    loop {
        thread::park();
    }
}

/// Starts one device on a thread, and another once HIP's thread-locals there are gone.
fn late_device(device: Device) -> Result<()> {
    struct Late;
    impl Drop for Late {
        fn drop(&mut self) {
            let work = |stream: hip_rt::Stream| stream.download(&stream.upload(&[5])?);
            let stream = Device::new(1).and_then(|device| device.stream());
            println!("{:?}", stream.and_then(work));
        }
    }
    thread_local!(static LATE: Late = const { Late });
    let thread = thread::spawn(move || LATE.with(|_| device.stream().map(drop)));
    thread.join().unwrap()
}

/// Awaits twice. The first waker panics with a payload that panics in its turn.
fn bad_waker(device: &Device) -> Result<()> {
    struct Payload;
    impl Drop for Payload {
        fn drop(&mut self) {
            panic!("a panic's payload");
        }
    }
    struct Task(mpsc::Sender<()>, bool);
    impl Wake for Task {
        fn wake(self: Arc<Self>) {
            // A future that is still eager wakes its task by itself.
            if thread::current().name() != Some("main") && self.0.send(()).is_ok() && self.1 {
                panic::panic_any(Payload);
            }
        }
    }

    let stream = device.stream()?;
    for panics in [true, false] {
        let ((open, gate), (wake, woken)) = (mpsc::channel::<()>(), mpsc::channel());
        stream.add_callback(move || _ = gate.recv())?;
        let waker = Arc::new(Task(wake, panics)).into();
        let mut event = pin!(stream.record()?.into_future());
        for _ in 0..2 {
            let polled = event.as_mut().poll(&mut Context::from_waker(&waker));
            assert!(polled.is_pending());
            thread::sleep(Duration::from_millis(2));
        }
        drop(open);
        woken.recv().unwrap();
    }
    Ok(())
}

/// Drops everything while unwinding from a fault, and then finds a fresh emulator.
fn fault(device: &Device) -> Result<ExitCode> {
    let unwound = panic::catch_unwind(panic::AssertUnwindSafe(|| -> Result<()> {
        let (stream, probes) = (device.stream()?, Probes::load(device)?);
        let mut host = PinnedBuffer::<u32>::zeros(device, 4)?;
        KEPT.set(Some(stream.zeros(4)?));
        // SAFETY: the emulator stops the access.
        unsafe { probes.store_raw(&stream, one_thread(), DevicePtr::null(), 0, 1) }?;
        let _download = stream.download_async(&host)?;
        stream.fill(&mut host, 1)?;
        stream.record()?.synchronize().unwrap();
        Ok(())
    }));
    assert!(unwound.is_err());
    assert!(device.stream().is_err());
    let stream = Device::new(0)?.stream()?;
    assert_eq!(stream.download(&stream.upload(&[1])?)?, [1]);
    Ok(ExitCode::from(CHOSEN_STATUS))
}

/// Forks while another thread is busy. The child can drop everything, but use nothing.
#[cfg(unix)]
fn fork(device: &Device) -> Result<()> {
    use hip_rt::Error::Forked;

    unsafe extern "C" {
        fn fork() -> i32;
        fn waitpid(pid: i32, status: *mut i32, options: i32) -> i32;
        safe fn _exit(status: i32) -> !;
    }

    let busy = device.stream()?;
    thread::spawn(move || while busy.upload(&[1]).and_then(|x| busy.download(&x)).is_ok() {});
    let busy = device.stream()?;
    thread::spawn(move || while busy.alloc::<u8>(64).is_ok() {});
    for _ in 0..20 {
        let (stream, probes) = (device.stream()?, Probes::load(device)?);
        let (x, host) = (
            stream.upload(&[1, 2])?,
            PinnedBuffer::<u32>::zeros(device, 1)?,
        );
        let (event, download) = (stream.record()?, stream.download_async(&x)?);
        // SAFETY: the child takes no lock but the allocator's, which libc hands over unlocked.
        let child = unsafe { fork() };
        if child == 0 {
            let outcomes = [
                Device::new(0).map(drop),
                stream.download(&x).map(drop),
                stream.zeros::<u8>(1).map(drop),
                probes.greet(&stream, one_thread(), 0),
                event.synchronize(),
                host.read().map(drop),
                device.trim(),
            ];
            device.set_cache_limit(device.memory_stats().device.limit_bytes);
            drop(hip_rt::trace::range("child"));
            drop((stream, probes, x, host, event, download));
            _exit(i32::from(
                !outcomes
                    .iter()
                    .all(|outcome| matches!(outcome, Err(Forked))),
            ));
        }
        let mut status = -1;
        // SAFETY: `status` is valid for a write.
        assert_eq!(unsafe { waitpid(child, &mut status, 0) }, child);
        assert_eq!(status, 0);
        assert_eq!(stream.download(&x)?, [1, 2]);
    }
    Ok(())
}

fn greet(device: &Device) -> Result<()> {
    let stream = device.stream()?;
    Probes::load(device)?.greet(&stream, LaunchConfig::new(1, 2), 42)?;
    stream.synchronize()
}

fn compile(device: &Device) -> Result<()> {
    match hip_rt::Source::new("").compile(device) {
        Err(hip_rt::Error::CannotCompile { .. }) => Ok(()),
        compiled => compiled.map(drop),
    }
}

fn describe() -> Result<()> {
    for ordinal in 0..Device::count()? {
        let device = Device::new(ordinal)?;
        let properties = device.properties();
        println!("{} {}", properties.target, properties.total_memory);
    }
    Ok(())
}

/// Writes past a buffer, but within its block.
fn overrun(device: &Device) -> Result<()> {
    let stream = device.stream()?;
    let x = stream.zeros::<u32>(1)?;
    // SAFETY: the block is larger than the buffer.
    unsafe { Probes::load(device)?.store_raw(&stream, one_thread(), x.as_ptr(), 1, 1) }?;
    stream.synchronize()
}

fn race(device: &Device) -> Result<()> {
    let (first, second) = (device.stream()?, device.stream()?);
    let x = first.zeros::<u32>(1)?;
    let target = DevicePtr::from_address(x.address());
    // SAFETY: the memory is live, and nobody looks at what the race leaves in it.
    unsafe { Probes::load(device)?.store_raw(&second, one_thread(), target, 0, 1) }?;
    device.synchronize()
}
