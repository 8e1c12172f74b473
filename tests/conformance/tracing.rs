//! What a trace says of each call.

use std::fs;

use hip_rt::trace::{self, Trace};
use hip_rt::vector::float2;
use hip_rt::{Error, LaunchConfig, PinnedBuffer, Result};
use hip_rt_testkit::standin::{Event, Location};
use hip_rt_testkit::{Standin, on_each_stack};
use serde_json::{Value, json};

use crate::support::{Gate, Rig, assert_refused, cover, iota};

/// The events of a trace.
struct Events(Vec<Value>);

impl Events {
    fn of(rig: &Rig, work: impl FnOnce() -> Result<()>) -> Result<Self> {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("ma trace é.json");
        let trace = Trace::start(&path)?;
        drop(trace::range("this thread"));
        work()?;
        rig.device.synchronize()?;
        trace.finish()?;
        Ok(Self(
            serde_json::from_slice(&fs::read(path).unwrap()).expect("a finished trace is JSON"),
        ))
    }

    /// Only this thread's, since a test that needs no [`Rig`] may be running.
    fn calls(&self, kind: &str) -> Vec<&Value> {
        let marker = self
            .0
            .iter()
            .find(|event| event["name"] == "this thread")
            .unwrap();
        self.0
            .iter()
            .filter(|event| event["cat"] == kind && event["tid"] == marker["tid"])
            .collect()
    }

    fn details(&self, kind: &str, keys: &[&str]) -> Value {
        let pick = |call: &Value| {
            keys.iter()
                .map(|&key| call["args"][key].clone())
                .collect::<Value>()
        };
        self.calls(kind).into_iter().map(pick).collect()
    }

    fn on_device(&self, call: &Value) -> Vec<&Value> {
        let is_part =
            |event: &&Value| event["cat"] == "device" && event["args"]["id"] == call["args"]["id"];
        self.0.iter().filter(is_part).collect()
    }
}

fn span(event: &Value) -> (f64, f64) {
    let start = event["ts"].as_f64().unwrap();
    (start, start + event["dur"].as_f64().unwrap())
}

#[test]
fn a_launch_has_its_geometry_and_typed_arguments() -> Result<()> {
    let rig = Rig::new()?;
    let (stream, mixed) = (&rig.stream, rig.module()?.function("mixed")?);
    let (x, mut y, mut out) = (
        stream.zeros(700)?,
        stream.zeros(600)?,
        stream.zeros::<f64>(5)?,
    );
    let events = Events::of(&rig, || {
        rig.kernels
            .saxpy(stream, cover(600), 0.1, &x, &mut y, 600)?;
        let args = (-3i8, f64::NAN, 300i16, &mut out, 1e20f32, 200u8);
        // SAFETY: one thread writes five elements.
        unsafe { mixed.launch(stream, LaunchConfig::new(1, 1).shared_bytes(64), args) }
    })?;

    let pointer = |address: u64, len| json!({"address": format!("{address:#x}"), "len": len});
    let [saxpy, mixed] = events.calls("launch")[..] else {
        panic!("{:#?}", events.0)
    };
    assert_eq!(
        events.details("launch", &["grid", "block", "shared_bytes", "device"]),
        json!([
            [[3, 1, 1], [256, 1, 1], 0, 0],
            [[1, 1, 1], [1, 1, 1], 64, 0]
        ])
    );
    assert_eq!(
        (&saxpy["name"], &mixed["name"]),
        (&json!("saxpy"), &json!("mixed"))
    );
    assert_eq!(
        saxpy["args"]["arguments"],
        json!([
            {"name": "a", "type": "f32", "value": 0.1},
            {"name": "x", "type": "&[f32]", "value": pointer(x.address(), 700)},
            {"name": "y", "type": "&mut [f32]", "value": pointer(y.address(), 600)},
            {"name": "n", "type": "u32", "value": 600},
        ])
    );
    let values = mixed["args"]["arguments"]
        .as_array()
        .unwrap()
        .iter()
        .map(|argument| argument["value"].clone());
    assert_eq!(
        values.collect::<Value>(),
        json!([-3, "NaN", 300, pointer(out.address(), 5), 1e20, 200])
    );
    assert!(saxpy["args"]["vgprs"].as_u64() > Some(0));

    let ([first], [second]) = (&events.on_device(saxpy)[..], &events.on_device(mixed)[..]) else {
        panic!("{:#?}", events.0)
    };
    assert_eq!(
        (&first["tid"], &second["tid"]),
        (&saxpy["args"]["stream"], &saxpy["args"]["stream"])
    );
    assert!(span(saxpy).0 <= span(first).0 && span(first).0 < span(second).0);
    Ok(())
}

