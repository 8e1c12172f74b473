//! One call of a trace.

use serde::{Deserialize, Deserializer, Serialize};
use serde_json::value::RawValue;

/// Times are in microseconds.
#[derive(Serialize, Deserialize)]
pub struct Call {
    pub kind: String,
    pub name: String,
    pub thread: u64,
    pub host: Span,
    /// From the start of its first piece, and the sum of their durations.
    pub device: Option<Span>,
    pub details: Details,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Span {
    pub start: f64,
    pub duration: f64,
}

#[derive(Default, Serialize, Deserialize)]
pub struct Details {
    pub version: Option<u64>,
    pub id: Option<u64>,
    pub backend: Option<String>,
    pub device: Option<u64>,
    pub stream: Option<u64>,
    pub bytes: Option<u64>,
    pub direction: Option<String>,
    pub from: Option<String>,
    pub to: Option<String>,
    pub address: Option<String>,
    pub memory: Option<String>,
    pub on_stream: Option<u64>,
    pub grid: Option<[u64; 3]>,
    pub block: Option<[u64; 3]>,
    pub shared_bytes: Option<u64>,
    pub sgprs: Option<u64>,
    pub vgprs: Option<u64>,
    #[serde(default, deserialize_with = "json_text")]
    pub arguments: Option<String>,
    pub error: Option<String>,
}

/// JSON as it stands in the trace, or as the string that it was saved as since.
fn json_text<'de, D: Deserializer<'de>>(from: D) -> Result<Option<String>, D::Error> {
    if !from.is_human_readable() {
        return Option::deserialize(from);
    }
    let json = Option::<Box<RawValue>>::deserialize(from)?;
    Ok(json.map(|json| Box::<str>::from(json).into()))
}

impl Call {
    /// `pageable` or `pinned`, for a copy that has an end on the host.
    pub fn host_memory(&self) -> Option<&str> {
        let ends = [&self.details.from, &self.details.to];
        ends.into_iter()
            .flatten()
            .map(String::as_str)
            .find(|kind| matches!(*kind, "pageable" | "pinned"))
    }
}

/// Bytes over microseconds, unless no time was measured.
pub fn gb_per_second(bytes: f64, micros: f64) -> Option<f64> {
    (micros > 0.0).then(|| bytes / micros / 1e3)
}
