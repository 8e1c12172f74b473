//! The feature `tracing`.

use std::fmt::{Debug, Write};
use std::sync::{Arc, mpsc};

use hip_rt::{Device, Error};
use tracing::field::Field;
use tracing::span::{Attributes, Id, Record};
use tracing::{Event, Metadata, Subscriber};

use crate::{blend, program, warnings};

/// Passes on the fields of each span and event, as a line of text.
struct Lines<F>(F);

impl<F: Fn(String)> Lines<F> {
    fn add(&self, record: impl FnOnce(&mut dyn tracing::field::Visit)) {
        let mut line = String::new();
        record(&mut |field: &Field, value: &dyn Debug| write!(line, "{field}={value:?} ").unwrap());
        self.0(line);
    }
}

impl<F: Fn(String) + 'static> Subscriber for Lines<F> {
    fn enabled(&self, metadata: &Metadata<'_>) -> bool {
        metadata.target() == "hip_rt"
    }

    fn new_span(&self, span: &Attributes<'_>) -> Id {
        self.add(|visitor| span.record(visitor));
        Id::from_u64(1)
    }

    fn event(&self, event: &Event<'_>) {
        self.add(|visitor| event.record(visitor));
    }

    fn record(&self, _: &Id, _: &Record<'_>) {}
    fn record_follows_from(&self, _: &Id, _: &Id) {}
    fn enter(&self, _: &Id) {}
    fn exit(&self, _: &Id) {}
}

#[test]
fn calls_and_ranges_reach_a_subscriber() {
    let Some(mut child) = program(|| {
        let (sender, lines) = mpsc::channel();
        let subscriber = Lines(move |line| sender.send(line).unwrap());
        tracing::subscriber::with_default(subscriber, || {
            let _range = hip_rt::trace::range("all");
            blend(2)
        })?;
        let lines: Vec<_> = lines.try_iter().collect();
        let count = |parts: &[&str]| {
            lines
                .iter()
                .filter(|line| parts.iter().all(|part| line.contains(part)))
                .count()
        };
        assert_eq!(lines[0], "name=\"all\" ");
        assert_eq!(
            count(&["message=filter::blend<1>", "kind=\"launch\"", "block"]),
            2,
            "{lines:#?}"
        );
        assert_eq!(count(&["message=upload", "bytes=20"]), 1);
        Ok(())
    }) else {
        return;
    };
    assert!(warnings(&mut child).is_empty());
}

#[test]
fn a_subscriber_that_uses_a_locked_stream_gets_an_error() {
    let Some(mut child) = program(|| {
        let device = Device::new(0)?;
        let (first, second) = (device.stream()?, Arc::new(device.stream()?));
        let (release, gate) = mpsc::channel::<()>();
        first.add_callback(move || _ = gate.recv())?;
        let mut x = first.zeros::<u32>(1)?;

        let (sender, outcomes) = mpsc::channel();
        let locked = Arc::clone(&second);
        let subscriber = Lines(move |line: String| {
            if line.contains("kind=\"wait\"") {
                sender.send(locked.record()).unwrap();
            }
        });
        tracing::subscriber::with_default(subscriber, || second.fill(&mut x, 7))?;
        drop(release);
        assert!(matches!(outcomes.try_recv(), Ok(Err(Error::InCallback))));
        assert_eq!(second.download(&x)?, [7]);
        Ok(())
    }) else {
        return;
    };
    assert!(warnings(&mut child).is_empty());
}
