//! Threads that submit, wait and borrow at random, with no Rust borrow to keep them apart.

use std::array;
use std::sync::Arc;

use shuttle::rand::{Rng, thread_rng};
use shuttle::thread;

use super::tracker::{Access, Borrows, Joint, Ledger, Mark, Queue, Submission};
use crate::context::{Context, launch_fails, set_launch_fails};
use crate::driver::{RawStream, STREAMS, Touch};
use crate::mode::Mode;
use crate::sync::Mutex;
use crate::{Error, Result};

const THREADS: usize = 4;
const STEPS: usize = 4;
const BUFFERS: usize = 2;
const BYTES: usize = 4;

struct World {
    context: Arc<Context>,
    queues: [Queue; STREAMS],
    ledgers: [Ledger; BUFFERS],
    /// Stands for the Rust borrow that each guard holds.
    borrowed: [Mutex<()>; BUFFERS],
}

/// Every step is drawn afresh.
pub fn random() {
    run(|world| (0..STEPS).for_each(|_| world.step()));
}

/// Each thread makes one submission again and again, which takes no ledger's lock until another
/// thread gets in between.
pub fn loops() {
    run(|world| {
        let (queue, touches) = (&world.queues[below(STREAMS)], random_touches());
        for _ in 0..STEPS {
            match below(8) {
                0 => allow_refusal(world.borrow_on_host()),
                _ => allow_refusal(world.submit(queue, &touches)),
            }
        }
    });
}

fn run(work: fn(&World)) {
    let context = Arc::new(Context::default());
    let world = Arc::new(World {
        queues: array::from_fn(|stream| Queue::new(Arc::clone(&context), RawStream(stream))),
        ledgers: array::from_fn(|_| Ledger::new()),
        borrowed: Default::default(),
        context,
    });
    let start = |_| {
        let world = Arc::clone(&world);
        thread::spawn(move || work(&world))
    };
    for thread in array::from_fn::<_, THREADS, _>(start) {
        thread.join().unwrap();
    }
    let races = world.context.call(|gpu| gpu.races.clone()).unwrap();
    assert!(races.is_empty(), "race: {races:?}");
}

fn allow_refusal(outcome: Result<()>) {
    assert!(matches!(outcome, Ok(()) | Err(Error::HostAccess { .. } | Error::LaunchFailed)));
}

fn below(limit: usize) -> usize {
    thread_rng().gen_range(0..limit)
}

fn mode(touch: &Touch) -> Mode {
    if touch.writes { Mode::Write } else { Mode::Read }
}

fn random_touches() -> Vec<Touch> {
    let touch = |_| {
        let start = below(BYTES);
        Touch {
            buffer: below(BUFFERS),
            range: start..start + 1 + below(BYTES - start),
            writes: below(2) == 0,
        }
    };
    (0..=below(2)).map(touch).collect()
}

impl World {
    fn step(&self) {
        let queue = &self.queues[below(STREAMS)];
        allow_refusal(match below(16) {
            0 => self.borrow_on_host(),
            1 => queue.timeline().latest().wait(),
            2 => queue.timeline().latest().poll().map(drop),
            3 => queue.record().map(drop),
            4 => self.submit_jointly([queue, &self.queues[below(STREAMS)]]),
            _ => self.submit(queue, &random_touches()),
        });
    }

    fn submit(&self, queue: &Queue, touches: &[Touch]) -> Result<()> {
        set_launch_fails(below(8) == 0);
        queue.submit(self.submission(touches), |stream, _| self.launch(stream, touches))
    }

    fn submit_jointly(&self, queues: [&Queue; 2]) -> Result<()> {
        let mut joint = Joint::lock(queues.to_vec())?;
        queues.into_iter().try_for_each(|queue| {
            let touches = random_touches();
            let launch = |stream: &_, _: &_| self.launch(stream, &touches);
            joint.submit(queue, self.submission(&touches), launch)
        })
    }

    fn submission<'a>(
        &'a self,
        touches: &'a [Touch],
    ) -> Submission<'a, impl Iterator<Item = Access<'a>> + Clone> {
        let access = |touch: &Touch| Access {
            ledger: &self.ledgers[touch.buffer],
            range: touch.range.clone(),
            mode: mode(touch),
        };
        Submission {
            accesses: touches.iter().map(access),
            borrows: Borrows::Absent,
            after: None,
            mark: [Mark::IfShared, Mark::IfShared, Mark::Always][below(3)],
        }
    }

    fn launch(&self, stream: &RawStream, touches: &[Touch]) -> Result<()> {
        if launch_fails() {
            return Err(Error::LaunchFailed);
        }
        self.context.call(|gpu| gpu.launch(stream.0, touches))
    }

    fn borrow_on_host(&self) -> Result<()> {
        let touch = Touch {
            buffer: below(BUFFERS),
            range: 0..BYTES,
            writes: below(2) == 0,
        };
        let (ledger, _borrow) = (&self.ledgers[touch.buffer], self.borrowed[touch.buffer].lock());
        ledger.begin_host_access(mode(&touch))?;
        self.context.call(|gpu| gpu.lend_to_host(touch.clone()))?;
        self.context.call(|gpu| gpu.guards.retain(|guard| *guard != touch))?;
        ledger.end_host_access(mode(&touch));
        Ok(())
    }
}
