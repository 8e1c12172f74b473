//! Each rule refuses its fault and names it, and what cannot hurt is taken.

use hip_rt_codeobj::{CodeObject, Declared, Error};

use crate::support::{assert_fails, load, patched, position, read};

fn good() -> Vec<u8> {
    read("bad-images/src/good.hsaco")
}

#[test]
fn bad_images_are_refused_by_name() {
    let check = |bytes: &[u8]| load(bytes)?.check_no_constructors();
    check(&good()).unwrap();
    let cases: [(&str, &[&str]); 9] = [
        (
            "constructor",
            &["kernel `amdgcn.device.", "`unsafe` loader"],
        ),
        ("bss_past_end", &["section `.bss`"]),
        ("global_too_large", &["symbol `counter`"]),
        ("relocation_outside", &["relocation 0"]),
        ("symbol_not_descriptor", &["kernel `store`", "`.symbol`"]),
        (
            "no_kernarg_size",
            &["kernel `store`", "`.kernarg_segment_size`"],
        ),
        ("argument_not_a_map", &["kernel `store`", "argument 1"]),
        ("argument_past_kernarg", &["kernel `store`", "argument 1"]),
        (
            "hidden_over_pointer",
            &[
                "kernel `store`",
                "argument 0",
                "argument 2",
                "hidden_global_offset_x",
            ],
        ),
    ];
    for (name, words) in cases {
        assert_fails(check(&read(&format!("bad-images/{name}.hsaco"))), words);
    }
}

/// Offsets in `good.hsaco`, from `llvm-readelf`.
const fn segment(index: usize) -> usize {
    64 + 56 * index
}

const fn section(index: usize) -> usize {
    0xec8 + 64 * index
}

const fn dynamic_symbol(index: usize) -> usize {
    0x5b8 + 24 * index
}

const RELOCATION: usize = 0x6d8;
const DESCRIPTOR: usize = 0x700;
const SYMTAB: usize = 0xd78;

#[test]
fn faults_in_the_elf_are_refused() {
    let counter_as_cursor = good()[dynamic_symbol(2)..][..4].to_vec();
    let cases: &[(usize, &[u8], &str)] = &[
        (4, &[1], "not 64-bit"),
        (7, &[65], "OS ABI 65"),
        (8, &[1], "version 3 is not supported"),
        (8, &[5], "version 7 is not supported"),
        (16, &[1], "not linked"),
        (32, &[68], "segment table is not 8-aligned"),
        (54, &[55], "entries of 55 bytes"),
        (56, &[0], "segment table is empty"),
        (62, &[16], "section names"),
        (segment(1) + 16, &[8], "not at address 0"),
        (segment(2) + 17, &[0], "segment 2 overlaps"),
        (segment(4) + 40, &[8], "larger in the file"),
        (segment(4) + 45, &[1], "loaded size"),
        (segment(2) + 4, &[4], "executable segment"),
        (segment(8) + 32, &[0x78], "a note is cut off"),
        (section(8), &[0xff], "section 8: its name"),
        (
            section(8) + 17,
            &[0x99],
            "`.text` lies in no loadable segment",
        ),
        (
            section(10) + 16,
            &[0x34],
            "`.data` and its segment disagree",
        ),
        (section(12) + 4, &[0], "section 12 is null"),
        (section(11) + 24, &[0xd0, 0x0e], "goes on after `.bss`"),
        (section(2) + 40, &[99], "does not link to a string table"),
        (section(2) + 40, &[8], "does not link to a string table"),
        (section(2) + 56, &[16], "24-byte entries"),
        (section(6) + 4, &[9], "not of type RELA"),
        (
            section(6) + 40,
            &[13],
            "does not link to the dynamic symbols",
        ),
        (0x6b0 + 0x25, b"x", "does not end in NUL"),
        (
            dynamic_symbol(4) + 6,
            &[77],
            "`counter` is in a section that does not exist",
        ),
        (dynamic_symbol(4), &counter_as_cursor, "defined twice"),
        (SYMTAB + 24 * 5 + 16, &[2], "disagree on `counter`"),
        (RELOCATION + 8, &[4], "its type is 4"),
        (RELOCATION + 8, &[3], "undefined symbol"),
        (RELOCATION + 12, &[6], "its symbol does not exist"),
        (RELOCATION, &[0x7c], "in no segment"),
        (0x238 + 5, &[0x10], "a note is cut off"),
        (0x238 + 8, &[31], "no metadata note"),
        (
            DESCRIPTOR + 4,
            &[4],
            "`.private_segment_fixed_size` is 0, but the descriptor says 4",
        ),
        (DESCRIPTOR + 16, &[4], "entry point"),
    ];
    for &(offset, new, fault) in cases {
        assert_fails(CodeObject::parse(&patched(&good(), offset, new)), &[fault]);
    }
}

