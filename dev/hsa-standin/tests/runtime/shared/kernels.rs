//! Kernels that execute in the emulator.

use std::ptr::null_mut;

use hip_rt_testkit::Stack;
use hip_sys::*;

use crate::hip::*;

#[test]
#[ignore = "runs on a stack"]
fn kernels_use_grids_shared_memory_and_scratch_on_each_device() {
    let input: Vec<u32> = (0..192).collect();
    for device in 0..2 {
        call!(hipSetDevice(device));
        let module = Module::load();

        let add = Kernel {
            blocks: 3,
            ..module.kernel(c"add")
        };
        assert!(add.apply(&input, 5).into_iter().eq(5..197));

        let reverse = Kernel {
            shared_bytes: 256,
            ..module.kernel(c"reverse")
        };
        assert!(
            reverse
                .apply(&input[..64], 100)
                .into_iter()
                .eq((100..164).rev())
        );

        let looked_up = module.kernel(c"lookup").apply(&input[..64], 7);
        assert!(looked_up.into_iter().eq((0..64).map(|i| i * 8)));
    }
}

#[test]
#[ignore = "runs on a stack"]
fn each_module_has_its_own_globals() {
    for module in [Module::load(), Module::load()] {
        let accumulate = Kernel {
            threads: 1,
            ..module.kernel(c"accumulate")
        };
        assert_eq!(accumulate.apply(&[0], 2), [42]);
        let (mut address, mut size) = (null_mut(), 0);
        call!(hipModuleGetGlobal(
            &mut address,
            &mut size,
            module.0,
            c"total".as_ptr()
        ));
        assert_eq!((download::<u32>(address, 1), size), (vec![42], 4));
        call!(hipModuleUnload(module.0));
    }
}

#[test]
#[ignore = "runs on a stack"]
fn kernels_reach_pinned_and_managed_memory() {
    let add = Module::load().kernel(c"add");
    let (mut pinned, mut managed) = (null_mut(), null_mut());
    call!(hipHostMalloc(&mut pinned, 256, 0));
    call!(hipMallocManaged(&mut managed, 256, hipMemAttachGlobal));
    for pointer in [pinned, managed] {
        // SAFETY: these 256 bytes are host memory, and no kernel is using them.
        unsafe { pointer.cast::<[u32; 64]>().write([1; 64]) };
        add.launch(null_mut(), pointer, 2);
        call!(hipStreamSynchronize(null_mut()));
        // SAFETY: as above.
        assert_eq!(unsafe { pointer.cast::<[u32; 64]>().read() }, [3; 64]);
    }
}

/// 5.2 has this function only under its C++ name.
#[test]
#[ignore = "runs on a stack"]
fn the_extended_launch_counts_work_items() {
    let add = Module::load().kernel(c"add").function;
    let (mut x, mut amount) = (upload(&[0u32; 129]), 9u32);
    let mut arguments = [(&raw mut x).cast(), (&raw mut amount).cast()];
    let (arguments, end) = (arguments.as_mut_ptr(), event());
    call!(hipExtModuleLaunchKernel(
        add,
        128,
        1,
        1,
        64,
        1,
        1,
        0,
        stream(),
        arguments,
        null_mut(),
        event(),
        end,
        0
    ));
    call!(hipEventSynchronize(end));
    assert_eq!(download::<u32>(x, 129), [&[9; 128][..], &[0]].concat());
}

#[test]
#[ignore = "runs on a stack"]
fn cooperative_blocks_wait_for_each_other() {
    let can_launch = Hip::load().unwrap().has("hipModuleLaunchCooperativeKernel");
    assert_eq!(can_launch, stack() >= Stack::Hip6_3);
    if can_launch {
        let meet = Module::load().kernel(c"meet").function;
        let (mut x, mut blocks, stream) = (upload(&[0u32]), 4u32, stream());
        let mut arguments = [(&raw mut x).cast(), (&raw mut blocks).cast()];
        let arguments = arguments.as_mut_ptr();
        call!(hipModuleLaunchCooperativeKernel(
            meet, 4, 1, 1, 1, 1, 1, 0, stream, arguments
        ));
        call!(hipStreamSynchronize(stream));
        assert_eq!(download::<u32>(x, 1), [4]);
    }
}

#[test]
#[ignore = "runs on a stack"]
fn kernels_allocate_from_the_runtimes_heap() {
    let results = Module::load().kernel(c"borrow").apply(&[0; 64], 100);
    assert!(results.into_iter().eq(100..164));
}
