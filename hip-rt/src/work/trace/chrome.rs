//! The trace's format, which `docs/tracing.md` describes.
//!
//! It is an array with one event to a line, because that form still reads when it is cut off.

use std::collections::HashSet;
use std::fmt::Display;
use std::time::{Duration, Instant};

use super::arguments;
use super::clock::Piece;
use super::json::{self, Object};
use super::record::{Call, Launched, Memory, Origin, Side, What};

const VERSION: u32 = 1;

/// The group of tracks that holds the host's threads.
const HOST: usize = 1;

/// Past this many, streams are forgotten and so named again.
const REMEMBERED_TRACKS: usize = 4096;

pub(super) struct Chrome {
    text: String,
    epoch: Instant,
    named_tracks: HashSet<Origin>,
}

impl Chrome {
    pub(super) fn new(epoch: Instant) -> Self {
        let mut chrome = Self {
            text: "[\n".to_owned(),
            epoch,
            named_tracks: HashSet::new(),
        };
        json::object(&mut chrome.text, |event| {
            metadata(event, "hip-rt", HOST, 0)
                .object("args", |args| _ = args.count("version", VERSION));
        });
        chrome.name_track(
            "process_name",
            HOST,
            0,
            format_args!("host (process {})", std::process::id()),
        );
        chrome
    }

    /// What has not been written out yet.
    pub(super) fn text(&mut self) -> &mut String {
        &mut self.text
    }

    pub(super) fn close(&mut self) {
        self.text.push_str("\n]\n");
    }

    pub(super) fn thread(&mut self, number: u32, name: &str) {
        self.name_track("thread_name", HOST, number.into(), name);
    }

    pub(super) fn call(&mut self, call: &Call, name: &str) {
        let times = (call.start - self.epoch, call.end - call.start);
        self.event(|event| {
            slice(
                event,
                call.what.category(),
                name,
                (HOST, call.thread.into()),
                times,
            )
            .object("args", |args| details(args, call));
        });
    }

    pub(super) fn piece(&mut self, piece: Piece<'_>) {
        let Origin {
            device: Some((backend, ordinal)),
            stream: Some(stream),
        } = piece.origin
        else {
            return;
        };
        let group = 1000 * (backend as usize + 1) + ordinal;
        if self.named_tracks.len() == REMEMBERED_TRACKS {
            self.named_tracks.clear();
        }
        if self.named_tracks.insert(piece.origin) {
            self.name_track(
                "process_name",
                group,
                0,
                format_args!("{backend} device {ordinal}"),
            );
            self.name_track(
                "thread_name",
                group,
                stream,
                format_args!("stream {stream}"),
            );
        }
        let times = (piece.start - self.epoch, piece.duration);
        self.event(|event| {
            slice(event, "device", piece.name, (group, stream), times).object("args", |args| {
                args.count("id", piece.call);
                if let Some(bytes) = piece.bytes_moved {
                    let per_nanosecond = bytes as f64 / piece.duration.as_nanos().max(1) as f64;
                    args.count("piece_bytes", bytes)
                        .plain("gb_per_s", format_args!("{per_nanosecond:.3}"));
                }
            });
        });
    }

    fn name_track(&mut self, kind: &str, group: usize, track: u64, name: impl Display) {
        self.event(|event| {
            metadata(event, kind, group, track)
                .object("args", |args| _ = args.displayed("name", name));
        });
    }

    fn event(&mut self, members: impl FnOnce(&mut Object<'_>)) {
        self.text.push_str(",\n");
        json::object(&mut self.text, members);
    }
}

fn metadata<'a, 'b>(
    event: &'a mut Object<'b>,
    name: &str,
    group: usize,
    track: u64,
) -> &'a mut Object<'b> {
    event
        .string("ph", "M")
        .string("name", name)
        .count("pid", group)
        .count("tid", track)
}

fn slice<'a, 'b>(
    event: &'a mut Object<'b>,
    category: &str,
    name: &str,
    (group, track): (usize, u64),
    (start, duration): (Duration, Duration),
) -> &'a mut Object<'b> {
    event
        .string("ph", "X")
        .string("cat", category)
        .string("name", name);
    event
        .count("pid", group)
        .count("tid", track)
        .member("ts", |text| micros(text, start))
        .member("dur", |text| micros(text, duration))
}

pub(super) fn details(args: &mut Object<'_>, call: &Call) {
    args.count("id", call.id);
    if let Some((backend, ordinal)) = call.origin.device {
        args.displayed("backend", backend).count("device", ordinal);
    }
    if let Some(stream) = call.origin.stream {
        args.count("stream", stream);
    }
    match call.what {
        What::Launch(ref launched) => launch(args, launched),
        What::Copy {
            bytes,
            from,
            to,
            is_between_devices,
            ..
        } => {
            args.count("bytes", bytes)
                .string("direction", direction(from, to, is_between_devices));
            args.string("from", from.name()).string("to", to.name());
        }
        What::Fill { bytes } => _ = args.count("bytes", bytes),
        What::Allocate(buffer) | What::Free(buffer) => memory(args, buffer),
        What::Wait {
            before,
            on_stream,
            buffer,
        } => {
            memory(
                args.count("before", before).count("on_stream", on_stream),
                buffer,
            );
        }
        What::Library(_, ref shape) => _ = args.string("shape", shape),
        What::Synchronize(_) | What::Range(_) | What::Other(_) => {}
    }
    if let Some(error) = &call.error {
        args.string("error", error);
    }
}

fn launch(args: &mut Object<'_>, launch: &Launched) {
    let kernel = &launch.kernel;
    args.string("symbol", &kernel.name)
        .member("grid", |text| json::array(text, launch.grid, json::count))
        .member("block", |text| json::array(text, launch.block, json::count))
        .count("shared_bytes", launch.shared_bytes)
        .count("static_shared_bytes", kernel.group_segment_size)
        .count("scratch_bytes", kernel.private_segment_size)
        .count("sgprs", kernel.sgpr_count)
        .count("vgprs", kernel.vgpr_count)
        .count("agprs", kernel.agpr_count)
        .plain("cooperative", launch.cooperative)
        .member("arguments", |text| arguments::write(text, launch));
}

fn memory(
    args: &mut Object<'_>,
    Memory {
        address,
        bytes,
        side,
    }: Memory,
) {
    args.displayed("address", format_args!("{address:#x}"))
        .string("memory", side.name());
    // A module's variables are ordered as one range of no particular size.
    if bytes != usize::MAX {
        args.count("bytes", bytes);
    }
}

fn direction(from: Side, to: Side, is_between_devices: bool) -> &'static str {
    match (from.is_host(), to.is_host()) {
        (true, true) => "HostToHost",
        (true, false) => "HostToDevice",
        (false, true) => "DeviceToHost",
        (false, false) if is_between_devices => "PeerToPeer",
        (false, false) => "DeviceToDevice",
    }
}

fn micros(text: &mut String, time: Duration) {
    json::count(text, time.as_micros());
    text.push('.');
    for unit in [100, 10, 1] {
        json::count(text, time.subsec_nanos() / unit % 10);
    }
}