#[test]
fn a_copy_is_one_call_however_many_pieces_it_takes() -> Result<()> {
    let rig = Rig::new()?;
    let (stream, large) = (&rig.stream, vec![1u8; (33 << 20) + 1]);
    let events = Events::of(&rig, || {
        let mut pinned = PinnedBuffer::<float2>::zeros(&rig.device, 10)?;
        let mut small = stream.zeros::<float2>(10)?;
        stream.download(&stream.upload(&large)?)?;
        stream.copy(&pinned, &mut small)?;
        stream.copy(&small, &mut pinned)?;
        let (front, mut back) = small.split_at_mut(5);
        stream.copy(&front, &mut back)
    })?;

    let len = large.len();
    assert_eq!(
        events.details("copy", &["bytes", "direction", "from", "to"]),
        json!([
            [len, "HostToDevice", "pageable", "device"],
            [len, "DeviceToHost", "device", "pageable"],
            [80, "HostToDevice", "pinned", "device"],
            [80, "DeviceToHost", "device", "pinned"],
            [40, "DeviceToDevice", "device", "device"],
        ])
    );
    for copy in events.calls("copy") {
        let pieces = events
            .on_device(copy)
            .into_iter()
            .map(|piece| &piece["args"]);
        assert!(pieces.clone().all(|piece| piece["gb_per_s"].is_f64()));
        assert_eq!(
            pieces
                .map(|piece| piece["piece_bytes"].as_u64())
                .sum::<Option<u64>>(),
            copy["args"]["bytes"].as_u64()
        );
    }
    assert_eq!(
        events.details("allocate", &["bytes", "memory"]),
        json!([[80, "pinned"], [80, "device"], [len, "device"]])
    );
    let mut allocated = events.details("allocate", &["address", "bytes"]);
    allocated.as_array_mut().unwrap().reverse();
    assert_eq!(events.details("free", &["address", "bytes"]), allocated);
    assert_eq!(events.details("fill", &["bytes"]), json!([[80]]));
    Ok(())
}

#[test]
fn an_inserted_wait_names_its_buffer() -> Result<()> {
    let rig = Rig::new()?;
    let (stream, other) = (&rig.stream, rig.device.stream()?);
    let (mut from, mut to) = (stream.upload(&iota(100))?, stream.zeros::<u32>(50)?);
    stream.synchronize()?;
    let events = Events::of(&rig, || {
        let _gate = Gate::close(stream)?;
        stream.fill(&mut from, 0)?;
        rig.kernels
            .add_scalar(&other, cover(50), &from.slice(50..), &mut to, 1, 50)?;
        rig.kernels
            .add_scalar(&other, cover(50), &from.slice(50..), &mut to, 2, 50)
    })?;

    let (fill, launch) = (
        &events.calls("fill")[0]["args"],
        &events.calls("launch")[0]["args"],
    );
    assert_eq!(
        events.details(
            "wait",
            &["before", "stream", "on_stream", "address", "bytes"]
        ),
        json!([[
            launch["id"],
            launch["stream"],
            fill["stream"],
            format!("{:#x}", from.address() + 200),
            200
        ]])
    );
    Ok(())
}

#[test]
fn ranges_enclose_calls_and_keep_any_name() -> Result<()> {
    let rig = Rig::new()?;
    let name = "a \"b\"\\\n\0\u{7f} 範囲";
    let events = Events::of(&rig, || {
        assert!(matches!(
            Trace::start("second.json"),
            Err(Error::AlreadyTracing)
        ));
        let _range = trace::range(name);
        rig.stream.synchronize()
    })?;
    let (range, synchronize) = (events.calls("range")[1], events.calls("synchronize")[0]);
    assert_eq!(
        (&range["name"], &synchronize["name"]),
        (&json!(name), &json!("Stream::synchronize"))
    );
    assert!(span(range).0 <= span(synchronize).0 && span(synchronize).1 <= span(range).1 + 0.001);
    assert_refused(
        Trace::start("no such folder/trace.json"),
        &["no such folder"],
    );
    Ok(())
}

