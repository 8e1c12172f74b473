//! The fixtures read as `llvm-readelf` and `clang-offload-bundler` read them.

use hip_rt_codeobj::{Arg, CodeObject, Container, Image, Kernel, demangle};
use hip_rt_testkit::fixture;
use serde_json::{Value, json};

use crate::support::{program, read};

fn without_nulls(mut value: Value) -> Value {
    value
        .as_object_mut()
        .unwrap()
        .retain(|_, field| !field.is_null());
    value
}

fn arg_json(arg: &Arg) -> Value {
    without_nulls(json!({
        "offset": arg.offset,
        "size": arg.size,
        "kind": arg.kind.as_str(),
        "name": arg.name,
        "type_name": arg.type_name,
        "address_space": arg.address_space.map(|space| space.as_str()),
        "access": arg.access.map(|access| access.as_str()),
        "actual_access": arg.actual_access.map(|access| access.as_str()),
        "is_const": arg.is_const.then_some(true),
    }))
}

fn kernel_json(kernel: &Kernel) -> Value {
    let hidden = kernel.hidden_args.iter();
    let hidden =
        hidden.map(|arg| json!({"offset": arg.offset, "size": arg.size, "kind": arg.kind}));
    json!({
        "name": kernel.name,
        "demangled": demangle(&kernel.name),
        "kernarg_size": kernel.kernarg_size,
        "kernarg_align": kernel.kernarg_align,
        "group_segment_size": kernel.group_segment_size,
        "private_segment_size": kernel.private_segment_size,
        "max_flat_workgroup_size": kernel.max_flat_workgroup_size,
        "wavefront_size": kernel.wavefront_size,
        "args": kernel.args.iter().map(arg_json).collect::<Value>(),
        "hidden_args": hidden.collect::<Value>(),
    })
}

fn variables_json(object: &CodeObject) -> Value {
    let symbols = object.globals().iter().flat_map(|global| {
        let pointer = global
            .managed_pointer
            .map(|_| json!({"name": global.name, "size": 8}));
        pointer
            .into_iter()
            .chain([json!({"name": global.symbol, "size": global.size})])
    });
    symbols.collect()
}

#[test]
fn every_fixture_agrees_with_llvm() {
    let expected: Value = serde_json::from_slice(&read("code-objects/expected.json")).unwrap();
    let files = expected["files"].as_object().unwrap();
    assert_eq!(files.len(), 16);
    for (name, file) in files {
        let image = Image::open(fixture("code-objects").join(name)).unwrap();
        let container = match image.container() {
            Container::Bare => "elf".to_owned(),
            Container::CompressedBundle { version } => format!("ccob{version}"),
            other => format!("{other:?}").to_lowercase(),
        };
        assert_eq!(file["container"], container, "{name}");

        let objects: Vec<_> = image.code_objects().map(Result::unwrap).collect();
        let listed = file["code_objects"].as_array().unwrap();
        assert_eq!(objects.len(), listed.len(), "{name}");
        for (object, listed) in objects.iter().zip(listed) {
            assert_eq!(
                listed["bundle_index"].as_u64().unwrap_or(0),
                object.unit() as u64,
                "{name}"
            );
            assert_eq!(
                listed["bundle_entry"].as_str(),
                object.bundle_entry(),
                "{name}"
            );
            assert_eq!(listed["target"], object.target().to_string(), "{name}");
            assert_eq!(listed["code_object_version"], object.version(), "{name}");
            assert_eq!(listed["e_flags"], object.layout().unwrap().flags, "{name}");
            assert_eq!(listed["variables"], variables_json(object), "{name}");
            let kernels: Value = object
                .kernels()
                .iter()
                .map(|kernel| kernel_json(kernel))
                .collect();
            assert_eq!(listed["kernels"], kernels, "{name}");
            assert_eq!(object.bytes().as_ptr().addr() % 8, 0);
        }
    }
}

#[test]
fn linking_gives_variables_their_initial_values() {
    const BASE: u64 = 0x7f00_0000_0000;
    let program = program("globals_v5_bundle.co");
    let memory = program.code_objects()[0]
        .layout()
        .unwrap()
        .link(BASE)
        .unwrap();
    let global = |name| program.find_global(name).unwrap().1;
    let contents = |name| &memory[global(name).address as usize..][..global(name).size as usize];

    assert_eq!(contents("counter"), [0; 4]);
    assert_eq!(
        contents("initial"),
        [1.0, 2.0, 3.0].map(f64::to_le_bytes).concat()
    );
    assert_eq!(
        contents("cursor"),
        (BASE + global("initial").address + 8).to_le_bytes()
    );
    assert_eq!(contents("shared_total"), 7_i32.to_le_bytes());
    assert_eq!(contents("config::level"), 2_i16.to_le_bytes());
    assert!(global("shared_total").managed_pointer.is_some() && global("counter").writable);
}

#[test]
fn signatures_show_what_each_source_tells() {
    for (file, kernel, signature) in [
        (
            "templates_v6_dwarf.hsaco",
            "unmangled",
            "unmangled(const unsigned int* in, float* out, int index, float weight)",
        ),
        (
            "templates_v6_dwarf.hsaco",
            "scale<short, -3>",
            "scale<short, -3>(const short* in, short* out, short bias)",
        ),
        ("two_units_v5_host.so", "iota", "iota(int*, int)"),
        (
            "typed_v6_opencl.hsaco",
            "typed",
            "typed(const float* in, int* out, float* tile, const uint* table, float3 v, char c)",
        ),
        (
            "scalars_v5_names.hsaco",
            "ends_on_a_byte",
            "ends_on_a_byte(<pointer> out, <1 byte> c)",
        ),
        (
            "scale_v5_triton.hsaco",
            "scale",
            "scale(<pointer>, <pointer>, <4 bytes>, <4 bytes>)",
        ),
    ] {
        assert_eq!(
            program(file)
                .find_kernel(kernel)
                .unwrap()
                .1
                .signature()
                .to_string(),
            signature
        );
    }
}
