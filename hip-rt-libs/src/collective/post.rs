//! Letters between the ranks of one process.

use std::collections::{HashMap, VecDeque};
use std::sync::{Condvar, Mutex, PoisonError};
use std::time::{Duration, Instant};

use hip_rt::{Error, Result};

use crate::engine::lock;

/// Between each two ranks, letters arrive in the order that they were sent.
pub(super) struct Post<L> {
    /// By sender and receiver.
    boxes: Mutex<HashMap<[usize; 2], VecDeque<L>>>,
    arrival: Condvar,
}

impl<L> Default for Post<L> {
    fn default() -> Self {
        Self {
            boxes: Mutex::default(),
            arrival: Condvar::new(),
        }
    }
}

impl<L> Post<L> {
    /// Sends each letter to its peer, and returns one from each of them.
    pub fn swap(
        &self,
        call: &'static str,
        rank: usize,
        letters: Vec<(usize, L)>,
        limit: Duration,
    ) -> Result<Vec<L>> {
        let peers: Vec<_> = letters.iter().map(|&(peer, _)| peer).collect();
        let (start, mut boxes) = (Instant::now(), lock(&self.boxes));
        for (peer, letter) in letters {
            boxes.entry([rank, peer]).or_default().push_back(letter);
        }
        self.arrival.notify_all();

        let mut answers = Vec::new();
        for peer in peers {
            let key = [peer, rank];
            let left = limit.saturating_sub(start.elapsed());
            let is_empty = |boxes: &mut HashMap<_, VecDeque<L>>| {
                boxes.get(&key).is_none_or(VecDeque::is_empty)
            };
            let woken = self.arrival.wait_timeout_while(boxes, left, is_empty);
            boxes = woken.unwrap_or_else(PoisonError::into_inner).0;
            let answer = boxes.get_mut(&key).and_then(VecDeque::pop_front);
            answers
                .push(answer.ok_or_else(|| Error::timed_out(call, format!("rank {peer}"), limit))?);
        }
        Ok(answers)
    }
}
