//! A model's files, from a folder or from the hub.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, bail, ensure};
use hip_rt::{bf16, f16};
use safetensors::{Dtype, SafeTensors};
use serde::Deserialize;
use tokenizers::Tokenizer;

/// What is used of `config.json`.
#[derive(Clone, Debug, Deserialize)]
pub struct Config {
    #[serde(rename = "n_embd")]
    pub width: usize,
    #[serde(rename = "n_inner")]
    pub inner_width: Option<usize>,
    #[serde(rename = "n_head")]
    pub heads: usize,
    #[serde(rename = "n_layer")]
    pub layers: usize,
    #[serde(rename = "n_positions")]
    pub positions: usize,
    #[serde(rename = "vocab_size")]
    pub words: usize,
    #[serde(rename = "layer_norm_epsilon")]
    pub epsilon: f32,
    #[serde(rename = "eos_token_id")]
    pub end_of_text: Option<u32>,
    activation_function: Option<String>,
}

pub struct Checkpoint {
    pub config: Config,
    source: String,
    weights: Vec<u8>,
}

impl Checkpoint {
    /// `source` is a folder, or else a name on the hub, such as `distilbert/distilgpt2`.
    pub fn open(source: &str) -> Result<Self> {
        let config: Config = serde_json::from_slice(&read_text(source, "config.json")?)
            .with_context(|| format!("the config.json of {source} is not that of a GPT-2"))?;
        let Config { width, heads, .. } = config;
        ensure!(
            width > 0 && width.is_multiple_of(heads),
            "a width of {width} makes no {heads} heads"
        );
        let activation = config.activation_function.as_deref().unwrap_or("gelu_new");
        ensure!(
            activation == "gelu_new",
            "the model uses {activation}, and only gelu_new is here"
        );
        Ok(Self {
            config,
            source: source.to_owned(),
            weights: read(source, "model.safetensors")?,
        })
    }

    /// Where one of a model's files is, once it has been downloaded if need be.
    pub fn locate(source: &str, file: &str) -> Result<PathBuf> {
        if Path::new(source).is_dir() {
            return Ok(Path::new(source).join(file));
        }
        #[cfg(feature = "hub")]
        return crate::hub::download(source, file)
            .with_context(|| format!("{source} is no folder, and the hub gave no {file} for it"));
        #[cfg(not(feature = "hub"))]
        bail!("{source} is no folder; to download a model, build with the feature `hub`")
    }

    pub fn tokenizer(&self) -> Result<Tokenizer> {
        tokenizers::from_bytes(&read_text(&self.source, "tokenizer.json")?)
            .map_err(|error| anyhow!("the tokenizer.json of {} is invalid: {error}", self.source))
    }

    /// The values of one weight, which must have this shape.
    pub fn weight(&self, name: &str, shape: &[usize]) -> Result<Vec<f32>> {
        let all =
            SafeTensors::deserialize(&self.weights).context("model.safetensors is damaged")?;
        let tensor = all
            .tensor(name)
            .or(all.tensor(&format!("transformer.{name}")));
        let tensor = tensor.with_context(|| format!("model.safetensors has no {name}"))?;
        let (found, bytes) = (tensor.shape(), tensor.data());
        ensure!(
            found == shape,
            "{name} is {found:?}, but config.json makes it {shape:?}"
        );
        let pairs = bytes.as_chunks().0.iter();
        Ok(match tensor.dtype() {
            Dtype::F32 => bytes
                .as_chunks()
                .0
                .iter()
                .map(|&x| f32::from_le_bytes(x))
                .collect(),
            Dtype::F16 => pairs.map(|&x| f16::from_le_bytes(x).into()).collect(),
            Dtype::BF16 => pairs.map(|&x| bf16::from_le_bytes(x).into()).collect(),
            other => bail!("{name} is of {other}; save the model in F32, F16 or BF16"),
        })
    }
}

fn read(source: &str, file: &str) -> Result<Vec<u8>> {
    let path = Checkpoint::locate(source, file)?;
    fs::read(&path).with_context(|| format!("cannot read {}", path.display()))
}

fn read_text(source: &str, file: &str) -> Result<Vec<u8>> {
    let text = read(source, file)?;
    Ok(text
        .strip_prefix("\u{feff}".as_bytes())
        .unwrap_or(&text)
        .to_vec())
}
