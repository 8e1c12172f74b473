//! Launching with a list of arguments that is known only at run time.

use hip_rt_codeobj::{Constness, Declared, Scalar};

use super::KernelArg;
use crate::api::launch::Launch;
use crate::api::{DeviceSlice, Function, LaunchTarget};
use crate::order::Use;
use crate::types::{LaunchConfig, Parameters, Result, Shape};

/// An argument whose type is known only at run time, for [`Function::launch_dynamic`].
#[derive(Debug)]
#[non_exhaustive]
pub enum DynamicArg<'a> {
    /// A number: its type, and its bits in the low end of a `u128`.
    Scalar(Scalar, u128),
    /// A value of any type, as its bytes on the device.
    Bytes(&'a [u8]),
    /// A pointer, of any type, to memory that the kernel only reads.
    Read(&'a DeviceSlice<u8>),
    /// A pointer, of any type, to memory that the kernel may write.
    Write(&'a mut DeviceSlice<u8>),
    /// A null pointer.
    Null,
}

impl DynamicArg<'_> {
    /// What to check it as, if the kernel reads it at `offset`.
    fn declared(&self, offset: u32) -> Declared<'static> {
        // It is put wherever the kernel wants it, so it has whatever alignment leads there.
        let align = 1 << offset.trailing_zeros().min(16);
        let declared = match self {
            Self::Scalar(scalar, _) => Declared::scalar(*scalar),
            Self::Bytes(bytes) => Declared::bytes(bytes.len().try_into().unwrap_or(u32::MAX), 1),
            _ => Declared::pointer(&Declared::UNKNOWN, Constness::Unknown).named("buffer"),
        };
        declared.aligned(align)
    }

    /// What a trace shows it as.
    fn shape(&self) -> &'static Shape {
        const OPAQUE: &Shape = &Shape::of_struct::<()>("bytes", &[]);
        match self {
            Self::Scalar(scalar, _) => super::values::shape_of_scalar(*scalar).unwrap_or(OPAQUE),
            Self::Bytes(_) => OPAQUE,
            Self::Read(_) => <&DeviceSlice<u8>>::SHAPE,
            Self::Write(_) => <&mut DeviceSlice<u8>>::SHAPE,
            Self::Null => u64::SHAPE,
        }
    }

    /// Fills `place`, which is zeroed and as large as the argument.
    fn write(&self, place: &mut [u8]) -> Option<Use<'_>> {
        let mut put = |bytes: &[u8]| place.copy_from_slice(&bytes[..place.len()]);
        match self {
            Self::Scalar(_, bits) => put(&bits.to_le_bytes()),
            Self::Bytes(bytes) => put(bytes),
            Self::Read(slice) => put(&slice.address().to_le_bytes()),
            Self::Write(slice) => put(&slice.address().to_le_bytes()),
            Self::Null => {}
        }
        match self {
            Self::Read(slice) => Some(Use::read(slice)),
            Self::Write(slice) => Some(Use::write(slice)),
            _ => None,
        }
    }
}

impl Function {
    /// Like [`launch`](Self::launch), for tools and interpreters that learn the arguments at run
    /// time. It checks them on every call.
    ///
    /// # Errors
    /// Fails as `launch` does.
    ///
    /// # Safety
    /// The kernel must touch only its arguments and its module's globals, and write no
    /// [`DynamicArg::Read`].
    pub unsafe fn launch_dynamic<T: LaunchTarget>(
        &self,
        target: &T,
        config: LaunchConfig,
        args: &mut [DynamicArg<'_>],
    ) -> Result<T::Output> {
        let kernel = self.kernel();
        let offsets = kernel
            .args
            .iter()
            .map(|arg| arg.offset)
            .chain(std::iter::repeat(0));
        let declared: Vec<_> = args
            .iter()
            .zip(offsets)
            .map(|(arg, offset)| arg.declared(offset))
            .collect();
        self.check_arguments(|| kernel.signature().instance_name(), &declared)?;

        let mut kernarg = vec![0; kernel.explicit_size() as usize];
        let mut uses = Vec::new();
        for (index, (arg, place)) in args.iter().zip(&kernel.args).enumerate() {
            let place = &mut kernarg[place.offset as usize..][..place.size as usize];
            uses.extend(arg.write(place).map(|memory| memory.argument(index)));
        }
        let launch = Launch {
            function: self,
            config,
            kernarg: &kernarg,
            uses: &uses,
            unchecked_pointers: false,
            parameters: &Parameters::Dynamic(args.iter().map(DynamicArg::shape).collect()),
        };
        // SAFETY: the block has the kernel's layout, `args` borrows all that `uses` names, and the
        // caller vouches for the kernel.
        unsafe { target.accept(launch) }
    }
}
