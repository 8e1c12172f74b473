//! How much the caching allocator reserves beyond what is live, and how often it calls the driver.
//!
//! ```text
//! cargo xtask on 7 -- cargo bench --bench allocator
//! ```

mod traces;

use hip_rt::{Device, Result};
use traces::{CHURN, KEYS, ORDERS, RANDOM, TRAINING};

const STEPS: usize = 40;
const SEEDS: u64 = 3;

fn main() -> Result<()> {
    let device = Device::new(0)?;
    let stream = device.stream()?;
    println!("{}\n", device.backend().describe()?);
    println!("Reserved over live at the peak, and driver allocations after the largest step:\n");
    println!("| Trace | Largest first | Ascending | Shuffled |\n|---|---|---|---|");
    for trace in [TRAINING, KEYS, RANDOM, CHURN] {
        print!("| {} |", trace.name);
        for order in ORDERS {
            let (mut ratio, mut calls) = (0.0f64, 0);
            for seed in 0..SEEDS {
                let outcome = trace.run(&stream, order, STEPS, seed)?;
                (ratio, calls) = (ratio.max(outcome.ratio), calls.max(outcome.late_calls));
            }
            print!(" {ratio:.2}, {calls} |");
        }
        println!();
    }
    Ok(())
}
