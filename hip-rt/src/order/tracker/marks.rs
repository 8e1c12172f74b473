//! The events recorded on one stream that may not have finished.

use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::atomic::{self, Ordering::Acquire};

use crate::driver::EventKind;
use crate::order::context::PooledEvent;

/// Past this many, every other event that nobody holds is dropped, which makes some waits longer.
const MAX_MARKERS: usize = 1024;

/// Finished events that are kept with their `Arc`, so that marking does not allocate.
const MAX_SPARES: usize = 512;

/// An event that finishes no earlier than every submission up to `covers`.
#[derive(Clone, Debug)]
pub(crate) struct Marker {
    pub(super) covers: u64,
    pub(crate) event: Arc<PooledEvent>,
}

#[derive(Debug)]
pub(super) struct Marks {
    /// Ascending by `covers`.
    markers: VecDeque<Marker>,
    /// How many were held at the last thinning.
    held: usize,
    spares: Vec<Arc<PooledEvent>>,
}

impl Marks {
    pub(super) fn new() -> Self {
        Self {
            markers: VecDeque::new(),
            held: 0,
            spares: Vec::new(),
        }
    }

    #[inline]
    pub(super) fn insert(&mut self, marker: Marker) {
        // Threads record without a common lock, so a marker may arrive late.
        match self.count_below(marker.covers + 1) {
            index if index == self.markers.len() => self.markers.push_back(marker),
            index => self.markers.insert(index, marker),
        }
        if self.markers.len() > MAX_MARKERS + 2 * self.held {
            self.thin();
        }
    }

    /// An event that is held must finish with the work before it, whatever is queued later.
    #[cold]
    fn thin(&mut self) {
        let mut newer = self.markers.len();
        self.held = 0;
        self.markers.retain(|marker| {
            let is_held = Arc::strong_count(&marker.event) > 1;
            self.held += usize::from(is_held);
            newer -= 1;
            is_held || newer.is_multiple_of(2)
        });
    }

    #[inline]
    pub(super) fn oldest_covering(&self, number: u64) -> Option<&Marker> {
        self.markers.get(self.count_below(number))
    }

    pub(super) fn middle_below(&self, number: u64) -> Option<&Marker> {
        let count = self.count_below(number);
        self.markers.get(count / 2).filter(|_| count > 0)
    }

    pub(super) fn forget_up_to(&mut self, number: u64) {
        for marker in self.markers.drain(..self.count_below(number + 1)) {
            let is_wanted = marker.event.kind() == EventKind::Untimed && marker.event.is_reusable();
            if is_wanted && self.spares.len() < MAX_SPARES {
                self.spares.push(marker.event);
            }
        }
        self.held = self.held.min(self.markers.len());
    }

    /// An event that can be recorded again, because nobody is querying it or about to wait for it.
    #[inline]
    pub(super) fn take_spare(&mut self, kind: EventKind) -> Option<Arc<PooledEvent>> {
        if kind != EventKind::Untimed {
            return None;
        }
        let is_unused = |event: &Arc<PooledEvent>| Arc::strong_count(event) == 1;
        let index = self.spares.iter().rposition(is_unused)?;
        // Pairs with the last user's drop, as `Arc::get_mut` would with an exchange.
        atomic::fence(Acquire);
        Some(self.spares.swap_remove(index))
    }

    #[inline]
    fn count_below(&self, number: u64) -> usize {
        let len = self.markers.len();
        let is_below = |newer: usize| len <= newer || self.markers[len - 1 - newer].covers < number;
        // Nearly every search ends at the newest marker.
        if is_below(0) {
            len
        } else if is_below(1) {
            len - 1
        } else {
            (self.markers).partition_point(|marker| marker.covers < number)
        }
    }
}
