//! Buffers with their range checks, loads into LDS, and loads and swaps across lanes.

use std::array;

use hip_rt_oracle::snippets::{LDS_BYTES, Registers, Snippets, get_bits};

use crate::snippets;

const UNTOUCHED: u32 = 0xa5a5_a5a5;
const WAIT: &str = "s_waitcnt 0";

/// Memory in which no byte is zero, and no word is like another.
fn memory() -> Vec<u8> {
    let mut rng = fastrand::Rng::with_seed(3);
    (0..4096).map(|_| rng.u8(1..)).collect()
}

fn word(memory: &[u8], at: usize) -> u32 {
    u32::from_le_bytes(memory[at..at + 4].try_into().unwrap())
}

/// Runs with `v0` and `v1` as `start` gives them for each lane.
fn run(
    snippets: &Snippets,
    index: usize,
    start: impl Fn(usize) -> [usize; 2],
) -> (Registers, Vec<u8>) {
    let mut registers = [[UNTOUCHED; 64]; 64];
    for (lane, registers) in registers.iter_mut().enumerate() {
        [registers[0], registers[1]] = start(lane).map(|it| it as u32);
    }
    let mut memory = memory();
    snippets.run(index, &mut registers, &mut memory).unwrap();
    (registers, memory)
}

/// Describes the memory in `s[24:27]`. With no `stride`, the pointer is copied whole.
fn descriptor(stride: Option<u32>, size: u32, flags: u32) -> String {
    let stride = stride.map_or(String::new(), |stride| {
        format!("s_pack_ll_b32_b16 s25, s25, {stride}\n")
    });
    format!("s_mov_b64 s[24:25], s[20:21]\n{stride}s_mov_b32 s26, {size}\ns_mov_b32 s27, {flags}\n")
}

#[test]
fn each_word_of_a_buffer_access_is_checked() {
    for (processor, lanes, raw, by_record) in [
        ("gfx90a", 64, 0x2_0000, 0x2_0000),
        ("gfx1030", 32, 0x3101_4000, 0x1101_4000),
        ("gfx1100", 32, 0x3100_4000, 0x1100_4000),
        ("gfx1201", 32, 0x3002_0000, 0x1002_0000),
    ] {
        let access = |descriptor: String, text: &str| {
            format!("{descriptor}s_mov_b32 s22, 8\nbuffer_{text}\n{WAIT}")
        };
        let bytes = "v[4:7], v0, s[24:27], s22 offen offset:4";
        let texts = [
            access(descriptor(None, 100, raw), &format!("load_dwordx4 {bytes}")),
            access(
                descriptor(Some(0), 100, raw),
                &format!("store_dwordx4 {bytes}"),
            ),
            access(
                descriptor(Some(0), 100, 0),
                &format!("load_dwordx4 {bytes}"),
            ),
            access(
                descriptor(Some(24), 9, by_record),
                "load_dword v4, v[0:1], s[24:27], s22 idxen offen offset:4",
            ),
        ];
        let Some(snippets) = snippets(processor, lanes, &texts) else {
            return;
        };
        // The first lane's offset wraps round to zero when the instruction's is added.
        let start = |lane: usize| [(lane * 16).wrapping_sub(4), 0];
        let (before, loaded) = (memory(), run(&snippets, 0, start).0);
        let (stored, unbound) = (run(&snippets, 1, start).1, run(&snippets, 2, start).0);
        let records = run(&snippets, 3, |lane| [lane, lane % 3 * 4]).0;
        for lane in 0..lanes {
            for index in 0..4 {
                let at = 8 + lane * 16 + index * 4;
                let old = word(&before, at);
                let expected = if at < 100 { (old, UNTOUCHED) } else { (0, old) };
                let actual = (loaded[lane][4 + index], word(&stored, at));
                assert_eq!(actual, expected, "{processor}, byte {at}");
                assert_eq!(unbound[lane][4 + index], 0);
            }
            let field = word(&before, 12 + lane * 24 + lane % 3 * 4);
            assert_eq!(records[lane][4], if lane < 9 { field } else { 0 });
        }
    }
}

