//! Says how many of the kernels in some files the emulator models whole, and what the rest need.
//!
//! ```text
//! cargo run --release -p hip-rt-oracle --bin coverage -- FILE...
//! ```

use std::collections::{BTreeMap, BTreeSet};
use std::env;

use anyhow::{Context, Result, ensure};
use hip_rt_codeobj::{CodeObject, Image};
use hip_rt_emu::{Gpu, Listing};
use rustc_hash::FxHashSet;

/// The longest instruction, in bytes.
const LONGEST: usize = 16;

#[derive(Default)]
struct Tally {
    kernels: usize,
    modelled: usize,
    /// How many kernels hold each thing that is not modelled.
    lacking: BTreeMap<String, usize>,
    /// Instructions that are modelled, for waves of 32 and of 64. Most come many times.
    known: [FxHashSet<Box<[u8]>>; 2],
}

fn main() -> Result<()> {
    let files: Vec<_> = env::args_os().skip(1).collect();
    ensure!(!files.is_empty(), "usage: coverage FILE...");
    let mut tallies = BTreeMap::<_, Tally>::new();
    for file in files {
        let image = Image::open(&file)?;
        for code in image.code_objects() {
            match code {
                Ok(code) => {
                    if let Ok(gpu) = Gpu::new(code.target().processor()) {
                        tallies.entry(gpu.name).or_default().add(&gpu, &code)?;
                    }
                }
                Err(error) => eprintln!("{}: {error}", file.display()),
            }
        }
    }
    for (processor, tally) in tallies {
        let (modelled, kernels) = (tally.modelled, tally.kernels);
        println!("{processor}: {modelled} of {kernels} kernels");
        for (what, count) in tally.lacking {
            println!("{count:8}  {what}");
        }
    }
    Ok(())
}

impl Tally {
    /// A kernel is taken to reach as far as the next, so the functions after it count as its own.
    fn add(&mut self, gpu: &Gpu, code: &CodeObject) -> Result<()> {
        let layout = code.layout().context("no layout")?;
        let memory = layout.link(0)?;
        let segments = layout.segments.iter().filter(|it| it.executable);
        let entries = code.kernels().iter().map(|it| it.entry_address);
        let ends: BTreeSet<u64> = entries
            .chain(segments.map(|it| it.address + it.file_size))
            .collect();
        for kernel in code.kernels() {
            let end = ends.range(kernel.entry_address + 1..).next();
            let end = *end.context("a kernel outside the code")?;
            let mut rest = &memory[kernel.entry_address as usize..end as usize];
            let (wave, mut lacking) = (kernel.wavefront_size, BTreeSet::new());
            let known = &mut self.known[usize::from(wave == 64)];
            while !rest.is_empty() {
                let mut starts = (4..=LONGEST).step_by(4).filter_map(|size| rest.get(..size));
                let size = match starts.find(|&start| known.contains(start)) {
                    Some(start) => start.len(),
                    None => {
                        let listing = Listing::new(gpu, wave, rest);
                        let size = rest.len().min(listing.size as usize);
                        let pads = listing.mnemonic == "s_code_end" || rest.starts_with(&[0; 4]);
                        match listing.unsupported {
                            Some(what) if !pads => lacking.insert(what),
                            _ => known.insert(rest[..size].into()),
                        };
                        size
                    }
                };
                rest = &rest[size..];
            }
            self.kernels += 1;
            self.modelled += usize::from(lacking.is_empty());
            for what in lacking {
                *self.lacking.entry(what).or_default() += 1;
            }
        }
        Ok(())
    }
}
