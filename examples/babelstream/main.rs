//! BabelStream, the benchmark of memory bandwidth, over one set of kernel templates.
//!
//! The defaults suit the emulator. On a GPU: `--release -- -s 33554432 -n 100`.

mod arrays;
mod options;

use std::any::type_name;
use std::iter;
use std::time::Instant;

use anyhow::{Result, ensure};
use hip_rt::{Backend, Device};

use arrays::{Arrays, Float};
use options::{Kernel, Options};

fn main() -> Result<()> {
    let options = Options::parse()?;
    if options.list {
        for device in Backend::selected()?.devices()? {
            println!("{device}");
        }
        return Ok(());
    }
    let device = Device::new(options.device)?;
    if options.float {
        benchmark::<f32>(&device, &options)
    } else {
        benchmark::<f64>(&device, &options)
    }
}

fn benchmark<T: Float>(device: &Device, options: &Options) -> Result<()> {
    let fits = options.size as u64 <= device.properties().total_memory / 3 / size_of::<T>() as u64;
    ensure!(fits, "three such arrays do not fit {device}");
    if !options.csv {
        print_preamble::<T>(device, options)?;
    }

    let (kernels, rounds) = (&options.kernels, options.rounds as usize);
    let schedule: Vec<Kernel> = if options.isolated {
        kernels
            .iter()
            .flat_map(|&k| iter::repeat_n(k, rounds))
            .collect()
    } else {
        kernels.repeat(rounds)
    };
    let mut arrays = Arrays::<T>::new(device, options.size)?;
    let mut timings = Vec::with_capacity(schedule.len());
    for &kernel in &schedule {
        let start = Instant::now();
        arrays.run(kernel)?;
        timings.push((kernel, start.elapsed().as_secs_f64()));
    }

    let mistakes = arrays.mistakes(&schedule)?;
    let is_valid = mistakes.is_empty();
    ensure!(
        is_valid || options.silence_errors,
        "validation failed:\n{}",
        mistakes.join("\n")
    );
    print_results(options, size_of::<T>(), &timings);
    if is_valid && !options.csv {
        println!("Validation passed.");
    }
    Ok(())
}

fn print_preamble<T>(device: &Device, options: &Options) -> Result<()> {
    let (unit, unit_bytes) = options.unit;
    let array = (options.size * size_of::<T>()) as f64 / unit_bytes as f64;
    println!("BabelStream\nImplementation: hip-rt");
    println!("Running kernels {} times", options.rounds);
    println!("Number of elements: {}", options.size);
    println!("Precision: {}", type_name::<T>());
    println!("Array size: {array:.1} {unit}");
    println!("Total size: {:.1} {unit}", 3.0 * array);
    println!("Device: {device}");
    println!("Driver: {}", device.backend().describe()?);
    Ok(())
}

fn print_results(options: &Options, element: usize, timings: &[(Kernel, f64)]) {
    let Options {
        size,
        rounds,
        unit: (unit, unit_bytes),
        ..
    } = *options;
    if options.csv {
        print!("function,num_times,n_elements,sizeof,max_{unit}_per_sec,");
        println!("min_runtime,max_runtime,avg_runtime");
    } else {
        let rate = format!("{unit}/s");
        println!("Function    {rate:12}Min (sec)   Max         Average");
    }
    for &kernel in &options.kernels {
        // The first round only warms up.
        let own = timings.iter().filter(|(k, _)| *k == kernel).skip(1);
        let seconds = own.map(|&(_, seconds)| seconds);
        let min = seconds.clone().fold(f64::INFINITY, f64::min);
        let max = seconds.clone().fold(0.0, f64::max);
        let mean = seconds.sum::<f64>() / f64::from(rounds - 1);
        let rate = (kernel.arrays_moved() * element * size) as f64 / unit_bytes as f64 / min;
        let name = format!("{kernel:?}");
        if options.csv {
            println!("{name},{rounds},{size},{element},{rate},{min},{max},{mean}");
        } else {
            println!("{name:12}{rate:<11.3} {min:<12.5}{max:<12.5}{mean:.5}");
        }
    }
}
