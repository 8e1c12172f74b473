//! `HIP_RT_RECORD`, and replaying what it saves.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use hip_rt::{
    Device, DevicePtr, Emulator, Error, LaunchConfig, PinnedBuffer, Recording, Replayed, Result,
};
use hip_rt_testkit::Stack;
use tempfile::TempDir;

use crate::{Kernels, blend, program, warnings};

/// What a program recorded, in the order of its launches, and its warnings.
fn record(child: &mut Command) -> (Vec<PathBuf>, Vec<String>, TempDir) {
    let parent = tempfile::tempdir().unwrap();
    let folder = parent.path().join("not there/yet é");
    let warnings = warnings(child.env("HIP_RT_RECORD", &folder));
    let mut files: Vec<_> = folder
        .read_dir()
        .unwrap()
        .map(|entry| entry.unwrap().path())
        .collect();
    files.sort();
    (files, warnings, parent)
}

fn replay(path: &Path) -> Result<Replayed> {
    // SAFETY: the tests recorded it, and the emulator checks every access.
    unsafe { Recording::open(path)?.replay(&Emulator::new().device()?) }
}

fn with_kernels(work: impl FnOnce(&Kernels, &hip_rt::Stream) -> Result<()>) -> Result<()> {
    let device = Device::new(0)?;
    work(&Kernels::load(&device)?, &device.stream()?)
}

#[test]
fn launches_from_any_stack_replay_on_the_emulator() {
    let Some(mut child) = program(|| blend(2)) else {
        return;
    };
    for stack in [None].into_iter().chain(Stack::installed().map(Some)) {
        if let Some(stack) = stack {
            stack.configure(&mut child, "gfx90a");
        }
        let (files, warnings, _folder) = record(&mut child);
        assert_eq!((files.len(), warnings), (2, vec![]));
        let recording = Recording::open(&files[1]).unwrap();
        assert!(
            recording.kernel().contains("filter::blend<1>")
                && recording.target().starts_with("gfx90a")
        );
        assert_eq!(recording.config(), LaunchConfig::new(1, 64));
        for file in &files {
            assert_eq!(replay(file).unwrap(), Replayed::Same, "{stack:?}");
        }
    }
}

#[test]
fn aliased_pointers_keep_their_places() {
    let Some(mut child) = program(|| {
        with_kernels(|kernels, stream| {
            let data = stream.upload(&[1, 20, 300, 4000])?;
            let (from, to) = (data.as_ptr().wrapping_add(2), data.slice(1..).as_ptr());
            // SAFETY: it reads elements 2 and 2 again, and writes element 1.
            unsafe { kernels.shift(stream, LaunchConfig::new(1, 1), from, to.clone()) }?;
            let unknown = DevicePtr::from_address(data.address());
            // SAFETY: as above, from element 0; `data` outlives the launch on this one stream.
            unsafe { kernels.shift(stream, LaunchConfig::new(1, 1), unknown, to) }?;
            assert_eq!(stream.download(&data)?, [1, 301, 300, 4000]);
            Ok(())
        })
    }) else {
        return;
    };
    let (files, _, _folder) = record(&mut child);
    assert_eq!(replay(&files[0]).unwrap(), Replayed::Same);
    let refusal = replay(&files[1]).unwrap_err().to_string();
    assert!(
        refusal.contains("argument 0") && refusal.contains("pass a slice"),
        "{refusal}"
    );
}

#[test]
fn a_host_guard_still_keeps_launches_out() {
    let Some(mut child) = program(|| {
        with_kernels(|kernels, stream| {
            let mut host = PinnedBuffer::from_slice(stream.device(), &[1, 20, 300])?;
            let (from, to) = (host.as_ptr().wrapping_add(2), host.as_ptr());
            let one = LaunchConfig::new(1, 1);
            // SAFETY: it reads elements 2 and 1, and writes element 0.
            let shift = || unsafe { kernels.shift(stream, one, from.clone(), to.clone()) };
            let guard = host.write()?;
            assert!(matches!(shift(), Err(Error::HostAccess { .. })));
            drop(guard);
            shift()?;
            assert_eq!(*host.read()?, [320, 20, 300]);
            Ok(())
        })
    }) else {
        return;
    };
    let (files, warnings, _folder) = record(&mut child);
    assert_eq!((files.len(), warnings), (1, vec![]));
    assert_eq!(replay(&files[0]).unwrap(), Replayed::Same);
}

