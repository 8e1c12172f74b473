//! What these tests share.

use std::fmt::Debug;
use std::sync::{Arc, Mutex, mpsc};
use std::time::Duration;

use hip_rt::{
    Device, DevicePtr, DeviceSlice, Emulator, EmulatorCall, Error, ErrorKind, LaunchConfig, Result,
    Stream, Verdict,
};

/// Long enough to mean that something hangs.
pub const FOREVER: Duration = Duration::from_secs(60);

#[hip_rt::kernels(pub Probes, built = "probes")]
unsafe extern "C" {
    #[requires(index < target.len())]
    pub safe fn store(target: &mut [u32], index: u32, value: u32);

    #[link_name = "load"]
    #[requires(index < source.len(), 1 <= out.len())]
    pub safe fn fetch(source: &[u32], index: u32, out: &mut [u32]);

    #[link_name = "store"]
    pub fn store_anywhere(cells: &mut [u32], index: u32, value: u32);

    #[link_name = "store"]
    pub fn store_raw(target: *mut u32, index: u32, value: u32);

    #[link_name = "load"]
    pub fn load_raw(source: *const u32, index: u32, out: &mut [u32]);

    #[link_name = "load"]
    pub fn load_anywhere(source: &[u32], index: u32, out: &mut [u32]);

    pub fn wait_for(flag: *const u32);
}

pub fn one_thread() -> LaunchConfig {
    LaunchConfig::new(1, 1)
}

/// A private device with two streams.
pub struct Rig {
    pub device: Device,
    pub first: Stream,
    pub second: Stream,
    pub probes: Probes,
}

impl Rig {
    pub fn new(emulator: Emulator) -> Result<Self> {
        Self::on(&emulator.device()?)
    }

    pub fn on(device: &Device) -> Result<Self> {
        Ok(Self {
            device: device.clone(),
            first: device.stream()?,
            second: device.stream()?,
            probes: Probes::load(device)?,
        })
    }

    /// Writes through a bare address, which streams know nothing about.
    pub fn poke(&self, stream: &Stream, address: u64, index: u32, value: u32) -> Result<()> {
        let target = DevicePtr::from_address(address);
        // SAFETY: the emulator stops an access outside its own memory.
        unsafe {
            self.probes
                .store_raw(stream, one_thread(), target, index, value)
        }
    }

    /// Reads in the same way.
    pub fn peek(&self, stream: &Stream, address: u64, out: &mut DeviceSlice<u32>) -> Result<()> {
        let source = DevicePtr::from_address(address);
        // SAFETY: as above.
        unsafe { self.probes.load_raw(stream, one_thread(), source, 0, out) }
    }

    /// Reads one element with a kernel, and waits for it.
    pub fn load(&self, stream: &Stream, source: &DeviceSlice<u32>, index: u32) -> Result<u32> {
        let mut out = stream.zeros(1)?;
        self.probes
            .fetch(stream, one_thread(), source, index, &mut out)?;
        Ok(stream.download(&out)?[0])
    }

    /// Queues a kernel that faults.
    pub fn fault(&self, stream: &Stream) -> Result<()> {
        self.poke(stream, 0, 0, 1)
    }

    pub fn assert_usable(&self) -> Result<()> {
        assert_eq!(self.load(&self.second, &self.first.upload(&[4, 5])?, 1)?, 5);
        Ok(())
    }
}

/// Holds a stream back until it is dropped.
pub struct Gate {
    _open_when_dropped: mpsc::Sender<()>,
}

impl Gate {
    pub fn close(stream: &Stream) -> Result<Self> {
        let (sender, receiver) = mpsc::channel();
        stream.add_callback(move || _ = receiver.recv_timeout(FOREVER))?;
        Ok(Self {
            _open_when_dropped: sender,
        })
    }
}

/// Every call that reached the devices.
#[derive(Clone, Default)]
pub struct Log(Arc<Mutex<Vec<EmulatorCall>>>);

impl Log {
    pub fn watch(&self, emulator: Emulator) -> Emulator {
        let log = self.clone();
        emulator.intercept(move |call| {
            log.0.lock().unwrap().push(*call);
            Verdict::Proceed
        })
    }

    pub fn take(&self) -> Vec<EmulatorCall> {
        std::mem::take(&mut self.0.lock().unwrap())
    }
}

/// Hears of an emulator's faults, and of its end.
pub struct Observer(mpsc::Receiver<Error>);

impl Observer {
    pub fn watch(emulator: Emulator) -> (Emulator, Self) {
        let (sender, receiver) = mpsc::channel();
        let emulator = emulator.on_fault(move |fault| _ = sender.send(fault.clone()));
        (emulator, Self(receiver))
    }

    /// Waits until the devices have been freed, which takes dropping the builder too.
    pub fn faults_by_the_end(self) -> Vec<Error> {
        let mut faults = Vec::new();
        loop {
            match self.0.recv_timeout(FOREVER) {
                Ok(fault) => faults.push(fault),
                Err(mpsc::RecvTimeoutError::Disconnected) => return faults,
                Err(mpsc::RecvTimeoutError::Timeout) => panic!("the devices were never freed"),
            }
        }
    }
}

/// Checks that a call reported a fault, with a message that has all of `words`.
#[track_caller]
pub fn assert_fault<T: Debug>(result: Result<T>, words: &[&str]) {
    let error = result.expect_err("there should be a fault");
    let Error::DeviceFailed { cause, .. } = &error else {
        panic!("not a device failure: {error}");
    };
    assert!(matches!(**cause, Error::Fault { .. }), "{error}");
    assert!(error.is_device_lost() && error.kind() == ErrorKind::DeviceLost);
    for word in words {
        assert!(
            error.to_string().contains(word),
            "{word:?} is not in: {error}"
        );
    }
}
