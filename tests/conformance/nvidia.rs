//! What only the CUDA backend has. Without an NVIDIA GPU these are skipped.

use std::process::Command;
use std::{env, fs};

use hip_rt::{Backend, Error, KernelArg, LaunchConfig, Module, Result};
use hip_rt_testkit::{fixture, skip_gpu};

use crate::support::{Rig, assert_refused, iota};

const OWN_HEADERS: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/hip-rt/own_headers.ptx"));

fn rig() -> Result<Option<Rig>> {
    let rig = Some(Rig::new()?).filter(|rig| rig.device.backend() == Backend::Cuda);
    if rig.is_none() {
        skip_gpu("it needs an NVIDIA GPU");
    }
    Ok(rig)
}

/// Runs the calling test again in a process of its own and returns what that printed, or returns
/// `None` in that process.
fn output_of_child() -> Option<String> {
    if env::var_os("NVIDIA_AS_CHILD").is_some() {
        return None;
    }
    let mut child = Command::new(env::current_exe().unwrap());
    child.args([
        "--exact",
        std::thread::current().name().unwrap(),
        "--nocapture",
    ]);
    let output = child.env("NVIDIA_AS_CHILD", "1").output().unwrap();
    assert!(output.status.success(), "{output:?}");
    Some(String::from_utf8_lossy(&output.stdout).into_owned())
}

#[test]
fn the_backend_has_a_device_or_says_what_to_do() {
    match Backend::Cuda.devices() {
        Ok(devices) => assert!(devices[0].properties().target.starts_with("sm_")),
        Err(error) => {
            let message = error.to_string();
            assert!(
                matches!(error, Error::BackendUnavailable { .. }),
                "{message}"
            );
            assert!(
                message.contains("install NVIDIA's driver") || message.contains("nvidia-smi"),
                "{message}"
            );
        }
    }
}

#[test]
fn ptx_cubins_and_fatbins_run_and_are_checked() -> Result<()> {
    let Some(rig) = rig()? else { return Ok(()) };
    let cubin = format!("{}.cubin", rig.device.properties().target);
    let files = [
        "kernels.ptx",
        "plain.fatbin",
        "lz4.fatbin",
        "zstd.fatbin",
        &cubin,
    ];
    for file in files
        .map(|name| fixture("nvidia").join(name))
        .iter()
        .filter(|file| file.exists())
    {
        let module = Module::load(&rig.device, file)?;
        let (fill, config) = (module.function("fill<float>")?, LaunchConfig::new(1, 4));
        let mut out = rig.stream.zeros::<f32>(4)?;
        // SAFETY: each of four threads writes one element, and `no_args` does nothing.
        unsafe {
            fill.launch(&rig.stream, config, (&mut out, 1.5f32))?;
            module
                .function("no_args")?
                .launch(&rig.stream, config, ())?;
            assert_refused(
                fill.launch(&rig.stream, config, (&mut out, 1.5f64)),
                &["fill"],
            );
            assert_refused(fill.launch(&rig.stream, config, (&mut out,)), &["fill"]);
        }
        assert_eq!(rig.stream.download(&out)?, [1.5; 4], "{file:?}");
        assert_eq!(
            module.function("mixed")?.kernel().max_flat_workgroup_size,
            128
        );
        // SAFETY: no kernel writes it.
        let weights = unsafe { module.global::<[f32; 16]>("weights") }?.download(&rig.stream)?;
        assert_eq!(weights[..3], [0.5, 0.25, 0.0]);
    }
    Ok(())
}

#[test]
fn ptx_that_the_driver_rejects_gives_its_log() -> Result<()> {
    let Some(rig) = rig()? else { return Ok(()) };
    let ptx = fs::read_to_string(fixture("nvidia/kernels.ptx")).unwrap();
    let broken = ptx.replacen("ret;", "no_such_instruction;", 1);
    assert_refused(
        Module::from_bytes(&rig.device, broken.as_bytes()),
        &["no_such_instruction"],
    );
    rig.assert_usable()
}

#[test]
fn an_over_aligned_argument_arrives() -> Result<()> {
    #[derive(KernelArg)]
    #[repr(C, align(64))]
    struct Wide {
        value: u32,
    }
    let Some(rig) = rig()? else { return Ok(()) };
    let kernel = Module::from_bytes(&rig.device, OWN_HEADERS)?.function("over_aligned")?;
    let mut out = rig.stream.zeros::<u32>(1)?;
    // SAFETY: the kernel writes one element.
    unsafe {
        kernel.launch(
            &rig.stream,
            LaunchConfig::new(1, 1),
            (2i8, Wide { value: 40 }, &mut out),
        )
    }?;
    assert_eq!(rig.stream.download(&out)?, [42]);
    Ok(())
}

