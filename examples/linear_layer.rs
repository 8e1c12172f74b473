//! A layer of a neural network as one product: `y = relu(x Wᵀ + bias)`, with no transposed copy.

use hip_rt::Device;
use hip_rt_examples::{check, flags, or_skip};
use hip_rt_libs::blas::{Activation, Blas, Epilogue, Matrix, MatrixMut};

fn main() -> anyhow::Result<()> {
    let sizes = flags([("--batch", 8), ("--inputs", 48), ("--outputs", 32)]);
    let [batch, inputs, outputs] = sizes.map(|size| size as usize);
    let device = Device::new(0)?;
    let (stream, blas) = (device.stream()?, or_skip(Blas::new(&device))?);

    // Small integers make the sums exact in any order.
    let numbers = |len: usize| -> Vec<f32> { (0..len).map(|i| (i % 7) as f32 - 3.0).collect() };
    let on_host = [batch * inputs, outputs * inputs, outputs].map(numbers);
    let x = stream.upload(&on_host[0])?;
    let weights = stream.upload(&on_host[1])?;
    let bias = stream.upload(&on_host[2])?;
    let mut y = stream.alloc::<f32>(batch * outputs)?;

    // Each matrix is checked against its slice, and the product against the three shapes.
    let x = Matrix::new(&x, [batch, inputs])?;
    let weights = Matrix::new(&weights, [outputs, inputs])?;
    let output = MatrixMut::new(&mut y, [batch, outputs])?;
    let then = Epilogue::new().bias(&bias).activation(Activation::Relu);
    or_skip(blas.gemm_fused(&stream, 1.0, x, weights.t(), 0.0, output, then))?;
    println!(
        "The strongest output is number {:?}.",
        blas.iamax(&stream, &y)?
    );

    let [x, weights, bias] = &on_host;
    let neuron = |row: &[f32], (weights, bias): (&[f32], &f32)| {
        let sum: f32 = row.iter().zip(weights).map(|(x, weight)| x * weight).sum();
        (sum + bias).max(0.0)
    };
    let layer = |row| {
        weights
            .chunks(inputs)
            .zip(bias)
            .map(move |own| neuron(row, own))
    };
    let expected: Vec<_> = x.chunks(inputs).flat_map(layer).collect();
    check(&stream.download(&y)?, &expected)
}
