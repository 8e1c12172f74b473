//! What the compiler's own code tells the runtime as a program or library is loaded. No device is
//! opened for it, except to hold a `__managed__` variable.

use std::sync::Arc;

use super::host_memory::allocate_managed;
use crate::boundary::{Address, Out, Text, exports, exports_without_status};
use crate::error::{Error, Result, warn};
use crate::runtime::allocations::{Allocation, Kind, Place};
use crate::runtime::code::{BINARIES, Binary, SYMBOLS};
use crate::runtime::gpu::Gpu;
use crate::runtime::table::Handle;

exports_without_status!(
    fn __hipRegisterFatBinary(wrapper: Address) -> Handle {
        BINARIES.add(Binary::new(wrapper))
    }

    fn __hipUnregisterFatBinary(binary: Handle) {
        if let Some(binary) = BINARIES.remove(binary) {
            binary.unregister();
        }
    }

    fn __hipRegisterFunction(binary: Handle, stub: Address, _: Text, name: Text) {
        if let (Some(binary), Ok(name)) = (BINARIES.get(binary), name.name()) {
            binary.add_kernel(stub, name);
        }
    }

    fn __hipRegisterVar(binary: Handle, shadow: Address, _: Text, name: Text) {
        if let (Some(binary), Ok(name)) = (BINARIES.get(binary), name.name()) {
            binary.add_variable(shadow, name);
        }
    }

    /// The host's code finds the variable through `pointer`.
    fn __hipRegisterManagedVar(
        binary: Handle,
        pointer: Out<Address>,
        initial: Address,
        name: Text,
        bytes: usize,
    ) {
        let add = || {
            let home = allocate_managed(bytes)?;
            home.address()
                .on_host(bytes)?
                .copy_from(&initial.on_host(bytes)?);
            pointer.write(home.address())?;
            let binary = BINARIES.get(binary).ok_or(Error::InvalidHandle)?;
            name.name().map(|name| binary.add_managed(name, home))
        };
        if let Err(error) = add() {
            warn(format_args!(
                "cannot allocate a `__managed__` variable: hipError{error:?}"
            ));
            pointer.offer(initial);
        }
    }

    /// Each call that would use one is refused.
    fn __hipRegisterTexture() {}

    fn __hipRegisterSurface() {}

    /// Programs from hipcc 5 take these two from libamdhip64.
    fn __gnu_h2f_ieee(bits: u16) -> f32 {
        half::f16::from_bits(bits).to_f32()
    }

    fn __gnu_f2h_ieee(value: f32) -> u16 {
        half::f16::from_f32(value).to_bits()
    }
);

exports!(
    fn hipGetSymbolAddress(address: Out<Address>, symbol: Address) -> Result {
        address.make(|| Ok(variable(symbol)?.address()))
    }

    fn hipGetSymbolSize(bytes: Out<usize>, symbol: Address) -> Result {
        bytes.make(|| Ok(variable(symbol)?.buffer.len()))
    }
);

/// On the current device. A `__managed__` variable is its own symbol.
pub fn variable(symbol: Address) -> Result<Arc<Allocation>> {
    if let Some(symbol) = SYMBOLS.get(symbol) {
        return symbol.on(Gpu::current()?);
    }
    let place = Place::on_host(symbol).filter(|place| place.allocation.kind == Kind::Managed);
    Ok(place.ok_or(Error::InvalidSymbol)?.allocation)
}
