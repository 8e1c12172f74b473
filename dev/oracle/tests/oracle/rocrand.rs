//! Debian's librocrand, through libamdhip64 5.2 and the stand-in.

use std::f64::consts::TAU;
use std::path::Path;
use std::process::Command;

use hip_rt_codeobj::Image;
use hip_rt_oracle::disassembly::{OBJDUMP, check_image};
use hip_rt_oracle::twin::HOST_COMPILER;
use hip_rt_oracle::{HostProgram, kernels};
use hip_rt_testkit::{Stack, program_or_skip, skip};

const SEED: u64 = 0x1234_5678_9abc_def0;
const COUNT: usize = 50_002;

fn library() -> Option<&'static Path> {
    let library = Path::new("/usr/lib/x86_64-linux-gnu/librocrand.so");
    if !library.is_file() {
        skip("rocRAND is not installed; `cargo xtask setup` installs it");
    }
    library.is_file().then_some(library)
}

/// Philox4x32-10, as Salmon, Moraes, Dror and Shaw define it.
fn philox(mut counter: [u32; 4], mut key: [u32; 2]) -> [u32; 4] {
    for _ in 0..10 {
        let [a, b, c, d] = counter;
        let (first, second) = (u64::from(a) * 0xd251_1f53, u64::from(c) * 0xcd9e_8d57);
        counter = [
            (second >> 32) as u32 ^ b ^ key[0],
            second as u32,
            (first >> 32) as u32 ^ d ^ key[1],
            first as u32,
        ];
        key = [
            key[0].wrapping_add(0x9e37_79b9),
            key[1].wrapping_add(0xbb67_ae85),
        ];
    }
    counter
}

#[test]
fn our_philox_gives_the_published_answers() {
    assert_eq!(
        philox([0; 4], [0; 2]),
        [0x6627_e8d5, 0xe169_c58d, 0xbc57_ac4c, 0x9b00_dbd8]
    );
    assert_eq!(
        philox([!0; 4], [!0; 2]),
        [0x408f_276d, 0x41c8_3b0e, 0xa20b_c7c6, 0x6d54_51fd]
    );
}

#[test]
fn its_numbers_are_those_of_philox_and_sobol() {
    let (Some(library), Some(stack), Some(compiler)) =
        (library(), Stack::Hip5_2.or_skip(), HOST_COMPILER.or_skip())
    else {
        return;
    };
    let mut build = Command::new(compiler.program());
    build.args([&kernels("rocrand.cpp"), library, &stack.library()]);
    let program = HostProgram::build(&mut build).unwrap();

    for device in 0..2 {
        let arguments = [device, SEED, COUNT as u64].map(|number| number.to_string());
        let bytes = program
            .run(|command| stack.configure(command, "gfx90a,gfx1030").args(arguments))
            .unwrap();
        let words: Vec<u32> = bytes.chunks(4).map(bytemuck::pod_read_unaligned).collect();
        assert_eq!(words.len(), 4 * COUNT);
        check_runs([0, 1, 2, 3].map(|run| &words[run * COUNT..][..COUNT]));
    }
}

fn check_runs([integers, uniform, normal, sobol]: [&[u32]; 4]) {
    let key = [SEED as u32, (SEED >> 32) as u32];
    let expected: Vec<u32> = (0..)
        .flat_map(|block| philox([block, 0, 0, 0], key))
        .take(COUNT)
        .collect();
    let unit = |word: u32| (word as f32).mul_add(0.5f32.powi(32), 0.5f32.powi(32));
    for at in 0..COUNT {
        assert_eq!(integers[at], expected[at], "integer {at}");
        assert_eq!(
            f32::from_bits(uniform[at]),
            unit(expected[at]),
            "uniform {at}"
        );

        // The Box-Muller transform of each pair.
        let radius = (-2.0 * f64::from(unit(expected[at & !1])).ln()).sqrt();
        let angle = f64::from(unit(expected[at | 1])) * TAU;
        let exact = radius
            * if at % 2 == 0 {
                angle.sin()
            } else {
                angle.cos()
            };
        assert!(
            (f64::from(f32::from_bits(normal[at])) - exact).abs() < 1e-5,
            "normal {at}"
        );

        // Sobol's first dimension is the Gray code, mirrored.
        assert_eq!(
            sobol[at],
            ((at ^ at >> 1) as u32).reverse_bits(),
            "Sobol {at}"
        );
    }
}

#[test]
fn all_of_it_decodes_as_llvm_says() {
    let (Some(library), Some(_)) = (library(), program_or_skip(OBJDUMP)) else {
        return;
    };
    let instructions = check_image(&Image::open(library).unwrap()).unwrap();
    assert!(instructions > 50_000, "only {instructions} instructions");
}
