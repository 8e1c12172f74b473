//! Shares workgroups among threads, while keeping the results those of running them in order.
//!
//! Workgroups without data races affect each other only through atomic operations. So a thread
//! runs freely until its first one, and then waits until every earlier workgroup has ended.

use std::ops::Range;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

/// The most workgroups that a thread takes at once.
const LONGEST_CLAIM: u64 = 256;

/// Hands out positions in the order of a dispatch's workgroups.
pub(crate) struct Order {
    total: u64,
    claims: Mutex<Claims>,
    claim_ended: Condvar,
    /// The earliest position at which a workgroup has failed. Later ones need not run.
    failed_at: AtomicU64,
}

#[derive(Default)]
struct Claims {
    next: u64,
    /// The start of each claim that is being run, rising.
    running: Vec<u64>,
    waiting: usize,
    /// Whether any workgroup has needed its turn, which makes long claims run one by one.
    turns_matter: bool,
}

impl Order {
    pub fn new(total: u64) -> Self {
        Self {
            total,
            claims: Mutex::default(),
            claim_ended: Condvar::new(),
            failed_at: AtomicU64::new(u64::MAX),
        }
    }

    pub fn unclaimed(&self) -> u64 {
        self.total - self.claims().next
    }

    pub fn fail(&self, position: u64) {
        self.failed_at.fetch_min(position, Relaxed);
    }

    pub fn is_cancelled(&self, position: u64) -> bool {
        self.failed_at.load(Relaxed) < position
    }

    fn claims(&self) -> MutexGuard<'_, Claims> {
        self.claims.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// One thread's place in the [`Order`].
pub(crate) struct Turn<'a> {
    order: &'a Order,
    claim: Option<u64>,
    has_come: bool,
    /// How long the thread has waited for others, in all.
    pub waited: Duration,
}

impl<'a> Turn<'a> {
    pub fn new(order: &'a Order) -> Self {
        Self {
            order,
            claim: None,
            has_come: false,
            waited: Duration::ZERO,
        }
    }

    /// For the only thread that is running.
    pub fn alone(order: &'a Order) -> Self {
        let mut turn = Self::new(order);
        turn.has_come = true;
        turn
    }

    /// Ends the current claim, and takes the next positions if any are left.
    pub fn claim(&mut self) -> Option<Range<u64>> {
        let mut claims = self.release();
        let (start, left) = (claims.next, self.order.total - claims.next);
        if left == 0 || self.order.is_cancelled(start) {
            return None;
        }
        // Short claims at first, while their cost is unknown, and at the end, to finish together.
        let length = if claims.turns_matter {
            1
        } else {
            (start / 8).min(left / 64).clamp(1, LONGEST_CLAIM)
        };
        claims.next += length;
        claims.running.push(start);
        self.claim = Some(start);
        Some(start..claims.next)
    }

    fn release(&mut self) -> MutexGuard<'a, Claims> {
        let mut claims = self.order.claims();
        let ended = self.claim.take();
        claims.running.retain(|&start| Some(start) != ended);
        self.has_come = false;
        if claims.waiting != 0 {
            self.order.claim_ended.notify_all();
        }
        claims
    }

    pub fn has_come(&self) -> bool {
        self.has_come
    }

    /// Waits until every workgroup before this thread's claim has ended.
    #[inline]
    pub fn wait(&mut self) {
        if !self.has_come {
            self.block();
        }
    }

    #[cold]
    fn block(&mut self) {
        let began = Instant::now();
        let mut claims = self.order.claims();
        claims.turns_matter = true;
        claims.waiting += 1;
        let behind = |claims: &mut Claims| claims.running.first().copied() != self.claim;
        let mut claims = self
            .order
            .claim_ended
            .wait_while(claims, behind)
            .unwrap_or_else(PoisonError::into_inner);
        claims.waiting -= 1;
        self.has_come = true;
        self.waited += began.elapsed();
    }
}

impl Drop for Turn<'_> {
    fn drop(&mut self) {
        drop(self.release());
    }
}
