//! Greedy decoding, with one graph for each token.

use anyhow::ensure;
use hip_rt::{DeviceBuffer, Graph, IndexBuffer, Result, Stream};

use crate::{Cache, Element, Model};

/// The tokens that follow a prompt, until the model has no more positions.
pub struct Generator<'a, T> {
    model: &'a Model<T>,
    stream: Stream,
    cache: Cache<T>,
    input: IndexBuffer<u32>,
    output: DeviceBuffer<u32>,
    /// Makes the next token, unless `is_full`.
    graph: Graph,
    is_full: bool,
}

impl<'a, T: Element> Generator<'a, T> {
    pub fn new(model: &'a Model<T>, stream: &Stream, prompt: &[u32]) -> anyhow::Result<Self> {
        let (device, words) = (stream.device(), model.config.words);
        let (len, most) = (prompt.len(), model.config.positions);
        ensure!(
            (1..=most).contains(&len),
            "the prompt has {len} tokens; give it 1 to {most}"
        );
        let prompt = IndexBuffer::from_slice(device, prompt, words)?;
        let (mut cache, mut output) = (model.new_cache(stream)?, stream.alloc(1)?);
        let (graph, ()) = Graph::from_fn(device, |stream| {
            model.pick(
                stream,
                &model.step(stream, &prompt, &mut cache)?,
                &mut output,
            )
        })?;
        Ok(Self {
            model,
            stream: stream.clone(),
            cache,
            input: IndexBuffer::from_slice(device, &[0], words)?,
            output,
            graph,
            is_full: false,
        })
    }

    fn advance(&mut self) -> Result<u32> {
        let Self {
            model,
            stream,
            cache,
            input,
            output,
            graph,
            is_full,
        } = self;
        graph.launch(stream)?;
        *is_full = cache.len == model.config.positions;
        // The host readies the next step while the device runs this one. From one token to the
        // next, only the nodes that take the position differ.
        if !*is_full {
            graph.update_from_fn(|stream| {
                model.pick(stream, &model.step(stream, input, cache)?, output)
            })?;
        }
        let token = stream.download(output)?;
        input.upload(stream, &token)?;
        Ok(token[0])
    }
}

impl<T: Element> Iterator for Generator<'_, T> {
    type Item = Result<u32>;

    fn next(&mut self) -> Option<Result<u32>> {
        (!self.is_full).then(|| self.advance())
    }
}