/// `good.hsaco` with the first `old` in its metadata replaced by `new`, which is as long.
fn edited(old: &[u8], new: &[u8]) -> Vec<u8> {
    assert_eq!(old.len(), new.len());
    patched(&good(), position(&good(), old), new)
}

#[test]
fn faults_in_the_metadata_are_refused() {
    let cases: &[(&[u8], &[u8], &str)] = &[
        (
            b"version\x92\x01\x01",
            b"version\x92\x02\x00",
            "`amdhsa.version` is [2, 0]",
        ),
        (
            b"\xadamdhsa.target\xb9amdgcn",
            b"\xa7Kernels\xbfxxxxxxamdgcn",
            "`Kernels` key",
        ),
        (
            b"\xab.vgpr_count\x02",
            b"\xa7.symbol\xa4abcd",
            "`.symbol` is repeated",
        ),
        (
            b"_size\x48",
            b"_size\xa0",
            "`.kernarg_segment_size` is not an integer",
        ),
        (
            b"_size\x48",
            b"_size\xff",
            "`.kernarg_segment_size` is not an integer",
        ),
        (
            b"\xb1.sgpr_spill_count\x00",
            b"\xb1.sgpr_spill_count\xc1",
            "the reserved type",
        ),
        (
            b"\xb1.sgpr_spill_count\x00",
            b"\xa5.kind\xacinitializers",
            "`.kind` is not",
        ),
        (
            b"_size\x00\xab.sgpr_count",
            b"_size\xcf\0\0\0\x01\0\0\0\x08\xa3pad",
            "`.private_segment_fixed_size` is not an integer",
        ),
        (
            b"\xb3.uses_dynamic_stack\xc2\xab.vgpr_count",
            b"\xb6.device_enqueue_symbol\x00\xa8.ignored",
            "`.device_enqueue_symbol`",
        ),
        (
            b"\xb6.kernarg_segment_align\x08\xb5.kernarg_segment_size\x48\xb8.max_flat_workgroup_size\xcd\x04\x00",
            b"\xb6.kernarg_segment_align\xcc\xc0\xb5.kernarg_segment_size\x48\xb8.max_flat_workgroup_size\xcc\x40",
            "not a power of two",
        ),
        (
            b"\xcd\x04\x00",
            b"\xcd\x00\x00",
            "`.max_flat_workgroup_size` is 0",
        ),
        (
            b".private_segment_fixed",
            b".private_segment_mixed",
            "`.private_segment_fixed_size` is missing",
        ),
        (b"store.kd", b"st\0re.kd", "without NUL"),
        (b".size\x04", b".size\x00", "its size is zero"),
        (b".size\x08", b".size\x04", "it is a pointer"),
        (b".offset\x08", b".offset\x04", "overlaps argument 0"),
        (b".offset\x00", b".offset\x40", "precedes argument 0"),
        (b".offset\x00", b".offset\x02", "it is a pointer"),
        (
            b".offset\x10\xa5.size\x08",
            b".offset\x10\xa5.size\x10",
            "it is hidden, but takes 16",
        ),
        (b"by_value", b"by_magic", "not a known kind"),
    ];
    for (old, new, fault) in cases {
        assert_fails(CodeObject::parse(&edited(old, new)), &[fault]);
    }
}

