//! Sharing with other processes on HIP.

use std::ptr;

use bytemuck::cast;
use hip_sys::{hipIpcEventHandle_t, hipIpcMemHandle_t};

use super::Rocm;
use super::call::{call, pointer};
use super::release::Ability;
use crate::driver::{IpcDriver, RawEvent, Token};
use crate::types::Result;

impl IpcDriver for Rocm {
    fn export_memory(&self, address: u64) -> Result<Token> {
        let _current = self.make_current()?;
        let mut handle = hipIpcMemHandle_t { reserved: [0; 64] };
        // SAFETY: `handle` is valid for a write, and the memory is live.
        unsafe {
            call!(
                self.hip,
                hipIpcGetMemHandle(&mut handle, pointer(address as usize))
            )
        }?;
        Ok(cast(handle.reserved))
    }

    unsafe fn open_memory(&self, token: Token) -> Result<u64> {
        let _current = self.make_current()?;
        let (mut start, handle) = (
            ptr::null_mut(),
            hipIpcMemHandle_t {
                reserved: cast(token),
            },
        );
        // SAFETY: `start` is valid for a write; the rest is the caller's.
        let mut open =
            |flags| unsafe { call!(self.hip, hipIpcOpenMemHandle(&mut start, handle, flags)) };
        match open(hip_sys::hipIpcMemLazyEnablePeerAccess) {
            Err(_) if !self.release.has(Ability::SettledIpcFlag) => open(0),
            result => result,
        }?;
        Ok(start.expose_provenance() as u64)
    }

    unsafe fn close_memory(&self, address: u64) -> Result<()> {
        let _current = self.make_current()?;
        let _relaxed = self.ignore_captures()?;
        // SAFETY: passed on to the caller.
        unsafe { call!(self.hip, hipIpcCloseMemHandle(pointer(address as usize))) }
    }

    fn create_shared_event(&self) -> Result<RawEvent> {
        let _current = self.make_current()?;
        let (mut event, flags) = (
            ptr::null_mut(),
            hip_sys::hipEventInterprocess | hip_sys::hipEventDisableTiming,
        );
        // SAFETY: `event` is valid for a write.
        unsafe { call!(self.hip, hipEventCreateWithFlags(&mut event, flags)) }?;
        Ok(RawEvent(event.expose_provenance()))
    }

    fn export_event(&self, event: &RawEvent) -> Result<Token> {
        let _current = self.make_current()?;
        let mut handle = hipIpcEventHandle_t { reserved: [0; 64] };
        // SAFETY: `handle` is valid for a write, and the event is live.
        unsafe {
            call!(
                self.hip,
                hipIpcGetEventHandle(&mut handle, pointer(event.0))
            )
        }?;
        Ok(cast(handle.reserved))
    }

    unsafe fn open_event(&self, token: Token) -> Result<RawEvent> {
        let _current = self.make_current()?;
        let (mut event, handle) = (
            ptr::null_mut(),
            hipIpcEventHandle_t {
                reserved: cast(token),
            },
        );
        // SAFETY: `event` is valid for a write; the rest is the caller's.
        unsafe { call!(self.hip, hipIpcOpenEventHandle(&mut event, handle)) }?;
        Ok(RawEvent(event.expose_provenance()))
    }
}
