//! What stands behind the stream of [`Graph::from_fn`]: it keeps operations instead of queuing them.
//!
//! Each is first compared with the node that the graph has in its place. Most are equal in an
//! update, and those cost no allocation and no call to a driver.

use std::collections::HashMap;
use std::ops::Range;
use std::ptr;
use std::sync::Arc;

use bytemuck::Pod;

use super::snapshot::Snapshot;
use super::temporaries::Placer;
use super::work::{Kind, Work, check_path};
use crate::api::library::Foreign;
use crate::api::{Device, DeviceBuffer, Graph};
use crate::base::sync::Mutex;
use crate::driver::Command;
use crate::order::{LoadedModule, Use};
use crate::types::{Error, Mode, Result};
use crate::work::{Op, OwnedOp};

pub(crate) struct Recorder {
    device: Device,
    /// `None` once the closure has returned.
    draft: Mutex<Option<Draft>>,
}

/// A graph's next nodes, as their differences from its present ones.
pub(super) struct Draft {
    /// Those that may be kept.
    old: Arc<Vec<Work>>,
    pub len: usize,
    /// In order, with their positions. The others are as in `old`.
    pub changes: Vec<(usize, Work)>,
    /// New bytes for uploads that are otherwise as in `old`.
    pub rewrites: Vec<(Arc<Snapshot>, Vec<u8>)>,
    pub placer: Placer,
    /// Those whose variables were named.
    modules: Vec<Arc<LoadedModule>>,
    /// By ledger, what the first `indexed` nodes touch. Few recordings ever need it.
    touches: HashMap<usize, Vec<(Range<usize>, Mode)>>,
    indexed: usize,
}

impl Recorder {
    pub(super) fn new(device: &Device, old: Arc<Vec<Work>>, placer: Placer) -> Self {
        let draft = Draft {
            old,
            len: 0,
            changes: Vec::new(),
            rewrites: Vec::new(),
            placer,
            modules: Vec::new(),
            touches: HashMap::new(),
            indexed: 0,
        };
        Self {
            device: device.clone(),
            draft: Mutex::new(Some(draft)),
        }
    }

    /// Ends the recording. `None` if it has ended before.
    pub(super) fn close(&self) -> Option<Draft> {
        let mut draft = self.draft.lock().take()?;
        draft.old = Arc::default();
        Some(draft)
    }

    fn edit<T>(&self, call: &'static str, edit: impl FnOnce(&mut Draft) -> Result<T>) -> Result<T> {
        self.device.context().check()?;
        match &mut *self.draft.lock() {
            Some(draft) => edit(draft),
            None => Err(Error::invalid(
                call,
                "this stream only recorded a graph, and its closure has returned; use an ordinary \
                 stream",
            )),
        }
    }

    /// Fails unless the closure is still running.
    pub(crate) fn check(&self, call: &'static str) -> Result<()> {
        self.edit(call, |_| Ok(()))
    }

    /// The error for a call that is of no use unless work runs.
    pub(crate) fn refuse(&self, call: &'static str) -> Error {
        let reason = "it needs work to run now, but this stream only records a graph; make the call \
                      on an ordinary stream, before the closure or after `Graph::launch`";
        (self.check(call).err()).unwrap_or_else(|| Error::invalid(call, reason))
    }

    pub(crate) fn alloc<T: Pod>(&self, len: usize) -> Result<DeviceBuffer<T>> {
        self.edit("alloc", |draft| draft.placer.alloc(len))
    }

    /// Comes before a copy of one of `module`'s variables, whose node then keeps it loaded.
    pub(crate) fn expect_variable_of(&self, module: &Arc<LoadedModule>) -> Result<()> {
        self.edit("copy", |Draft { modules, .. }| {
            if !modules.iter().any(|known| Arc::ptr_eq(known, module)) {
                modules.push(Arc::clone(module));
            }
            Ok(())
        })
    }

