//! Passes calls and ranges on to the `tracing` crate.

use tracing::Level;
use tracing::span::EnteredSpan;

use super::record::{Call, What};
use super::{chrome, json};

#[inline(always)]
pub(super) fn is_on() -> bool {
    tracing::enabled!(target: "hip_rt", Level::DEBUG)
}

pub(super) fn span(name: &str) -> EnteredSpan {
    tracing::debug_span!(target: "hip_rt", "range", name).entered()
}

pub(super) fn emit(call: &Call) {
    let details = || {
        let mut text = String::new();
        json::object(&mut text, |args| chrome::details(args, call));
        text
    };
    let bytes = match call.what {
        What::Copy { bytes, .. } | What::Fill { bytes } => Some(bytes),
        What::Allocate(memory) | What::Free(memory) => Some(memory.bytes),
        _ => None,
    };
    tracing::debug!(
        target: "hip_rt",
        id = call.id,
        kind = call.what.category(),
        device = call.origin.device.map(|(_, ordinal)| ordinal),
        stream = call.origin.stream,
        bytes,
        duration = ?(call.end - call.start),
        details = details(),
        "{}",
        call.what.name(),
    );
}
