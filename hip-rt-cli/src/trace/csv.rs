//! One row for each call.

use std::io::{self, Write};

use super::call::{Call, gb_per_second};
use super::join::Calls;
use super::ranges::{Range, Ranges};
use crate::Result;

type Column = (&'static str, fn(&Call) -> Option<String>);

const COLUMNS: &[Column] = &[
    ("id", |call| integer(call.details.id)),
    ("kind", |call| text(&call.kind)),
    ("name", |call| text(&call.name)),
    ("backend", |call| text(call.details.backend.as_ref()?)),
    ("device", |call| integer(call.details.device)),
    ("stream", |call| integer(call.details.stream)),
    ("thread", |call| integer(Some(call.thread))),
    ("host_start_us", |call| decimal(call.host.start)),
    ("host_duration_us", |call| decimal(call.host.duration)),
    ("device_start_us", |call| decimal(call.device?.start)),
    ("device_duration_us", |call| decimal(call.device?.duration)),
    ("bytes", |call| integer(call.details.bytes)),
    ("direction", |call| text(call.details.direction.as_ref()?)),
    ("memory", |call| {
        text(call.host_memory().or(call.details.memory.as_deref())?)
    }),
    ("gb_per_s", |call| {
        decimal(gb_per_second(
            call.details.bytes? as f64,
            call.device?.duration,
        )?)
    }),
    ("grid_x", |call| integer(Some(call.details.grid?[0]))),
    ("grid_y", |call| integer(Some(call.details.grid?[1]))),
    ("grid_z", |call| integer(Some(call.details.grid?[2]))),
    ("block_x", |call| integer(Some(call.details.block?[0]))),
    ("block_y", |call| integer(Some(call.details.block?[1]))),
    ("block_z", |call| integer(Some(call.details.block?[2]))),
    ("shared_bytes", |call| integer(call.details.shared_bytes)),
    ("sgprs", |call| integer(call.details.sgprs)),
    ("vgprs", |call| integer(call.details.vgprs)),
    ("address", |call| text(call.details.address.as_ref()?)),
    ("on_stream", |call| integer(call.details.on_stream)),
    ("arguments", |call| text(call.details.arguments.as_ref()?)),
    ("error", |call| text(call.details.error.as_ref()?)),
];

type RangeColumn = (&'static str, fn(&Range) -> Option<String>);

/// Of the innermost range around a call.
const RANGE_COLUMNS: &[RangeColumn] = &[
    ("range", |range| text(&range.name)),
    ("range_id", |range| integer(Some(range.id))),
];

pub fn write(calls: Calls, out: &mut dyn Write) -> Result<()> {
    // As `io::Error`, so that a closed pipe is recognised.
    let unwrapped = |error: csv::Error| match error.into_kind() {
        csv::ErrorKind::Io(error) => error,
        other => io::Error::other(format!("{other:?}")),
    };
    let mut table = csv::Writer::from_writer(out);
    let headings =
        (COLUMNS.iter().map(|(name, _)| name)).chain(RANGE_COLUMNS.iter().map(|(name, _)| name));
    table.write_record(headings).map_err(unwrapped)?;
    let mut ranges = Ranges::default();
    for call in calls {
        let call = call?;
        let range = ranges.advance(&call, drop);
        let cells = (COLUMNS.iter().map(|(_, cell)| cell(&call)))
            .chain(RANGE_COLUMNS.iter().map(|(_, cell)| cell(range?)));
        table
            .write_record(cells.map(Option::unwrap_or_default))
            .map_err(unwrapped)?;
        ranges.add(&call);
    }
    Ok(table.flush()?)
}

fn integer(value: Option<u64>) -> Option<String> {
    value.map(|value| value.to_string())
}

fn decimal(value: f64) -> Option<String> {
    Some(format!("{value:.3}"))
}

/// An apostrophe stops a spreadsheet from taking the text for a formula, a number or a date.
fn text(text: &str) -> Option<String> {
    let start = text.trim_start();
    let looks_like_a_value = text.starts_with(['\t', '\r'])
        || start.starts_with(['=', '+', '-', '@', '\''])
        || (start.starts_with(|first: char| first.is_ascii_digit() || first == '.')
            && !start.starts_with("0x"))
        || ["true", "false"]
            .iter()
            .any(|word| start.eq_ignore_ascii_case(word));
    Some(if looks_like_a_value {
        format!("'{text}")
    } else {
        text.to_owned()
    })
}
