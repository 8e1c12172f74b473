//! The layers. Each allocates its result, as a framework's would, and none knows of graphs.

use hip_rt::{DeviceBuffer, DeviceSlice, IndexBuffer, LaunchConfig, Result, Stream, f16};
use hip_rt_libs::blas::{Activation, Blas, Epilogue, Matrix, MatrixMut, Multiply, Product};

use crate::kernels::{Kernels, Stored, THREADS};
use crate::{Checkpoint, Config};

/// What weights and activations are stored as.
pub trait Element:
    Stored + Product<Scalar = f32> + Multiply<Self, Self> + Multiply<Self, f32>
{
    fn from_f32(value: f32) -> Self;
}

impl Element for f32 {
    fn from_f32(value: f32) -> Self {
        value
    }
}

impl Element for f16 {
    fn from_f32(value: f32) -> Self {
        Self::from_f32(value)
    }
}

pub struct Model<T> {
    pub config: Config,
    kernels: Kernels,
    blas: Blas,
    words: DeviceBuffer<T>,
    places: DeviceBuffer<T>,
    blocks: Vec<Block<T>>,
    last_norm: Affine<T>,
}

struct Block<T> {
    first_norm: Affine<T>,
    qkv: Affine<T>,
    mix: Affine<T>,
    second_norm: Affine<T>,
    widen: Affine<T>,
    narrow: Affine<T>,
}

/// A linear layer, whose weights have a row for each input, or the gain and bias of a norm.
struct Affine<T> {
    weights: DeviceBuffer<T>,
    bias: DeviceBuffer<T>,
}

/// The keys and values of the tokens so far.
pub struct Cache<T> {
    layers: Vec<DeviceBuffer<T>>,
    pub len: usize,
}

impl<T: Element> Model<T> {
    pub fn load(stream: &Stream, checkpoint: &Checkpoint) -> anyhow::Result<Self> {
        let config = checkpoint.config.clone();
        let (width, inner) = (config.width, config.inner_width.unwrap_or(4 * config.width));
        let upload = |name: &str, shape: &[usize]| {
            let values = checkpoint.weight(name, shape)?.into_iter().map(T::from_f32);
            anyhow::Ok(stream.upload(&values.collect::<Vec<_>>())?)
        };
        let affine = |name: &str, shape: &[usize]| {
            anyhow::Ok(Affine {
                weights: upload(&format!("{name}.weight"), shape)?,
                bias: upload(&format!("{name}.bias"), &shape[shape.len() - 1..])?,
            })
        };
        let block = |number| {
            let part = |name, shape: &[usize]| affine(&format!("h.{number}.{name}"), shape);
            anyhow::Ok(Block {
                first_norm: part("ln_1", &[width])?,
                qkv: part("attn.c_attn", &[width, 3 * width])?,
                mix: part("attn.c_proj", &[width, width])?,
                second_norm: part("ln_2", &[width])?,
                widen: part("mlp.c_fc", &[width, inner])?,
                narrow: part("mlp.c_proj", &[inner, width])?,
            })
        };
        Ok(Self {
            kernels: Kernels::load(stream.device())?,
            blas: Blas::new(stream.device())?,
            words: upload("wte.weight", &[config.words, width])?,
            places: upload("wpe.weight", &[config.positions, width])?,
            blocks: (0..config.layers)
                .map(block)
                .collect::<anyhow::Result<_>>()?,
            last_norm: affine("ln_f", &[width])?,
            config,
        })
    }

    pub fn new_cache(&self, stream: &Stream) -> Result<Cache<T>> {
        let layer = |_| stream.alloc(2 * self.places.len());
        let layers = self.blocks.iter().map(layer).collect::<Result<_>>()?;
        Ok(Cache { layers, len: 0 })
    }

