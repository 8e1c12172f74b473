//! Which ranges each call lies in: those that its thread had open when it began.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BinaryHeap, HashMap};

use super::call::Call;

/// Past this many threads, those whose ranges are all over are forgotten.
const REMEMBERED_THREADS: usize = 4096;

/// What calls add up to. Times are in microseconds.
#[derive(Clone, Copy, Default)]
pub struct Work {
    pub launches: usize,
    pub timed_calls: usize,
    pub device: f64,
}

pub struct Range {
    pub id: u64,
    pub name: String,
    pub host: f64,
    /// While it is open, the thread's work before it. Once closed, the work inside it.
    pub work: Work,
}

/// Follows calls in the order that they began. A call costs the same however many ranges are open.
#[derive(Default)]
pub struct Ranges {
    threads: HashMap<u64, Thread>,
    begun: u64,
    /// How many threads were left when some were last forgotten.
    kept_threads: usize,
}

#[derive(Default)]
struct Thread {
    work: Work,
    /// By the order that they began. They need not nest.
    open: BTreeMap<u64, Range>,
    /// When each of those ends, and its key.
    ends: BinaryHeap<Reverse<(i64, u64)>>,
}

fn nanoseconds(micros: f64) -> i64 {
    (micros * 1e3).round() as i64
}

impl Ranges {
    /// Closes the ranges of its thread that ended before `call`, and gives the innermost one left.
    pub fn advance(&mut self, call: &Call, mut closed: impl FnMut(Range)) -> Option<&Range> {
        let now = nanoseconds(call.host.start);
        if self.threads.len() > REMEMBERED_THREADS.max(2 * self.kept_threads) {
            self.threads.retain(|_, thread| {
                thread.close_until(now, &mut closed);
                !thread.open.is_empty()
            });
            self.kept_threads = self.threads.len();
        }
        let thread = self.threads.get_mut(&call.thread)?;
        thread.close_until(now, closed);
        thread.open.values().next_back()
    }

    /// Counts `call` in the ranges around it, or opens it if it is a range.
    pub fn add(&mut self, call: &Call) {
        if call.kind == "range" {
            let thread = self.threads.entry(call.thread).or_default();
            let range = Range {
                id: call.details.id.unwrap_or_default(),
                name: call.name.clone(),
                host: call.host.duration,
                work: thread.work,
            };
            self.begun += 1;
            thread.open.insert(self.begun, range);
            let end = nanoseconds(call.host.start + call.host.duration);
            thread.ends.push(Reverse((end, self.begun)));
        } else if let Some(Thread { work, .. }) = self.threads.get_mut(&call.thread) {
            work.launches += usize::from(call.kind == "launch");
            work.timed_calls += usize::from(call.device.is_some());
            work.device += call.device.map_or(0.0, |span| span.duration);
        }
    }

    pub fn close_all(self, mut closed: impl FnMut(Range)) {
        for mut thread in self.threads.into_values() {
            thread.close_until(i64::MAX, &mut closed);
        }
    }
}

impl Thread {
    fn close_until(&mut self, now: i64, mut closed: impl FnMut(Range)) {
        while let Some(&Reverse((_, key))) = self.ends.peek().filter(|end| end.0.0 <= now) {
            self.ends.pop();
            if let Some(range) = self.open.remove(&key) {
                let work = Work {
                    launches: self.work.launches - range.work.launches,
                    timed_calls: self.work.timed_calls - range.work.timed_calls,
                    device: self.work.device - range.work.device,
                };
                closed(Range { work, ..range });
            }
        }
    }
}
