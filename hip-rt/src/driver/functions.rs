//! Tables of a vendor's C functions, of which a library may lack any.

/// Declares a table of C functions, with a method for each that fails if the library lacks it.
macro_rules! functions {
    (
        $(#[$attribute:meta])*
        $visibility:vis struct $table:ident;
        $(fn $name:ident($($argument:ident: $type:ty),* $(,)?) -> $result:ty;)*
    ) => {
        $(#[$attribute])*
        #[allow(non_snake_case)]
        $visibility struct $table {
            $($name: Option<$crate::base::library::Address>,)*
        }

        #[allow(non_snake_case, clippy::too_many_arguments)]
        impl $table {
            $visibility fn new(library: &'static libloading::Library) -> Self {
                Self {
                    $($name: $crate::base::library::find(library, stringify!($name)),)*
                }
            }

            $(
                /// # Safety
                /// The call must meet the C function's requirements.
                #[inline]
                $visibility unsafe fn $name(&self, $($argument: $type),*) -> $crate::types::Result<$result> {
                    type Signature = unsafe extern "C" fn($($type),*) -> $result;
                    match self.$name {
                        // SAFETY: the signature is the vendor's; the rest is the caller's.
                        Some(address) => Ok(unsafe {
                            std::mem::transmute::<$crate::base::library::Address, Signature>(address)($($argument),*)
                        }),
                        None => Err($crate::types::Error::MissingSymbol { symbol: stringify!($name) }),
                    }
                }
            )*
        }
    };
}

pub(crate) use functions;