#[test]
fn a_whole_grid_synchronises() -> Result<()> {
    let Some(rig) = rig()? else { return Ok(()) };
    let kernel = Module::from_bytes(&rig.device, OWN_HEADERS)?.function("pass_along")?;
    let blocks = rig.device.properties().compute_units;
    let mut expected = iota(blocks);
    let mut values = rig.stream.upload(&expected)?;
    let config = LaunchConfig::new(blocks, 64).cooperative();
    // SAFETY: there is an element for each block.
    unsafe { kernel.launch(&rig.stream, config, (&mut values, 101u32)) }?;
    expected.rotate_left(101 % blocks as usize);
    assert_eq!(rig.stream.download(&values)?, expected);
    Ok(())
}

#[test]
fn a_kernel_prints() -> Result<()> {
    let Some(rig) = rig()? else { return Ok(()) };
    if let Some(output) = output_of_child() {
        assert!(output.contains("7 and 2.5 from the device"), "{output}");
        return Ok(());
    }
    let kernel = Module::from_bytes(&rig.device, OWN_HEADERS)?.function("greet")?;
    // SAFETY: the kernel touches no memory.
    unsafe { kernel.launch(&rig.stream, LaunchConfig::new(1, 1), (7i32, 2.5f32)) }?;
    rig.stream.synchronize()
}

#[test]
fn a_fault_is_an_error_and_dropping_after_it_is_harmless() -> Result<()> {
    let Some(rig) = rig()? else { return Ok(()) };
    if output_of_child().is_some() {
        return Ok(());
    }
    let kernel = Module::from_bytes(&rig.device, OWN_HEADERS)?.function("pass_along")?;
    let mut values = rig.stream.zeros::<u32>(1)?;
    // SAFETY: there is an element for the block. It traps, since the launch is not cooperative.
    unsafe { kernel.launch(&rig.stream, LaunchConfig::new(1, 1), (&mut values, 1u32)) }?;
    // Whichever call meets the fault says so, and not only a wait.
    let mut fills = std::iter::repeat_with(|| rig.stream.fill(&mut values, 1));
    let failure = fills.find_map(Result::err);
    assert!(matches!(failure, Some(Error::DeviceFailed { .. })));
    assert!(matches!(
        rig.stream.synchronize(),
        Err(Error::DeviceFailed { .. })
    ));
    assert!(matches!(
        rig.stream.zeros::<u32>(1),
        Err(Error::DeviceFailed { .. })
    ));
    Ok(())
}

#[test]
fn a_threads_own_context_is_left_as_it_was() -> Result<()> {
    let Some(rig) = rig()? else { return Ok(()) };
    // SAFETY: the library is loaded already, these are the functions' signatures, and the context
    // is destroyed only after its last use.
    unsafe {
        let cuda = libloading::Library::new(if cfg!(windows) {
            "nvcuda.dll"
        } else {
            "libcuda.so.1"
        })
        .unwrap();
        let get_current = cuda
            .get::<unsafe extern "C" fn(&mut usize) -> u32>(b"cuCtxGetCurrent")
            .unwrap();
        let create = cuda
            .get::<unsafe extern "C" fn(&mut usize, u32, i32) -> u32>(b"cuCtxCreate_v2")
            .unwrap();
        let destroy = cuda
            .get::<unsafe extern "C" fn(usize) -> u32>(b"cuCtxDestroy_v2")
            .unwrap();
        let retain = cuda
            .get::<unsafe extern "C" fn(&mut usize, i32) -> u32>(b"cuDevicePrimaryCtxRetain")
            .unwrap();

        // A thread that had none gets device 0's, as it would from CUDA's runtime.
        let (mut primary, mut foreign, mut current) = (0, 0, 1);
        rig.assert_usable()?;
        assert_eq!(retain(&mut primary, 0), 0);
        assert_eq!((get_current(&mut current), current), (0, primary));

        assert_eq!(create(&mut foreign, 0, 0), 0);
        rig.module()?.function("saxpy")?;
        rig.assert_usable()?;
        assert_refused(rig.stream.alloc::<u8>(1 << 42), &["out of memory"]);
        assert_eq!((get_current(&mut current), current), (0, foreign));
        assert_eq!(destroy(foreign), 0);
    }
    Ok(())
}
