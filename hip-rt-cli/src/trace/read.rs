//! Reads a trace, one event at a time, and joins each call with its times on the device.

use std::collections::HashMap;
use std::fmt;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::path::Path;

use serde::de::{self, DeserializeSeed, IgnoredAny, MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer};
use serde_json::value::RawValue;

const VERSION: u64 = 1;
const NOT_A_TRACE: &str =
    "it is not a trace of hip-rt; run a program with HIP_RT_TRACE=FILE to make one";

pub struct Trace {
    /// In the order that they began.
    pub calls: Vec<Call>,
    pub is_cut_off: bool,
}

/// Times are in microseconds.
pub struct Call {
    pub kind: String,
    pub name: String,
    pub thread: u64,
    pub host: Span,
    /// From the start of its first piece, and the sum of their durations.
    pub device: Option<Span>,
    pub details: Details,
}

#[derive(Clone, Copy)]
pub struct Span {
    pub start: f64,
    pub duration: f64,
}

#[derive(Default, Deserialize)]
pub struct Details {
    version: Option<u64>,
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
    pub arguments: Option<Box<RawValue>>,
    pub error: Option<String>,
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

pub fn open(path: &Path) -> Result<Trace, String> {
    File::open(path)
        .map_err(|error| error.to_string())
        .and_then(|file| parse(BufReader::new(file)))
}

fn parse(mut reader: impl BufRead) -> Result<Trace, String> {
    const BOM: &[u8] = "\u{feff}".as_bytes();
    match reader.fill_buf().map_err(|error| error.to_string())? {
        start if start.starts_with(BOM) => reader.consume(BOM.len()),
        [0x1f, 0x8b, ..] => return Err("it is compressed; unpack it with gunzip".to_owned()),
        [0xff, 0xfe, ..] | [0xfe, 0xff, ..] => {
            return Err("it is UTF-16; save it as UTF-8".to_owned());
        }
        _ => {}
    }
    let mut reader = Watched {
        reader,
        has_ended: false,
    };
    let mut events = Events::default();
    let mut json = serde_json::Deserializer::from_reader(&mut reader);
    let parsed = (&mut events)
        .deserialize(&mut json)
        .and_then(|()| json.end());
    match (events.version, &parsed) {
        (_, Err(error)) if error.is_io() => Err(error.to_string()),
        (None, _) => Err(NOT_A_TRACE.to_owned()),
        (Some(version), _) if version != VERSION => Err(format!(
            "it has format version {version}, and this hip-rt reads {VERSION}; update hip-rt"
        )),
        (_, Err(error)) if !reader.has_ended => Err(format!(
            "it is damaged: {error}; cut the file off before that place to read the calls up to it"
        )),
        _ => Ok(Trace {
            calls: events.into_calls(),
            is_cut_off: parsed.is_err(),
        }),
    }
}

/// Notes the end of the input, since serde_json reports one within a number as a bad number.
struct Watched<R> {
    reader: R,
    has_ended: bool,
}

impl<R: Read> Read for Watched<R> {
    fn read(&mut self, bytes: &mut [u8]) -> io::Result<usize> {
        self.reader
            .read(bytes)
            .inspect(|&len| self.has_ended = len == 0)
    }
}

#[derive(Deserialize)]
struct Event {
    ph: String,
    #[serde(default)]
    cat: String,
    #[serde(default)]
    name: String,
    #[serde(default)]
    tid: u64,
    #[serde(default)]
    ts: f64,
    #[serde(default)]
    dur: f64,
    #[serde(default)]
    args: Details,
}

#[derive(Default)]
struct Events {
    version: Option<u64>,
    calls: Vec<Call>,
    /// By call.
    device_times: HashMap<u64, Span>,
}

impl Events {
    fn add(
        &mut self,
        Event {
            ph,
            cat,
            name,
            tid,
            ts,
            dur,
            args,
        }: Event,
    ) {
        let span = Span {
            start: ts,
            duration: dur,
        };
        match (ph.as_str(), args.id) {
            ("M", _) if name == "hip-rt" => self.version = args.version,
            ("X", Some(id)) if cat == "device" => {
                let sum = self.device_times.entry(id).or_insert(Span {
                    start: ts,
                    duration: 0.0,
                });
                *sum = Span {
                    start: sum.start.min(ts),
                    duration: sum.duration + dur,
                };
            }
            ("X", Some(_)) => self.calls.push(Call {
                kind: cat,
                name,
                thread: tid,
                host: span,
                device: None,
                details: args,
            }),
            _ => {}
        }
    }

