//! Sharing with other processes on CUDA.

use super::Cuda;
use super::api::*;
use super::call::call;
use crate::driver::{IpcDriver, RawEvent, Token};
use crate::types::Result;

impl IpcDriver for Cuda {
    fn vendor(&self) -> u8 {
        1
    }

    fn export_memory(&self, address: u64) -> Result<Token> {
        let _current = self.make_current()?;
        let mut handle = CUipcMemHandle::default();
        // SAFETY: `handle` is valid for a write, and the memory is live.
        unsafe { call!(self.api, cuIpcGetMemHandle(&mut handle, address)) }?;
        Ok(bytemuck::cast(handle.reserved))
    }

    unsafe fn open_memory(&self, token: Token) -> Result<u64> {
        let _current = self.make_current()?;
        let (mut address, reserved) = (0, bytemuck::cast(token));
        // SAFETY: `address` is valid for a write; the rest is the caller's.
        unsafe {
            call!(
                self.api,
                cuIpcOpenMemHandle_v2(
                    &mut address,
                    CUipcMemHandle { reserved },
                    CU_IPC_MEM_LAZY_ENABLE_PEER_ACCESS
                )
            )
        }?;
        Ok(address)
    }

    unsafe fn close_memory(&self, address: u64) -> Result<()> {
        let _current = self.make_current()?;
        let _relaxed = self.ignore_captures()?;
        // SAFETY: passed on to the caller.
        unsafe { call!(self.api, cuIpcCloseMemHandle(address)) }
    }

    fn create_shared_event(&self) -> Result<RawEvent> {
        let _current = self.make_current()?;
        let (mut event, flags) = (0, CU_EVENT_INTERPROCESS | CU_EVENT_DISABLE_TIMING);
        // SAFETY: `event` is valid for a write.
        unsafe { call!(self.api, cuEventCreate(&mut event, flags)) }?;
        Ok(RawEvent(event))
    }

    fn export_event(&self, event: &RawEvent) -> Result<Token> {
        let _current = self.make_current()?;
        let mut handle = CUipcEventHandle::default();
        // SAFETY: `handle` is valid for a write, and the event is live.
        unsafe { call!(self.api, cuIpcGetEventHandle(&mut handle, event.0)) }?;
        Ok(bytemuck::cast(handle.reserved))
    }

    unsafe fn open_event(&self, token: Token) -> Result<RawEvent> {
        let _current = self.make_current()?;
        let (mut event, reserved) = (0, bytemuck::cast(token));
        // SAFETY: `event` is valid for a write; the rest is the caller's.
        unsafe {
            call!(
                self.api,
                cuIpcOpenEventHandle(&mut event, CUipcEventHandle { reserved })
            )
        }?;
        Ok(RawEvent(event))
    }
}
