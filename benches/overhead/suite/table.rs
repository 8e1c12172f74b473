//! Printing the results, as Markdown.

use hip_rt::Backend;

use super::rows::{Row, Target, Unit};
use super::work::Contender;

pub fn print_header(contenders: &[&dyn Contender]) {
    let names: Vec<_> = contenders.iter().map(|side| side.name()).collect();
    println!("| Work | {} | Ratio | Target | |", names.join(" | "));
    println!("|{}", "---|".repeat(names.len() + 4));
}

/// `values` has each round's result for hip-rt, the raw driver and perhaps a peer.
pub fn print_row(row: &Row, backend: Backend, values: &[Vec<f64>], columns: usize) {
    let cell = |side| match values.get(side) {
        Some(rounds) => row.unit.format(median(Vec::clone(rounds))),
        None => String::new(),
    };
    let cells: Vec<_> = (0..columns).map(cell).collect();

    // The median of each round's ratio, since neighbours in time share their noise.
    let ratio_to = |side: usize| {
        let pairs = values[0].iter().zip(values.get(side)?);
        Some(median(pairs.map(|(own, other)| own / other).collect()))
    };
    let relative = |side, whom, limit: f64, is_ceiling| {
        let ratio = ratio_to(side);
        let bound = if is_ceiling { "≤" } else { "≥" };
        (
            ratio.map(|ratio| format!("{ratio:.3}")),
            format!("{bound} {limit:.2} × {whom}"),
            ratio.map(|ratio| {
                if is_ceiling {
                    ratio <= limit
                } else {
                    ratio >= limit
                }
            }),
        )
    };
    let (ratio, target, is_met) = match row.target {
        Target::RawAtMost(limit, _) if backend == Backend::Cuda => relative(1, "raw", limit, true),
        Target::RawAtMost(_, limit) => relative(1, "raw", limit, true),
        Target::RawAtLeast(limit) => relative(1, "raw", limit, false),
        Target::PeerAtMost(limit) => relative(2, "peer", limit, true),
        Target::PeerAtLeast(limit) => relative(2, "peer", limit, false),
        Target::AtMost(limit) => (
            None,
            format!("≤ {}", row.unit.format(limit)),
            Some(median(values[0].clone()) <= limit),
        ),
    };
    let verdict = match is_met {
        Some(true) => "met",
        Some(false) => "**missed**",
        None => "needs `benches/peers`",
    };
    let (name, cells, ratio) = (row.name, cells.join(" | "), ratio.unwrap_or_default());
    println!("| {name} | {cells} | {ratio} | {target} | {verdict} |");
}

fn median(mut values: Vec<f64>) -> f64 {
    values.sort_by(f64::total_cmp);
    values[values.len() / 2]
}

impl Unit {
    fn format(self, value: f64) -> String {
        match self {
            Self::Seconds if value < 5e-6 => format!("{:.0} ns", value * 1e9),
            Self::Seconds if value < 1e-3 => format!("{:.1} µs", value * 1e6),
            Self::Seconds => format!("{:.2} ms", value * 1e3),
            Self::BytesPerSecond => format!("{:.1} GB/s", value / 1e9),
            Self::CallsPerSecond => format!("{:.0} k/s", value / 1e3),
            Self::Count if value.fract() == 0.0 => format!("{value}"),
            Self::Count => format!("{value:.4}"),
            Self::ShareOfCore => format!("{:.1}%", value * 100.0),
        }
    }
}
