//! Each kernel of `tests/kernels/speed.hip`, and the scalar loop that does the same.

use std::hint::black_box;

use hip_rt_codeobj::Image;
use hip_rt_emu::{Arguments, Dispatch, Emulator, Gpu, Module, Slice};

use crate::Result;

const ELEMENTS: u32 = 1 << 24;
const SIDE: u32 = 256;

type Encoding = fn(&[f32]) -> Vec<u8>;

pub struct Workload {
    pub kernel: &'static str,
    grid: [u32; 3],
    block: [u32; 3],
    /// The length of each buffer. The last is the output.
    lengths: &'static [u32],
    /// The arguments after the buffers.
    scalars: &'static [u32],
    native: fn(&[Vec<f32>], &mut [f32]),
    /// Makes the kernel's inputs, in order, of the native loop's.
    encode: [Encoding; 2],
}

pub const WORKLOADS: [Workload; 5] = [
    Workload {
        kernel: "saxpy",
        grid: [ELEMENTS, 1, 1],
        block: [256, 1, 1],
        lengths: &[ELEMENTS; 2],
        scalars: &[ELEMENTS, 2f32.to_bits()],
        native: saxpy,
        encode: [singles; 2],
    },
    Workload {
        kernel: "sgemm",
        grid: [SIDE, SIDE, 1],
        block: [16, 16, 1],
        lengths: &[SIDE * SIDE; 3],
        scalars: &[SIDE],
        native: sgemm,
        encode: [singles; 2],
    },
    Workload {
        kernel: "reduce",
        grid: [ELEMENTS / 4, 1, 1],
        block: [256, 1, 1],
        lengths: &[ELEMENTS / 4, ELEMENTS / 4 / 256],
        scalars: &[ELEMENTS / 4],
        native: reduce,
        encode: [singles; 2],
    },
    Workload {
        kernel: "naive",
        grid: [SIDE, SIDE, 1],
        block: [16, 16, 1],
        lengths: &[SIDE * SIDE; 3],
        scalars: &[SIDE],
        native: sgemm,
        encode: [singles; 2],
    },
    Workload {
        kernel: "hgemm",
        grid: [SIDE / 64 * 256, SIDE / 64, 1],
        block: [256, 1, 1],
        lengths: &[SIDE * SIDE; 3],
        scalars: &[SIDE],
        native: sgemm,
        encode: [halves, transposed_halves],
    },
];

fn singles(numbers: &[f32]) -> Vec<u8> {
    bytemuck::cast_slice(numbers).to_vec()
}

fn halves(numbers: &[f32]) -> Vec<u8> {
    let bytes = |&number| half::f16::from_f32(number).to_le_bytes();
    numbers.iter().flat_map(bytes).collect()
}

fn transposed_halves(numbers: &[f32]) -> Vec<u8> {
    const N: usize = SIDE as usize;
    let element = |at| numbers[at % N * N + at / N];
    halves(&Vec::from_iter((0..N * N).map(element)))
}

fn saxpy(inputs: &[Vec<f32>], y: &mut [f32]) {
    for (x, y) in inputs[0].iter().zip(y) {
        *y += 2.0 * x;
        // Costs no instruction, but keeps the loop from being vectorised.
        black_box(());
    }
}

fn sgemm(inputs: &[Vec<f32>], c: &mut [f32]) {
    const N: usize = SIDE as usize;
    c.fill(0.0);
    for (row, c) in inputs[0].chunks(N).zip(c.chunks_mut(N)) {
        for (a, b) in row.iter().zip(inputs[1].chunks(N)) {
            for (b, c) in b.iter().zip(&mut *c) {
                *c += a * b;
                black_box(());
            }
        }
    }
}

fn reduce(inputs: &[Vec<f32>], sums: &mut [f32]) {
    for (block, sum) in inputs[0].chunks(256).zip(sums) {
        *sum = block.iter().sum();
    }
}

/// Small whole numbers, so that every order of adding them gives the same.
fn numbers(count: u32) -> Vec<f32> {
    (0..count).map(|at| (at % 7) as f32).collect()
}

/// A workload with its data in the host's memory.
pub struct Native {
    run: fn(&[Vec<f32>], &mut [f32]),
    inputs: Vec<Vec<f32>>,
    pub output: Vec<f32>,
}

impl Native {
    pub fn new(workload: &Workload) -> Self {
        let mut inputs: Vec<_> = workload.lengths.iter().copied().map(numbers).collect();
        Self {
            run: workload.native,
            output: inputs.pop().unwrap_or_default(),
            inputs,
        }
    }

    pub fn run(&mut self) {
        (self.run)(black_box(&self.inputs), black_box(&mut self.output));
    }
}

/// A workload with its data in an emulator.
pub struct Emulated<'a> {
    workload: &'a Workload,
    emulator: Emulator,
    module: Module,
    slices: Vec<Slice<'static>>,
    arguments: Vec<u8>,
}

impl<'a> Emulated<'a> {
    pub fn new(workload: &'a Workload, image: &[u8], target: &str) -> Result<Self> {
        let emulator = Emulator::new();
        let program = Image::parse(image)?.select(&target.parse()?)?;
        let module = emulator.load(&Gpu::new(target)?, &program.code_objects()[0])?;
        let (mut slices, mut arguments) = (Vec::new(), Vec::new());
        for (index, &length) in workload.lengths.iter().enumerate() {
            let is_output = index + 1 == workload.lengths.len();
            let bytes = match is_output {
                true => singles(&numbers(length)),
                false => workload.encode[index](&numbers(length)),
            };
            let address = emulator.memory().allocate(bytes.len() as u64)?;
            emulator.memory().write(address, &bytes)?;
            slices.push(Slice::new(address, bytes.len() as u64, is_output));
            arguments.extend(address.to_le_bytes());
        }
        arguments.extend(bytemuck::cast_slice(workload.scalars));
        Ok(Self {
            workload,
            emulator,
            module,
            slices,
            arguments,
        })
    }

    pub fn run(&self, adjust: impl FnOnce(&mut Dispatch<'_>)) -> Result {
        let Workload { grid, block, .. } = *self.workload;
        let kernel = (self.module.kernel(self.workload.kernel)).ok_or("no such kernel")?;
        let mut dispatch = Dispatch::new(kernel, grid, block, Arguments::Explicit(&self.arguments));
        (dispatch.slices, dispatch.confined, dispatch.threads) = (&self.slices, true, 1);
        adjust(&mut dispatch);
        self.emulator.run(&dispatch)?;
        Ok(())
    }

    pub fn output(&self) -> Result<Vec<f32>> {
        let slice = self.slices.last().ok_or("no output")?;
        let mut output = vec![0.0; slice.size as usize / 4];
        (self.emulator.memory()).read(slice.address, bytemuck::cast_slice_mut(&mut output))?;
        Ok(output)
    }
}
