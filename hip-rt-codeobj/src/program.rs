//! All of an image's code for one target.

use std::sync::Arc;

use crate::{CodeObject, Error, Global, Kernel, Result, Target};

/// An image's code for one target: one code object for each translation unit.
///
/// Most images have one unit. A host binary has one for each source file, and a runtime must
/// load them all.
#[derive(Clone, Debug)]
pub struct Program {
    target: Target,
    code_objects: Vec<CodeObject>,
    skipped_units: Vec<usize>,
}

impl Program {
    pub(crate) fn new(target: Target, choices: Vec<Option<CodeObject>>) -> Self {
        let skipped_units = (0..choices.len())
            .filter(|&unit| choices[unit].is_none())
            .collect();
        let code_objects = choices.into_iter().flatten().collect();
        Self {
            target,
            code_objects,
            skipped_units,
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

    /// The kernels of all its code objects.
    pub fn kernels(&self) -> impl Iterator<Item = &Arc<Kernel>> {
        self.code_objects.iter().flat_map(CodeObject::kernels)
    }

    /// The variables of all its code objects.
    pub fn globals(&self) -> impl Iterator<Item = &Arc<Global>> {
        self.code_objects.iter().flat_map(CodeObject::globals)
    }

    /// Finds a kernel by name, with the index of its code object.
    pub fn find_kernel(&self, name: &str) -> Result<(usize, &Arc<Kernel>)> {
        let mut objects = self.code_objects.iter().enumerate();
        objects
            .find_map(|(i, object)| Some((i, object.kernels().iter().find(|k| k.name == name)?)))
            .ok_or_else(|| self.not_found("kernel", name))
    }

    /// Finds a variable by name, with the index of its code object.
    pub fn find_global(&self, name: &str) -> Result<(usize, &Arc<Global>)> {
        let mut objects = self.code_objects.iter().enumerate();
        objects
            .find_map(|(i, object)| Some((i, object.globals().iter().find(|g| g.name == name)?)))
            .ok_or_else(|| self.not_found("global", name))
    }

    fn not_found(&self, what: &'static str, name: &str) -> Error {
        let skipped_units = self.skipped_units.clone();
        Error::NotFound {
            what,
            name: name.to_owned(),
            suggestions: Vec::new(),
            skipped_units,
        }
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

impl From<CodeObject> for Program {
    fn from(code_object: CodeObject) -> Self {
        Self::new(code_object.target().clone(), vec![Some(code_object)])
    }
}
