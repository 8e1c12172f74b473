//! Totals by kernel, by direction, by kind of call, by device and by range.

use std::collections::BTreeMap;
use std::io::{self, Write};

use super::call::{Call, gb_per_second};
use super::join::Calls;
use super::ranges::{Range, Ranges};
use crate::text::{counted, printable};

/// The bytes that one table's rows may take. A program may name each range differently.
const TABLE_SIZE: usize = 4 << 20;
const ROW_SIZE: usize = 200;
const LEFT_OVER: &str = "(all further names)";

#[derive(Default)]
struct Table {
    rows: BTreeMap<String, Total>,
    size: usize,
}

impl Table {
    fn row(&mut self, mut name: String) -> &mut Total {
        if !self.rows.contains_key(&name) {
            self.size = self.size.saturating_add(name.len() + ROW_SIZE);
            if self.size > TABLE_SIZE {
                name = LEFT_OVER.to_owned();
            }
        }
        self.rows.entry(name).or_default()
    }
}

/// Times are in microseconds.
#[derive(Default)]
struct Total {
    calls: usize,
    launches: usize,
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
        self.launches += usize::from(call.kind == "launch");
        self.bytes += bytes;
        self.host += call.host.duration;
        if let Some(span) = call.device {
            self.timed_calls += 1;
            self.timed_bytes += bytes;
            self.device += span.duration;
        }
    }

    fn add_range(&mut self, range: &Range) {
        self.calls += 1;
        self.host += range.host;
        self.launches += range.work.launches;
        self.timed_calls += range.work.timed_calls;
        self.device += range.work.device;
    }

    fn device_millis(&self) -> Option<f64> {
        (self.timed_calls != 0).then_some(self.device / 1e3)
    }
}

type Column = (&'static str, fn(&Total) -> String);

const CALLS: Column = ("calls", |total| total.calls.to_string());
const LAUNCHES: Column = ("launches", |total| total.launches.to_string());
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

pub fn write(calls: Calls, out: &mut dyn Write) -> io::Result<()> {
    let [mut kernels, mut copies, mut others, mut devices, mut ranges] =
        [(); 5].map(|()| Table::default());
    let mut closed = |range: Range| ranges.row(range.name.clone()).add_range(&range);
    let (mut count, mut failed, mut open) = (0_u64, 0_u64, Ranges::default());
    for call in calls {
        let call = call?;
        count += 1;
        if call.details.error.is_some() {
            failed += 1;
            continue;
        }
        open.advance(&call, &mut closed);
        open.add(&call);
        let row = match (call.kind.as_str(), &call.details.direction) {
            ("range", _) => continue,
            ("launch", _) => kernels.row(call.name.clone()),
            (_, Some(direction)) => copies.row(match call.host_memory() {
                Some(memory) => format!("{direction} ({memory})"),
                None => direction.clone(),
            }),
            _ => others.row(call.name.clone()),
        };
        row.add(&call);
        if let (Some(backend), Some(device)) = (&call.details.backend, call.details.device) {
            devices.row(format!("{backend} device {device}")).add(&call);
        }
    }
    open.close_all(closed);

    write!(out, "{}", counted(count, "call"))?;
    if failed != 0 {
        write!(out, ", of which {failed} failed and are left out")?;
    }
    writeln!(out)?;
    table(out, "kernel", &kernels, &[CALLS, DEVICE, MEAN, HOST])?;
    table(out, "copy", &copies, &[CALLS, BYTES, DEVICE, RATE, HOST])?;
    table(out, "other call", &others, &[CALLS, BYTES, DEVICE, HOST])?;
    table(out, "range", &ranges, &[CALLS, HOST, LAUNCHES, DEVICE])?;
    table(out, "device", &devices, &[CALLS, LAUNCHES, DEVICE, HOST])
}

/// Rows come longest first.
fn table(
    out: &mut dyn Write,
    title: &str,
    Table { rows: totals, .. }: &Table,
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