#[test]
fn a_trace_agrees_with_the_packets() {
    on_each_stack("gfx90a,gfx90a", |_| compare_with_packets().unwrap());
}

fn compare_with_packets() -> Result<()> {
    let (rig, standin) = (Rig::new()?, Standin::get().unwrap());
    let (stream, coordinates) = (&rig.stream, rig.module()?.function("coordinates")?);
    let peer = rig.second_device()?.unwrap().stream()?;
    // The runtime's own first-use copies come now.
    peer.download(&peer.zeros::<u8>(1)?)?;
    rig.assert_usable()?;
    let mut random = fastrand::Rng::with_seed(11);
    standin.set_logging(true);
    let events = Events::of(&rig, || {
        for _ in 0..12 {
            let [grid, block] = [(); 2].map(|()| [(); 3].map(|()| random.usize(1..5)));
            let threads: usize = grid.iter().chain(&block).product();
            let spare = random.u32(..21);
            let mut cells = stream.upload(&vec![0u32; threads + random.usize(..1 << spare)])?;
            // SAFETY: there is an element for each thread.
            unsafe { coordinates.launch(stream, LaunchConfig::new(grid, block), (&mut cells,)) }?;
            let mut far = peer.alloc::<u32>(cells.len())?;
            stream.copy(&cells, &mut far)?;
            stream.download(&cells.slice(..threads))?;
        }
        peer.synchronize()
    })?;
    standin.set_logging(false);
    let log = standin.take_log();

    let dispatched = log.iter().filter_map(|event| match event {
        Event::Dispatch(packet) => {
            let grid = [0, 1, 2].map(|axis| packet.work_items[axis] / packet.block[axis]);
            Some(json!([grid, packet.block]))
        }
        _ => None,
    });
    assert_eq!(
        events.details("launch", &["grid", "block"]),
        dispatched.collect::<Value>()
    );

    let (host, own) = (Location::Host, Location::Device(0));
    for (direction, route) in [
        ("HostToDevice", (host, own)),
        ("DeviceToHost", (own, host)),
        ("PeerToPeer", (own, Location::Device(1))),
    ] {
        let copies = events.calls("copy").into_iter().map(|copy| &copy["args"]);
        let traced = copies
            .filter(|copy| copy["direction"] == direction)
            .map(|copy| copy["bytes"].as_u64().unwrap());
        let seen = log.iter().filter_map(|event| match *event {
            Event::Copy { bytes, from, to } if (from, to) == route => Some(bytes),
            _ => None,
        });
        assert_eq!(traced.sum::<u64>(), seen.sum::<u64>(), "{direction}");
    }
    Ok(())
}

#[test]
fn graphs_and_joint_launches_have_a_record_for_each_node() -> Result<()> {
    let rig = Rig::new()?;
    let (mut x, mut y) = (rig.stream.zeros(700)?, rig.stream.zeros(700)?);
    let builder = rig.device.graph();
    builder.fill(&mut x, 1)?;
    rig.kernels.increment(&builder, cover(700), &mut x, 700)?;
    builder.copy(&x, &mut y)?;
    let graph = builder.build()?;
    let events = Events::of(&rig, || {
        graph.launch(&rig.stream)?;
        let all = hip_rt::MultiLaunch::new();
        (rig.kernels).increment(&all.on(&rig.stream), cover(9), &mut y, 9)?;
        all.launch()
    })?;
    assert_eq!(
        events.details("launch", &["grid"]),
        json!([[[3, 1, 1]], [[1, 1, 1]]])
    );
    for kind in ["fill", "copy"] {
        assert_eq!(events.details(kind, &["bytes"]), json!([[2800]]));
    }
    for launch in events.calls("launch") {
        assert_eq!(events.on_device(launch).len(), 1);
    }
    assert_eq!(rig.stream.download(&y.slice(8..10))?, [3, 2]);
    Ok(())
}
