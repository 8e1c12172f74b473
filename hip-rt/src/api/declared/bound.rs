//! The kernels and globals of a block, found in one module.

use std::any::TypeId;
use std::fmt;
use std::marker::PhantomData;
use std::sync::Arc;

use hip_rt_codeobj::Constness;

use super::contract::Check;
use super::{Declaration, Kernel, Variable};
use crate::api::args::{Pack, Places, pack, with_declared, with_declared_pointee};
use crate::api::{Device, Function, Global, LaunchTarget, Module};
use crate::types::{Error, LaunchConfig, Parameters, Result};

/// The one field of a generated type. `D` is that type, so no other can be built from this one.
pub struct Bound<D> {
    module: Module,
    /// One for each row of `D::KERNELS`, checked against it.
    functions: Arc<[(Function, Places)]>,
    /// The same for `D::GLOBALS`.
    globals: Arc<[Global<[u8]>]>,
    declaration: PhantomData<fn(D) -> D>,
}

impl<D: Declaration> Bound<D> {
    /// # Safety
    /// `images` must be those that the block names.
    pub unsafe fn load(device: &Device, images: &'static [&'static [u8]]) -> Result<Self> {
        let module = Module::shared(device, images, TypeId::of::<D>())?;
        // SAFETY: the block's promise is about these images.
        unsafe { Self::bind(&module) }
    }

    /// # Safety
    /// The module must keep the block's promise.
    pub unsafe fn bind(module: &Module) -> Result<Self> {
        let functions = bind_kernels(module, D::KERNELS)?;
        // SAFETY: passed on to the caller.
        let globals = unsafe { bind_globals(module, D::GLOBALS) }?;
        Ok(Self {
            module: module.clone(),
            functions,
            globals,
            declaration: PhantomData,
        })
    }

    /// # Safety
    /// `arguments` must have the types in `row`, `bounds` must be those of its index buffers, and
    /// `contract` must be that row's. Unless the kernel is declared `safe`, the caller vouches for
    /// it as for [`Function::launch`].
    #[inline(always)]
    pub unsafe fn launch<T: LaunchTarget>(
        &self,
        row: usize,
        target: &T,
        config: LaunchConfig,
        arguments: &impl Pack,
        bounds: &[usize],
        contract: impl Fn(Check<'_>) -> Check<'_>,
    ) -> Result<T::Output> {
        let (function, places) = &self.functions[row];
        let parameters = Parameters::Declared(D::KERNELS[row].parameters);
        pack(
            arguments,
            #[inline(always)]
            |packed| {
                // `accept` refuses bad geometry and runs nothing for an empty one.
                if let Some(geometry) = config.positive_geometry() {
                    let check = Check::new(
                        &D::KERNELS[row],
                        function,
                        packed,
                        bounds,
                        geometry,
                        config.is_cooperative(),
                    );
                    // Evaluating it twice leaves the search for the broken clause out of the usual path.
                    if !contract(check).holds() {
                        return Err(contract(check).error());
                    }
                }
                // SAFETY: `bind` checked the layout. The contract holds, and under it the block or the
                // caller promises that the kernel stays within its arguments.
                unsafe { packed.send(target, function, *places, &parameters, config) }
            },
        )
    }

    /// # Safety
    /// `T` must be the type in `row`. For an `unsafe static`, the caller vouches for what is written.
    pub unsafe fn global<T>(&self, row: usize) -> Global<T> {
        self.globals[row].clone().retype()
    }

    pub(super) fn module(&self) -> &Module {
        &self.module
    }

    pub(super) fn function(&self, name: &str) -> Result<Function> {
        let letters = |name| str::chars(name).filter(|c| *c != ' ');
        match D::KERNELS
            .iter()
            .position(|kernel| letters(kernel.name).eq(letters(name)))
        {
            Some(row) => Ok(self.functions[row].0.clone()),
            None => self.module.function(name),
        }
    }
}

fn bind_kernels(module: &Module, kernels: &[Kernel]) -> Result<Arc<[(Function, Places)]>> {
    let bind = |kernel: &Kernel| {
        let shapes = kernel.parameters.iter().map(|parameter| parameter.shape);
        with_declared(shapes, |declared| {
            let (code_object, real) = module
                .program()
                .resolve_kernel(kernel.source_name, declared)?;
            let function = module.function_of(code_object, real)?;
            let places = function.check_arguments(|| kernel.name.to_owned(), declared)?;
            let names = kernel.parameters.iter().map(|parameter| parameter.name);
            function
                .loaded
                .argument_names
                .get_or_init(|| names.collect());
            Ok((function, places))
        })
    };
    kernels.iter().map(bind).collect()
}

/// # Safety
/// The module's kernels must be sound for any value of these globals, except `unsafe` ones.
unsafe fn bind_globals(module: &Module, variables: &[Variable]) -> Result<Arc<[Global<[u8]>]>> {
    let bind = |variable: &Variable| {
        let (_, real) = module.program().find_global(variable.source_name)?;
        with_declared_pointee(&variable.ty, |declared| real.check(declared))
            .map_err(|mismatch| Error::GlobalType { mismatch })?;
        // SAFETY: passed on to the caller.
        unsafe { module.global_bytes(variable.source_name) }
    };
    let globals = variables.iter().map(bind).collect::<Result<_>>()?;
    if variables
        .iter()
        .any(|variable| variable.ty.constness == Constness::Mut)
    {
        module.mark_globals_written();
    }
    Ok(globals)
}

impl<D> Clone for Bound<D> {
    fn clone(&self) -> Self {
        Self {
            module: self.module.clone(),
            functions: Arc::clone(&self.functions),
            globals: Arc::clone(&self.globals),
            declaration: PhantomData,
        }
    }
}

impl<D> fmt::Debug for Bound<D> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.module.device().fmt(f)
    }
}