#[test]
fn what_cannot_hurt_is_taken() {
    let in_the_elf: &[(&str, usize, &[u8])] = &[
        ("an odd segment alignment", segment(1) + 48, &[3]),
        ("an odd section alignment", section(8) + 48, &[3]),
        ("a relocation in read-only memory", segment(4) + 4, &[4]),
        ("sections that overlap", section(12) + 24, &[0x38]),
        ("a link that nothing follows", section(12) + 40, &[99]),
        (
            "a function longer than its section",
            dynamic_symbol(1) + 18,
            &[1],
        ),
        (
            "a local variable outside its section",
            SYMTAB + 24 + 4,
            &[1],
        ),
        ("a name that is not UTF-8", 0xe97, &[0xff]),
        ("notes that no segment covers", segment(8), &[0]),
        ("another LDS size in the descriptor", DESCRIPTOR, &[4]),
        (
            "another kernarg size in the descriptor",
            DESCRIPTOR + 8,
            &[80],
        ),
    ];
    let in_the_metadata: &[(&str, &[u8], &[u8])] = &[
        (
            "version 1.0",
            b"version\x92\x01\x01",
            b"version\x92\x01\x00",
        ),
        ("another target", b"--gfx90a", b"--gfx942"),
        ("a small, odd alignment", b"_align\x08", b"_align\x0c"),
        ("too many threads", b"\xcd\x04\x00", b"\xcd\x08\x00"),
        (
            "no wave size",
            b".wavefront_size\x40",
            b".wavefront_size\x00",
        ),
        ("a repeated count", b".vgpr_count", b".sgpr_count"),
        (
            "a language that is not text",
            b"\xb1.vgpr_spill_count\x00",
            b"\xa9.language\xa8Open\xff\0 C",
        ),
        (
            "an unaligned hidden argument",
            b".offset\x10",
            b".offset\x0c",
        ),
        (
            "an extension",
            b"\xb1.sgpr_spill_count\x00",
            b"\xac.sgpr_spill_\xd6\x01\0\0\0\0",
        ),
    ];
    let files = (in_the_elf.iter())
        .map(|&(quirk, offset, new)| (quirk, patched(&good(), offset, new)))
        .chain((in_the_metadata.iter()).map(|&(quirk, old, new)| (quirk, edited(old, new))));
    let seen = |object: &CodeObject| {
        let kernel = &object.kernels()[0];
        let sizes = [
            kernel.kernarg_size,
            kernel.group_segment_size,
            kernel.max_flat_workgroup_size,
            kernel.wavefront_size,
        ];
        let memory = object.layout().unwrap().link(1 << 20).unwrap();
        let variables = memory[0x3d30..].to_vec();
        (
            object.target().clone(),
            kernel.args.clone(),
            sizes,
            variables,
        )
    };
    let expected = seen(&CodeObject::parse(&good()).unwrap());
    for (quirk, bytes) in files {
        let object = CodeObject::parse(&bytes).unwrap_or_else(|error| panic!("{quirk}: {error}"));
        assert_eq!(seen(&object), expected, "{quirk}");
    }
}

#[test]
fn deep_metadata_is_refused() {
    let start = position(&good(), b"amdhsa.kernels") + "amdhsa.kernels".len();
    let error = CodeObject::parse(&patched(&good(), start, &[0x91; 200])).unwrap_err();
    assert!(matches!(error, Error::Limit { limit: 64, .. }), "{error}");
}

#[test]
fn a_required_workgroup_size_is_reported() {
    let bytes = edited(
        b"\xb3.uses_dynamic_stack\xc2\xab.vgpr_count",
        b"\xb4.reqd_workgroup_size\x93\x20\x02\x01\xa7.ignore",
    );
    assert_eq!(
        CodeObject::parse(&bytes).unwrap().kernels()[0].required_workgroup_size,
        Some([32, 2, 1])
    );
}

#[test]
fn a_sampler_is_listed_but_cannot_be_passed() {
    let object = CodeObject::parse(&edited(b"\xa8by_value", b"\xd9\x07sampler")).unwrap();
    let mismatches = object.kernels()[0].check(&[Declared::UNKNOWN; 2]);
    assert_fails(
        mismatches.map_err(|mut all| all.remove(0)),
        &["argument 1", "`sampler`"],
    );
}