#[test]
fn a_load_of_one_half_clears_the_other_only_with_ecc() {
    let text = format!("global_load_short_d16_hi v4, v0, s[20:21]\n{WAIT}");
    for (target, kept) in [
        ("gfx90a", 0),
        ("gfx90a:sramecc-", 0xa5a5),
        ("gfx1030", 0xa5a5),
    ] {
        let Some(snippets) = snippets(target, 64, &[&text]) else {
            return;
        };
        let (registers, memory) = run(&snippets, 0, |_| [0; 2]);
        assert_eq!(registers[0][4], word(&memory, 0) << 16 | kept, "{target}");
    }
}

#[test]
fn loads_go_straight_to_lds() {
    // The processor, the load, the bytes that it moves, and how far apart they land.
    for (processor, load, size, stride) in [
        (
            "gfx90a",
            "global_load_dword v0, s[20:21] offset:16 lds",
            4,
            4,
        ),
        (
            "gfx1030",
            "buffer_load_dword v0, s[24:27], 0 offen offset:16 lds",
            4,
            4,
        ),
        (
            "gfx942",
            "global_load_lds_ushort v0, s[20:21] offset:16",
            2,
            4,
        ),
        (
            "gfx950",
            "global_load_lds_dwordx3 v0, s[20:21] offset:16",
            12,
            16,
        ),
        (
            "gfx950",
            "buffer_load_dwordx4 v0, s[24:27], 0 offen offset:16 lds",
            16,
            16,
        ),
    ] {
        let limit = if load.starts_with("buffer") {
            1000
        } else {
            4096
        };
        let read = if stride == 4 { "b32 v4" } else { "b128 v[4:7]" };
        let text = format!(
            "{}s_mov_b32 m0, 32\n{load}\n{WAIT}\nds_read_{read}, v1\n{WAIT}",
            descriptor(Some(0), limit, 0x3102_7000)
        );
        let Some(snippets) = snippets(processor, 64, &[text]) else {
            return;
        };
        let (registers, memory) = run(&snippets, 0, |lane| [(63 - lane) * 20, 48 + lane * stride]);
        for (lane, registers) in registers.iter().enumerate() {
            for byte in 0..size.max(4) {
                let at = 16 + (63 - lane) * 20 + byte;
                let expected = if byte < size && at < limit as usize {
                    memory[at]
                } else {
                    0
                };
                let actual = get_bits(&registers[4..], byte * 8, 8);
                assert_eq!(actual, expected.into(), "{load}: lane {lane}");
            }
        }
    }
}

#[test]
fn past_the_end_of_lds_is_a_fault_or_as_on_hardware() {
    let text = format!("ds_write_b64 v0, v[2:3]\nds_read_b64 v[4:5], v0\n{WAIT}");
    let Some(mut snippets) = snippets("gfx90a", 64, &[text]) else {
        return;
    };
    let mut registers: Registers = array::from_fn(|lane| {
        let mut registers = [UNTOUCHED; 64];
        registers[0] = LDS_BYTES - 12 + lane as u32 * 8;
        registers
    });
    let error = snippets.run(0, &mut registers, &mut [0]).unwrap_err();
    assert!(error.to_string().contains("of LDS"), "{error}");

    snippets.check_lds = false;
    snippets.run(0, &mut registers, &mut [0]).unwrap();
    let read = [0, 1, 2].map(|lane| [registers[lane][4], registers[lane][5]]);
    assert_eq!(read, [[UNTOUCHED; 2], [UNTOUCHED, 0], [0; 2]]);
}

/// Lanes that load a row-major matrix in order get its columns.
#[test]
fn transposing_reads_of_lds() {
    let through_lds = |load| {
        format!(
            "global_load_dwordx4 v[8:11], v1, s[20:21]\n{WAIT}\nds_write_b128 v1, v[8:11]\n\
             ds_read_{load}, v0\n{WAIT}"
        )
    };
    for (load, bits, rows) in [
        ("b64_tr_b16 v[4:5]", 16, 4),
        ("b64_tr_b8 v[4:5]", 8, 8),
        ("b96_tr_b6 v[4:6]", 6, 16),
        ("b64_tr_b4 v[4:5]", 4, 16),
    ] {
        let Some(snippets) = snippets("gfx950", 64, &[through_lds(load)]) else {
            return;
        };
        let (registers, memory) = run(&snippets, 0, |lane| [lane * rows * bits / 8, lane * 16]);
        let memory: Vec<u32> = (0..1024).map(|index| word(&memory, index * 4)).collect();
        for (lane, registers) in registers.iter().enumerate() {
            for row in 0..rows {
                let element = (lane / 16 * rows + row) * 16 + lane % 16;
                let actual = get_bits(&registers[4..], row * bits, bits);
                assert_eq!(actual, get_bits(&memory, element * bits, bits), "{load}");
            }
        }
    }
}

