//! Runs one source on the host and on the emulator, and compares what its kernels record.
//!
//! `kernels/include/twin.h` says how such a source is written.

use std::fs::{self, File};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use hip_rt_codeobj::CodeObject;
use hip_rt_emu::Slice;
use hip_rt_testkit::Compiler;

use crate::inputs::inputs;
use crate::{HostProgram, Loaded, Variant, disassembly, kernels};

const BLOCKS: u32 = 2;
const BLOCK: u32 = 128;
const THREADS: usize = (BLOCKS * BLOCK) as usize;
const WORK_BYTES: usize = 1 << 17;

/// The compiler of host builds.
pub const HOST_COMPILER: Compiler = Compiler::Clang22;

/// Options for both builds, which leave each operation one possible result.
const STRICT: [&str; 4] = [
    "-std=c++17",
    "-ffp-contract=off",
    "-fno-strict-aliasing",
    "-w",
];

/// A source, with the results of its host build.
#[derive(Debug)]
pub struct Twin {
    source: String,
    seed: u64,
    inputs: Vec<u8>,
    /// For waves of 32 and of 64 lanes.
    expected: [Vec<Expected>; 2],
}

/// What one kernel recorded on the host: a row of [`THREADS`] records for each check.
#[derive(Debug)]
struct Expected {
    kernel: String,
    records: Vec<Record>,
}

#[derive(Debug)]
struct Record {
    value: u64,
    line: u32,
    tolerance: u32,
}

impl Twin {
    /// Builds and runs `source` on the host, where undefined behaviour traps. The seed chooses
    /// the inputs, and the order in which the emulator will run waves.
    pub fn new(source: String, seed: u64) -> Result<Self> {
        let folder = tempfile::tempdir()?;
        let [file, input] = ["twin.cpp", "inputs"].map(|name| folder.path().join(name));
        let inputs = inputs(seed, BLOCKS * BLOCK);
        fs::write(&file, &source)?;
        fs::write(&input, &inputs)?;
        let program = HostProgram::build(
            Command::new(HOST_COMPILER.program())
                .args(STRICT)
                .args(["-fsanitize=undefined", "-fsanitize-trap=all"])
                .args(["-Xclang", "-ffloat16-excess-precision=none", "-I"])
                .args([&kernels("include"), &kernels("include/host.cpp"), &file]),
        )?;
        let run = |wave| {
            let input = File::open(&input)?;
            parse(&program.run(|command| command.arg(wave).stdin(input))?)
        };
        let expected = [run("32")?, run("64")?];
        Ok(Self {
            source,
            seed,
            inputs,
            expected,
        })
    }

    /// The source.
    pub fn source(&self) -> &str {
        &self.source
    }

    /// The options with which to compile it for a GPU, including those on its `// options:` line.
    pub fn options(&self) -> Vec<String> {
        let own = self
            .source
            .lines()
            .filter_map(|line| line.strip_prefix("// options:"));
        let options = STRICT
            .into_iter()
            .chain(own.flat_map(str::split_whitespace));
        let mut options: Vec<String> = options.map(String::from).collect();
        options.push(format!("-I{}", kernels("include").display()));
        options.push("-fno-crash-diagnostics".into());
        if !self.source.contains("WITH_HIP") {
            options.push("-nogpuinc".into());
        }
        options
    }

    /// Compiles the source as `variant`, and [`check`](Self::check)s the code.
    pub fn compile_and_check(&self, variant: Variant) -> Result<()> {
        let code = variant.compile(&self.source, &self.options());
        code.and_then(|code| self.check(variant, &code))
            .context(variant)
    }