    pub(crate) fn add(&self, op: &Op<'_>) -> Result<()> {
        let call = op.name().unwrap_or("Stream");
        if !op.can_repeat() {
            return Err(self.refuse(call));
        }
        if let (Command::Copy { .. }, &[from, to]) = (op.command(), op.uses()) {
            check_path(&self.device, from, to)?;
        }
        self.edit(call, |draft| {
            if draft.old_step().is_some_and(|(_, step)| step.is(op)) {
                draft.keep(op.uses());
                return Ok(());
            }
            let module = draft
                .modules
                .iter()
                .find(|module| module.is_among(op.uses()));
            let step = op.keep()?.keeping(module.cloned());
            draft.push(Work::new(Kind::of(op), [step]));
            Ok(())
        })
    }

    /// `to` is local, and as long as `bytes`.
    pub(crate) fn upload(&self, bytes: &[u8], to: Use<'_>) -> Result<()> {
        self.edit("upload", |draft| {
            if bytes.is_empty() {
                return Ok(());
            }
            if let Some((Kind::Upload(snapshot), step)) = draft.old_step()
                && step.arguments()[1] == to
            {
                let is_same = snapshot.holds(bytes)?;
                if is_same || snapshot.is_idle()? {
                    let rewrite = (!is_same).then(|| (Arc::clone(snapshot), bytes.to_vec()));
                    draft.rewrites.extend(rewrite);
                    draft.keep(&[to]);
                    return Ok(());
                }
            }
            let (snapshot, step) = Snapshot::new(&self.device, bytes, to)?;
            let module = draft.modules.iter().find(|module| module.is_among(&[to]));
            let step = step.keeping(module.cloned());
            draft.push(Work::new(Kind::Upload(Arc::new(snapshot)), [step]));
            Ok(())
        })
    }

    pub(crate) fn add_foreign(&self, call: Foreign<'_>) -> Result<()> {
        self.edit(call.name(), |draft| {
            if let Some((Kind::Library(_, Some(old)), step)) = draft.old_step()
                && call.repeats(old, step)
            {
                draft.keep(call.uses());
                return Ok(());
            }
            let work = Work::foreign(call, draft.placer.workspace())?;
            draft.push(work);
            Ok(())
        })
    }

    pub(super) fn child(&self, child: &Graph) -> Result<()> {
        let work = Work::child(&self.device, child)?;
        self.edit("Graph::launch", |draft| {
            draft.push(work);
            Ok(())
        })
    }

    /// Whether work that runs now on `uses` would overtake something that was recorded.
    pub(super) fn is_overtaken_by(&self, uses: &[Use<'_>]) -> bool {
        let mut draft = self.draft.lock();
        draft.as_mut().is_some_and(|draft| {
            draft.index();
            (uses.iter()).any(|memory| draft.placer.has(memory) || draft.conflicts_with(memory))
        })
    }
}

impl Draft {
    /// The node that the graph has in the next place, if that is one operation.
    fn old_step(&self) -> Option<(&Kind, &OwnedOp)> {
        let work = self.old.get(self.len).filter(|work| work.enabled)?;
        match (&work.kind, &*work.steps) {
            (Kind::Child { .. }, _) => None,
            (kind, [step]) => Some((kind, step)),
            _ => None,
        }
    }

    fn keep(&mut self, uses: &[Use<'_>]) {
        self.placer.note(uses);
        self.len += 1;
    }

    fn push(&mut self, mut work: Work) {
        self.placer.admit(&mut work);
        self.changes.push((self.len, work));
        self.len += 1;
    }

    fn index(&mut self) {
        for node in self.indexed..self.len {
            let work = match self.changes.binary_search_by_key(&node, |change| change.0) {
                Ok(change) => &self.changes[change].1,
                Err(_) => &self.old[node],
            };
            let uses = work.steps.iter().flat_map(|step| step.uses());
            for access in uses.filter_map(|memory| memory.access()) {
                let touches = self.touches.entry(ptr::from_ref(access.ledger).addr());
                touches.or_default().push((access.range, access.mode));
            }
        }
        self.indexed = self.len;
    }

    fn conflicts_with(&self, memory: &Use<'_>) -> bool {
        let Some(access) = memory.access() else {
            return false;
        };
        let touches = self.touches.get(&ptr::from_ref(access.ledger).addr());
        touches.into_iter().flatten().any(|(range, mode)| {
            let overlaps = range.start < access.range.end && access.range.start < range.end;
            overlaps && access.mode.must_follow(*mode)
        })
    }
}
