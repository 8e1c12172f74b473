//! A small model of random weights.

use std::fs;

use anyhow::Result;
use safetensors::Dtype;
use safetensors::tensor::TensorView;
use tempfile::TempDir;

pub const POSITIONS: usize = 7;

pub fn folder() -> Result<TempDir> {
    let (width, layers, words) = (48, 2, 600);
    let mut shapes = vec![
        ("wte.weight".to_owned(), vec![words, width]),
        ("wpe.weight".to_owned(), vec![POSITIONS, width]),
    ];
    let mut affine = |name: &str, shape: &[usize]| {
        shapes.push((format!("{name}.weight"), shape.to_vec()));
        shapes.push((format!("{name}.bias"), shape[shape.len() - 1..].to_vec()));
    };
    affine("ln_f", &[width]);
    for layer in 0..layers {
        affine(&format!("h.{layer}.ln_1"), &[width]);
        affine(&format!("h.{layer}.attn.c_attn"), &[width, 3 * width]);
        affine(&format!("h.{layer}.attn.c_proj"), &[width, width]);
        affine(&format!("h.{layer}.ln_2"), &[width]);
        affine(&format!("h.{layer}.mlp.c_fc"), &[width, 4 * width]);
        affine(&format!("h.{layer}.mlp.c_proj"), &[4 * width, width]);
    }

    let mut random = fastrand::Rng::with_seed(1);
    let values = |(_, shape): &(String, Vec<usize>)| -> Vec<u8> {
        let values = (0..shape.iter().product()).map(|_| random.f32() - 0.5);
        values.flat_map(f32::to_le_bytes).collect()
    };
    let values: Vec<_> = shapes.iter().map(values).collect();
    let tensors = shapes
        .into_iter()
        .zip(&values)
        .map(|((name, shape), bytes)| {
            (
                format!("transformer.{name}"),
                TensorView::new(Dtype::F32, shape, bytes).unwrap(),
            )
        });

    let folder = TempDir::with_prefix("tiny modèle ")?;
    safetensors::serialize_to_file(tensors, None, &folder.path().join("model.safetensors"))?;
    let config = serde_json::json!({
        "n_embd": width, "n_head": 4, "n_layer": layers, "n_positions": POSITIONS,
        "vocab_size": words, "layer_norm_epsilon": 1e-5,
    });
    fs::write(folder.path().join("config.json"), config.to_string())?;
    Ok(folder)
}
