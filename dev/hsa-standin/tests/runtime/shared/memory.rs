//! Devices, allocations, copies and fills.

use std::ffi::CStr;
use std::fs::File;
use std::os::unix::fs::FileExt;
use std::ptr::null_mut;

use hip_rt_testkit::Standin;
use hip_sys::*;

use crate::hip::*;

#[test]
#[ignore = "runs on a stack"]
fn the_chosen_release_sees_the_listed_devices() {
    let hip = Hip::load().unwrap();
    let version = hip.version().unwrap();
    let release = format!("{}.", stack().release());
    assert!(version.to_string().starts_with(&release), "{version}");

    for (ordinal, target, warp) in [(0, c"gfx90a:sramecc+:xnack-", 64), (1, c"gfx1030", 32)] {
        let properties = hip.device_properties(ordinal).unwrap();
        let text = |field: [_; 256]| {
            CStr::from_bytes_until_nul(&field.map(|c| c as u8))
                .unwrap()
                .to_owned()
        };
        assert_eq!(&*text(properties.gcnArchName), target);
        assert!(
            text(properties.name)
                .to_bytes()
                .starts_with(b"Stand-in gfx")
        );
        assert_eq!(properties.warpSize, warp);
        assert_eq!(properties.totalGlobalMem, 8 << 30);
        assert_eq!(properties.sharedMemPerBlock, 64 << 10);
        assert_eq!(properties.maxThreadsDim, [1024; 3]);
    }
    assert!(hip.device_properties(2).is_err());
    assert!(Standin::get().unwrap().is_answering());
}

#[test]
#[ignore = "runs on a stack"]
fn the_host_cannot_read_device_memory() {
    let memory = File::open("/proc/self/mem").unwrap();
    let is_readable = |pointer: Pointer| memory.read_exact_at(&mut [0], pointer as u64).is_ok();
    let mut pinned = null_mut();
    call!(hipHostMalloc(&mut pinned, 64, 0));
    assert!(is_readable(pinned) && !is_readable(allocate(64)));

    let mut attributes = hipPointerAttribute_t::default();
    call!(hipPointerGetAttributes(&mut attributes, allocate(64)));
    let version = Hip::load().unwrap().version().unwrap();
    let kind = legacy::memory_type_from(version, attributes.type_);
    assert_eq!(kind, Some(hipMemoryType::hipMemoryTypeDevice));
}

#[test]
#[ignore = "runs on a stack"]
fn memory_runs_out_and_comes_back() {
    call!(hipSetDevice(1));
    for _ in 0..2 {
        let (first, mut second) = (allocate(5 << 30), null_mut());
        let status = status!(hipMalloc(&mut second, 5 << 30));
        assert_eq!(status, hipError_t::hipErrorOutOfMemory);
        call!(hipFree(first));
    }
}

/// The sizes and offsets make the runtime choose each of its blit kernels, and the copy engine.
#[test]
#[ignore = "runs on a stack"]
fn random_copies_and_fills_match_a_model() {
    const SIZE: usize = 3 << 20;
    let mut rng = fastrand::Rng::with_seed(1);
    let source = random_bytes(&mut rng, SIZE);
    let mut model = vec![0u8; SIZE];
    let (from, to, stream) = (upload(&source), upload(&model), stream());
    for _ in 0..300 {
        let align = rng.choice([1, 4, 16]).unwrap();
        let longest = rng.choice([40, 5000, SIZE / 2]).unwrap();
        // 5.2 mishandles a fill that ends before its first 8-byte boundary.
        let len = rng.usize(16..longest).next_multiple_of(align);
        let [a, b] = [(); 2].map(|()| rng.usize(..SIZE - len) / align * align);
        let target = to.wrapping_byte_add(b);
        match rng.u8(..4) {
            0 => {
                call!(hipMemcpyDtoDAsync(
                    target,
                    from.wrapping_byte_add(a),
                    len,
                    stream
                ));
                model[b..][..len].copy_from_slice(&source[a..][..len]);
            }
            1 => {
                let host = source[a..].as_ptr().cast_mut().cast();
                call!(hipMemcpyHtoDAsync(target, host, len, stream));
                model[b..][..len].copy_from_slice(&source[a..][..len]);
            }
            2 if align >= 4 => {
                let value = rng.i32(..);
                call!(hipMemsetD32Async(target, value, len / 4, stream));
                model[b..][..len].copy_from_slice(&value.to_le_bytes().repeat(len / 4));
            }
            _ => {
                let value = rng.u8(..);
                call!(hipMemsetD8Async(target, value, len, stream));
                model[b..][..len].fill(value);
            }
        }
        call!(hipStreamSynchronize(stream));
        let window = b.saturating_sub(32)..(b + len + 32).min(SIZE);
        let seen = download::<u8>(to.wrapping_byte_add(window.start), window.len());
        assert!(seen == model[window], "{len} bytes at {b}");
    }
}

