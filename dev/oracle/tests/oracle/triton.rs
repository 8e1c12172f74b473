//! Kernels from Triton, whose code generator is not HIP's.

use bytemuck::{Pod, cast_slice, pod_read_unaligned};
use hip_rt_codeobj::Image;
use hip_rt_emu::Gpu;
use hip_rt_oracle::Loaded;
use hip_rt_oracle::disassembly::{self, OBJDUMP};
use hip_rt_testkit::{fixture, program_or_skip};

/// Triton's default number of waves in a block.
const WAVES: u32 = 4;

fn load(file: &str, processor: &str) -> Loaded {
    let program = Image::open(fixture(file))
        .unwrap()
        .select(&processor.parse().unwrap())
        .unwrap();
    let code = &program.code_objects()[0];
    if program_or_skip(OBJDUMP).is_some() {
        disassembly::check(processor, code).unwrap();
    }
    Loaded::new(processor, code).unwrap()
}

fn download<T: Pod>(loaded: &Loaded, address: u64, count: usize) -> Vec<T> {
    let bytes = loaded.download(address, count * size_of::<T>()).unwrap();
    bytes
        .chunks(size_of::<T>())
        .map(pod_read_unaligned)
        .collect()
}

#[test]
fn a_masked_scale_with_preloaded_arguments() {
    let loaded = load("code-objects/scale_v5_triton.hsaco", "gfx942");
    let (count, factor) = (2500, -1.7f32);
    let x: Vec<f32> = (0..count).map(|at| at as f32 / 3.0).collect();
    let [from, to] = [(); 2].map(|()| loaded.upload(cast_slice(&x)).unwrap());
    // Triton adds two pointers to scratch space, which this kernel does not use.
    let arguments = [
        from,
        to,
        u64::from(factor.to_bits()) << 32 | count as u64,
        0,
        0,
    ];
    let dispatch = loaded.dispatch("scale", 3, WAVES * 64, cast_slice(&arguments));
    loaded.emulator.run(&dispatch.unwrap()).unwrap();
    assert_eq!(
        download::<f32>(&loaded, to, count),
        Vec::from_iter(x.iter().map(|x| x * factor))
    );
}

#[test]
fn softmax_scans_and_reductions() {
    const ROWS: usize = 3;
    const COLUMNS: usize = 777;
    let mut rng = fastrand::Rng::with_seed(1);
    let x: Vec<f32> = (0..ROWS * COLUMNS)
        .map(|_| rng.f32() * 30.0 - 10.0)
        .collect();
    for processor in ["gfx90a", "gfx942", "gfx1100", "gfx1201"] {
        let loaded = load(&format!("triton/rows_{processor}.hsaco"), processor);
        let zeros = |count| loaded.upload(&vec![0; count * 4]).unwrap();
        let [softmax, sums, greatest, total] = [x.len(), x.len(), ROWS, 1].map(zeros);
        let arguments = [
            loaded.upload(cast_slice(&x)).unwrap(),
            softmax,
            sums,
            greatest,
            total,
            COLUMNS as u64,
            0,
            0,
        ];
        let block = WAVES * Gpu::new(processor).unwrap().wave_size;
        let mut dispatch = loaded
            .dispatch("rows", ROWS as u32, block, cast_slice(&arguments))
            .unwrap();
        dispatch.dynamic_lds = 4096;
        loaded.emulator.run(&dispatch).unwrap();

        let softmax = download::<f32>(&loaded, softmax, x.len());
        let sums = download::<i32>(&loaded, sums, x.len());
        let greatest = download::<u32>(&loaded, greatest, ROWS);
        for (row, values) in x.chunks(COLUMNS).enumerate() {
            let weight: f64 = values.iter().map(|&value| f64::from(value).exp()).sum();
            let mut sum = 0;
            for (at, &value) in (row * COLUMNS..).zip(values) {
                sum += value as i32;
                assert_eq!(sums[at], sum, "{processor}, sum {at}");
                let ratio = f64::from(softmax[at]) * weight / f64::from(value).exp();
                assert!((ratio - 1.0).abs() < 1e-5, "{processor}, softmax {at}");
                assert!(
                    value <= values[greatest[row] as usize],
                    "{processor}, row {row}"
                );
            }
        }
        assert_eq!(
            download::<i32>(&loaded, total, 1),
            [x.iter().map(|&x| x as i32).sum()]
        );
    }
}
