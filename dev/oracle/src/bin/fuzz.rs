//! The long run of the emulator's checks. Start it with `cargo xtask fuzz`.

use std::process::ExitCode;
use std::time::{Duration, Instant};
use std::{env, fs};

use anyhow::{Context, Result, bail, ensure};
use hip_rt_codeobj::Image;
use hip_rt_oracle::twin::Twin;
use hip_rt_oracle::{Variant, disassembly, generator};

const USAGE: &str = "\
usage: cargo xtask fuzz [--seed N] [--seconds N] [--sample] [--only WORDS] [FILE...]

Compares random kernels with their host builds, starting from the seed (by default a random one),
for 60 seconds by default. Given .hip files, it compares those instead, built in every way.
Given code objects, it lists the instructions that the decoder refuses or misreads.
--sample keeps the few builds that `cargo test` tries.
--only keeps the builds whose names have all the words, as in --only 'gfx1100 -O0'.";

const KERNELS_PER_SEED: usize = 8;
const VARIANTS_PER_SEED: usize = 6;

struct Options {
    seed: u64,
    duration: Duration,
    variants: Vec<Variant>,
    files: Vec<String>,
}

fn main() -> Result<ExitCode> {
    let options = parse(env::args().skip(1)).context(USAGE)?;
    let failures = if options.files.is_empty() {
        random(&options)?
    } else {
        files(&options)?
    };
    println!("{failures} builds failed");
    Ok(if failures == 0 {
        ExitCode::SUCCESS
    } else {
        ExitCode::FAILURE
    })
}

fn parse(mut arguments: impl Iterator<Item = String>) -> Result<Options> {
    let mut options = Options {
        seed: fastrand::u32(..).into(),
        duration: Duration::from_secs(60),
        variants: Variant::all(),
        files: Vec::new(),
    };
    while let Some(argument) = arguments.next() {
        let mut value = || {
            arguments
                .next()
                .with_context(|| format!("{argument} needs a value"))
        };
        match argument.as_str() {
            "--seed" => options.seed = value()?.parse()?,
            "--seconds" => options.duration = Duration::from_secs(value()?.parse()?),
            "--only" => {
                for word in value()?.split_whitespace() {
                    options
                        .variants
                        .retain(|variant| variant.to_string().contains(word));
                }
            }
            "--sample" => options.variants = Variant::SAMPLE.into(),
            _ if argument.starts_with('-') => bail!("unknown option {argument}"),
            _ => options.files.push(argument),
        }
    }
    ensure!(!options.variants.is_empty(), "--only matches no build");
    Ok(options)
}

fn random(options: &Options) -> Result<usize> {
    let (start, mut seed) = (Instant::now(), options.seed);
    let (mut builds, mut failures) = (0, 0);
    while builds == 0 || start.elapsed() < options.duration {
        let source = generator::source(seed, KERNELS_PER_SEED);
        let variants = fastrand::Rng::with_seed(seed)
            .choose_multiple(options.variants.iter().copied(), VARIANTS_PER_SEED);
        let failed = check(&format!("seed {seed}"), source.clone(), seed, &variants)?;
        if failed != 0 {
            let file = env::temp_dir().join(format!("hip-rt-fuzz-{seed}.hip"));
            fs::write(&file, source)?;
            println!(
                "to repeat: cargo xtask fuzz --seed {seed} {}\n",
                file.display()
            );
        }
        builds += variants.len();
        failures += failed;
        seed = seed.wrapping_add(1);
    }
    println!(
        "seeds {}..{seed}: {builds} builds of {KERNELS_PER_SEED} kernels each",
        options.seed
    );
    Ok(failures)
}

fn files(options: &Options) -> Result<usize> {
    let mut failures = 0;
    for file in &options.files {
        if !file.ends_with(".hip") {
            let instructions = disassembly::check_image(&Image::open(file)?);
            failures += usize::from(instructions.is_err());
            match instructions {
                Ok(count) => println!("{file}: {count} instructions"),
                Err(error) => println!("{file}: {error:#}"),
            }
            continue;
        }
        let source = fs::read_to_string(file).with_context(|| format!("cannot read {file}"))?;
        failures += check(file, source, options.seed, &options.variants)?;
        println!(
            "{file}, seed {}: {} builds",
            options.seed,
            options.variants.len()
        );
    }
    Ok(failures)
}

/// Prints each failure, and counts them. A compiler that crashes says nothing of the emulator.
fn check(name: &str, source: String, seed: u64, variants: &[Variant]) -> Result<usize> {
    let twin = Twin::new(source, seed).with_context(|| format!("{name}, on the host"))?;
    let mut failures = 0;
    for &variant in variants {
        match variant.compile(twin.source(), &twin.options()) {
            Ok(code) => {
                if let Err(error) = twin.check(variant, &code) {
                    println!("{name}: {variant}: {error:#}");
                    failures += 1;
                }
            }
            Err(error) => {
                let messages = error.to_string();
                let first = messages.lines().find(|line| line.contains("error:"));
                println!(
                    "{name}: {variant}: not compiled: {:.120}",
                    first.unwrap_or(&messages)
                );
            }
        }
    }
    Ok(failures)
}
