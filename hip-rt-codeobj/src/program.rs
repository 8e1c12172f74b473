//! All of an image's code for one target.

use std::sync::Arc;

use crate::lookup::{self, Found, Index};
use crate::{CodeObject, Declared, Error, Global, Kernel, Result, Target};

/// An image's code for one target: one code object for each translation unit.
///
/// Most images have one unit. A host binary has one for each source file, and a runtime must
/// load them all.
#[derive(Clone, Debug)]
pub struct Program {
    target: Target,
    code_objects: Vec<CodeObject>,
    skipped_units: Vec<usize>,
    kernels: Arc<Index<Kernel>>,
    globals: Arc<Index<Global>>,
}

impl Program {
    pub(crate) fn new(target: Target, choices: Vec<Option<CodeObject>>) -> Self {
        let skipped_units: Vec<_> = (0..choices.len())
            .filter(|&unit| choices[unit].is_none())
            .collect();
        let code_objects: Vec<_> = choices.into_iter().flatten().collect();
        let kernels = Arc::new(Index::new(&code_objects, &skipped_units));
        let globals = Arc::new(Index::new(&code_objects, &skipped_units));
        Self {
            target,
            code_objects,
            skipped_units,
            kernels,
            globals,
        }
    }

    /// The target that it was chosen for.
    pub fn target(&self) -> &Target {
        &self.target
    }

    /// Its code objects. There is at least one.
    pub fn code_objects(&self) -> &[CodeObject] {
        &self.code_objects
    }

    /// Translation units of the image that have no code for the target. A failed look-up
    /// mentions them.
    pub fn skipped_units(&self) -> &[usize] {
        &self.skipped_units
    }

    /// The usable kernels of all its code objects.
    pub fn kernels(&self) -> impl Iterator<Item = &Arc<Kernel>> {
        self.code_objects.iter().flat_map(CodeObject::kernels)
    }

    /// The variables of all its code objects.
    pub fn globals(&self) -> impl Iterator<Item = &Arc<Global>> {
        self.code_objects.iter().flat_map(CodeObject::globals)
    }

    /// Finds a kernel, with the index of its code object.
    ///
    /// `name` is a linker name, or a name as in the source: `triad`, `ns::triad`, `triad<float>`,
    /// `scan<32>`, or `fill(int*, int)` for one overload. Namespaces may be left out, and types
    /// may be spelt as in Rust.
    ///
    /// # Errors
    /// Fails, listing what is there, unless exactly one kernel matches, and with
    /// [`Error::UnusableKernel`] if that one has a fault.
    pub fn find_kernel(&self, name: &str) -> Result<(usize, &Arc<Kernel>)> {
        usable(self.kernels.find(name)?)
    }

    /// Finds a kernel as [`find_kernel`](Self::find_kernel) does, but chooses among overloads and
    /// instances of one function by the arguments that they accept.
    ///
    /// A name that matches only one kernel is not checked against `declared`: [`Kernel::check`]
    /// does that.
    ///
    /// # Errors
    /// Fails, listing the candidates, if none or several of them fit.
    pub fn resolve_kernel(
        &self,
        name: &str,
        declared: &[Declared],
    ) -> Result<(usize, &Arc<Kernel>)> {
        let candidates = self.kernels.candidates(name)?;
        let same_function =
            |pair: &[Found<Kernel>]| pair[0].1.demangled().name == pair[1].1.demangled().name;
        if candidates.len() == 1 || !candidates.windows(2).all(same_function) {
            return usable(lookup::only(name, candidates)?);
        }
        let mut fitting: Vec<_> = candidates
            .iter()
            .copied()
            .filter(|(_, kernel)| kernel.fault().is_none() && kernel.check_placed(declared).is_ok())
            .collect();
        if fitting.is_empty() {
            candidates
                .iter()
                .try_for_each(|&found| usable(found).map(drop))?;
            let candidates = lookup::describe(&candidates);
            return Err(Error::NoOverload {
                name: name.to_owned(),
                candidates,
            });
        }
        // An `extern "C"` kernel has no longer name to be told from its overloads by.
        let is_exact = |(_, kernel): &Found<Kernel>| kernel.name == name;
        if fitting.iter().any(is_exact) {
            fitting.retain(is_exact);
        }
        lookup::only(name, fitting)
    }

    /// Finds a variable by its linker name or its name in the source, with the index of its code
    /// object.
    ///
    /// # Errors
    /// Fails, listing what is there, unless exactly one variable matches.
    pub fn find_global(&self, name: &str) -> Result<(usize, &Arc<Global>)> {
        self.globals.find(name)
    }

    /// Checks that loading and unloading it runs none of its code.
    ///
    /// # Errors
    /// Fails with [`Error::Constructor`] if it has an `init` or `fini` kernel.
    pub fn check_no_constructors(&self) -> Result<()> {
        self.code_objects
            .iter()
            .try_for_each(CodeObject::check_no_constructors)
    }
}

fn usable(found @ (_, kernel): Found<Kernel>) -> Result<Found<Kernel>> {
    match kernel.fault() {
        None => Ok(found),
        Some(fault) => Err(Error::UnusableKernel {
            kernel: kernel.name.clone(),
            fault: fault.to_owned(),
        }),
    }
}

impl From<CodeObject> for Program {
    fn from(code_object: CodeObject) -> Self {
        Self::new(code_object.target().clone(), vec![Some(code_object)])
    }
}
