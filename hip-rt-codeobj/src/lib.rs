//! Reads and validates AMDGPU code objects, with no runtime and no device.
