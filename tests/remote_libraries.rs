//! A server runs no vendor's library.

use std::process::Command;
use std::time::Duration;

use hip_rt::{Emulator, Error, Result, remote};
use hip_rt_libs::blas::Blas;
use hip_rt_libs::collective::{Communicator, Id};
use hip_rt_libs::fft::{Fft, RealFft};
use hip_rt_libs::rand::Generator;

#[test]
fn a_remote_device_says_that_it_has_none_of_them() -> Result<()> {
    let mut server = Command::new(env!("CARGO_BIN_EXE_serve"));
    let devices = remote::connect(server.env("HIP_RT_BACKEND", "emulator"))?;
    let (device, limit) = (&devices[0], Duration::from_secs(1));
    let id = Id::new(&Emulator::new().device()?)?;
    let errors = [
        Blas::new(device).unwrap_err(),
        Fft::<f32>::new(device, [8], 1).unwrap_err(),
        RealFft::<f64>::new(device, [8], 1).unwrap_err(),
        Generator::new(device, 0).unwrap_err(),
        Id::new(device).unwrap_err(),
        Communicator::of_devices(&devices, limit).unwrap_err(),
        Communicator::join(device, &id, 0, 1, limit).unwrap_err(),
    ];
    for error in errors {
        assert!(matches!(error, Error::Unsupported { .. }), "{error}");
        assert!(error.to_string().contains("local device"), "{error}");
    }
    Ok(())
}
