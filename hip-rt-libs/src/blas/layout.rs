//! Where the elements of a matrix, or of a batch of them, lie in a slice.

use std::fmt;

use hip_rt::{Error, Result};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Layout {
    pub rows: Axis,
    pub columns: Axis,
    pub batch: Axis,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Axis {
    pub len: usize,
    /// In elements.
    pub step: usize,
}

impl Axis {
    const SINGLE: Self = Self { len: 1, step: 0 };

    /// From its first element to its last.
    fn reach(self) -> u128 {
        self.len.saturating_sub(1) as u128 * self.step as u128
    }
}

impl Layout {
    #[inline]
    pub fn new(shape: [usize; 2], steps: [usize; 2]) -> Self {
        let [rows, columns] = [0, 1].map(|axis| Axis {
            len: shape[axis],
            step: steps[axis],
        });
        Self {
            rows,
            columns,
            batch: Axis::SINGLE,
        }
    }

    #[inline]
    pub fn transposed(self) -> Self {
        Self {
            rows: self.columns,
            columns: self.rows,
            ..self
        }
    }

    pub fn batched(self, call: &'static str, len: usize, step: usize) -> Result<Self> {
        if self.batch.len != 1 {
            let reason = format!("{self} is a batch already; call this once, with the whole count");
            return Err(Error::invalid(call, reason));
        }
        let batch = Axis { len, step };
        Ok(Self { batch, ..self })
    }

    #[inline]
    fn axes(&self) -> [Axis; 3] {
        [self.rows, self.columns, self.batch]
    }

    #[inline]
    pub fn is_empty(&self) -> bool {
        self.axes().iter().any(|axis| axis.len == 0)
    }

    /// How many elements a slice needs, gaps included.
    #[inline]
    pub fn span(&self) -> u128 {
        if self.is_empty() {
            return 0;
        }
        (self.axes().iter()).fold(1, |span, axis| span.saturating_add(axis.reach()))
    }

    /// Fails unless it lies within `len` elements.
    #[inline]
    pub fn check_fits(&self, call: &'static str, len: usize) -> Result<()> {
        match self.span() {
            span if span <= len as u128 => Ok(()),
            span => Err(Error::invalid(
                call,
                format!("{self} needs {span} elements, but the slice has {len}"),
            )),
        }
    }

    /// Fails if two elements are at one place. It must fit in a slice.
    #[inline]
    pub fn check_distinct(&self, call: &'static str) -> Result<()> {
        if self.is_empty() || !self.overlaps() {
            return Ok(());
        }
        let reason = format!("elements of {self} overlap; an output needs larger steps");
        Err(Error::invalid(call, reason))
    }

    fn overlaps(&self) -> bool {
        let mut axes = self.axes();
        axes.sort_unstable_by_key(|axis| axis.step);
        let mut covered = 0;
        let is_nested = axes.iter().all(|axis| {
            let clears = axis.len == 1 || axis.step as u128 > covered;
            covered += axis.reach();
            clears
        });
        if is_nested {
            return false;
        }
        // Axes may still interleave without meeting. This bounds the search by the slice's size.
        let count = (axes.iter()).fold(1u128, |count, axis| count.saturating_mul(axis.len as u128));
        if count > self.span() || axes.iter().any(|axis| axis.len > 1 && axis.step == 0) {
            return true;
        }
        axes.sort_unstable_by_key(|axis| axis.len);
        let [first, second, longest] = axes.map(|axis| (axis.len as i128, axis.step as i128));
        let is_undone = |moved: i128| moved % longest.1 == 0 && moved.abs() / longest.1 < longest.0;
        (0..first.0).any(|i| {
            (1 - second.0..second.0)
                .any(|j| (i, j) != (0, 0) && is_undone(i * first.1 + j * second.1))
        })
    }

    /// The step between columns, if BLAS can take it as column-major.
    #[inline]
    pub fn leading_dimension(&self) -> Option<usize> {
        let least = self.rows.len.max(1);
        if self.is_empty() {
            Some(least)
        } else if self.rows.len > 1 && self.rows.step != 1 {
            None
        } else if self.columns.len == 1 {
            Some(least)
        } else {
            Some(self.columns.step).filter(|&step| step >= least)
        }
    }

    /// As in `3 × [2, 4]`.
    pub fn shape(&self) -> impl fmt::Display {
        Shape(*self)
    }
}

struct Shape(Layout);

impl fmt::Display for Shape {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.0.batch.len != 1 {
            write!(f, "{} × ", self.0.batch.len)?;
        }
        write!(f, "[{}, {}]", self.0.rows.len, self.0.columns.len)
    }
}

/// As in `3 × [2, 4] with steps 8 × [4, 1]`.
impl fmt::Display for Layout {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} with steps ", self.shape())?;
        if self.batch.len != 1 {
            write!(f, "{} × ", self.batch.step)?;
        }
        write!(f, "[{}, {}]", self.rows.step, self.columns.step)
    }
}

/// `value` as the libraries' integer.
#[inline]
pub(super) fn narrow(call: &'static str, what: &str, value: usize) -> Result<i32> {
    i32::try_from(value).map_err(|_| too_large(call, what, value))
}

#[cold]
fn too_large(call: &'static str, what: &str, value: usize) -> Error {
    let most = i32::MAX;
    let reason = format!("{what} is {value}, and BLAS takes at most {most}; split the work");
    Error::invalid(call, reason)
}