#[test]
fn the_first_difference_is_shown() {
    let Some(mut child) = program(|| {
        with_kernels(|kernels, stream| {
            // Far into a buffer, so that its address is not the one that a replay gets.
            let mut buffer = stream.zeros::<u64>(1000)?;
            kernels.own_address(
                stream,
                LaunchConfig::new(1, 1),
                &mut buffer.slice_mut(900..902),
            )?;
            eprintln!("{}", buffer.address() + 900 * 8);
            Ok(())
        })
    }) else {
        return;
    };
    let (files, printed, _folder) = record(&mut child);
    let Replayed::Differs(difference) = replay(&files[0]).unwrap() else {
        panic!("no difference")
    };
    assert_eq!(
        (&*difference.place, difference.element),
        ("argument 0 (`out`)", 1)
    );
    assert_eq!(difference.recorded, printed[0]);
    assert!(difference.replayed != printed[0] && (1..8).contains(&difference.differing_bytes));
}

#[test]
fn a_launch_that_faults_is_recorded_and_faults_again() {
    let Some(mut child) = program(|| {
        with_kernels(|kernels, stream| {
            let data = stream.upload(&[1])?;
            // SAFETY: none; it reads past `data`, which the emulator catches.
            unsafe {
                kernels.shift(
                    stream,
                    LaunchConfig::new(1, 1),
                    data.as_ptr(),
                    data.as_ptr(),
                )
            }?;
            assert!(stream.synchronize().is_err());
            Ok(())
        })
    }) else {
        return;
    };
    let (files, _, _folder) = record(&mut child);
    let fault = replay(&files[0]).unwrap_err().to_string();
    assert!(
        fault.contains("shift") && fault.contains("observed.hip"),
        "{fault}"
    );

    let unchecked = Emulator::new().checker(false).device().unwrap();
    // SAFETY: the emulator keeps the kernel within allocated memory.
    let replayed = unsafe { Recording::open(&files[0]).unwrap().replay(&unchecked) }.unwrap();
    assert!(
        matches!(replayed, Replayed::Unfinished { error: Some(error), .. } if error.contains("shift"))
    );
}

#[test]
fn kernels_can_be_chosen_and_the_size_capped() {
    let Some(mut child) = program(|| {
        blend(40)?;
        with_kernels(|kernels, stream| {
            let mut out = stream.zeros::<u64>(2)?;
            kernels.own_address(stream, LaunchConfig::new(1, 1), &mut out)
        })
    }) else {
        return;
    };
    let (files, warnings, _folder) = record(child.env("HIP_RT_RECORD_KERNELS", "missing, own_"));
    assert!(
        files.len() == 1
            && files[0]
                .to_str()
                .unwrap()
                .ends_with("-000040-own_address.launch"),
        "{files:?}"
    );
    assert!(warnings.is_empty());

    let (files, warnings, _folder) = record(
        child
            .env_remove("HIP_RT_RECORD_KERNELS")
            .env("HIP_RT_RECORD_LIMIT", "0.25"),
    );
    let total: u64 = files
        .iter()
        .map(|file| fs::metadata(file).unwrap().len())
        .sum();
    assert!((128 << 10..=256 << 10).contains(&total), "{total}");
    assert!(
        warnings.len() == 1 && warnings[0].contains("HIP_RT_RECORD_LIMIT"),
        "{warnings:?}"
    );
}

#[test]
fn a_folder_that_cannot_be_written_is_reported_once() {
    let Some(mut child) = program(|| {
        let _device = Device::new(0)?;
        _ = fs::remove_dir(std::env::var_os("HIP_RT_RECORD").unwrap());
        blend(3)
    }) else {
        return;
    };
    let (file, folder) = (
        tempfile::NamedTempFile::new().unwrap(),
        tempfile::tempdir().unwrap(),
    );
    for path in [file.path(), folder.path()] {
        let warnings = warnings(child.env("HIP_RT_RECORD", path));
        assert!(
            warnings.len() == 1 && warnings[0].contains(path.to_str().unwrap()),
            "{warnings:?}"
        );
    }
}
