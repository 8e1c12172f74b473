//! Reading and changing a device's settings.

use crate::api::{Device, Function};
use crate::base::sync::Mutex;
use crate::driver::RawFunction;
use crate::types::settings::{CachePreference, Limit, WaitMode};
use crate::types::{Error, Feature, Result};

impl Device {
    /// What threads do while they wait for this device's streams.
    ///
    /// # Errors
    /// Fails if the device lacks [`Feature::Settings`].
    #[doc(alias = "hipGetDeviceFlags")]
    pub fn wait_mode(&self) -> Result<WaitMode> {
        self.context()
            .call(|driver| self.need(Feature::Settings, driver.settings())?.wait_mode())
    }

    /// Changes the wait mode for the whole process, other libraries included. Do this before
    /// queuing work.
    ///
    /// # Errors
    /// Fails if the device lacks [`Feature::Settings`].
    #[doc(alias = "hipSetDeviceFlags")]
    pub fn set_wait_mode(&self, mode: WaitMode) -> Result<()> {
        self.context().call(|driver| {
            self.need(Feature::Settings, driver.settings())?
                .set_wait_mode(mode)
        })
    }

    /// How many bytes the device sets aside for `limit`.
    ///
    /// # Errors
    /// Fails if the device lacks [`Feature::Settings`], or if this runtime has no such limit.
    #[doc(alias = "hipDeviceGetLimit")]
    pub fn limit(&self, limit: Limit) -> Result<usize> {
        self.context()
            .call(|driver| {
                self.need(Feature::Settings, driver.settings())?
                    .limit(limit)
            })?
            .ok_or_else(|| Error::unsupported(self, format!("the limit `{limit:?}`")))
    }

    /// Sets how many bytes the device sets aside for `limit`. The runtime may round the number up.
    /// Do this before launching the kernels that depend on it.
    ///
    /// # Errors
    /// Fails if the device lacks [`Feature::Settings`], or if this runtime cannot set that limit or
    /// refuses the size. The stack can only grow, since kernels that were declared safe count on
    /// it.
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
        .ok_or_else(|| Error::unsupported(self, format!("setting the limit `{limit:?}`")))
    }

    /// The cache preference of kernels that have none of their own. On AMD's GPUs it is always
    /// [`CachePreference::None`].
    ///
    /// # Errors
    /// Fails if the device lacks [`Feature::Settings`].
    #[doc(alias = "hipDeviceGetCacheConfig")]
    pub fn cache_preference(&self) -> Result<CachePreference> {
        self.context().call(|driver| {
            self.need(Feature::Settings, driver.settings())?
                .cache_preference()
        })
    }

    /// Sets the cache preference of kernels that have none of their own.
    ///
    /// # Errors
    /// Fails if the device lacks [`Feature::Settings`].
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
    /// Sets this kernel's cache preference, for every handle to it in its module.
    ///
    /// # Errors
    /// Fails if the device lacks [`Feature::Settings`].
    #[doc(alias = "hipFuncSetCacheConfig")]
    pub fn set_cache_preference(&self, preference: CachePreference) -> Result<()> {
        self.module()
            .device()
            .prefer_cache(Some(self.raw()), preference)
    }
}
