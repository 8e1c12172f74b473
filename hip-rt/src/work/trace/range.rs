//! Named stretches of a program.

use std::marker::PhantomData;
use std::time::Instant;

use super::call::{ended_now, next_id};
use super::record::{Origin, Record, What};
use super::{roctx, sink};
use crate::base::process;

/// Names the time until the result is dropped, on this thread's track.
///
/// Where roctx is installed it is told as well, so AMD's profilers show the range even when no
/// trace is being written.
#[doc(alias("roctxRangeStart", "roctxRangePush"))]
pub fn range(name: &str) -> Range {
    let is_traced = !process::is_forked() && {
        super::start_from_env();
        sink::is_on()
    };
    let begin = || {
        sink::await_room();
        (next_id(), name.into(), Instant::now())
    };
    Range {
        begun: is_traced.then(begin),
        _roctx: roctx::Range::start(name),
        #[cfg(feature = "tracing")]
        _span: super::bridge::span(name),
        on_one_thread: PhantomData,
    }
}

/// A range that [`range`] has begun.
#[derive(Debug)]
#[must_use = "the range ends when this is dropped"]
pub struct Range {
    begun: Option<(u64, Box<str>, Instant)>,
    _roctx: Option<roctx::Range>,
    #[cfg(feature = "tracing")]
    _span: tracing::span::EnteredSpan,
    on_one_thread: PhantomData<*const ()>,
}

impl Drop for Range {
    fn drop(&mut self) {
        if let Some((id, name, start)) = self.begun.take() {
            sink::push(Record::Call(ended_now(
                id,
                start,
                Origin::default(),
                What::Range(name),
            )));
        }
    }
}
