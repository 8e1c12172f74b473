//! The feature `tracing`.

use std::fmt::{Debug, Write};
use std::sync::{Arc, Mutex};

use tracing::field::Field;
use tracing::span::{Attributes, Id, Record};
use tracing::{Event, Metadata, Subscriber};

use crate::{blend, program, warnings};

/// Keeps the fields of each span and event, as text.
#[derive(Clone, Default)]
struct Lines(Arc<Mutex<Vec<String>>>);

impl Lines {
    fn add(&self, record: impl FnOnce(&mut dyn tracing::field::Visit)) {
        let mut line = String::new();
        record(&mut |field: &Field, value: &dyn Debug| write!(line, "{field}={value:?} ").unwrap());
        self.0.lock().unwrap().push(line);
    }
}

impl Subscriber for Lines {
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
        let lines = Lines::default();
        tracing::subscriber::with_default(lines.clone(), || {
            let _range = hip_rt::trace::range("all");
            blend(2)
        })?;
        let lines = lines.0.lock().unwrap();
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
