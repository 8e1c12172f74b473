//! Totals by kernel, by direction and by kind of call.

use std::collections::BTreeMap;
use std::io::{self, Write};

use super::read::{Call, gb_per_second};
use crate::text::{counted, printable};

/// Times are in microseconds.
#[derive(Default)]
struct Total {
    calls: usize,
    bytes: u128,
    host: f64,
    /// The calls that have device times, and their share of the rest.
    timed_calls: usize,
    timed_bytes: u128,
    device: f64,
}

impl Total {
    fn add(&mut self, call: &Call) {
        let bytes = u128::from(call.details.bytes.unwrap_or(0));
        self.calls += 1;
        self.bytes += bytes;
        self.host += call.host.duration;
        if let Some(span) = call.device {
            self.timed_calls += 1;
            self.timed_bytes += bytes;
            self.device += span.duration;
        }
    }

    fn device_millis(&self) -> Option<f64> {
        (self.timed_calls != 0).then_some(self.device / 1e3)
    }
}

type Column = (&'static str, fn(&Total) -> String);

const CALLS: Column = ("calls", |total| total.calls.to_string());
const BYTES: Column = ("bytes", |total| {
    if total.bytes == 0 {
        "-".into()
    } else {
        total.bytes.to_string()
    }
});
const HOST: Column = ("host ms", |total| decimal(Some(total.host / 1e3)));
const DEVICE: Column = ("device ms", |total| decimal(total.device_millis()));
const MEAN: Column = ("mean µs", |total| {
    decimal(
        total
            .device_millis()
            .map(|_| total.device / total.timed_calls as f64),
    )
});
const RATE: Column = ("GB/s", |total| {
    decimal(gb_per_second(total.timed_bytes as f64, total.device))
});

fn decimal(value: Option<f64>) -> String {
    value.map_or_else(|| "-".to_owned(), |value| format!("{value:.3}"))
}

pub fn write(calls: &[Call], out: &mut dyn Write) -> io::Result<()> {
    let [mut kernels, mut copies, mut ranges, mut others] =
        [(); 4].map(|()| BTreeMap::<String, Total>::new());
    let mut failed = 0;
    for call in calls {
        let (table, row) = match (call.kind.as_str(), &call.details.direction) {
            _ if call.details.error.is_some() => {
                failed += 1;
                continue;
            }
            ("launch", _) => (&mut kernels, call.name.clone()),
            ("range", _) => (&mut ranges, call.name.clone()),
            (_, Some(direction)) => {
                let memory = call
                    .host_memory()
                    .map(|memory| format!(" ({memory})"))
                    .unwrap_or_default();
                (&mut copies, format!("{direction}{memory}"))
            }
            _ => (&mut others, call.name.clone()),
        };
        table.entry(row).or_default().add(call);
    }

    write!(out, "{}", counted(calls.len(), "call"))?;
    if failed != 0 {
        write!(out, ", of which {failed} failed and are left out")?;
    }
    writeln!(out)?;
    table(out, "kernel", &kernels, &[CALLS, DEVICE, MEAN, HOST])?;
    table(out, "copy", &copies, &[CALLS, BYTES, DEVICE, RATE, HOST])?;
    table(out, "other call", &others, &[CALLS, BYTES, DEVICE, HOST])?;
    table(out, "range", &ranges, &[CALLS, HOST])
}

/// Rows come longest first.
fn table(
    out: &mut dyn Write,
    title: &str,
    totals: &BTreeMap<String, Total>,
    columns: &[Column],
) -> io::Result<()> {
    /// A longer name pushes its own row to the right, rather than every row.
    const MAX_NAME_WIDTH: usize = 60;

    if totals.is_empty() {
        return Ok(());
    }
    let mut rows: Vec<_> = totals
        .iter()
        .map(|(name, total)| (printable(name), total))
        .collect();
    rows.sort_by(|(_, a), (_, b)| {
        b.device
            .total_cmp(&a.device)
            .then(b.host.total_cmp(&a.host))
    });
    let width = rows
        .iter()
        .map(|(name, _)| name.chars().count())
        .fold(title.len(), usize::max)
        .min(MAX_NAME_WIDTH);

    write!(out, "\n{title:width$}")?;
    columns
        .iter()
        .try_for_each(|(heading, _)| write!(out, " {heading:>12}"))?;
    for (name, total) in rows {
        write!(out, "\n{name:width$}")?;
        columns
            .iter()
            .try_for_each(|(_, cell)| write!(out, " {:>12}", cell(total)))?;
    }
    writeln!(out)
}
