//! How messages lie in a byte stream: a line of greeting, then checksummed frames.

use std::io::{BufRead, ErrorKind, Read};

use serde::{Deserialize, Serialize};

use super::protocol::VERSION;

/// The length, the payload's CRC-32, and the CRC-32 of those two. Without the last, a damaged
/// length would leave the reader waiting for bytes that never come.
pub(crate) const HEADER_BYTES: usize = 12;

const MAX_PAYLOAD_BYTES: usize = 64 << 20;

/// How much of a stray text an error quotes.
const QUOTED_BYTES: usize = 200;

#[derive(Clone, Copy)]
pub(crate) enum Side {
    Client,
    Server,
}

impl Side {
    fn prefix(self) -> &'static str {
        match self {
            Self::Client => "hip-rt client ",
            Self::Server => "hip-rt server ",
        }
    }

    pub(crate) fn greeting(self) -> Vec<u8> {
        format!("{}{VERSION}\n", self.prefix()).into_bytes()
    }

    /// Reads this side's greeting. `Ok(false)` if the input ends before any of it.
    pub(crate) fn expect_greeting(self, input: &mut impl BufRead) -> Result<bool, String> {
        let (prefix, mut line) = (self.prefix().as_bytes(), Vec::new());
        // Byte by byte, so that a prompt with no line end is refused instead of waited for.
        while line.last() != Some(&b'\n') {
            let mut byte = [0];
            if !fill(input, &mut byte)? {
                return if line.is_empty() {
                    Ok(false)
                } else {
                    Err(CUT_OFF.to_owned())
                };
            }
            line.extend(byte);
            if !prefix.starts_with(&line[..line.len().min(prefix.len())])
                || line.len() > QUOTED_BYTES
            {
                return Err(self.stray_text(line, input));
            }
        }
        let version = String::from_utf8_lossy(&line[prefix.len()..line.len() - 1]);
        if version.ends_with('\r') {
            return Err(
                "a terminal is changing the bytes on their way; run ssh with -T, not -t".to_owned(),
            );
        }
        if version != VERSION.to_string() {
            return Err(format!(
                "the other side speaks protocol {}, and this one {VERSION}; install the same \
                 release of hip-rt on both",
                version.escape_debug()
            ));
        }
        Ok(true)
    }

    fn stray_text(self, mut text: Vec<u8>, input: &mut impl BufRead) -> String {
        // The other side's pings mean that this waits a second at most.
        text.extend(
            input
                .fill_buf()
                .unwrap_or_default()
                .iter()
                .take(QUOTED_BYTES),
        );
        let text = String::from_utf8_lossy(&text);
        let text = text.split(self.prefix()).next().unwrap_or_default();
        match self {
            Self::Client => format!(
                "expected a hip-rt program, but read {text:?}; set HIP_RT_REMOTE to this command"
            ),
            Self::Server => format!(
                "expected `hip-rt serve`, but the command printed {text:?}; if that is a login \
                 banner, make the remote shell print it to stderr, or only when it is interactive"
            ),
        }
    }
}

const CUT_OFF: &str = "the connection ended in the middle of a message";

/// Appends a frame, and returns its size.
pub(crate) fn encode(message: &impl Serialize, out: &mut Vec<u8>) -> usize {
    let start = out.len();
    out.extend([0; HEADER_BYTES]);
    postcard::to_io(message, &mut *out).expect("every message can be written to a vector");
    let (header, payload) = out[start..].split_at_mut(HEADER_BYTES);
    header[..4].copy_from_slice(&(payload.len() as u32).to_le_bytes());
    header[4..8].copy_from_slice(&crc32fast::hash(payload).to_le_bytes());
    let check = crc32fast::hash(&header[..8]);
    header[8..].copy_from_slice(&check.to_le_bytes());
    out.len() - start
}

/// The next frame's payload, or `None` at the end of the input.
pub(crate) fn read(input: &mut impl Read) -> Result<Option<Vec<u8>>, String> {
    let mut header = [[0; 4]; 3];
    let (first, rest) = header.as_flattened_mut().split_at_mut(1);
    if !fill(input, first)? {
        return Ok(None);
    }
    if !fill(input, rest)? {
        return Err(CUT_OFF.to_owned());
    }
    let [len, payload_check, header_check] = header.map(u32::from_le_bytes);
    if crc32fast::hash(header[..2].as_flattened()) != header_check
        || len as usize > MAX_PAYLOAD_BYTES
    {
        return Err(damaged());
    }
    let mut payload = vec![0; len as usize];
    if !fill(input, &mut payload)? {
        return Err(CUT_OFF.to_owned());
    }
    if crc32fast::hash(&payload) != payload_check {
        return Err(damaged());
    }
    Ok(Some(payload))
}

pub(crate) fn decode<'a, T: Deserialize<'a>>(payload: &'a [u8]) -> Result<T, String> {
    match postcard::take_from_bytes(payload) {
        Ok((message, [])) => Ok(message),
        _ => Err(damaged()),
    }
}

fn damaged() -> String {
    "a message is damaged; check that nothing else writes to the command's output".to_owned()
}

/// `Ok(false)` if the input ends first.
fn fill(input: &mut impl Read, bytes: &mut [u8]) -> Result<bool, String> {
    match input.read_exact(bytes) {
        Ok(()) => Ok(true),
        Err(error) if error.kind() == ErrorKind::UnexpectedEof => Ok(false),
        Err(error) => Err(format!("the connection failed: {error}")),
    }
}
