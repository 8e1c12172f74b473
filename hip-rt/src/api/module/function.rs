//! One kernel of a loaded module.

use std::fmt;
use std::sync::atomic::AtomicUsize;
use std::sync::{Arc, OnceLock};

use hip_rt_codeobj::{CodeObject, Kernel};

use crate::api::Module;
use crate::driver::RawFunction;
use crate::order::LoadedKernel;
use crate::types::{Error, GeometryError, Result};

/// A kernel, ready to launch. It keeps its module loaded.
#[derive(Clone)]
#[doc(alias = "hipFunction_t")]
pub struct Function {
    module: Module,
    pub(crate) loaded: Arc<LoadedKernel>,
}

impl Module {
    /// Finds a kernel by name.
    ///
    /// # Errors
    /// Fails, suggesting near names, if there is no such kernel or the name fits several.
    #[doc(alias = "hipModuleGetFunction")]
    pub fn function(&self, name: &str) -> Result<Function> {
        let (code_object, kernel) = self.program().find_kernel(name)?;
        self.function_of(code_object, kernel)
    }

    /// `kernel` is one of that code object of this module's program.
    pub(crate) fn function_of(&self, code_object: usize, kernel: &Arc<Kernel>) -> Result<Function> {
        let context = self.device().context();
        context.check()?;
        check_launchable(kernel)?;
        let module = self.0.instance.module(code_object);
        let raw = context.call(|driver| driver.function(&module, kernel))?;
        let loaded = context.call(|driver| driver.as_loaded(&raw, kernel))?;
        let kernel = loaded.map_or_else(|| Arc::clone(kernel), Arc::new);
        Ok(Function::new(Arc::new(LoadedKernel {
            module: Arc::clone(&self.0),
            code_object,
            kernarg_bytes: kernel.explicit_size() as usize,
            has_globals: self.0.globals.is_some(),
            kernel,
            raw,
            accepted_args: AtomicUsize::new(0),
            argument_names: OnceLock::new(),
        })))
    }
}

fn check_launchable(kernel: &Kernel) -> Result<()> {
    let Some(index) = kernel.args.iter().position(|arg| !arg.kind.is_launchable()) else {
        return Ok(());
    };
    let reason = format!(
        "argument {index} is an OpenCL `{}`, which HIP cannot pass; give the kernel only values and \
         global pointers",
        kernel.args[index].kind.as_str()
    );
    Err(Error::Unlaunchable {
        kernel: kernel.name.clone(),
        reason,
    })
}

impl Function {
    pub(crate) fn new(loaded: Arc<LoadedKernel>) -> Self {
        let module = Module(Arc::clone(&loaded.module));
        Self { module, loaded }
    }

    /// The name that the runtime knows the kernel by, which is mangled for a C++ kernel.
    pub fn name(&self) -> &str {
        &self.kernel().name
    }

    /// What the code object says of this kernel: arguments, shared memory and registers.
    #[inline]
    pub fn kernel(&self) -> &Kernel {
        &self.loaded.kernel
    }

    /// The module that this kernel belongs to.
    #[inline]
    pub fn module(&self) -> &Module {
        &self.module
    }

    #[inline]
    pub(crate) fn raw(&self) -> &RawFunction {
        &self.loaded.raw
    }

    pub(crate) fn code_object(&self) -> &CodeObject {
        &self.module().program().code_objects()[self.loaded.code_object]
    }

    #[cold]
    pub(crate) fn bad_geometry(&self, problem: GeometryError) -> Error {
        Error::Geometry {
            kernel: Some(self.name().to_owned()),
            problem,
        }
    }
}

impl fmt::Debug for Function {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Function")
            .field("name", &self.name())
            .field("device", self.module().device())
            .finish()
    }
}
