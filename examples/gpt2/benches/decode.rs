//! Times decoding, and prints a line of JSON for each type: `cargo bench -- MODEL TOKENS`.

use std::env;
use std::time::Instant;

use anyhow::Result;
use gpt2::{Checkpoint, Element, Generator, Model};
use hip_rt::{Device, IndexBuffer, Stream, f16};

const PROMPT: [u32; 1] = [464];

fn main() -> Result<()> {
    let mut arguments = env::args().skip(1).filter(|argument| argument != "--bench");
    let source = arguments.next();
    let checkpoint = Checkpoint::open(source.as_deref().unwrap_or("distilbert/distilgpt2"))?;
    let tokens = arguments.next().map_or(Ok(128), |tokens| tokens.parse())?;
    let stream = Device::new(0)?.stream()?;
    measure::<f32>("f32", &Model::load(&stream, &checkpoint)?, &stream, tokens)?;
    measure::<f16>("f16", &Model::load(&stream, &checkpoint)?, &stream, tokens)
}

fn measure<T: Element>(name: &str, model: &Model<T>, stream: &Stream, tokens: usize) -> Result<()> {
    let (mut decode, mut text) = (Vec::new(), Vec::new());
    for _ in 0..5 {
        let mut generator = Generator::new(model, stream, &PROMPT)?;
        // As for a baseline, making the graph is not timed.
        text = generator.by_ref().take(2).collect::<Result<_, _>>()?;
        let rest = || {
            generator
                .take(tokens)
                .try_for_each(|token| token.map(|token| text.push(token)))
        };
        timed(&mut decode, rest)?;
    }

    let device = stream.device();
    let token = IndexBuffer::from_slice(device, &PROMPT, model.config.words)?;
    let (mut cache, mut graph) = (model.new_cache(stream)?, device.graph().build()?);
    let [mut queue, mut update, mut launch] = [const { Vec::new() }; 3];
    let logits = stream.download(&model.step(stream, &token, &mut cache)?)?;
    for _ in 0..tokens / 2 {
        let mut step = |stream: &Stream| model.step(stream, &token, &mut cache).map(drop);
        stream.synchronize()?;
        timed(&mut queue, || step(stream))?;
        stream.synchronize()?;
        timed(&mut update, || graph.update_from_fn(step))?;
        timed(&mut launch, || graph.launch(stream))?;
    }
    let report = serde_json::json!({
        "type": name,
        "microseconds": {
            "token": median(decode) / (text.len() - 2) as f64,
            "queue the step on a stream": median(queue),
            "update_from_fn": median(update),
            "launch the updated graph": median(launch),
        },
        "text": text,
        "first logits": logits[..logits.len().min(1000)],
    });
    println!("{report}");
    Ok(())
}

fn timed(microseconds: &mut Vec<f64>, work: impl FnOnce() -> hip_rt::Result<()>) -> Result<()> {
    let start = Instant::now();
    work()?;
    microseconds.push(start.elapsed().as_secs_f64() * 1e6);
    Ok(())
}

fn median(mut values: Vec<f64>) -> f64 {
    values.sort_by(f64::total_cmp);
    values.get(values.len() / 2).copied().unwrap_or(f64::NAN)
}
