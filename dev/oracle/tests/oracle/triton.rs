//! Kernels from Triton, whose code generator is not HIP's.

use bytemuck::{Pod, cast_slice, pod_read_unaligned};
use hip_rt_codeobj::Image;
use hip_rt_emu::Gpu;
use hip_rt_oracle::Loaded;
use hip_rt_oracle::disassembly::{self, OBJDUMP};
use hip_rt_oracle::numbers::Number;
use hip_rt_testkit::{fixture, program_or_skip};

/// Triton's default number of waves in a block.
const WAVES: u32 = 4;

const PROCESSORS: [&str; 6] = [
    "gfx90a", "gfx942", "gfx950", "gfx1100", "gfx1151", "gfx1201",
];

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
    for processor in PROCESSORS {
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

/// One of the kernels that `fixtures/triton/make.py` builds.
struct Fixture {
    loaded: Loaded,
    kernel: &'static str,
    processor: &'static str,
}

impl Fixture {
    fn new(name: &'static str, processor: &'static str) -> Self {
        Self {
            loaded: load(&format!("triton/{name}_{processor}.hsaco"), processor),
            kernel: name.split('_').next().unwrap(),
            processor,
        }
    }

    fn number(&self, name: &str) -> Number {
        Number::named(name, self.processor).unwrap()
    }

    fn upload(&self, ty: &str, values: &[f64]) -> u64 {
        let ty = self.number(ty);
        let bytes = |&value| ty.code(value).to_le_bytes().into_iter().take(ty.bits / 8);
        let bytes: Vec<u8> = values.iter().flat_map(bytes).collect();
        self.loaded.upload(&bytes).unwrap()
    }

    /// Runs with `inputs`, a result of `count` numbers, and `sizes` as its arguments.
    fn run(
        &self,
        programs: usize,
        inputs: &[u64],
        (ty, count): (&str, usize),
        sizes: &[usize],
    ) -> Vec<f64> {
        let (ty, loaded) = (self.number(ty), &self.loaded);
        let result = loaded.upload(&vec![0x55; count * ty.bits / 8]).unwrap();
        let mut arguments = cast_slice(&[inputs, &[result]].concat()).to_vec();
        arguments.extend(sizes.iter().flat_map(|&size| (size as u32).to_le_bytes()));
        arguments.resize(arguments.len().next_multiple_of(8) + 16, 0);
        let block = WAVES * Gpu::new(self.processor).unwrap().wave_size;
        let mut dispatch =
            (loaded.dispatch(self.kernel, programs as u32, block, &arguments)).unwrap();
        dispatch.dynamic_lds = 48 << 10;
        loaded.emulator.run(&dispatch).unwrap();
        let bytes = loaded.download(result, count * ty.bits / 8).unwrap();
        let code = |bytes: &[u8]| {
            bytes
                .iter()
                .rfold(0, |code, &byte| code << 8 | u64::from(byte))
        };
        bytes
            .chunks(ty.bits / 8)
            .map(|it| ty.value(code(it)))
            .collect()
    }
}

/// Whole numbers from -4 to 4, whose products add up exactly in any order.
fn small(seed: u64, count: usize) -> Vec<f64> {
    let mut rng = fastrand::Rng::with_seed(seed);
    (0..count).map(|_| rng.i8(-4..=4).into()).collect()
}

fn has_eight_bit_floats(processor: &str) -> bool {
    matches!(processor, "gfx942" | "gfx950" | "gfx1201")
}

#[test]
fn matrix_products_whose_tiles_overhang() {
    let (m, n, k) = (80, 48, 144);
    let (a, b) = (small(1, m * k), small(2, k * n));
    let element = |at: usize| {
        (0..k)
            .map(|term| a[at / n * k + term] * b[term * n + at % n])
            .sum()
    };
    let product: Vec<f64> = (0..m * n).map(element).collect();
    for processor in PROCESSORS {
        for (name, factor, result) in [
            ("matmul_f16", "f16", "f32"),
            ("matmul_i8", "i8", "i32"),
            ("matmul_fp8", "fp8", "f32"),
        ] {
            if factor != "fp8" || has_eight_bit_floats(processor) {
                let kernel = Fixture::new(name, processor);
                let inputs = [&a, &b].map(|values| kernel.upload(factor, values));
                let actual = kernel.run(2, &inputs, (result, m * n), &[m, n, k]);
                assert!(actual == product, "{name} on {processor}");
            }
        }
    }
}

#[test]
fn a_product_of_two_formats_with_scales() {
    let (side, depth) = (32, 128);
    let kernel = Fixture::new("scaled", "gfx950");
    let (a, b) = (small(1, side * depth), small(2, side * depth));
    let [a_powers, b_powers] = [3, 4].map(|seed| small(seed, side * depth / 32));
    let exponents =
        |powers: &[f64]| Vec::from_iter(powers.iter().map(|it| 127.0 + (it / 2.0).floor()));
    let [a_exponents, b_exponents] = [exponents(&a_powers), exponents(&b_powers)];
    let nibble = |value| kernel.number("fp4").code(value) as f64;
    let pairs = Vec::from_iter(
        b.chunks(2)
            .map(|pair| nibble(pair[0]) + nibble(pair[1]) * 16.0),
    );
    let inputs = [
        ("fp8", &a),
        ("i8", &a_exponents),
        ("i8", &pairs),
        ("i8", &b_exponents),
    ];
    let inputs = inputs.map(|(ty, values)| kernel.upload(ty, values));
    let actual = kernel.run(1, &inputs, ("f32", side * side), &[]);
    for (at, actual) in actual.into_iter().enumerate() {
        let term = |k: usize| {
            let (left, right) = (at / side * depth + k, at % side * depth + k);
            a[left] * b[right] * (a_exponents[left / 32] + b_exponents[right / 32] - 254.0).exp2()
        };
        assert_eq!(actual, (0..depth).map(term).sum::<f64>(), "element {at}");
    }
}

#[test]
fn causal_attention() {
    let (n, width) = (96, 32);
    let [q, k, v] =
        [1, 2, 3].map(|seed| Vec::from_iter(small(seed, n * width).iter().map(|it| it / 4.0)));
    let mut expected = Vec::new();
    for (row, query) in q.chunks(width).enumerate() {
        let weight = |key: &[f64]| (query.iter().zip(key).map(|(a, b)| a * b).sum::<f64>()).exp();
        let weights: Vec<f64> = k.chunks(width).take(row + 1).map(weight).collect();
        expected.extend((0..width).map(|column| {
            let terms = weights.iter().zip(v.chunks(width));
            terms
                .map(|(weight, value)| weight * value[column])
                .sum::<f64>()
                / weights.iter().sum::<f64>()
        }));
    }
    for processor in PROCESSORS {
        let kernel = Fixture::new("attention", processor);
        let inputs = [&q, &k, &v].map(|values| kernel.upload("bf16", values));
        let actual = kernel.run(n / 32, &inputs, ("f32", n * width), &[n]);
        // The kernel rounds its weights to eight bits.
        let close = (actual.iter().zip(&expected)).all(|(a, b)| (a - b).abs() < 1.0 / 256.0);
        assert!(close, "{processor}");
    }
}

#[test]
fn a_layer_norm_whose_cast_saturates() {
    let n = 496;
    let (x, gain) = (
        small(1, n),
        Vec::from_iter(small(2, n).iter().map(|it| it * 90.0)),
    );
    let mean = x.iter().sum::<f64>() / n as f64;
    let variance = x.iter().map(|x| (x - mean).powi(2)).sum::<f64>() / n as f64;
    for processor in PROCESSORS {
        let (ty, greatest) = match processor {
            "gfx942" => ("fp8", 240.0),
            _ if has_eight_bit_floats(processor) => ("fp8", 448.0),
            _ => ("f16", 65504.0),
        };
        let kernel = Fixture::new("norm", processor);
        let inputs = [kernel.upload("f16", &x), kernel.upload("f32", &gain)];
        let (actual, ty) = (kernel.run(1, &inputs, (ty, n), &[n]), kernel.number(ty));
        for ((actual, x), gain) in actual.into_iter().zip(&x).zip(&gain) {
            let exact = ((x - mean) / (variance + 1e-5).sqrt() * gain).clamp(-greatest, greatest);
            assert_eq!(actual, ty.value(ty.code(exact)), "{processor}");
        }
    }
}