    /// Fails unless `code` decodes as LLVM says, and each of its kernels agrees with the host.
    pub fn check(&self, variant: Variant, code: &CodeObject) -> Result<()> {
        // The race detector runs instructions by a way of its own. Each way needs fresh globals.
        let load = || Loaded::new(variant.processor(), code);
        let (plain, watched) = (load()?, load()?);
        let expected = &self.expected[usize::from(variant.wave == 64)];
        let outcomes = (expected.iter())
            .flat_map(|it| [self.run(&plain, it, false), self.run(&watched, it, true)]);
        let failures: Vec<String> =
            (outcomes.chain([disassembly::check(variant.processor(), code).map(drop)]))
                .filter_map(|outcome| Some(format!("{:#}", outcome.err()?)))
                .collect();
        ensure!(failures.is_empty(), "\n{}", failures.join("\n"));
        Ok(())
    }

    fn run(&self, loaded: &Loaded, expected: &Expected, check_races: bool) -> Result<()> {
        let size = expected.records.len() * 8;
        let buffers = [
            (&self.inputs, false),
            (&vec![0; size], true),
            (&vec![0; WORK_BYTES * BLOCKS as usize], true),
        ];
        let mut slices = Vec::new();
        for (bytes, writable) in buffers {
            slices.push(Slice::new(
                loaded.upload(bytes)?,
                bytes.len() as u64,
                writable,
            ));
        }
        let arguments: Vec<u8> = slices
            .iter()
            .flat_map(|it| it.address.to_le_bytes())
            .collect();
        let mut dispatch = loaded.dispatch(&expected.kernel, BLOCKS, BLOCK, &arguments)?;
        // The kernels are correct, so any report from the checker is a false one.
        (dispatch.slices, dispatch.confined) = (&slices, true);
        (dispatch.seed, dispatch.check_races) = (self.seed, check_races);
        loaded.emulator.run(&dispatch)?;

        let actual = loaded.download(slices[1].address, size)?;
        let rows = expected
            .records
            .chunks(THREADS)
            .zip(actual.as_chunks().0.chunks(THREADS));
        let differences: Vec<String> = rows
            .filter_map(|(expected, actual)| self.compare(expected, actual))
            .take(12)
            .collect();
        ensure!(
            differences.is_empty(),
            "kernel `{}`:\n{}",
            expected.kernel,
            differences.join("\n")
        );
        Ok(())
    }

    /// Describes how one row differs, if it does.
    fn compare(&self, expected: &[Record], actual: &[[u8; 8]]) -> Option<String> {
        let actual = actual.iter().copied().map(u64::from_le_bytes);
        let mut wrong =
            (expected.iter().zip(actual).enumerate()).filter(|(_, (record, actual))| {
                actual.abs_diff(record.value) > record.tolerance.into()
            });
        let (thread, (Record { value, line, .. }, actual)) = wrong.next()?;
        let text = self.source.lines().nth(line.saturating_sub(1) as usize);
        Some(format!(
            "  line {line}, thread {thread} and {} more: {actual:#x}, but {value:#x} on the host: {:.100}",
            wrong.count(),
            text.unwrap_or_default().trim(),
        ))
    }
}

/// Reads what `host.cpp` writes.
fn parse(mut bytes: &[u8]) -> Result<Vec<Expected>> {
    let mut kernels = Vec::new();
    while let Some((name, rest)) = bytes.split_first_chunk::<64>() {
        let kernel = str::from_utf8(name)?.trim_end_matches('\0').to_owned();
        let (count, rest) = rest.split_first_chunk().context("no count")?;
        let records;
        (records, bytes) = rest.split_at(usize::from_le_bytes(*count) * 16);
        ensure!(!records.is_empty(), "kernel `{kernel}` checks nothing");
        let records = records.as_chunks().0.iter().map(|record| {
            let record = u128::from_le_bytes(*record);
            Record {
                value: record as u64,
                line: (record >> 64) as u32,
                tolerance: (record >> 96) as u32,
            }
        });
        kernels.push(Expected {
            kernel,
            records: records.collect(),
        });
    }
    ensure!(!kernels.is_empty(), "the source has no kernel");
    Ok(kernels)
}
