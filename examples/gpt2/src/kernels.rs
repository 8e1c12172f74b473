//! The kernels of `kernels/gpt2.hip`, each with the conditions that keep it inside its arguments.

#![allow(unsafe_code)]

use hip_rt::f16;

pub const THREADS: u32 = 512;

#[hip_rt::kernels(pub Kernels, built = "gpt2")]
unsafe extern "C" {
    #[instantiate(T = [f32, f16] as Stored)]
    #[requires(block.x == THREADS, grid.x <= tokens.len(), grid.x * width <= out.len())]
    #[requires(tokens.bound() * width <= words.len(), (past + grid.x) * width <= places.len())]
    pub safe fn embed<T>(
        tokens: &IndexBuffer<u32>,
        words: &[T],
        places: &[T],
        out: &mut [T],
        width: u32,
        past: u32,
    );

    #[instantiate(T = [f32, f16] as Stored)]
    #[requires(block.x == THREADS, grid.x * width <= x.len().min(out.len()))]
    pub safe fn normalise<T>(
        x: &[T],
        gain: &[T],
        bias: &[T],
        out: &mut [T],
        #[len_of(gain, bias)] width: u32,
        epsilon: f32,
    );

    #[instantiate(T = [f32, f16] as Stored)]
    #[requires(block.x == THREADS, 0 < size, size <= THREADS, 4 * (past + grid.y) <= shared_bytes)]
    #[requires(3 * grid.y * grid.x * size <= qkv.len(), grid.y * grid.x * size <= out.len())]
    #[requires(2 * (past + grid.y) * grid.x * size <= cache.len())]
    pub safe fn attend<T>(qkv: &[T], cache: &mut [T], out: &mut [T], size: u32, past: u32);

    #[requires(grid.x == 1, block.x == THREADS, out.len() == 1)]
    pub safe fn argmax(x: &[f32], out: &mut [u32], #[len_of(x)] n: u32);
}
