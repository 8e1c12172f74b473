//! What the suite's tests share.

use std::fmt::Debug;
use std::sync::{Mutex, MutexGuard, PoisonError, mpsc};
use std::thread;
use std::time::Duration;

use hip_rt::{Backend, Device, LaunchConfig, Module, Result, Stream};

#[hip_rt::kernels(pub Kernels, built = "conformance")]
unsafe extern "C" {
    #[requires(n <= x.len(), n <= y.len())]
    pub safe fn saxpy(a: f32, x: &[f32], y: &mut [f32], n: u32);

    #[requires(n <= from.len(), n <= to.len())]
    pub safe fn add_scalar(from: &[u32], to: &mut [u32], value: u32, n: u32);

    #[requires(n <= data.len())]
    pub safe fn increment(data: &mut [u32], n: u32);
}

const CODE_OBJECT: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/hip-rt/conformance.co"));
const PTX: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/hip-rt/conformance.ptx"));

/// Device 0 with a stream, and no other test running: HIP's callbacks share one thread and its
/// frees wait for every stream, so a test that holds work back would hold up the others.
pub struct Rig {
    pub device: Device,
    pub stream: Stream,
    pub kernels: Kernels,
    _alone: MutexGuard<'static, ()>,
}

impl Rig {
    pub fn new() -> Result<Self> {
        static RUNNING: Mutex<()> = Mutex::new(());
        let _alone = RUNNING.lock().unwrap_or_else(PoisonError::into_inner);
        let device = Device::new(0)?;
        Ok(Self {
            stream: device.stream()?,
            kernels: Kernels::load(&device)?,
            device,
            _alone,
        })
    }

    /// The image of `kernels/conformance.hip` that suits the device.
    pub fn image(&self) -> &'static [u8] {
        if self.is_amd() { CODE_OBJECT } else { PTX }
    }

    pub fn module(&self) -> Result<Module> {
        Module::from_bytes(&self.device, self.image())
    }

    pub fn is_amd(&self) -> bool {
        self.device.properties().target.starts_with("gfx")
    }

    /// Another device of the same backend and target; without one, the test is skipped.
    pub fn second_device(&self) -> Result<Option<Device>> {
        let is_twin = |other: &Device| other.properties().target == self.device.properties().target;
        let second = Backend::selected()?
            .devices()?
            .into_iter()
            .skip(1)
            .find(is_twin);
        if second.is_none() {
            hip_rt_testkit::skip_gpu("there is only one device");
        }
        Ok(second)
    }

    /// Checks that the device still computes, as it must after any refusal.
    pub fn assert_usable(&self) -> Result<()> {
        let mut data = self.stream.upload(&[1, 2, 3])?;
        self.kernels
            .increment(&self.stream, cover(3), &mut data, 3)?;
        assert_eq!(self.stream.download(&data)?, [2, 3, 4]);
        Ok(())
    }
}

pub fn cover(items: u32) -> LaunchConfig {
    LaunchConfig::cover(items, 256)
}

pub fn iota(len: u32) -> Vec<u32> {
    (0..len).collect()
}

/// Holds a stream back until it is dropped.
pub struct Gate {
    _open_when_dropped: mpsc::Sender<()>,
}

impl Gate {
    pub fn close(stream: &Stream) -> Result<Self> {
        let (sender, receiver) = mpsc::channel();
        // A call that wrongly waits for the stream then fails its test instead of hanging.
        stream.add_callback(move || _ = receiver.recv_timeout(Duration::from_secs(30)))?;
        Ok(Self {
            _open_when_dropped: sender,
        })
    }
}

/// Makes a stream late, so that work which fails to wait for it runs first.
pub fn delay(stream: &Stream) -> Result<()> {
    stream.add_callback(|| thread::sleep(Duration::from_millis(20)))
}

/// Checks that a call failed, with a message that has all of `words`.
#[track_caller]
pub fn assert_refused<T: Debug>(result: Result<T>, words: &[&str]) {
    let message = result.expect_err("the call should fail").to_string();
    for word in words {
        assert!(message.contains(word), "{word:?} is not in: {message}");
    }
}
