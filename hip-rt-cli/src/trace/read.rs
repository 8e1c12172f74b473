//! Reads a trace, one event at a time.

use std::fmt;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::path::Path;

use serde::de::{self, DeserializeSeed, IgnoredAny, MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer};

use super::call::{Call, Details, Span};
use super::join::{Calls, Joiner};

const VERSION: u64 = 1;
const NOT_A_TRACE: &str =
    "it is not a trace of hip-rt; run a program with HIP_RT_TRACE=FILE to make one";

pub struct Trace {
    pub calls: Calls,
    pub is_cut_off: bool,
}

/// `memory` is how many bytes of calls are sorted without a temporary file.
pub fn open(path: &Path, memory: usize) -> Result<Trace, String> {
    File::open(path)
        .map_err(|error| error.to_string())
        .and_then(|file| parse(BufReader::new(file), memory))
}

fn parse(mut reader: impl BufRead, memory: usize) -> Result<Trace, String> {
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
    let mut events = Events {
        version: None,
        joiner: Joiner::new(memory),
        failure: None,
    };
    let mut json = serde_json::Deserializer::from_reader(&mut reader);
    let parsed = (&mut events)
        .deserialize(&mut json)
        .and_then(|()| json.end());
    if let Some(error) = events.failure {
        return Err(error.to_string());
    }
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
            calls: events.joiner.finish().map_err(|error| error.to_string())?,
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

struct Events {
    version: Option<u64>,
    joiner: Joiner,
    /// What stopped the reading, if the trace is not to blame.
    failure: Option<io::Error>,
}

impl Events {
    fn add(&mut self, event: Event) -> io::Result<()> {
        let span = Span {
            start: event.ts,
            duration: event.dur,
        };
        match (event.ph.as_str(), event.args.id) {
            ("M", _) if event.name == "hip-rt" => self.version = event.args.version,
            ("X", Some(id)) if event.cat == "device" => self.joiner.add_piece(id, span)?,
            ("X", Some(id)) => {
                let call = Call {
                    kind: event.cat,
                    name: event.name,
                    thread: event.tid,
                    host: span,
                    device: None,
                    details: event.args,
                };
                self.joiner.add_call(id, call)?;
            }
            _ => {}
        }
        Ok(())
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
            if let Err(error) = self.add(event) {
                self.failure = Some(error);
                return Err(de::Error::custom("the calls cannot be kept"));
            }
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

    use super::super::{MEMORY, csv, summary};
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
                let trace = parse(&sample[..end + cut], MEMORY).unwrap();
                assert!(
                    trace.is_cut_off && trace.calls.count() == calls,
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
        let whole = parse(&sample[..], MEMORY).unwrap();
        assert!(!whole.is_cut_off && whole.calls.count() == calls && calls > 10);
    }

    #[test]
    fn neither_the_order_of_events_nor_a_temporary_file_changes_the_rows() {
        let rows = |text: &[u8], memory| {
            let mut rows = Vec::new();
            csv::write(parse(text, memory).unwrap().calls, &mut rows).unwrap();
            String::from_utf8(rows).unwrap()
        };
        let (sample, mut random) = (sample(), fastrand::Rng::with_seed(3));
        let expected = rows(&sample, MEMORY);
        let mut events: Vec<Box<serde_json::value::RawValue>> =
            serde_json::from_slice(&sample).unwrap();
        for memory in [0, 100, 500, 2000, MEMORY] {
            random.shuffle(&mut events);
            assert_eq!(
                rows(&serde_json::to_vec(&events).unwrap(), memory),
                expected
            );
        }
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
            let open = || parse(&damaged[..], MEMORY);
            match open() {
                Ok(trace) => {
                    summary::write(trace.calls, &mut io::sink()).unwrap();
                    csv::write(open().unwrap().calls, &mut io::sink()).unwrap();
                }
                Err(_) => refused += 1,
            }
        }
        assert!((100..900).contains(&refused), "{refused}");
    }
}
