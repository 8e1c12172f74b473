//! The locking core as it is, and the mistakes that are easy to make in it.

/// A file of the module, some text in it, and what replaces the first such text.
pub type Edit = (&'static str, &'static str, &'static str);

pub struct Variant {
    pub name: &'static str,
    /// The function of `src/lib.rs` that judges it.
    pub expected: &'static str,
    pub edits: &'static [&'static [Edit]],
}

/// Limits that a scenario of a few submissions reaches.
const TINY_LIMITS: &[Edit] = &[
    (
        "history.rs",
        "MAX_ENTRIES: usize =",
        "MAX_ENTRIES: usize = 2; //",
    ),
    (
        "history.rs",
        "MAX_STALE: usize =",
        "MAX_STALE: usize = 1; //",
    ),
    (
        "marks.rs",
        "MAX_MARKERS: usize =",
        "MAX_MARKERS: usize = 2; //",
    ),
    (
        "queue.rs",
        "POLL_INTERVAL: u64 =",
        "POLL_INTERVAL: u64 = 2; //",
    ),
    (
        "queue.rs",
        "MARK_INTERVAL: u64 =",
        "MARK_INTERVAL: u64 = 4; //",
    ),
    (
        "waits.rs",
        "REMEMBERED_STREAMS: usize =",
        "REMEMBERED_STREAMS: usize = 1; //",
    ),
];

/// Takes the way in that contention otherwise leads to.
const ALWAYS_SORTING: &[Edit] = &[("ledger.rs", "if are_few &&", "if false &&")];

/// Leaves only the general way in.
const ALWAYS_LOCKING: &[Edit] = &[(
    "gate.rs",
    "let own = self.0.as_ptr();",
    "let own = ptr::without_provenance_mut(2);",
)];

pub const VARIANTS: &[Variant] = &[
    Variant {
        name: "as_it_is",
        expected: "passes",
        edits: &[],
    },
    Variant {
        name: "with_tiny_limits",
        expected: "passes",
        edits: &[TINY_LIMITS],
    },
    Variant {
        name: "always_sorting",
        expected: "passes",
        edits: &[ALWAYS_SORTING],
    },
    Variant {
        name: "always_locking",
        expected: "passes",
        edits: &[ALWAYS_LOCKING],
    },
    Variant {
        name: "writing_before_every_lock_is_taken",
        expected: "races_or_deadlocks",
        edits: &[&[(
            "ledger.rs",
            "let is_own =",
            "if true {
                 self.write(&mut state, &access);
                 drop(state);
                 return self.try_enter(rest, is_held);
             }
             let is_own =",
        )]],
    },
    Variant {
        name: "taking_another_threads_lock_for_ones_own",
        expected: "races_or_deadlocks",
        edits: &[&[("ledger.rs", "&|_| false", "&|_| true")]],
    },
    Variant {
        name: "forgetting_a_second_access_to_one_allocation",
        expected: "races",
        edits: &[&[("ledger.rs", "if any_left {", "if false {")]],
    },
    Variant {
        name: "locking_allocations_one_at_a_time",
        expected: "races_or_deadlocks",
        edits: &[ALWAYS_SORTING, &[(
            "ledger.rs",
            "self.check(guard.insert(own[0].ledger.0.lock()), own)?;",
            "let mut state = own[0].ledger.0.lock();
             self.check(&state, own)?;
             own.iter().for_each(|access| self.write(&mut state, access));",
        )]],
    },
    Variant {
        name: "taking_the_other_streams_submit_lock",
        expected: "deadlocks",
        edits: &[&[
            ("timeline.rs", "marks: SpinLock<Marks>,", "marks: SpinLock<Marks>, pub(super) submit: SpinLock<()>,"),
            ("timeline.rs", "marks: SpinLock::new(", "submit: SpinLock::new(()), marks: SpinLock::new("),
            ("timeline.rs", "let existing =", "let _submit = self.submit.lock(); let existing ="),
            ("queue.rs", "let Findings {", "let _submit = self.timeline.submit.lock(); let Findings {"),
        ]],
    },
    Variant {
        name: "entering_after_the_driver_call",
        expected: "races",
        edits: &[ALWAYS_LOCKING, &[
            ("ledger.rs", "if state.history.is_repeat(", "if false && state.history.is_repeat("),
            ("history.rs", "let index = match", "if number == 0 { return handover; } let index = match"),
            (
                "queue.rs",
                "entrant.enter(submission.accesses)?;",
                "entrant.number = 0; entrant.enter(submission.accesses.clone())?;",
            ),
            (
                "queue.rs",
                "let is_shared =",
                "self.entrant(&mut Waits::default(), Borrows::Held).enter(submission.accesses)?;
                 let is_shared =",
            ),
        ]],
    },
    Variant {
        name: "not_waiting_for_a_window_to_close",
        expected: "races",
        edits: &[&[("gate.rs", "spin_until(|| gate.load(SeqCst) != WINDOW_OPEN);", "")]],
    },
    Variant {
        name: "using_another_streams_bias",
        expected: "races_or_deadlocks",
        edits: &[&[("gate.rs", "lock.word.load(SeqCst) != own", "lock.word.load(SeqCst).addr() <= 1")]],
    },
    Variant {
        name: "keeping_the_bias_while_the_host_borrows",
        expected: "races",
        edits: &[&[("ledger.rs", "state.bias = None;", "")]],
    },
    Variant {
        name: "forgetting_the_number_of_a_repeat",
        expected: "races",
        edits: &[&[("history.rs", "self.latest[mode as usize].number = number;", "")]],
    },
    Variant {
        name: "repeating_another_streams_access",
        // It gives one stream another's number, which a waiter may never see submitted.
        expected: "races_or_deadlocks",
        edits: &[&[("history.rs", "latest.stream == stream && latest.range", "latest.range")]],
    },
    Variant {
        name: "not_waiting_for_a_submission_to_reach_the_driver",
        expected: "races",
        edits: &[&[("timeline.rs", "self.await_submission(number)?;", "")]],
    },
    Variant {
        name: "reading_the_count_after_recording",
        expected: "races",
        edits: &[&[(
            "timeline.rs",
            "marker.event.record(stream)?;",
            "marker.event.record(stream)?;
             let marker = Marker { covers: number.max(self.submitted()), ..marker };",
        )]],
    },
    Variant {
        name: "reading_the_count_after_waiting",
        expected: "races",
        edits: &[&[("timeline.rs", ".complete(self.number)", ".complete(timeline.submitted())")]],
    },
    Variant {
        name: "skipping_the_waits_of_a_failed_launch",
        expected: "races",
        edits: &[&[(
            "queue.rs",
            "if handover || !waits.needed.is_empty() {",
            "if crate::context::launch_fails() { waits.needed.clear(); }
             if handover || !waits.needed.is_empty() {",
        )]],
    },
    Variant {
        name: "waiting_for_the_older_point_of_a_stream",
        expected: "races",
        edits: &[&[("waits.rs", "wait.point.number > point.number", "wait.point.number < point.number")]],
    },
    Variant {
        name: "keeping_one_writer_when_ranges_merge",
        expected: "races",
        edits: &[
            TINY_LIMITS,
            &[(
                "history.rs",
                "next.stream == kept.stream;",
                "true; if next.stream != kept.stream && just_merged { next.point.number = 0; }",
            )],
        ],
    },
];
