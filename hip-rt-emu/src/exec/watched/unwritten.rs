//! The bytes of a block's LDS that nothing wrote, or that were computed from such bytes.

use std::ops::Range;

use super::taint::{TWIN_GARBAGE, TWINS};

const SOUND: u8 = 0;
const NEVER_WRITTEN: u8 = 1;
const TAINTED: u8 = 2;

#[derive(Default)]
pub(super) struct Unwritten {
    states: Vec<u8>,
    /// If so, `states` need not be looked at.
    all_sound: bool,
    /// LDS as each twin sees it. Only the tainted bytes are kept up to date.
    pub twins: [Vec<u8>; TWINS],
}

impl Unwritten {
    pub fn start(&mut self, size: usize) {
        self.states.clear();
        self.states.resize(size, NEVER_WRITTEN);
        self.all_sound = false;
    }

    #[inline(always)]
    pub fn is_all_sound(&self) -> bool {
        self.all_sound
    }

    pub fn review(&mut self) {
        self.all_sound = self.all_sound || (self.states.chunks(256)).all(is_sound);
    }

    #[inline(always)]
    pub fn is_sound(&self, bytes: Range<usize>) -> bool {
        self.states.get(bytes).is_none_or(is_sound)
    }

    #[inline(always)]
    pub fn overwrite(&mut self, bytes: Range<usize>) {
        if let Some(states) = self.states.get_mut(bytes) {
            states.fill(SOUND);
        }
    }

    /// Readies these bytes of the twins for an access.
    pub fn prepare(&mut self, bytes: Range<usize>, lds: &[u8]) {
        for (twin, garbage) in self.twins.iter_mut().zip(TWIN_GARBAGE) {
            twin.resize(lds.len(), 0);
            for at in bytes.start..bytes.end.min(lds.len()) {
                match self.states[at] {
                    SOUND => twin[at] = lds[at],
                    NEVER_WRITTEN => twin[at] = garbage,
                    _ => {}
                }
            }
        }
    }

    /// The wave and its twins have each written these bytes.
    pub fn compare(&mut self, bytes: Range<usize>, lds: &[u8]) {
        for at in bytes {
            let differs = self.twins.iter().any(|twin| twin[at] != lds[at]);
            self.states[at] = if differs { TAINTED } else { SOUND };
            self.all_sound &= !differs;
        }
    }
}

#[inline(always)]
fn is_sound(states: &[u8]) -> bool {
    states.iter().fold(SOUND, |any, state| any | state) == SOUND
}
