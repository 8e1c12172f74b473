//! The macro that turns generated declarations into methods.

/// Defines `NAMES`, and for each name a method that calls through `self.table`, which must hold
/// the addresses of `NAMES` in order.
macro_rules! functions {
    (
        impl $library:ident;
        $(pub fn $name:ident($($argument:ident: $type:ty),* $(,)?) $(-> $result:ty)?;)*
    ) => {
        enum Index {
            $($name,)*
        }

        pub(crate) const NAMES: [&str; [$(Index::$name),*].len()] = [$(stringify!($name)),*];

        impl $library {$(
            #[doc = concat!("Calls `", stringify!($name), "`, if the library has it.")]
            ///
            /// # Safety
            /// The call must meet the C function's requirements in the loaded release.
            #[inline]
            pub unsafe fn $name(
                &self,
                $($argument: $type),*
            ) -> Result<result_type!($($result)?), MissingSymbol> {
                type Function = unsafe extern "C" fn($($type),*) $(-> $result)?;
                match self.table[Index::$name as usize] {
                    // SAFETY: the address is that of the C function with this signature, and the
                    // library is never unloaded.
                    Some(address) => Ok(unsafe {
                        core::mem::transmute::<crate::library::Address, Function>(address)($($argument),*)
                    }),
                    None => Err(MissingSymbol { name: stringify!($name) }),
                }
            }
        )*}
    };
}

macro_rules! result_type {
    () => {
        ()
    };
    ($result:ty) => {
        $result
    };
}