    /// Appends `tokens` to those in `cache`, and gives the logits of the next.
    pub fn step(
        &self,
        stream: &Stream,
        tokens: &IndexBuffer<u32>,
        cache: &mut Cache<T>,
    ) -> Result<DeviceBuffer<f32>> {
        let (rows, width, past) = (tokens.len(), self.config.width, cache.len as u32);
        let (mut x, config) = (
            stream.alloc(rows * width)?,
            LaunchConfig::new(rows, THREADS),
        );
        let (words, places) = (&self.words, &self.places);
        (self.kernels).embed(
            stream,
            config,
            tokens,
            words,
            places,
            &mut x,
            width as u32,
            past,
        )?;

        for (block, cache) in self.blocks.iter().zip(&mut cache.layers) {
            let y = self.normalise(stream, &block.first_norm, &x)?;
            let y = self.linear(stream, &block.qkv, y, None, None)?;
            let y = self.attend(stream, y, cache, past)?;
            x = self.linear(stream, &block.mix, y, None, Some(x))?;

            let y = self.normalise(stream, &block.second_norm, &x)?;
            let y = self.linear(stream, &block.widen, y, Some(Activation::Gelu), None)?;
            x = self.linear(stream, &block.narrow, y, None, Some(x))?;
        }

        let last = self.normalise(
            stream,
            &self.last_norm,
            &x.slice(x.len().saturating_sub(width)..),
        )?;
        let mut logits = stream.alloc(self.config.words)?;
        let a = Matrix::new(&last, [1, width])?;
        let b = Matrix::new(words, [self.config.words, width])?.t();
        let c = MatrixMut::new(&mut logits, [1, self.config.words])?;
        self.blas.gemm(stream, 1.0, a, b, 0.0, c)?;
        cache.len += rows;
        Ok(logits)
    }

    /// Puts the likeliest token in `token`.
    pub fn pick(
        &self,
        stream: &Stream,
        logits: &DeviceSlice<f32>,
        token: &mut DeviceSlice<u32>,
    ) -> Result<()> {
        (self.kernels).argmax(stream, LaunchConfig::new(1, THREADS), logits, token)
    }

    fn normalise(
        &self,
        stream: &Stream,
        norm: &Affine<T>,
        x: &DeviceSlice<T>,
    ) -> Result<DeviceBuffer<T>> {
        let config = LaunchConfig::new(x.len() / self.config.width, THREADS);
        let (mut out, epsilon) = (stream.alloc(x.len())?, self.config.epsilon);
        (self.kernels).normalise(
            stream,
            config,
            x,
            &norm.weights,
            &norm.bias,
            &mut out,
            epsilon,
        )?;
        Ok(out)
    }

    /// `activation(x weights + bias + residual)`, in the residual's memory if there is one.
    fn linear(
        &self,
        stream: &Stream,
        layer: &Affine<T>,
        x: DeviceBuffer<T>,
        activation: Option<Activation>,
        residual: Option<DeviceBuffer<T>>,
    ) -> Result<DeviceBuffer<T>> {
        let (inputs, outputs) = (layer.weights.len() / layer.bias.len(), layer.bias.len());
        let rows = x.len() / inputs;
        let (beta, mut out) = match residual {
            Some(residual) => (1.0, residual),
            None => (0.0, stream.alloc(rows * outputs)?),
        };
        let a = Matrix::new(&x, [rows, inputs])?;
        let b = Matrix::new(&layer.weights, [inputs, outputs])?;
        let c = MatrixMut::new(&mut out, [rows, outputs])?;
        let then = Epilogue::new().bias(&layer.bias);
        let then = activation.map_or(then, |activation| then.activation(activation));
        self.blas.gemm_fused(stream, 1.0, a, b, beta, c, then)?;
        Ok(out)
    }

    fn attend(
        &self,
        stream: &Stream,
        qkv: DeviceBuffer<T>,
        cache: &mut DeviceSlice<T>,
        past: u32,
    ) -> Result<DeviceBuffer<T>> {
        let Config {
            width,
            heads,
            positions,
            ..
        } = self.config;
        let config = LaunchConfig::new([heads, qkv.len() / (3 * width)], THREADS);
        let config = config.shared_bytes(positions * size_of::<f32>());
        let (mut out, size) = (stream.alloc(qkv.len() / 3)?, (width / heads) as u32);
        (self.kernels).attend(stream, config, &qkv, cache, &mut out, size, past)?;
        Ok(out)
    }
}
