//! The file that takes libamdhip64's place. `build.rs` links it as a shared library.

#![cfg_attr(all(target_os = "linux", target_arch = "x86_64"), no_main)]

extern crate hip_rt_exec;

/// Where it starts if somebody runs it. No loader has been there, so it can only call the kernel.
#[cfg(all(target_os = "linux", target_arch = "x86_64"))]
#[allow(unsafe_code)]
#[unsafe(naked)]
#[unsafe(no_mangle)]
extern "C" fn refuse_to_run() -> ! {
    std::arch::naked_asm!(
        "mov eax, {write}",
        "mov edi, 2",
        "lea rsi, [rip + 2f]",
        "lea rdx, [rip + 3f]",
        "sub rdx, rsi",
        "syscall",
        "mov eax, {exit}",
        "mov edi, 2",
        "syscall",
        r#"2: .ascii "hip-rt-exec is a library; run `hip-rt exec -- PROGRAM`\n""#,
        "3:",
        write = const libc::SYS_write,
        exit = const libc::SYS_exit,
    )
}

#[cfg(not(all(target_os = "linux", target_arch = "x86_64")))]
fn main() -> std::process::ExitCode {
    eprintln!("`hip-rt exec` needs Linux on x86-64");
    std::process::ExitCode::FAILURE
}
