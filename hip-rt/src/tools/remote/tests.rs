//! Both ends of a connection, each against the other and against one that misbehaves.

use std::io::{self, Cursor, Read, Write};
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;
use std::{env, fs, thread};

use hip_rt_testkit::fixture;

use super::server;
use crate::api::{Device, Module, PinnedBuffer};
use crate::base::sync::Mutex;
use crate::driver::emulator::Emulator;
use crate::driver::remote::frame::{self, Side};
use crate::driver::remote::protocol::{
    Answer, Launch, Memory, Notice, Question, Request, Slice, Work,
};
use crate::driver::remote::{Peer, connect};
use crate::types::{LaunchConfig, Priority, Result};

/// Keeps a copy of what passes through.
#[derive(Clone, Default)]
struct Tap(Arc<Mutex<Vec<u8>>>);

struct Tapped<W>(W, Tap);

impl<W: Write> Write for Tapped<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.1.0.lock().extend(bytes);
        self.0.write_all(bytes).map(|()| bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// Flips one bit of what passes through, or ends it there.
struct Damaging<R> {
    input: R,
    intact_bytes: usize,
    cuts: bool,
}

impl<R: Read> Read for Damaging<R> {
    fn read(&mut self, bytes: &mut [u8]) -> io::Result<usize> {
        if self.cuts && self.intact_bytes == 0 {
            return Ok(0);
        }
        let len = self.input.read(bytes)?;
        if self.cuts && len >= self.intact_bytes {
            return Ok(std::mem::take(&mut self.intact_bytes));
        }
        bytes[..len]
            .iter_mut()
            .skip(self.intact_bytes)
            .take(1)
            .for_each(|byte| *byte ^= 4);
        self.intact_bytes = self.intact_bytes.checked_sub(len).unwrap_or(usize::MAX);
        Ok(len)
    }
}

type Damage = Option<(Side, usize, bool)>;

/// Runs `program` on a server's devices. Gives its result, and what the client and the server sent.
fn session(
    damage: Damage,
    program: impl FnOnce(&[Device]) -> Result<()>,
) -> (Result<()>, [Vec<u8>; 2]) {
    let served = Emulator::new().targets(["gfx90a"; 2]).devices().unwrap();
    let taps = [Tap::default(), Tap::default()];
    let [(requests, to_server), (notices, to_client)] = [Side::Client, Side::Server].map(|side| {
        let (input, output) = io::pipe().unwrap();
        let (intact_bytes, cuts) = match damage {
            Some((damaged, at, cuts)) if damaged as usize == side as usize => (at, cuts),
            _ => (usize::MAX, false),
        };
        (
            Box::new(Damaging {
                input,
                intact_bytes,
                cuts,
            }),
            Box::new(Tapped(output, taps[side as usize].clone())),
        )
    });

    let offer = Ok(("an emulator".to_owned(), served.clone()));
    // SAFETY: the emulator checks every access.
    let server = thread::spawn(move || unsafe { server::serve(|| offer, requests, to_client) });
    let peer = Peer {
        name: "test".into(),
        input: notices,
        output: to_server,
        child: None,
        patience: Duration::from_secs(60),
    };
    let result = connect(peer).and_then(|opened| program(&Device::open_together(opened)?));
    _ = server.join().unwrap();
    assert_freed(&served);
    (result, taps.map(|tap| tap.0.lock().clone()))
}

fn assert_freed(devices: &[Device]) {
    for device in devices {
        _ = device.synchronize();
        assert_eq!(device.memory_stats().device.in_use_bytes, 0);
    }
}

fn everything(devices: &[Device]) -> Result<()> {
    use_every_message(devices).map(|result| assert_eq!(result, [102, 0]))
}

/// Uses every kind that a program can cause without a failure, and gives what it downloads.
fn use_every_message(devices: &[Device]) -> Result<Vec<i32>> {
    let (device, stream) = (&devices[0], devices[0].stream()?);
    let load = |device| Module::load(device, fixture("bad-images/src/good.hsaco"));
    let (module, _twin) = (load(device)?, load(&devices[1])?);
    device.enable_peer_access(&devices[1])?;
    device.free_memory()?;
    // SAFETY: any value will do for it.
    unsafe { module.global::<i32>("counter") }?.upload(&stream, &100)?;

    let (mut pinned, mut buffer) = (
        PinnedBuffer::<i32>::zeros(device, 2)?,
        stream.zeros::<i32>(2)?,
    );
    stream.add_callback(|| ())?;
    for (config, value) in [
        (LaunchConfig::new(1, 1), 1),
        (LaunchConfig::new(1, 1).cooperative(), 2),
    ] {
        // SAFETY: it writes one element.
        unsafe {
            module
                .function("store")?
                .launch(&stream, config, (&mut pinned, value))
        }?;
    }
    device
        .stream_with_priority(Priority::High)?
        .copy(&pinned, &mut buffer)?;
    let result = stream.download(&buffer)?;
    drop((module, buffer));
    device.trim()?;
    // An answer shows that the server has read all before it.
    device.free_memory().map(|_| result)
}

/// One side's half of a stored conversation.
fn sample(side: Side) -> PathBuf {
    fixture(
        [
            "formats/remote-v1-client.bin",
            "formats/remote-v1-server.bin",
        ][side as usize],
    )
}

fn payloads(mut bytes: &[u8], side: Side) -> Vec<Vec<u8>> {
    assert_eq!(side.expect_greeting(&mut bytes), Ok(true));
    std::iter::from_fn(|| frame::read(&mut bytes).unwrap()).collect()
}

#[test]
fn an_image_is_sent_once() {
    let (result, [requests, _]) = session(None, everything);
    result.unwrap();
    let payloads = payloads(&requests, Side::Client);
    let count = |is_wanted: fn(&Request<'_>) -> bool| {
        payloads
            .iter()
            .filter(|payload| is_wanted(&frame::decode(payload).unwrap()))
            .count()
    };
    assert_eq!(count(|request| matches!(request, Request::Image { .. })), 1);
    assert_eq!(
        count(|request| matches!(
            request,
            Request::Ask {
                question: Question::Load { .. },
                ..
            }
        )),
        2
    );
}

/// A change that makes this fail needs a new protocol version. `HIP_RT_BLESS=1` writes new samples.
#[test]
fn the_stored_conversation_still_reads_and_writes_alike() {
    let paths = [Side::Client, Side::Server].map(sample);
    if env::var_os("HIP_RT_BLESS").is_some() {
        paths
            .iter()
            .zip(session(None, everything).1)
            .for_each(|(path, bytes)| fs::write(path, bytes).unwrap());
    }
    let [client, server] = paths.map(|path| fs::read(path).unwrap());
    let (mut requests, mut notices) = (Side::Client.greeting(), Side::Server.greeting());
    let mut text = String::new();
    for payload in payloads(&client, Side::Client) {
        let request: Request<'_> = frame::decode(&payload).unwrap();
        frame::encode(&request, &mut requests);
        text += &format!("{request:?}");
    }
    for payload in payloads(&server, Side::Server) {
        let notice: Notice<'_> = frame::decode(&payload).unwrap();
        frame::encode(&notice, &mut notices);
        text += &format!("{notice:?}");
    }
    assert!(requests == client && notices == server);
    let expected = [
        "name: \"counter\"",
        "priority: High",
        "cooperative: true",
        "bytes: [102, 0, 0, 0, 0, 0, 0, 0]",
        "warp_size: 64",
        "Upload {",
        "Copy {",
        "Fill {",
        "Wait {",
        "Resume {",
        "Free {",
        "Unload {",
        "Reached {",
        "Kernels([Ok(",
    ];
    for part in expected {
        assert!(text.contains(part), "no {part}");
    }
}

#[test]
fn damage_in_either_direction_is_an_error_and_frees_everything() {
    let mut random = fastrand::Rng::with_seed(9);
    let sizes = [Side::Client, Side::Server].map(|side| fs::read(sample(side)).unwrap().len());
    for round in 0..40 {
        let side = [Side::Client, Side::Server][round % 2];
        // Sessions differ a little in length.
        let at = random.usize(..sizes[side as usize] / 2) >> (round % 5);
        let message = session(Some((side, at, round % 4 < 2)), everything)
            .0
            .unwrap_err()
            .to_string();
        assert!(message.contains("`test`"), "{message}");
    }
}

/// Feeds a server these requests. Gives its result and its notices.
fn serve_requests(
    device: &Device,
    requests: impl FnOnce(&mut dyn FnMut(Request<'_>) -> Option<Answer>),
) -> Result<()> {
    let ((input, mut to_server), (notices, output)) = (io::pipe().unwrap(), io::pipe().unwrap());
    let offer = Ok((String::new(), vec![device.clone()]));
    // SAFETY: the emulator checks every access.
    let server = thread::spawn(move || unsafe {
        server::serve(|| offer, Box::new(input), Box::new(output))
    });
    let mut notices = io::BufReader::new(notices);
    to_server.write_all(&Side::Client.greeting()).unwrap();
    Side::Server.expect_greeting(&mut notices).unwrap();
    requests(&mut |request| {
        let mut bytes = Vec::new();
        frame::encode(&request, &mut bytes);
        to_server.write_all(&bytes).ok()?;
        if !matches!(request, Request::Ask { .. }) {
            return None;
        }
        loop {
            if let Notice::Answer { answer, .. } =
                frame::decode(&frame::read(&mut notices).ok()??).unwrap()
            {
                return answer.ok();
            }
        }
    });
    drop(to_server);
    io::copy(&mut notices, &mut io::sink()).unwrap();
    let result = server.join().unwrap();
    assert_freed(std::slice::from_ref(device));
    result
}

#[test]
fn the_server_checks_handles_and_sizes() {
    fn launch(module: u64, kernel: usize, kernarg: &[u8], slices: Vec<Slice>) -> Request<'_> {
        let (grid, block) = ([1; 3], [1; 3]);
        let launch = Launch {
            module,
            kernel,
            grid,
            block,
            shared_bytes: 0,
            cooperative: false,
            unchecked_pointers: false,
            kernarg,
            slices,
        };
        queue(Work::Launch(launch))
    }
    fn queue(work: Work<'_>) -> Request<'_> {
        Request::Queue { stream: 1, work }
    }
    fn ask(question: Question<'_>) -> Request<'_> {
        Request::Ask {
            ticket: 0,
            device: 0,
            question,
        }
    }
    type Case = (fn(u64) -> Request<'static>, &'static str);
    let cases: [Case; 15] = [
        (
            |at| {
                queue(Work::Upload {
                    to: at + 98,
                    bytes: &[0; 3],
                })
            },
            "not within an allocation",
        ),
        (
            |at| {
                queue(Work::Copy {
                    from: at,
                    to: at + 1,
                    bytes: 2,
                })
            },
            "overlap",
        ),
        (
            |at| {
                queue(Work::Copy {
                    from: 8,
                    to: at,
                    bytes: 2,
                })
            },
            "not within an allocation",
        ),
        (
            |at| {
                queue(Work::Fill {
                    to: at + 8,
                    pattern: &[1],
                    bytes: usize::MAX,
                })
            },
            "not within an allocation",
        ),
        (
            |at| {
                queue(Work::Fill {
                    to: at,
                    pattern: &[],
                    bytes: 0,
                })
            },
            "pattern",
        ),
        (
            |at| {
                queue(Work::ReadBack {
                    serial: 1,
                    from: at,
                    bytes: 101,
                })
            },
            "not within an allocation",
        ),
        (
            |at| Request::Free { address: at + 1 },
            "nothing is allocated",
        ),
        (
            |_| Request::Queue {
                stream: 2,
                work: Work::Mark { serial: 1 },
            },
            "no stream 2",
        ),
        (
            |_| Request::OpenStream {
                stream: 1,
                device: 0,
                priority: Priority::Low,
            },
            "open already",
        ),
        (
            |_| Request::OpenStream {
                stream: 2,
                device: 1,
                priority: Priority::Low,
            },
            "no device 1",
        ),
        (
            |_| {
                ask(Question::Load {
                    module: 9,
                    image: 9,
                })
            },
            "no image 9",
        ),
        (|_| launch(9, 0, &[0; 12], vec![]), "no module 9"),
        (|_| launch(3, 1, &[0; 12], vec![]), "no kernel 1"),
        (|_| launch(3, 0, &[0; 11], vec![]), "not the size"),
        (
            |address| {
                launch(
                    3,
                    0,
                    &[0; 12],
                    vec![Slice {
                        argument: 0,
                        address,
                        bytes: 101,
                        writable: true,
                    }],
                )
            },
            "not within",
        ),
    ];
    let (device, image) = (
        Emulator::new().device().unwrap(),
        fs::read(fixture("bad-images/src/good.hsaco")).unwrap(),
    );
    for (request, words) in cases {
        let served = serve_requests(&device, |send| {
            send(Request::OpenStream {
                stream: 1,
                device: 0,
                priority: Priority::Normal,
            });
            send(Request::Image {
                image: 2,
                bytes: &image,
            });
            assert!(
                send(ask(Question::Load {
                    module: 3,
                    image: 2
                }))
                .is_some()
            );
            let Some(Answer::Number(address)) = send(ask(Question::Allocate {
                memory: Memory::Device,
                bytes: 100,
            })) else {
                panic!("no allocation")
            };
            send(queue(Work::Callback { callback: 4 }));
            send(request(address));
        });
        let message = served.unwrap_err().to_string();
        assert!(message.contains(words), "{words:?} is not in: {message}");
    }
}

/// Damage that the checksums would hide, as from a faulty peer.
#[test]
fn neither_side_panics_on_a_changed_message() {
    let mut random = fastrand::Rng::with_seed(4);
    let mut changed = |side: Side| {
        let mut payloads = payloads(&fs::read(sample(side)).unwrap(), side);
        let chosen = random.usize(..payloads.len());
        let at = random.usize(..payloads[chosen].len().min(40));
        payloads[chosen][at] = [0, 1, 0x7f, 0xff, random.u8(..)][random.usize(..5)];
        let mut bytes = side.greeting();
        for payload in payloads {
            let mut header =
                [payload.len() as u32, crc32fast::hash(&payload), 0].map(u32::to_le_bytes);
            header[2] = crc32fast::hash(header[..2].as_flattened()).to_le_bytes();
            bytes.extend(header.as_flattened().iter().chain(&payload));
        }
        Box::new(Cursor::new(bytes))
    };
    let (mut refused, mut distrusted) = (0, 0);
    for _ in 0..200 {
        let device = Emulator::new().targets(["gfx90a"; 2]).devices().unwrap();
        let offer = Ok((String::new(), device.clone()));
        // SAFETY: the emulator checks every access.
        refused += usize::from(
            unsafe { server::serve(|| offer, changed(Side::Client), Box::new(io::sink())) }
                .is_err(),
        );
        assert_freed(&device);

        // This server says its lines whatever is asked.
        let peer = Peer {
            name: "test".into(),
            input: changed(Side::Server),
            output: Box::new(io::sink()),
            child: None,
            patience: Duration::from_secs(60),
        };
        let devices = connect(peer).and_then(Device::open_together);
        let devices = devices.ok().filter(|devices| devices.len() == 2);
        distrusted +=
            usize::from(devices.is_none_or(|devices| use_every_message(&devices).is_err()));
    }
    assert!(refused > 50 && distrusted > 50, "{refused}, {distrusted}");
}
