//! Modules that the program loads itself.

use std::fs;
use std::sync::Arc;

use crate::boundary::{Address, Out, Text, exports};
use crate::error::{Error, Result, require, require_since_hip_6};
use crate::runtime::code::{Loaded, MODULES};
use crate::runtime::gpu::Gpu;
use crate::runtime::table::Handle;

exports!(
    fn hipModuleLoad(module: Out<Handle>, path: Text) -> Result {
        module.make(|| {
            let image = fs::read(path.path()?).or(Err(Error::FileNotFound))?;
            Ok(MODULES.add(Loaded::new(Gpu::current()?, &image)?))
        })
    }

    /// AMD's runtime ignores the options too.
    #[also(hipModuleLoadDataEx, hipModuleLoadFatBinary)]
    fn hipModuleLoadData(module: Out<Handle>, image: Address) -> Result {
        require(!image.is_null(), Error::InvalidValue)?;
        module.make(|| Ok(MODULES.add(Loaded::from_memory(Gpu::current()?, image)?)))
    }

    fn hipModuleUnload(module: Handle) -> Result {
        require_since_hip_6(!module.is_null(), Error::InvalidHandle)?;
        MODULES.remove(module).map(drop).ok_or(Error::NotFound)
    }

    fn hipModuleGetFunction(function: Out<Handle>, module: Handle, name: Text) -> Result {
        function.make(|| get(module)?.function(&name.name()?))
    }

    fn hipModuleGetFunctionCount(count: Out<u32>, module: Handle) -> Result {
        count.make(|| Ok(get(module)?.kernel_count() as u32))
    }

    fn hipModuleGetGlobal(
        address: Out<Address>,
        bytes: Out<usize>,
        module: Handle,
        name: Text,
    ) -> Result {
        let variable = get(module)?.variable(&name.name()?)?;
        address.offer(variable.address());
        bytes.offer(variable.buffer.len());
        Ok(())
    }
);

fn get(module: Handle) -> Result<Arc<Loaded>> {
    require_since_hip_6(!module.is_null(), Error::InvalidHandle)?;
    MODULES.get(module).ok_or(Error::NotFound)
}