    fn into_calls(mut self) -> Vec<Call> {
        for call in &mut self.calls {
            call.device = call.details.id.and_then(|id| self.device_times.remove(&id));
        }
        self.calls.sort_by_key(|call| call.details.id);
        self.calls
    }
}

/// Keeps the events that precede an error, which deserialising a `Vec` would not.
impl<'de> DeserializeSeed<'de> for &mut Events {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<(), D::Error> {
        deserializer.deserialize_any(self)
    }
}

impl<'de> Visitor<'de> for &mut Events {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a list of trace events")
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut events: A) -> Result<(), A::Error> {
        while let Some(event) = events.next_element()? {
            self.add(event);
            if self.version.is_some_and(|version| version != VERSION) {
                return Err(de::Error::custom("another version"));
            }
        }
        Ok(())
    }

    /// Viewers save a trace with its events under a key.
    fn visit_map<A: MapAccess<'de>>(self, mut members: A) -> Result<(), A::Error> {
        while let Some(key) = members.next_key::<String>()? {
            match key.as_str() {
                "traceEvents" => members.next_value_seed(&mut *self)?,
                _ => _ = members.next_value::<IgnoredAny>()?,
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    fn sample() -> Vec<u8> {
        fs::read(hip_rt_testkit::fixture("formats/trace-v1.json")).unwrap()
    }

    #[test]
    fn a_trace_cut_anywhere_keeps_its_whole_calls() {
        let sample = sample();
        let mut lines = sample.split_inclusive(|&byte| byte == b'\n');
        let header: usize = lines.by_ref().take(2).map(<[u8]>::len).sum();
        let (mut end, mut calls) = (header, 0);
        for line in lines.take_while(|line| line.starts_with(b"{")) {
            let event = line
                .trim_ascii_end()
                .strip_suffix(b",")
                .unwrap_or(line.trim_ascii_end());
            for cut in (0..event.len()).step_by(7) {
                let trace = parse(&sample[..end + cut]).unwrap();
                assert!(
                    trace.is_cut_off && trace.calls.len() == calls,
                    "cut at {}",
                    end + cut
                );
            }
            end += line.len();
            calls += usize::from(
                line.starts_with(br#"{"ph":"X""#)
                    && !line.starts_with(br#"{"ph":"X","cat":"device""#),
            );
        }
        let whole = parse(&sample[..]).unwrap();
        assert!(!whole.is_cut_off && whole.calls.len() == calls && calls > 10);
    }

    #[test]
    fn damage_gives_an_error_or_a_trace_that_prints() {
        let (sample, mut random) = (sample(), fastrand::Rng::with_seed(5));
        let mut refused = 0;
        for _ in 0..1000 {
            let mut damaged = sample.clone();
            let at = random.usize(..damaged.len());
            let insertions: [&[u8]; 7] = [
                b"",
                b"-",
                b"9999999999999999",
                b"e308",
                b"\"",
                b"[[[[",
                &[random.u8(..)],
            ];
            damaged.splice(
                at..at + random.usize(..2),
                insertions[random.usize(..7)].iter().copied(),
            );
            match parse(&damaged[..]) {
                Ok(trace) => {
                    super::super::summary::write(&trace.calls, &mut io::sink()).unwrap();
                    super::super::csv::write(&trace.calls, &mut io::sink()).unwrap();
                }
                Err(_) => refused += 1,
            }
        }
        assert!((100..900).contains(&refused), "{refused}");
    }
}
