//! The example against a reference on the CPU. The tests that say `distilgpt2` download it, unless
//! `DISTILGPT2` names a folder that has it.

mod reference;
mod tiny;

use std::path::Path;
use std::process::Command;
use std::{env, fs};

use anyhow::Result;
use gpt2::{Checkpoint, Element, Generator, Model};
use hip_rt::{Device, Emulator, Graph, IndexBuffer, Stream, f16};

fn distilgpt2() -> String {
    env::var("DISTILGPT2").unwrap_or_else(|_| "distilbert/distilgpt2".to_owned())
}

fn open(folder: &Path) -> Result<Checkpoint> {
    Checkpoint::open(folder.to_str().unwrap())
}

fn top<T: Copy + Into<f64>>(logits: &[T]) -> u32 {
    let order = |a: &usize, b: &usize| logits[*a].into().total_cmp(&logits[*b].into());
    (0..logits.len()).max_by(order).unwrap() as u32
}

/// The logits after the first `prompt` tokens, from a stream, and after each other, from a graph.
fn logits<T: Element>(
    checkpoint: &Checkpoint,
    tokens: &[u32],
    prompt: usize,
) -> Result<Vec<Vec<f32>>> {
    let device = Device::new(0)?;
    let stream = device.stream()?;
    let model = Model::<T>::load(&stream, checkpoint)?;
    let mut cache = model.new_cache(&stream)?;
    let tokens = IndexBuffer::from_slice(&device, tokens, model.config.words)?;
    let mut all = vec![model.step(&stream, &tokens.slice(..prompt), &mut cache)?];
    let mut graph = device.graph().build()?;
    for next in prompt..tokens.len() {
        let token = tokens.slice(next..=next);
        all.push(graph.update_from_fn(|stream| model.step(stream, &token, &mut cache))?);
        graph.launch(&stream)?;
    }
    all.iter()
        .map(|logits| Ok(stream.download(logits)?))
        .collect()
}

/// Returns the reference's choice after each token from the end of the prompt on.
fn check_logits(folder: &Path, tokens: &[u32], prompt: usize) -> Result<Vec<u32>> {
    let expected = reference::logits(folder, tokens).split_off(prompt - 1);
    let checkpoint = open(folder)?;
    let found = logits::<f32>(&checkpoint, tokens, prompt)?.concat();
    assert_eq!(found.len(), expected.concat().len());
    let errors = (found.iter().zip(expected.concat()))
        .map(|(&found, expected)| (f64::from(found) - expected).abs());
    let worst = errors.max_by(f64::total_cmp).unwrap();
    println!("the largest error in f32 is {worst:.1e}");
    assert!(worst < 1e-3);

    let tops: Vec<_> = expected.iter().map(|logits| top(logits)).collect();
    let halves = logits::<f16>(&checkpoint, tokens, prompt)?;
    assert_eq!(
        halves.iter().map(|logits| top(logits)).collect::<Vec<_>>(),
        tops
    );
    Ok(tops)
}

#[test]
fn a_tiny_model_gives_the_references_logits() -> Result<()> {
    check_logits(tiny::folder()?.path(), &[5, 599, 0, 17, 17, 301], 3).map(drop)
}

#[test]
fn a_tiny_model_generates_the_references_tokens_until_it_is_full() -> Result<()> {
    let (folder, stream) = (tiny::folder()?, Device::new(0)?.stream()?);
    let model = Model::<f32>::load(&stream, &open(folder.path())?)?;
    for prompt in [&[9][..], &[4, 400, 44, 0, 1]] {
        let generated = Generator::new(&model, &stream, prompt)?.collect::<Result<Vec<_>, _>>()?;
        let text = [prompt, &generated].concat();
        assert_eq!(text.len(), tiny::POSITIONS + 1);
        let expected = reference::logits(folder.path(), &text[..tiny::POSITIONS]);
        let expected = expected[prompt.len() - 1..]
            .iter()
            .map(|logits| top(logits));
        assert_eq!(generated, expected.collect::<Vec<_>>());
    }
    Ok(())
}

#[test]
fn bad_prompts_and_files_are_explained() -> Result<()> {
    let (folder, stream) = (tiny::folder()?, Emulator::new().device()?.stream()?);
    let outcome = |prompt: &[u32]| {
        let model = open(folder.path()).and_then(|files| Model::<f32>::load(&stream, &files));
        let outcome = model.and_then(|model| Generator::new(&model, &stream, prompt).map(drop));
        outcome.map_or_else(|error| format!("{error:#}"), |()| "fine".to_owned())
    };
    assert!(outcome(&[]).contains("0 tokens; give it 1 to 7"));
    assert!(outcome(&[1; 8]).contains("8 tokens"));
    assert!(outcome(&[600]).contains("0..600"));

    let path = folder.path().join("config.json");
    let config = fs::read_to_string(&path)?;
    for (text, expected) in [
        (format!("\u{feff}{config}\r\n"), "fine"),
        (config.replace("\"n_head\":4", "\"n_head\":0"), "no 0 heads"),
        (
            config.replace("\"n_layer\":2", "\"n_layer\":3"),
            "has no h.2.ln_1.weight",
        ),
        (config.replace("600", "601"), "wte.weight is [600, 48]"),
        ("{}".to_owned(), "not that of a GPT-2"),
    ] {
        fs::write(&path, text)?;
        assert!(outcome(&[1]).contains(expected), "{}", outcome(&[1]));
    }
    Ok(())
}

#[test]
fn distilgpt2_continues_a_text_as_the_reference_does() -> Result<()> {
    let mut program = Command::new(env!("CARGO_BIN_EXE_hip-rt-gpt2-example"));
    let output = program
        .args(["--model", &distilgpt2(), "--tokens", "3", "The quick brown"])
        .output()?;
    assert!(
        output.status.success(),
        "{}",
        String::from_utf8_lossy(&output.stderr)
    );
    let text = String::from_utf8(output.stdout)?;
    println!("{text}");

    let config = Checkpoint::locate(&distilgpt2(), "config.json")?;
    let folder = config.parent().unwrap();
    let tokenizer = open(folder)?.tokenizer()?;
    let text = tokenizer.encode(text.strip_suffix('\n').unwrap(), &Default::default());
    let text = text.wait().unwrap();
    let tokens = text[0].ids();
    assert_eq!(check_logits(folder, &tokens[..5], 3)?, tokens[3..]);
    Ok(())
}

#[test]
fn distilgpt2s_graph_needs_little_more_memory_than_its_step_on_a_stream() -> Result<()> {
    let device = Emulator::new().device()?;
    let stream = device.stream()?;
    let model = Model::<f32>::load(&stream, &Checkpoint::open(&distilgpt2())?)?;
    let (mut cache, token) = (
        model.new_cache(&stream)?,
        IndexBuffer::from_slice(&device, &[0], 1)?,
    );
    let mut step = |stream: &Stream| model.step(stream, &token, &mut cache);
    device.trim()?;
    let free = device.free_memory()?;

    let logits = step(&stream)?;
    let on_stream = free - device.free_memory()?;
    drop(logits);
    device.trim()?;
    let _graph = Graph::from_fn(&device, step)?;
    let as_graph = free - device.free_memory()?;
    println!("temporaries take {on_stream} bytes on a stream, and {as_graph} in a graph");
    assert!(on_stream > 4 * 50_257 && 4 * as_graph <= 5 * on_stream);
    Ok(())
}
