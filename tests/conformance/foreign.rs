//! Code objects that no compiler wrote, with the quirks of those that AMD ships.

use std::fs;

use hip_rt::codeobj::Scalar;
use hip_rt::{Declared, DynamicArg, Function, LaunchConfig, Module, Result};
use hip_rt_testkit::{Stack, fixture};

use crate::bad_images::gfx90a;
use crate::support::{Rig, assert_refused};

fn image(name: &str) -> Vec<u8> {
    fs::read(fixture(format!("foreign/{name}.co"))).unwrap()
}

/// `store(value, out)` writes `value + 1`, by way of the last word of its shared memory.
fn assert_stores(rig: &Rig, store: &Function, config: LaunchConfig) -> Result<()> {
    let mut out = rig.stream.zeros::<u8>(4)?;
    let mut arguments = [
        DynamicArg::Scalar(Scalar::U32, 41),
        DynamicArg::Write(&mut out),
    ];
    // SAFETY: one thread writes four bytes.
    unsafe { store.launch_dynamic(&rig.stream, config, &mut arguments) }?;
    assert_eq!(rig.stream.download(&out)?, 42_u32.to_le_bytes());
    Ok(())
}

#[test]
fn each_loads_and_runs() -> Result<()> {
    let Some(rig) = gfx90a()? else { return Ok(()) };
    for name in [
        "regular",
        "version_1_0",
        "lds_differs",
        "pointer_at_4",
        "integer_keys",
        "one_bad_kernel",
    ] {
        let module = Module::from_bytes(&rig.device, &image(name));
        if name == "version_1_0" && Stack::current() == Some(Stack::Hip5_2) {
            assert_refused(module, &["version 5"]);
        } else {
            assert_stores(&rig, &module?.function("store")?, LaunchConfig::new(1, 1))?;
        }
    }
    Ok(())
}

#[hip_rt::kernels(Packed, image = "fixtures/foreign/pointer_at_4.co")]
unsafe extern "C" {
    #[requires(threads.x == 1, !out.is_empty())]
    safe fn store(value: u32, out: &mut [u32]);
}

#[test]
fn typed_launches_put_a_pointer_at_its_stated_offset() -> Result<()> {
    let Some(rig) = gfx90a()? else { return Ok(()) };
    let (kernels, one) = (Packed::load(&rig.device)?, LaunchConfig::new(1, 1));
    let mut out = rig.stream.zeros::<u32>(4)?;
    kernels.store(&rig.stream, one, 9, &mut out)?;
    assert_refused(
        kernels.store(&rig.stream, one, 0, &mut out.slice_mut(..0)),
        &["is_empty"],
    );
    let store = kernels.function("store")?;
    for index in [1, 2] {
        // SAFETY: one thread writes one element.
        unsafe {
            store.launch(
                &rig.stream,
                one,
                (10 * index as u32, out.slice_mut(index..)),
            )
        }?;
    }
    let builder = rig.device.graph();
    kernels.store(&builder, one, 30, &mut out.slice_mut(3..))?;
    builder.build()?.launch(&rig.stream)?;
    assert_eq!(rig.stream.download(&out)?, [10, 11, 21, 31]);
    Ok(())
}

#[test]
fn the_room_for_shared_memory_goes_by_the_metadata() -> Result<()> {
    let Some(rig) = gfx90a()? else { return Ok(()) };
    let store = Module::from_bytes(&rig.device, &image("lds_differs"))?.function("store")?;
    let room = rig.device.properties().max_shared_bytes as usize - 1024;
    assert_stores(&rig, &store, LaunchConfig::new(1, 1).shared_bytes(room))
}

/// On AMD's runtime, this also shows that none of these faults strikes while loading.
#[test]
fn a_bad_kernel_does_not_cost_the_others() -> Result<()> {
    let Some(rig) = gfx90a()? else { return Ok(()) };
    const OFFSET: &[u8] = b"\xa3out\xa7.offset\xcd\x10\x00";
    let faults: [(&[u8], &[u8], &str); 8] = [
        (
            OFFSET,
            OFFSET,
            "argument 1 (`out`): its 8 bytes at offset 4096",
        ),
        (
            OFFSET,
            b"\xa1o\xa7.offset\xce\x7f\xff\xff\xf0",
            "offset 2147483632",
        ),
        (
            OFFSET,
            b"\xa3out\xa7.offset\xcd\x00\x00",
            "overlaps argument 0",
        ),
        (OFFSET, b"\xa3out\xa7.offset\xcd\x00\x06", "it is a pointer"),
        (b".size\x04", b".size\x00", "its size is zero"),
        (b"by_value", b"by_magic", "`by_magic` is not a known kind"),
        (b"generic", b"generoc", "offset 4096"),
        (
            b".kernarg_segment_size",
            b".kernarg_segment_sixe",
            "is missing",
        ),
    ];
    for (old, new, fault) in faults {
        // The first kernel in the metadata is `broken`.
        let mut bytes = image("one_bad_kernel");
        let at = bytes.windows(old.len()).position(|part| part == old);
        bytes[at.unwrap()..][..new.len()].copy_from_slice(new);
        let module = Module::from_bytes(&rig.device, &bytes)?;
        assert_refused(module.function("broken"), &["`broken`", fault]);
        assert_stores(&rig, &module.function("store")?, LaunchConfig::new(1, 1))?;
    }
    Ok(())
}

#[test]
fn a_triton_kernel_takes_only_its_own_block() -> Result<()> {
    let Some(rig) = gfx90a()? else { return Ok(()) };
    let loaded = Module::load(&rig.device, fixture("triton/rows_gfx90a.hsaco"));
    if Stack::current() == Some(Stack::Hip5_2) {
        assert_refused(loaded, &["version 5"]);
        return Ok(());
    }
    let module = loaded?;
    let kernel = module.program().kernels().next().unwrap();
    let mut arguments: Vec<_> = (kernel.args.iter())
        .map(|arg| match arg.size {
            8 => DynamicArg::Null,
            _ => DynamicArg::Bytes(&[0; 4]),
        })
        .collect();
    let function = module.function(&kernel.name)?;
    // SAFETY: it is refused.
    let launched =
        unsafe { function.launch_dynamic(&rig.stream, LaunchConfig::new(1, 64), &mut arguments) };
    assert_refused(launched, &[&kernel.max_flat_workgroup_size.to_string()]);
    Ok(())
}
