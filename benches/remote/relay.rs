//! A long line to a server on this machine.

use std::io::{self, Read, Write};
use std::process::{Command, Stdio};
use std::sync::mpsc;
use std::thread;
use std::time::{Duration, Instant};

/// Passes standard input and output on to `server`, which gets emulated devices.
pub fn relay(mut server: Command, delay: Duration) {
    server
        .env("HIP_RT_BACKEND", "emulator")
        .stdin(Stdio::piped())
        .stdout(Stdio::piped());
    let mut server = server.spawn().expect("the server starts");
    let (to_server, from_server) = server
        .stdin
        .take()
        .zip(server.stdout.take())
        .expect("both are piped");
    thread::spawn(move || forward(io::stdin(), to_server, delay));
    _ = forward(from_server, io::stdout(), delay);
    _ = server.wait();
}

/// Delays each byte without limiting how many are on their way, as a long line does.
fn forward(
    mut input: impl Read + Send + 'static,
    mut output: impl Write,
    delay: Duration,
) -> io::Result<()> {
    let (sender, line) = mpsc::channel();
    thread::spawn(move || {
        let mut buffer = [0; 1 << 16];
        while let Ok(len @ 1..) = input.read(&mut buffer) {
            _ = sender.send((Instant::now() + delay, buffer[..len].to_vec()));
        }
    });
    line.into_iter().try_for_each(|(due, bytes)| {
        thread::sleep(due.saturating_duration_since(Instant::now()));
        output.write_all(&bytes).and_then(|()| output.flush())
    })
}
