//! The kernarg block, and the list of the memory that a launch uses. Both live on the stack.
#![allow(unsafe_code)]

use std::mem::{ManuallyDrop, MaybeUninit};
use std::slice;

use hip_rt_codeobj::Kernel;

use super::{KernelArg, Pack};
use crate::api::launch::Launch;
use crate::api::{Function, LaunchTarget};
use crate::order::Use;
use crate::types::{LaunchConfig, Parameters, Result};

/// Two twins, one after the other.
#[derive(Debug)]
#[repr(C)]
pub struct Pair<A, B>(A, B);

/// The twin of a struct: in C++, even an empty one takes a byte.
#[allow(missing_debug_implementations, reason = "no value of it ever exists")]
#[repr(C)]
pub union AtLeastOneByte<T> {
    _fields: ManuallyDrop<T>,
    _byte: u8,
}

/// Room for the two pointers that Triton adds to every kernel. They stay null.
type Trailer = [u64; 2];

/// Fills in a zeroed block, and notes the memory that it refers to.
#[derive(Debug)]
pub struct Writer<'a, 's> {
    bytes: &'s mut [u8],
    uses: &'s mut [Use<'a>],
    used: usize,
    /// The end of the last whole argument.
    end: usize,
    argument: usize,
    has_raw_pointer: bool,
}

impl<'a> Writer<'a, '_> {
    /// Adds a whole argument. Once this is inlined, its offset is a constant.
    #[inline(always)]
    pub(super) fn push<T: KernelArg>(&mut self, value: &'a T) {
        let offset = T::SHAPE.offset_after(self.end);
        value.write(offset, self);
        self.end = offset + T::SHAPE.size;
        self.argument += 1;
        self.has_raw_pointer |= T::SHAPE.has_raw_pointer;
    }

    #[inline(always)]
    pub(crate) fn bytes(&mut self, offset: usize, bytes: &[u8]) {
        self.bytes[offset..][..bytes.len()].copy_from_slice(bytes);
    }

    /// Writes a pointer to `memory`.
    #[inline(always)]
    pub(crate) fn pointer(&mut self, offset: usize, address: u64, memory: Use<'a>) {
        self.bytes(offset, &address.to_le_bytes());
        self.uses[self.used] = memory.argument(self.argument);
        self.used += 1;
    }

    /// Writes a value that does not outlive the call, and so must not refer to memory.
    #[inline(always)]
    pub fn copy<T: KernelArg>(&mut self, offset: usize, value: T) {
        const {
            assert!(
                T::SHAPE.uses == 0,
                "a packed struct cannot hold slices or pointers"
            )
        };
        let mut writer = Writer {
            bytes: self.bytes,
            uses: &mut [],
            ..*self
        };
        value.write(offset, &mut writer);
    }
}

/// Arguments as the kernel will receive them.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Packed<'a> {
    /// With some zeros after the last argument.
    pub(crate) block: &'a [u8],
    /// One for each slice and pointer, depth first.
    pub(crate) uses: &'a [Use<'a>],
    has_raw_pointer: bool,
}

/// Where a kernel takes its arguments.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Places {
    /// Where C puts them, and so where [`pack`] does.
    Usual,
    /// Elsewhere, as a kernel written in assembly may.
    Stated,
}

impl<'a> Packed<'a> {
    /// # Safety
    /// The arguments must have passed the check against `function`, which gave `places`.
    /// The rest is as for [`LaunchTarget::accept`].
    #[inline(always)]
    pub(crate) unsafe fn send<T: LaunchTarget>(
        self,
        target: &T,
        function: &'a Function,
        places: Places,
        parameters: &'a Parameters,
        config: LaunchConfig,
    ) -> Result<T::Output> {
        let moved;
        let kernarg = if places == Places::Stated {
            moved = move_arguments(self.block, function.kernel(), parameters);
            &moved[..]
        } else {
            &self.block[..function.loaded.kernarg_bytes]
        };
        let launch = Launch {
            function,
            config,
            kernarg,
            uses: self.uses,
            unchecked_pointers: self.has_raw_pointer,
            parameters,
        };
        // SAFETY: each argument is at the kernel's offset, and the rest is the caller's.
        unsafe { target.accept(launch) }
    }
}

#[cold]
fn move_arguments(block: &[u8], kernel: &Kernel, parameters: &Parameters) -> Vec<u8> {
    let (mut kernarg, mut end) = (vec![0; kernel.explicit_size() as usize], 0);
    for ((_, shape), arg) in parameters.iter().zip(&kernel.args) {
        let start = shape.offset_after(end);
        end = start + shape.size;
        kernarg[arg.offset as usize..][..shape.size].copy_from_slice(&block[start..end]);
    }
    kernarg
}

/// Lays out `arguments` and calls `then`.
#[inline(always)]
pub(crate) fn pack<'a, A: Pack, R>(arguments: &'a A, then: impl FnOnce(Packed<'_>) -> R) -> R {
    let mut bytes = MaybeUninit::<Pair<A::Twin, Trailer>>::uninit();
    let mut uses = MaybeUninit::<Pair<[Use<'a>; 0], A::Uses>>::uninit();
    let mut writer = Writer {
        bytes: fill(&mut bytes, 0),
        uses: fill(&mut uses, Use::NONE),
        used: 0,
        end: 0,
        argument: 0,
        has_raw_pointer: false,
    };
    arguments.pack(&mut writer);
    then(Packed {
        block: writer.bytes,
        uses: writer.uses,
        has_raw_pointer: writer.has_raw_pointer,
    })
}

/// Fills `space` with as many copies of `value` as fit, padding and all.
#[inline(always)]
fn fill<Space, T: Copy>(space: &mut MaybeUninit<Space>, value: T) -> &mut [T] {
    const { assert!(align_of::<T>() <= align_of::<Space>()) };
    let len = size_of::<Space>() / size_of::<T>();
    // SAFETY: `space` is borrowed for as long as the slice, and is aligned for `T` and large
    // enough for `len` of them. `MaybeUninit` takes any bytes, in both directions.
    let slots = unsafe { slice::from_raw_parts_mut(space.as_mut_ptr().cast(), len) };
    slots.fill(MaybeUninit::new(value));
    // SAFETY: every one of the `len` slots was just initialised.
    unsafe { slice::from_raw_parts_mut(slots.as_mut_ptr().cast(), len) }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::api::vector::float4;

    #[test]
    fn gaps_between_arguments_and_the_trailer_are_zero() {
        let arguments = (
            0xffu8,
            float4::from([f32::from_bits(!0); 4]),
            true,
            u128::MAX,
        );
        let block = pack(&arguments, |packed| packed.block.to_vec());
        let (used, rest) = block.split_at(56);
        let words = [0xff, 0, !0, !0, 1, !0, !0].map(u64::to_le_bytes);
        assert_eq!(used, words.as_flattened());
        assert!(rest.len() >= size_of::<Trailer>() && rest.iter().all(|&byte| byte == 0));
    }
}