#[test]
#[ignore = "runs on a stack"]
fn pitched_copies_and_fills_match_a_model() {
    const PITCH: usize = 256;
    const ROWS: usize = 12;
    let source = random_bytes(&mut fastrand::Rng::with_seed(2), PITCH * ROWS);
    let on_device = (upload(&source), hipMemcpyKind::hipMemcpyDeviceToDevice);
    let on_host = (
        source.as_ptr() as Pointer,
        hipMemcpyKind::hipMemcpyHostToDevice,
    );
    for (width, offset) in [(37, 3), (36, 4), (64, 16)] {
        for copy in [Some(on_device), Some(on_host), None] {
            let mut model = vec![0u8; PITCH * ROWS];
            let base = upload(&model);
            let to = base.wrapping_byte_add(offset);
            match copy {
                Some((from, kind)) => call!(hipMemcpy2D(to, PITCH, from, 128, width, 7, kind)),
                None => call!(hipMemset2D(to, PITCH, 0xAB, width, 7)),
            }
            for y in 0..7 {
                let row = &mut model[offset + y * PITCH..][..width];
                match copy {
                    Some(_) => row.copy_from_slice(&source[y * 128..][..width]),
                    None => row.fill(0xAB),
                }
            }
            assert!(
                download::<u8>(base, model.len()) == model,
                "{width} {copy:?}"
            );
        }
    }
}

#[test]
#[ignore = "runs on a stack"]
fn peers_copy_to_each_other() {
    let bytes = random_bytes(&mut fastrand::Rng::with_seed(3), 100_000);
    let from = upload(&bytes);
    call!(hipSetDevice(1));
    let mut reachable = 0;
    call!(hipDeviceCanAccessPeer(&mut reachable, 1, 0));
    assert_eq!(reachable, 1);
    call!(hipDeviceEnablePeerAccess(0, 0));

    let (to, stream) = (allocate(bytes.len()), stream());
    call!(hipMemcpyPeerAsync(to, 1, from, 0, bytes.len(), stream));
    call!(hipStreamSynchronize(stream));
    assert!(download::<u8>(to, bytes.len()) == bytes);
}

#[test]
#[ignore = "runs on a stack"]
fn registered_memory_has_a_device_address() {
    let mut host = vec![0u8; 10_000];
    let (pointer, mut alias) = (host.as_mut_ptr().cast(), null_mut());
    call!(hipHostRegister(pointer, host.len(), hipHostRegisterMapped));
    call!(hipHostGetDevicePointer(&mut alias, pointer, 0));
    let from = upload(&[7u8; 10_000]);
    call!(hipMemcpy(
        alias,
        from,
        host.len(),
        hipMemcpyKind::hipMemcpyDefault
    ));
    call!(hipDeviceSynchronize());
    call!(hipHostUnregister(pointer));
    assert!(alias != pointer && host == [7; 10_000]);
}
