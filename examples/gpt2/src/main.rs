//! Continues a text with GPT-2.

#![forbid(unsafe_code)]

use std::io::{self, Write};

use anyhow::{Error, Result};
use gpt2::{Checkpoint, Element, Generator, Model};
use hip_rt::{Device, f16};
use tokenizers::{DecodeOptions, EncodeOptions};

/// Continues a text with GPT-2, always with the likeliest token.
#[derive(argh::FromArgs)]
struct Options {
    /// a folder, or a name on the model hub (default: distilbert/distilgpt2)
    #[argh(option, default = "\"distilbert/distilgpt2\".to_owned()")]
    model: String,
    /// the most tokens to add (default: 32)
    #[argh(option, default = "32")]
    tokens: usize,
    /// store weights and activations in f16
    #[argh(switch)]
    f16: bool,
    /// the text
    #[argh(positional)]
    prompt: String,
}

fn main() -> Result<()> {
    let options: Options = argh::from_env();
    match options.f16 {
        true => run::<f16>(&options),
        false => run::<f32>(&options),
    }
}

fn run<T: Element>(options: &Options) -> Result<()> {
    let stream = Device::new(0)?.stream()?;
    let checkpoint = Checkpoint::open(&options.model)?;
    let tokenizer = checkpoint.tokenizer()?;
    let model = Model::<T>::load(&stream, &checkpoint)?;
    drop(checkpoint);

    let prompt = tokenizer.encode(options.prompt.as_str(), &EncodeOptions::default());
    let prompt = prompt.wait().map_err(Error::from_boxed)?;
    let tokens = Generator::new(&model, &stream, prompt[0].ids())?;

    let (mut out, mut decoder) = (
        io::stdout(),
        tokenizer.decode_stream(Vec::new(), DecodeOptions::default()),
    );
    write!(out, "{}", options.prompt)?;
    for token in tokens.take(options.tokens) {
        let token = token?;
        if Some(token) == model.config.end_of_text {
            break;
        }
        // A token may be only part of a character.
        if let Some(text) = decoder.step(&[token]).map_err(Error::from_boxed)? {
            write!(out, "{text}")?;
            out.flush()?;
        }
    }
    Ok(writeln!(out)?)
}
