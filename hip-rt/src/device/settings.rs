//! What a program can change about a device.

use crate::driver::RawFunction;
use crate::sync::Mutex;
use crate::{Device, Error, Feature, Function, Result};

/// Memory that a device sets aside for kernels.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
#[doc(alias = "hipLimit_t")]
pub enum Limit {
    /// Each thread's stack, for kernels that recurse.
    StackBytes,
    /// The buffer of `printf`, which only NVIDIA has.
    PrintfBytes,
    /// The heap of `malloc` and `new`.
    HeapBytes,
}

/// How to divide memory that can serve as shared memory or as level 1 cache.
///
/// It is a hint, and AMD's GPUs have nothing to divide.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
#[doc(alias = "hipFuncCache_t")]
pub enum CachePreference {
    /// As the runtime sees fit.
    #[default]
    None,
    /// More shared memory.
    Shared,
    /// More cache.
    Cache,
    /// As much of each.
    Equal,
}

/// What a thread does while it waits for a whole stream.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum WaitMode {
    /// As the runtime sees fit, which is usually to spin.
    #[default]
    #[doc(alias = "hipDeviceScheduleAuto")]
    Auto,
    /// It keeps its processor, and so notices the end soonest.
    #[doc(alias = "hipDeviceScheduleSpin")]
    Spin,
    /// It offers its processor to other threads. HIP spins instead.
    #[doc(alias = "hipDeviceScheduleYield")]
    Yield,
    /// It sleeps until the device interrupts.
    #[doc(alias = "hipDeviceScheduleBlockingSync")]
    Block,
}

impl Device {
    /// What threads do while they wait for this device's streams.
    ///
    /// # Errors
    /// Fails without [`Feature::Settings`].
    #[doc(alias = "hipGetDeviceFlags")]
    pub fn wait_mode(&self) -> Result<WaitMode> {
        self.context()
            .call(|driver| self.need(Feature::Settings, driver.settings())?.wait_mode())
    }

    /// Changes it for the whole process, other libraries included. Do this before queuing work.
    ///
    /// # Errors
    /// Fails without [`Feature::Settings`].
    #[doc(alias = "hipSetDeviceFlags")]
    pub fn set_wait_mode(&self, mode: WaitMode) -> Result<()> {
        self.context().call(|driver| {
            self.need(Feature::Settings, driver.settings())?
                .set_wait_mode(mode)
        })
    }

    /// The size of what the device sets aside.
    ///
    /// # Errors
    /// Fails without [`Feature::Settings`], or if this runtime has no such limit.
    #[doc(alias = "hipDeviceGetLimit")]
    pub fn limit(&self, limit: Limit) -> Result<usize> {
        self.context()
            .call(|driver| {
                self.need(Feature::Settings, driver.settings())?
                    .limit(limit)
            })?
            .ok_or_else(|| self.unsupported(format!("the limit `{limit:?}`")))
    }

    /// Changes it, perhaps rounded up. Do this before launching the kernels that depend on it.
    ///
    /// # Errors
    /// Fails without [`Feature::Settings`], or if this runtime cannot set it, or not to that.
    /// The stack can only grow, since kernels that were declared safe count on it.
    #[doc(alias = "hipDeviceSetLimit")]
    pub fn set_limit(&self, limit: Limit, bytes: usize) -> Result<()> {
        static TURN: Mutex<()> = Mutex::new(());
        self.call_with_memory(|driver| {
            let settings = self.need(Feature::Settings, driver.settings())?;
            let _turn = TURN.lock();
            if limit == Limit::StackBytes
                && let Some(now) = settings.limit(limit)?.filter(|&now| now > bytes)
            {
                let reason = format!("the stack has {now} bytes, and can only grow");
                return Err(Error::invalid("Device::set_limit", reason));
            }
            settings.set_limit(limit, bytes)
        })?
        .ok_or_else(|| self.unsupported(format!("setting the limit `{limit:?}`")))
    }

    /// The preference of kernels that have none of their own. On AMD's GPUs there is never one.
    ///
    /// # Errors
    /// Fails without [`Feature::Settings`].
    #[doc(alias = "hipDeviceGetCacheConfig")]
    pub fn cache_preference(&self) -> Result<CachePreference> {
        self.context().call(|driver| {
            self.need(Feature::Settings, driver.settings())?
                .cache_preference()
        })
    }

    /// Sets the preference of kernels that have none of their own.
    ///
    /// # Errors
    /// Fails without [`Feature::Settings`].
    #[doc(alias = "hipDeviceSetCacheConfig")]
    pub fn set_cache_preference(&self, preference: CachePreference) -> Result<()> {
        self.prefer_cache(None, preference)
    }

    fn prefer_cache(&self, function: Option<&RawFunction>, split: CachePreference) -> Result<()> {
        self.context().call(|driver| {
            self.need(Feature::Settings, driver.settings())?
                .prefer_cache(function, split)
        })
    }
}

impl Function {
    /// Sets this kernel's preference, for every handle to it in its module.
    ///
    /// # Errors
    /// Fails without [`Feature::Settings`].
    #[doc(alias = "hipFuncSetCacheConfig")]
    pub fn set_cache_preference(&self, preference: CachePreference) -> Result<()> {
        self.module()
            .device()
            .prefer_cache(Some(self.raw()), preference)
    }
}
