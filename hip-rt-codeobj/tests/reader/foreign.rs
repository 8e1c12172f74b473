//! Code that no compiler wrote, as AMD's libraries ship it.

use hip_rt_codeobj::{CodeObject, Constness, Declared, Error, Image, Scalar};
use hip_rt_testkit::{Compiler, fixture};

use crate::support::{assert_fails, bundle, load, patched, position, read};

const GFX90A: &str = "hipv4-amdgcn-amd-amdhsa--gfx90a";

fn foreign(name: &str) -> Vec<u8> {
    read(&format!("foreign/{name}.co"))
}

/// `bytes` with the first `old` replaced by `new`, which is as long.
fn edited(bytes: &[u8], old: &[u8], new: &[u8]) -> Vec<u8> {
    patched(bytes, position(bytes, old), new)
}

#[test]
fn every_quirk_is_read_as_hip_reads_it() {
    for (name, version, out) in [
        ("regular", 4, 8),
        ("version_1_0", 5, 8),
        ("lds_differs", 4, 8),
        ("pointer_at_4", 4, 4),
        ("integer_keys", 4, 8),
        ("one_bad_kernel", 4, 8),
    ] {
        let object = CodeObject::parse(&foreign(name)).unwrap();
        let [store] = object.kernels() else {
            panic!("{name} has other kernels")
        };
        assert_eq!(
            (
                object.version(),
                store.args[1].offset,
                store.group_segment_size
            ),
            (version, out, 1024),
            "{name}"
        );
    }
}

#[test]
fn only_a_caller_that_places_arguments_can_pass_a_pointer_at_4() {
    let object = CodeObject::parse(&foreign("pointer_at_4")).unwrap();
    let store = &object.kernels()[0];
    let pointer = Declared::pointer(&Declared::UNKNOWN, Constness::Mut);
    let declared = [Declared::scalar(Scalar::U32), pointer];
    assert!(store.check(&declared).is_err());
    assert_eq!(store.check_placed(&declared), Ok(12));
    let fields = [(0, pointer)];
    let wrapped = [declared[0], Declared::structure(8, 8, &fields)];
    assert!(store.check_placed(&wrapped).is_err());
}

#[test]
fn asking_for_a_bad_kernel_gives_the_cause() {
    let program = load(&foreign("one_bad_kernel")).unwrap();
    let [broken] = program.code_objects()[0].unusable_kernels() else {
        panic!("one kernel is unusable")
    };
    assert!(broken.fault().is_some() && broken.args.is_empty());
    assert!(program.find_kernel("store").unwrap().1.fault().is_none());
    for found in [
        program.find_kernel("broken"),
        program.resolve_kernel("broken", &[]),
        program.resolve_kernel("broken", &[Declared::UNKNOWN; 2]),
    ] {
        assert!(matches!(found, Err(Error::UnusableKernel { .. })));
        assert_fails(found, &["`broken`", "argument 1 (`out`)", "offset 4096"]);
    }
}

#[test]
fn a_bad_constructor_refuses_the_file() {
    let bytes = edited(
        &foreign("one_bad_kernel"),
        b"\xab.sgpr_count\x05",
        b"\xa5.kind\xd9\x04init",
    );
    // The edit is a byte short, which the next key takes up.
    let bytes = edited(&bytes, b"init\x05\xa7.symbol", b"init\xd9\x07.symbol");
    assert_fails(load(&bytes), &["kernel `broken`", "offset 4096"]);
}

#[test]
fn a_unit_with_no_usable_kernel_does_not_cost_the_others() {
    let bad = bundle(&[(GFX90A, &read("bad-images/no_kernarg_size.hsaco"))]);
    assert_fails(load(&bad), &["kernel `store`", "is missing"]);
    let good = read("code-objects/scalars_v5_names.hsaco");
    let id = format!("hipv4-amdgcn-amd-amdhsa--{}", load(&good).unwrap().target());
    let both = [bad, bundle(&[(&id, &good)])].concat();
    let objects: Vec<_> = Image::parse(&both).unwrap().code_objects().collect();
    let kernels = |index: usize| objects[index].as_ref().unwrap().kernels().len();
    assert!(kernels(0) == 0 && kernels(1) > 0);
}

#[test]
fn an_unknown_processor_is_taken_by_its_name() {
    let device = "gfx1400".parse().unwrap();
    let select = |bytes: &[u8]| Image::parse(bytes)?.select(&device);
    let unnamed = patched(&foreign("regular"), 48, &[0x7f]);
    assert_fails(select(&unnamed), &["processor 0x7f", "`amdhsa.target`"]);
    select(&bundle(&[("hipv4-amdgcn-amd-amdhsa--gfx1400", &unnamed)])).unwrap();

    let good = patched(&read("bad-images/src/good.hsaco"), 48, &[0x7f]);
    select(&edited(&good, b"--gfx90a", b"-gfx1400")).unwrap();
    assert_fails(
        select(&edited(&good, b"--gfx90a", b"-gfx1401")),
        &["only for gfx1401"],
    );
}

/// The numbers are those of LLVM's `elf-header-flags-mach.ll`; no compiler at hand has them.
#[test]
fn the_newest_processors_and_their_families_are_known() {
    for (machine, name, devices) in [
        (0x57, "gfx1154", &["gfx1154"][..]),
        (0x54, "gfx11-generic", &["gfx1154"]),
        (0x62, "gfx11-7-generic", &["gfx1170", "gfx1171", "gfx1172"]),
        (0x63, "gfx13-generic", &["gfx1310"]),
    ] {
        let bytes = patched(&foreign("regular"), 48, &[machine, 0, 0, 1]);
        let target = load(&bytes).unwrap().target().clone();
        assert_eq!(target.processor(), name);
        assert!(
            devices
                .iter()
                .all(|device| target.runs_on(&device.parse().unwrap()))
        );
        assert!(!target.runs_on(&"gfx1200".parse().unwrap()));
    }
}

#[test]
fn relocations_that_the_linker_keeps_are_passed_over() {
    let Some(clang) = Compiler::Clang19.or_skip() else {
        return;
    };
    let build = |options: &[&str]| {
        let source = clang
            .file(fixture("bad-images/src/good.hip"))
            .targets(["gfx90a"]);
        let bytes = source.options(options.iter().copied()).bare().bytes();
        let object = CodeObject::parse(&bytes).unwrap();
        (bytes.len(), object.layout().unwrap().relocations.clone())
    };
    let (plain, kept) = (build(&[]), build(&["-Xoffload-linker", "--emit-relocs"]));
    assert!(kept.0 > plain.0);
    assert_eq!(kept.1.len(), plain.1.len());
}

#[test]
fn kpack_is_named() {
    let archive = [&b"KPAK\x01\0\0\0\x40\0\0\0\0\0\0\0"[..], &[0; 64]].concat();
    assert_fails(load(&archive), &["kpack archive", "extract"]);

    // Splitting a library empties `.hip_fatbin`, and adds a section that names the archives.
    let library = read("code-objects/two_units_v5_host.so");
    let split = edited(&library, b".hipFatBinSegment\0", b".rocm_kpack_ref\0");
    assert_fails(load(&split), &["kpack archives", "`.kpack`"]);
}

#[test]
fn a_triton_kernel_requires_the_block_that_it_was_built_for() {
    let required = |name: &str| {
        let program = load(&read(name)).unwrap();
        let kernel = program.kernels().next().unwrap();
        kernel.required_workgroup_size
    };
    assert_eq!(
        required("code-objects/scale_v5_triton.hsaco"),
        Some([256, 1, 1])
    );
    assert_eq!(required("foreign/version_1_0.co"), None);
}
