//! Executes AMDGPU machine code on the CPU.