/// With the addresses that hipBLASLt's kernels compute, a tile of 16 by 16 arrives as WMMA takes it.
#[test]
fn transposing_loads_of_global_memory() {
    for (lanes, load, bytes) in [
        (32, "b128 v[4:7]", 2),
        (32, "b64 v[4:5]", 1),
        (64, "b128 v[4:5]", 2),
        (64, "b64 v4", 1),
    ] {
        let text = format!("global_load_tr_{load}, v0, s[20:21]\n{WAIT}");
        let Some(snippets) = snippets("gfx1201", lanes, &[text]) else {
            return;
        };
        let (registers, memory) = run(&snippets, 0, |lane| {
            let (row, half) = match bytes {
                1 => (lane / 8 * 4 + lane % 4, lane >> 2 & 1),
                _ => (lane / 16 * 8 + lane % 8, lane >> 3 & 1),
            };
            [(row * 16 + half * 8) * bytes, 0]
        });
        for (lane, registers) in registers[..lanes].iter().enumerate() {
            let items = bytemuck::cast_slice::<u32, u8>(&registers[4..]).chunks(bytes);
            for (item, actual) in items.take(256 / lanes).enumerate() {
                let row = lane / 16 % 2 * 8 + lane / 32 * 4 + item;
                let expected = &memory[(row * 16 + lane % 16) * bytes..][..bytes];
                assert_eq!(actual, expected, "{load}: lane {lane}");
            }
        }
    }
}

#[test]
fn swizzles_that_rotate_or_reverse_bits() {
    // Each mode, and where the first eight lanes read. The last two are the manuals' examples.
    let cases = [
        (0xc020, [1, 2, 3, 4, 5, 6, 7, 8]),
        (0xc420, [31, 0, 1, 2, 3, 4, 5, 6]),
        (0xc430, [15, 0, 1, 2, 3, 4, 5, 6]),
        (0xc07c, [3, 0, 1, 2, 7, 4, 5, 6]),
        (0xe000, [0, 16, 8, 24, 4, 20, 12, 28]),
        (0xe010, [0, 8, 4, 12, 2, 10, 6, 14]),
    ];
    let texts = cases.map(|(mode, _)| format!("ds_swizzle_b32 v4, v0 offset:{mode}\n{WAIT}"));
    let Some(snippets) = snippets("gfx942", 64, &texts) else {
        return;
    };
    for (index, (mode, expected)) in cases.into_iter().enumerate() {
        let mut read = run(&snippets, index, |lane| [lane, 0]).0.map(|it| it[4]);
        assert_eq!(read[..8], expected, "{mode:#x}");
        assert_eq!(read[32..40], expected.map(|it| it + 32), "{mode:#x}");
        read.sort();
        assert!(read.into_iter().eq(0..64), "{mode:#x}");
    }
}

#[test]
fn swaps_of_rows_and_of_halves() {
    let texts = [
        "v_permlane16_swap_b32 v0, v1",
        "v_permlane32_swap_b32_e64 v0, v1",
    ];
    let Some(snippets) = snippets("gfx950", 64, &texts) else {
        return;
    };
    let expected = [
        [[0, 100, 32, 132], [16, 116, 48, 148]],
        [[0, 16, 100, 116], [32, 48, 132, 148]],
    ];
    for (index, starts) in expected.into_iter().enumerate() {
        let (registers, _) = run(&snippets, index, |lane| [lane, 100 + lane]);
        for (lane, registers) in registers.iter().enumerate() {
            let expected = starts.map(|rows| rows[lane / 16] + lane as u32 % 16);
            assert_eq!(registers[..2], expected);
        }
    }
}
